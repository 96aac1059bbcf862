// The scales of MX products on their way from global memory, through mat, to the matrix unit. A line is a row
// of the left operand or a column of the right one, and a box holds two scales for each of 16 lines.
#pragma once

#include "pitches.hpp"

namespace pto::shim {

// The elements that share a scale.
constexpr int64_t mx_group = 32;

void load_scales(const TileRef& dst, const WindowRef& src);
void move_scales(const TileRef& dst, const TileRef& src, int64_t row, int64_t col);

// The elements of an operand times their scales, in row-major order. A double holds each exactly.
std::vector<double> scaled_left(const TileRef& lhs, Sides sides, bool is_vector);
std::vector<double> scaled_right(const TileRef& rhs, Sides sides);

}  // namespace pto::shim
