// Elementwise ops of more than one step: TPRELU, remainders and TAXPY.
#pragma once

#include "elementwise.hpp"

namespace pto::shim {

void rectify_by_tile(const TileRef& dst, const TileRef& src, const TileRef& slopes, const TileRef& tmp);
void remainder_by_tile(const TileRef& dst, const TileRef& lhs, const TileRef& rhs, const TileRef& tmp);
void remainder_by_scalar(const TileRef& dst, const TileRef& src, const void* scalar, const TileRef& tmp);
void add_scaled(const TileRef& dst, const TileRef& src, const void* scalar);

}  // namespace pto::shim

namespace pto::shim::ops {

template <class D, class A, class B, class T>
PTO_INLINE void TPRELU(Operand<D>& dst, Operand<A>& src, Operand<B>& slopes, Operand<T>& tmp) {
    PTO_BINARY_RULES(TPRELU);
    static_assert(on_a5 || (T::dtype == u8 && T::is_row_major), "TPRELU: tmp is not row-major uint8_t");
    rectify_by_tile(dst, src, slopes, tmp);
}

template <auto Precision = 0, class D, class A, class B>
PTO_INLINE void TREM(Operand<D>& dst, Operand<A>& lhs, Operand<B>& rhs, TileRef& tmp) {
    PTO_NEEDS_PRECISION("TREM");
    PTO_BINARY_RULES(TREM);
    remainder_by_tile(dst, lhs, rhs, tmp);
}

template <auto Precision = 0, class D, class S>
PTO_INLINE void TREMS(Operand<D>& dst, Operand<S>& src, typename S::DType scalar, TileRef& tmp) {
    PTO_NEEDS_PRECISION("TREMS");
    PTO_SCALAR_RULES("TREMS", TREMS_types);
    PTO_NEEDS_ROW_MAJOR("TREMS", on_a5 || (D::is_row_major && S::is_row_major));
    remainder_by_scalar(dst, src, &scalar, tmp);
}

template <auto Precision = 0, class D, class S>
PTO_INLINE void TFMODS(Operand<D>& dst, Operand<S>& src, typename S::DType scalar) {
    PTO_NEEDS_PRECISION("TFMODS");
    PTO_SCALAR_RULES("TFMODS", TFMODS_types);
    PTO_NEEDS_ROW_MAJOR("TFMODS", on_a5 || (D::is_row_major && S::is_row_major));
    with_scalar("TFMODS", Arithmetic::fmod, Match::shape, dst, src, &scalar);
}

template <class D, class S>
PTO_INLINE void TAXPY(Operand<D>& dst, Operand<S>& src, typename S::DType scalar) {
    PTO_NEEDS_TYPES("TAXPY", f16 | f32, f16 | f32, D::dtype == S::dtype || S::dtype == f16);
    PTO_NEEDS_VEC("TAXPY", on_a5 ? D::is_vec : S::is_vec);
    PTO_NEEDS_VALID("TAXPY", D::has_valid && S::has_valid);
    add_scaled(dst, src, &scalar);
}

}  // namespace pto::shim::ops
