// TPOW and TPOWS. The ISA has no form without tmp, although only a3's floats use it.
#pragma once

#include "elementwise.hpp"

namespace pto {
enum class PowAlgorithm { DEFAULT, HIGH_PRECISION };
}

namespace pto::shim {

// The exponents are a tile, or else a scalar.
void power(const char* op, const TileRef& dst, const TileRef& base, const TileRef* exponents,
           const void* scalar, const TileRef& tmp);

constexpr int types_of(PowAlgorithm algorithm) {
    return on_a5 && algorithm == PowAlgorithm::HIGH_PRECISION ? floats : ~bf16;
}

}  // namespace pto::shim

#define PTO_POWER_RULES(NAME, E)                                                                             \
    PTO_NEEDS_VEC(#NAME, D::is_vec&& B::is_vec&& E::is_vec);                                                 \
    PTO_NEEDS_ROW_MAJOR(#NAME, D::is_row_major&& B::is_row_major&& E::is_row_major);                         \
    PTO_NEEDS_TYPES_IN(#NAME, NAME##_types& types_of(Algorithm),                                             \
                       D::dtype == B::dtype && D::dtype == E::dtype);                                        \
    PTO_NEEDS_VALID(#NAME, D::has_valid&& B::has_valid&& E::has_valid)

namespace pto::shim::ops {

template <PowAlgorithm Algorithm = PowAlgorithm::DEFAULT, class D, class B, class E>
PTO_INLINE void TPOW(Operand<D>& dst, Operand<B>& base, Operand<E>& exponents, TileRef& tmp) {
    PTO_POWER_RULES(TPOW, E);
    power("TPOW", dst, base, &exponents, nullptr, tmp);
}

template <PowAlgorithm Algorithm = PowAlgorithm::DEFAULT, class D, class B>
PTO_INLINE void TPOWS(Operand<D>& dst, Operand<B>& base, typename D::DType exponent, TileRef& tmp) {
    PTO_POWER_RULES(TPOWS, D);
    power("TPOWS", dst, base, nullptr, &exponent, tmp);
}

// Declared only to fail with one message, where the C++ compiler's own would name the types of the tiles.
template <auto Algorithm = 0, class D, class B, class E> void TPOW(D&, B&, E&) {
    static_assert(sizeof(D) == 0, "TPOW: there is no form without tmp");
}

template <auto Algorithm = 0, class D, class B> void TPOWS(D&, B&, typename D::DType) {
    static_assert(sizeof(D) == 0, "TPOWS: there is no form without tmp");
}

}  // namespace pto::shim::ops
