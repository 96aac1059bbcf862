// The steps of the runtime that a planted fault can replace. Working code calls them through this table.
#pragma once

#include "numbers.hpp"
#include "pitches.hpp"

namespace pto::shim {

struct Seams {
    // The last rounding of tcvt and of pre_quant.
    Rounder round = round_bits;
    // Which payload word scales an element of the accumulator.
    size_t (*payload_index)(size_t row, size_t col) = [](size_t, size_t col) { return col; };
    // The pitch at which a move reads an accumulator.
    int64_t (*source_pitch)(const TileRef& dst, const TileRef& src, Route route) = moved_pitch;
    // The part of a tile that TFILLPAD does not pad.
    Extent (*unpadded)(const TileRef& tile) = valid;
};
inline Seams seams;

// Returns false if no fault has that name.
bool plant_fault(const char* name);

}  // namespace pto::shim
