// Row reductions.
#pragma once

#include "elementwise.hpp"

namespace pto::shim {

void reduce_rows(const char* op, Arithmetic how, const TileRef& dst, const TileRef& src, const TileRef& tmp);

}  // namespace pto::shim

#define PTO_ROW_REDUCE(NAME, HOW, A5)                                                                        \
    template <class D, class S> PTO_INLINE void NAME(D& dst, Operand<S>& src, TileRef& tmp) {                \
        static_assert(D::is_vec && S::is_vec, #NAME ": a tile is not in vec");                               \
        static_assert(S::format == ND, #NAME ": the source is not ND");                                      \
        static_assert(D::format == ND || (D::format == DN && D::Cols == 1),                                  \
                      #NAME ": the destination is neither ND nor one DN column");                            \
        PTO_NEEDS_TYPES(#NAME, a3_arithmetic, A5, D::dtype == S::dtype);                                     \
        PTO_NEEDS_VALID(#NAME, D::has_valid && S::has_valid);                                                \
        reduce_rows(#NAME, Arithmetic::HOW, dst, src, tmp);                                                  \
    }

namespace pto::shim::ops {

PTO_ROW_REDUCE(TROWSUM, add, a3_arithmetic | int64s)
PTO_ROW_REDUCE(TROWMAX, max, a3_arithmetic | int64s | int8s)
PTO_ROW_REDUCE(TROWMIN, min, a3_arithmetic | int64s | int8s)
PTO_ROW_REDUCE(TROWPROD, mul, a3_arithmetic)

}  // namespace pto::shim::ops
