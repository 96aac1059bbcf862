// Comparisons and selections. A row of a mask holds one bit for each element, the first in the lowest bit.
#pragma once

#include "elementwise.hpp"

namespace pto::shim {

void compare_tiles(const TileRef& dst, const TileRef& lhs, const TileRef& rhs, CmpMode mode);
void compare_with_scalar(const TileRef& dst, const TileRef& src, const void* scalar, CmpMode mode);
void select_tiles(const TileRef& dst, const TileRef& mask, const TileRef& chosen, const TileRef& other,
                  const TileRef& tmp);
void select_or_scalar(const TileRef& dst, const TileRef& mask, const TileRef& chosen, const void* scalar,
                      const TileRef& tmp);

constexpr int a3_selections = int16s | int32s | floats;

}  // namespace pto::shim

namespace pto::shim::ops {

template <class M, class D, class B>
PTO_INLINE void TCMP(Operand<M>& dst, Operand<D>& lhs, Operand<B>& rhs, CmpMode mode) {
    PTO_NEEDS_TYPES("TCMP", i32 | f16 | f32, a5_arithmetic, D::dtype == B::dtype);
    PTO_NEEDS_VEC("TCMP", M::is_vec && D::is_vec && B::is_vec);
    PTO_NEEDS_ROW_MAJOR("TCMP", on_a3 || (M::is_row_major && D::is_row_major && B::is_row_major));
    PTO_NEEDS_VALID("TCMP", D::has_valid && (on_a5 || (M::has_valid && B::has_valid)));
    compare_tiles(dst, lhs, rhs, mode);
}

template <class M, class D>
PTO_INLINE void TCMPS(Operand<M>& dst, Operand<D>& src, typename D::DType scalar, CmpMode mode) {
    PTO_NEEDS_TYPES("TCMPS", int16s | i32 | f16 | f32, a5_arithmetic, true);
    PTO_NEEDS_VEC("TCMPS", M::is_vec && D::is_vec);
    PTO_NEEDS_ROW_MAJOR("TCMPS", M::is_row_major);
    PTO_NEEDS_VALID("TCMPS", M::has_valid && D::has_valid);
    compare_with_scalar(dst, src, &scalar, mode);
}

template <class D, class A, class B>
PTO_INLINE void TSEL(Operand<D>& dst, TileRef& mask, Operand<A>& chosen, Operand<B>& other, TileRef& tmp) {
    PTO_NEEDS_TYPES("TSEL", a3_selections, ~0, D::dtype == A::dtype && D::dtype == B::dtype);
    PTO_NEEDS_ROW_MAJOR("TSEL", D::is_row_major && A::is_row_major && B::is_row_major);
    PTO_NEEDS_VALID("TSEL", D::has_valid);
    select_tiles(dst, mask, chosen, other, tmp);
}

template <class D, class M, class S>
PTO_INLINE void TSELS(Operand<D>& dst, Operand<M>& mask, Operand<S>& chosen, TileRef& tmp,
                      typename S::DType scalar) {
    PTO_NEEDS_TYPES("TSELS", a3_selections, integers | f16 | f32, D::dtype == S::dtype);
    PTO_NEEDS_ROW_MAJOR("TSELS", D::is_row_major && S::is_row_major && (on_a3 || M::is_row_major));
    PTO_NEEDS_VALID("TSELS", D::has_valid && S::has_valid);
    select_or_scalar(dst, mask, chosen, &scalar, tmp);
}

}  // namespace pto::shim::ops
