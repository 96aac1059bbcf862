// The steps of the runtime that a planted fault can replace. Working code calls them through this table.
#pragma once

#include "numbers.hpp"
#include "tiles.hpp"

namespace pto::shim {

struct Seams {
    // The last rounding of tcvt and of pre_quant.
    Rounder round = round_bits;
    // Which payload word scales an element of the accumulator.
    size_t (*payload_index)(size_t row, size_t col) = [](size_t, size_t col) { return col; };
    // Where a move finds the elements of its source.
    Grid (*moved_region)(const TileRef& src, Extent extent, int64_t row, int64_t col) = region;
    // The part of a tile that TFILLPAD does not pad.
    Extent (*unpadded)(const TileRef& tile) = valid;
};
inline Seams seams;

// Returns false if no fault has that name.
bool plant_fault(const char* name);

}  // namespace pto::shim
