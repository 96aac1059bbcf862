// Ops that repeat one column along the rows, or one row down the columns.
#pragma once

#include "elementwise.hpp"

namespace pto::shim {

void expand_rows(const TileRef& dst, const TileRef& src);
void expand_cols(const TileRef& dst, const TileRef& src);
void combine_rows(const char* op, Arithmetic how, const TileRef& dst, const TileRef& lhs, const TileRef& rhs,
                  const TileRef* tmp);
void combine_cols(const char* op, Arithmetic how, const TileRef& dst, const TileRef& lhs, const TileRef& rhs);

}  // namespace pto::shim

#define PTO_EXPAND_RULES(NAME)                                                                               \
    static_assert(D::is_vec && S::is_vec, NAME ": a tile is not in vec");                                    \
    static_assert(D::format == ND, NAME ": the destination is not ND");                                      \
    PTO_NEEDS_TYPES(NAME, ~(int64s | f64), ~0, D::dtype == S::dtype);                                        \
    PTO_NEEDS_VALID(NAME, D::has_valid&& S::has_valid)

#define PTO_COMBINE_RULES(NAME, A3, A5)                                                                      \
    PTO_NEEDS_TYPES(NAME, A3, (A5) & ~int64s, D::dtype == A::dtype && D::dtype == B::dtype);                 \
    static_assert(D::is_row_major, NAME ": the destination is not row-major");                               \
    PTO_NEEDS_VALID(NAME, D::has_valid&& A::has_valid&& B::has_valid)

#define PTO_ROW_COMBINE(NAME, HOW, A3, A5)                                                                   \
    template <auto Precision = 0, class D, class A, class B>                                                 \
    PTO_INLINE void NAME(Operand<D>& dst, Operand<A>& lhs, Operand<B>& rhs) {                                \
        PTO_NEEDS_PRECISION(#NAME);                                                                          \
        PTO_COMBINE_RULES(#NAME, A3, A5);                                                                    \
        combine_rows(#NAME, Arithmetic::HOW, dst, lhs, rhs, nullptr);                                        \
    }                                                                                                        \
    template <auto Precision = 0, class D, class A, class B>                                                 \
    PTO_INLINE void NAME(Operand<D>& dst, Operand<A>& lhs, Operand<B>& rhs, TileRef& tmp) {                  \
        PTO_NEEDS_PRECISION(#NAME);                                                                          \
        PTO_COMBINE_RULES(#NAME, A3, A5);                                                                    \
        combine_rows(#NAME, Arithmetic::HOW, dst, lhs, rhs, &tmp);                                           \
    }

#define PTO_COL_COMBINE(NAME, HOW, A3, A5)                                                                   \
    template <auto Precision = 0, class D, class A, class B>                                                 \
    PTO_INLINE void NAME(Operand<D>& dst, Operand<A>& lhs, Operand<B>& rhs) {                                \
        PTO_NEEDS_PRECISION(#NAME);                                                                          \
        PTO_COMBINE_RULES(#NAME, A3, A5);                                                                    \
        combine_cols(#NAME, Arithmetic::HOW, dst, lhs, rhs);                                                 \
    }

#define PTO_COMBINE(SUFFIX, HOW, A3, A5)                                                                     \
    PTO_ROW_COMBINE(TROWEXPAND##SUFFIX, HOW, A3, A5) PTO_COL_COMBINE(TCOLEXPAND##SUFFIX, HOW, A3, A5)

namespace pto::shim::ops {

PTO_COMBINE(ADD, add, a3_arithmetic, a5_arithmetic)
PTO_COMBINE(SUB, sub, a3_arithmetic, a5_arithmetic)
PTO_COMBINE(MUL, mul, a3_arithmetic, a5_arithmetic)
PTO_COMBINE(DIV, div, f16 | f32, a5_arithmetic)
PTO_COMBINE(MAX, max, a3_arithmetic, a5_arithmetic)
PTO_COMBINE(MIN, min, a3_arithmetic, a5_arithmetic)
PTO_COMBINE(EXPDIF, expdif, f16 | f32, f16 | f32)

template <class D, class S> PTO_INLINE void TROWEXPAND(Operand<D>& dst, S& src) {
    PTO_EXPAND_RULES("TROWEXPAND");
    static_assert(!S::is_boxed, "TROWEXPAND: the source is boxed");
    static_assert(on_a3 || S::ValidCol == 1 || S::ValidCol == DYNAMIC,
                  "TROWEXPAND: the source has more than one valid column");
    expand_rows(dst, src);
}

template <class D, class S> PTO_INLINE void TCOLEXPAND(Operand<D>& dst, Operand<S>& src) {
    PTO_EXPAND_RULES("TCOLEXPAND");
    static_assert(S::format == ND, "TCOLEXPAND: the source is not ND");
    expand_cols(dst, src);
}

}  // namespace pto::shim::ops
