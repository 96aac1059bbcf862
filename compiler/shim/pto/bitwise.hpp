// The bitwise ops that take a tmp.
#pragma once

#include "elementwise.hpp"

namespace pto::shim {

void exclusive_or(const TileRef& dst, const TileRef& lhs, const TileRef& rhs, const TileRef& tmp);

}  // namespace pto::shim

namespace pto::shim::ops {

template <class D, class A, class B, class T>
PTO_INLINE void TXOR(Operand<D>& dst, Operand<A>& lhs, Operand<B>& rhs, Operand<T>& tmp) {
    PTO_NEEDS_TYPES_IN("TXOR", TXOR_types,
                       D::dtype == A::dtype && D::dtype == B::dtype && (on_a5 || D::dtype == T::dtype));
    PTO_NEEDS_ROW_MAJOR("TXOR",
                        D::is_row_major && A::is_row_major && B::is_row_major && (on_a5 || T::is_row_major));
    PTO_NEEDS_VALID("TXOR", D::has_valid && A::has_valid && B::has_valid);
    exclusive_or(dst, lhs, rhs, tmp);
}

template <class D, class S, class T>
PTO_INLINE void TXORS(Operand<D>& dst, Operand<S>& src, typename S::DType scalar, Operand<T>& tmp) {
    PTO_BITS_RULES(TXORS);
    static_assert(on_a5 || (T::dtype == D::dtype && T::is_row_major),
                  "TXORS: tmp is not like the destination");
    bits_with_scalar("TXORS", Arithmetic::bit_xor, dst, src, &scalar, &tmp);
}

}  // namespace pto::shim::ops
