// Ops that fill a tile by a rule of their own: triangles, random words and histograms.
#pragma once

#include "elementwise.hpp"

namespace pto {

enum class HistByte { BYTE_0, BYTE_1, BYTE_2, BYTE_3 };
using TRandomKey = uint32_t[2];
using TRandomCounter = uint32_t[4];

}  // namespace pto

namespace pto::shim {

void fill_triangle(const TileRef& dst, bool is_upper, int diagonal);
void fill_randomly(const TileRef& dst, const TRandomKey& key, const TRandomCounter& counter, int rounds);
void count_bytes(const TileRef& dst, const TileRef& src, const TileRef& filters, int byte);

}  // namespace pto::shim

namespace pto::shim::ops {

template <class D, int Upper> PTO_INLINE void TTRI(D& dst, int diagonal) {
    PTO_NEEDS_TYPES("TTRI", int16s | int32s | f16 | f32, a5_arithmetic, true);
    static_assert(on_a5 || Upper == 0 || Upper == 1, "TTRI: the side is not 0 or 1");
    PTO_NEEDS_ROW_MAJOR("TTRI", on_a5 || D::is_row_major);
    PTO_NEEDS_VALID("TTRI", D::has_valid);
    fill_triangle(dst, Upper, diagonal);
}

template <uint16_t Rounds = 10, class D>
PTO_INLINE void TRANDOM(D& dst, TRandomKey& key, TRandomCounter& counter) {
    PTO_NEEDS_TYPES("TRANDOM", 0, int32s, true);
    static_assert(Rounds == 7 || Rounds == 10, "TRANDOM: the rounds are not 7 or 10");
    PTO_NEEDS_ROW_MAJOR("TRANDOM", D::is_row_major);
    PTO_NEEDS_VALID("TRANDOM", D::has_valid);
    fill_randomly(dst, key, counter, Rounds);
}

template <HistByte Byte, class D, class S, class F> PTO_INLINE void THISTOGRAM(D& dst, S& src, F& filters) {
    PTO_NEEDS_TYPES("THISTOGRAM", 0, u32, true);
    static_assert(S::dtype & (u16 | u32), "THISTOGRAM: the source is not uint16_t or uint32_t");
    static_assert(F::dtype == u8, "THISTOGRAM: the filters are not uint8_t");
    PTO_NEEDS_ROW_MAJOR("THISTOGRAM", D::is_row_major && S::is_row_major);
    constexpr int above = S::size - 1 - int(Byte);
    static_assert(above >= 0, "THISTOGRAM: the source has no such byte");
    static_assert(S::size == 2 ? F::format == DN && F::Cols == 1
                               : above == 0 || (F::is_row_major && F::Rows == above && +F::Cols == +S::Cols),
                  "THISTOGRAM: the filters are of the wrong shape or layout");
    PTO_NEEDS_VALID("THISTOGRAM", S::has_valid);
    count_bytes(dst, src, filters, int(Byte));
}

}  // namespace pto::shim::ops
