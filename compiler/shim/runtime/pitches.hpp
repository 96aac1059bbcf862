// How the NPU addresses left, right and acc. A product takes no strides, so it finds its operands packed for
// its own M, K and N. Each move has its own idea of the pitch, which need not be the product's.
#pragma once

#include "tiles.hpp"

namespace pto::shim {

// The side of a box in acc.
constexpr int64_t product_box = 16;

struct Sides {
    int64_t m, k, n;
};

// The elements that a product reads and writes. In a product with a vector, left is one unbroken row.
Grid left_operand(const TileRef& lhs, Sides sides, bool is_vector);
Grid right_operand(const TileRef& rhs, Sides sides);
Grid product(const TileRef& dst, Extent extent);

enum class Route { move, extract, insert };

// The pitch at which TSTORE reads an accumulator, and that of a move into `dst`.
int64_t stored_pitch(const TileRef& src);
int64_t moved_pitch(const TileRef& dst, const TileRef& src, Route route);

// What a move leaves in its destination: `copied` elements of the source, and no useful value in the rest
// of `written`.
struct Footprint {
    int64_t pitch;
    Extent copied, written;
};

Footprint footprint_from_mat(const TileRef& dst, const TileRef& src, Route route);
Footprint footprint_from_accumulator(const TileRef& dst, const TileRef& src, Route route);

// Whether a move from mat fills its destination as one unbroken row.
bool is_vector_move(const TileRef& dst, const TileRef& src);

}  // namespace pto::shim
