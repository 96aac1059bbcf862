// Binary ops of which one source may cover only a corner. Elsewhere the other source is copied.
#pragma once

#include "elementwise.hpp"

namespace pto::shim {

void partial(const char* op, Arithmetic how, const TileRef& dst, const TileRef& lhs, const TileRef& rhs);

}  // namespace pto::shim

#define PTO_PARTIAL(NAME, HOW, A5)                                                                           \
    template <class D, class A, class B>                                                                     \
    PTO_INLINE void NAME(Operand<D>& dst, Operand<A>& lhs, Operand<B>& rhs) {                                \
        PTO_NEEDS_TYPES(#NAME, a3_arithmetic, A5, D::dtype == A::dtype && D::dtype == B::dtype);             \
        PTO_NEEDS_ROW_MAJOR(#NAME, on_a5 || (D::is_row_major && A::is_row_major && B::is_row_major));        \
        PTO_NEEDS_VALID(#NAME, D::has_valid && A::has_valid && B::has_valid);                                \
        partial(#NAME, Arithmetic::HOW, dst, lhs, rhs);                                                      \
    }

namespace pto::shim::ops {

PTO_PARTIAL(TPARTADD, add, a5_arithmetic)
PTO_PARTIAL(TPARTMUL, mul, a5_arithmetic & ~int64s)
PTO_PARTIAL(TPARTMAX, max, a5_arithmetic)
PTO_PARTIAL(TPARTMIN, min, a5_arithmetic)

}  // namespace pto::shim::ops
