// Bitwise ops and shifts.
#pragma once

#include "elementwise.hpp"

namespace pto::shim {

// `tmp` is null where the op has none.
void bits_with_scalar(const char* op, Arithmetic how, const TileRef& dst, const TileRef& src,
                      const void* scalar, const TileRef* tmp);
void exclusive_or(const TileRef& dst, const TileRef& lhs, const TileRef& rhs, const TileRef& tmp);

constexpr int narrow_integers = integers & ~int64s;

}  // namespace pto::shim

#define PTO_BITS_RULES(NAME)                                                                                 \
    PTO_NEEDS_TYPES(NAME, narrow_integers | floats, up_to_32_bits, D::dtype == S::dtype);                    \
    PTO_NEEDS_ROW_MAJOR(NAME, D::is_row_major&& S::is_row_major);                                            \
    PTO_NEEDS_VALID(NAME, D::has_valid&& S::has_valid)

#define PTO_BITS_WITH_SCALAR(NAME, HOW)                                                                      \
    template <class D, class S>                                                                              \
    PTO_INLINE void NAME(Operand<D>& dst, Operand<S>& src, typename D::DType scalar) {                       \
        PTO_BITS_RULES(#NAME);                                                                               \
        bits_with_scalar(#NAME, Arithmetic::HOW, dst, src, &scalar, nullptr);                                \
    }

#define PTO_SHIFT_BY_SCALAR(NAME, HOW)                                                                       \
    template <class D, class S>                                                                              \
    PTO_INLINE void NAME(Operand<D>& dst, Operand<S>& src, typename D::DType scalar) {                       \
        PTO_NEEDS_TYPES(#NAME, int16s | int32s, integers, D::dtype == S::dtype);                             \
        PTO_NEEDS_VEC(#NAME, S::is_vec && (on_a3 || D::is_vec));                                             \
        PTO_NEEDS_VALID(#NAME, D::has_valid && S::has_valid);                                                \
        with_scalar(#NAME, Arithmetic::HOW, Match::shape, dst, src, &scalar);                                \
    }

namespace pto::shim::ops {

PTO_BINARY(TAND, bit_and, up_to_32_bits, up_to_32_bits)
PTO_BINARY(TOR, bit_or, up_to_32_bits, up_to_32_bits)
PTO_BINARY(TSHL, shl, narrow_integers, integers)
PTO_BINARY(TSHR, shr, narrow_integers, integers)
PTO_UNARY(TNOT, bit_not, up_to_32_bits, narrow_integers)

PTO_BITS_WITH_SCALAR(TANDS, bit_and)
PTO_BITS_WITH_SCALAR(TORS, bit_or)
PTO_SHIFT_BY_SCALAR(TSHLS, shl)
PTO_SHIFT_BY_SCALAR(TSHRS, shr)

template <class D, class A, class B, class T>
PTO_INLINE void TXOR(Operand<D>& dst, Operand<A>& lhs, Operand<B>& rhs, Operand<T>& tmp) {
    PTO_NEEDS_TYPES("TXOR", up_to_32_bits, narrow_integers,
                    D::dtype == A::dtype && D::dtype == B::dtype && (on_a5 || D::dtype == T::dtype));
    PTO_NEEDS_ROW_MAJOR("TXOR",
                        D::is_row_major && A::is_row_major && B::is_row_major && (on_a5 || T::is_row_major));
    PTO_NEEDS_VALID("TXOR", D::has_valid && A::has_valid && B::has_valid);
    exclusive_or(dst, lhs, rhs, tmp);
}

template <class D, class S, class T>
PTO_INLINE void TXORS(Operand<D>& dst, Operand<S>& src, typename S::DType scalar, Operand<T>& tmp) {
    PTO_BITS_RULES("TXORS");
    static_assert(on_a5 || (T::dtype == D::dtype && T::is_row_major),
                  "TXORS: tmp is not like the destination");
    bits_with_scalar("TXORS", Arithmetic::bit_xor, dst, src, &scalar, &tmp);
}

}  // namespace pto::shim::ops
