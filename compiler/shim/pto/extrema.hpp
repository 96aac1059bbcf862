// Arg-reductions: where in its row or column the first largest or smallest element lies.
#pragma once

#include "elementwise.hpp"

namespace pto::shim {

// `mode` is GT for the largest, and LT for the smallest.
void locate_in_rows(const char* op, CmpMode mode, const TileRef& dst, const TileRef& src, const TileRef& tmp);
void locate_in_cols(const char* op, CmpMode mode, const TileRef& dst, const TileRef& src, const TileRef& tmp);

}  // namespace pto::shim

#define PTO_LOCATE_RULES(NAME, A3, A5)                                                                       \
    PTO_NEEDS_VEC(NAME, D::is_vec&& S::is_vec);                                                              \
    static_assert(D::dtype & int32s, NAME ": the destination does not hold 32-bit indices");                 \
    static_assert(S::dtype & (on_a5 ? (A5) : (A3)), NAME ": the element type is not supported");             \
    PTO_NEEDS_VALID(NAME, D::has_valid&& S::has_valid)

#define PTO_LOCATE(ROW_NAME, COL_NAME, MODE)                                                                 \
    template <class D, class S> PTO_INLINE void ROW_NAME(D& dst, Operand<S>& src, TileRef& tmp) {            \
        PTO_LOCATE_RULES(#ROW_NAME, a3_arithmetic, a5_arithmetic);                                           \
        static_assert(S::format == ND, #ROW_NAME ": the source is not ND");                                  \
        static_assert(D::format == ND || (D::format == DN && D::Cols == 1),                                  \
                      #ROW_NAME ": the destination is neither ND nor one DN column");                        \
        locate_in_rows(#ROW_NAME, CmpMode::MODE, dst, src, tmp);                                             \
    }                                                                                                        \
    template <class D, class S, class T>                                                                     \
    PTO_INLINE void COL_NAME(Operand<D>& dst, Operand<S>& src, Operand<T>& tmp) {                            \
        PTO_LOCATE_RULES(#COL_NAME, u16 | u32 | f16 | f32, up_to_32_bits);                                   \
        static_assert(D::format == ND && !S::is_boxed, #COL_NAME ": the layouts are not supported");         \
        static_assert(on_a5 || T::dtype == S::dtype, #COL_NAME ": tmp is not of the source's element type"); \
        locate_in_cols(#COL_NAME, CmpMode::MODE, dst, src, tmp);                                             \
    }

namespace pto::shim::ops {

PTO_LOCATE(TROWARGMAX, TCOLARGMAX, GT)
PTO_LOCATE(TROWARGMIN, TCOLARGMIN, LT)

}  // namespace pto::shim::ops
