// Elementwise ops of more than one step: the ReLU family, remainders and TAXPY.
#pragma once

#include "elementwise.hpp"

namespace pto::shim {

void rectify_by_tile(const TileRef& dst, const TileRef& src, const TileRef& slopes, const TileRef& tmp);
void remainder_by_tile(const TileRef& dst, const TileRef& lhs, const TileRef& rhs, const TileRef& tmp);
void remainder_by_scalar(const TileRef& dst, const TileRef& src, const void* scalar, const TileRef& tmp);
void add_scaled(const TileRef& dst, const TileRef& src, const void* scalar);

constexpr int a5_remainders = int16s | int32s | f16 | f32;

}  // namespace pto::shim

#define PTO_COMPOUND_RULES(NAME, A3, A5)                                                                     \
    PTO_NEEDS_TYPES(NAME, A3, A5, D::dtype == A::dtype && D::dtype == B::dtype);                             \
    PTO_NEEDS_ROW_MAJOR(NAME, D::is_row_major&& A::is_row_major&& B::is_row_major);                          \
    PTO_NEEDS_VALID(NAME, D::has_valid&& A::has_valid&& B::has_valid)

#define PTO_COMPOUND_SCALAR_RULES(NAME, A3, A5)                                                              \
    PTO_NEEDS_TYPES(NAME, A3, A5, D::dtype == S::dtype);                                                     \
    PTO_NEEDS_VEC(NAME, D::is_vec&& S::is_vec);                                                              \
    PTO_NEEDS_VALID(NAME, D::has_valid&& S::has_valid)

namespace pto::shim::ops {

PTO_UNARY(TRELU, relu, f16 | f32 | i32, f16 | f32 | i32)
PTO_BINARY(TFMOD, fmod, f32, a5_remainders)

template <class D, class S>
PTO_INLINE void TLRELU(Operand<D>& dst, Operand<S>& src, typename S::DType slope) {
    PTO_COMPOUND_SCALAR_RULES("TLRELU", f16 | f32, f16 | f32);
    with_scalar("TLRELU", Arithmetic::prelu, Match::shape, dst, src, &slope);
}

template <class D, class A, class B, class T>
PTO_INLINE void TPRELU(Operand<D>& dst, Operand<A>& src, Operand<B>& slopes, Operand<T>& tmp) {
    PTO_COMPOUND_RULES("TPRELU", f16 | f32, f16 | f32);
    static_assert(on_a5 || (T::dtype == u8 && T::is_row_major), "TPRELU: tmp is not row-major uint8_t");
    rectify_by_tile(dst, src, slopes, tmp);
}

template <auto Precision = 0, class D, class A, class B>
PTO_INLINE void TREM(Operand<D>& dst, Operand<A>& lhs, Operand<B>& rhs, TileRef& tmp) {
    PTO_COMPOUND_RULES("TREM", f32 | i32, a5_remainders | int64s);
    remainder_by_tile(dst, lhs, rhs, tmp);
}

template <auto Precision = 0, class D, class S>
PTO_INLINE void TREMS(Operand<D>& dst, Operand<S>& src, typename S::DType scalar, TileRef& tmp) {
    PTO_COMPOUND_SCALAR_RULES("TREMS", f32 | i32, a5_remainders | bf16 | int64s);
    PTO_NEEDS_ROW_MAJOR("TREMS", on_a5 || (D::is_row_major && S::is_row_major));
    remainder_by_scalar(dst, src, &scalar, tmp);
}

template <auto Precision = 0, class D, class S>
PTO_INLINE void TFMODS(Operand<D>& dst, Operand<S>& src, typename S::DType scalar) {
    PTO_COMPOUND_SCALAR_RULES("TFMODS", f32, a5_remainders | bf16);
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
