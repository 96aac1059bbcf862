// Column reductions.
#pragma once

#include "elementwise.hpp"

namespace pto::shim {

// With `tmp`, the rows are folded in pairs; without, in order.
void reduce_cols(const char* op, Arithmetic how, const TileRef& dst, const TileRef& src, const TileRef* tmp);

}  // namespace pto::shim

#define PTO_COLUMN_RULES(NAME, A5)                                                                           \
    PTO_NEEDS_VEC(NAME, D::is_vec&& S::is_vec);                                                              \
    static_assert(D::format == ND && S::format == ND, NAME ": a tile is not ND");                            \
    PTO_NEEDS_TYPES(NAME, a3_arithmetic, A5, D::dtype == S::dtype);                                          \
    PTO_NEEDS_VALID(NAME, D::has_valid&& S::has_valid)

#define PTO_COLUMN_REDUCE(NAME, HOW, A5)                                                                     \
    template <class D, class S> PTO_INLINE void NAME(Operand<D>& dst, Operand<S>& src) {                     \
        PTO_COLUMN_RULES(#NAME, A5);                                                                         \
        reduce_cols(#NAME, Arithmetic::HOW, dst, src, nullptr);                                              \
    }

namespace pto::shim::ops {

PTO_COLUMN_REDUCE(TCOLSUM, add, a5_arithmetic)
PTO_COLUMN_REDUCE(TCOLMAX, max, a5_arithmetic)
PTO_COLUMN_REDUCE(TCOLMIN, min, a5_arithmetic)
PTO_COLUMN_REDUCE(TCOLPROD, mul, int16s | int32s | floats)

template <class D, class S, class T>
PTO_INLINE void TCOLSUM(Operand<D>& dst, Operand<S>& src, Operand<T>& tmp, bool is_pairwise) {
    PTO_COLUMN_RULES("TCOLSUM", a5_arithmetic);
    static_assert(on_a5 || (T::is_vec && T::format == ND), "TCOLSUM: tmp is not ND in vec");
    reduce_cols("TCOLSUM", Arithmetic::add, dst, src, is_pairwise ? &tmp : nullptr);
}

}  // namespace pto::shim::ops
