// Tiles of fp4. The ISA counts their nibbles, which lie in pairs along the contiguous axis.
#pragma once

#include "tiles.hpp"

namespace pto::shim {

inline int64_t bytes_for(int64_t nibbles) { return (nibbles + 1) >> 1; }
inline bool pairs_columns(const TileRef& tile) { return tile.form.format & (ND | NZ | ZZ); }

// A tile of fp4 with sizes that count its pairs. Any other tile is returned as it is.
TileRef as_bytes(const TileRef& tile);

// From the first `extent` of some nibbles to the bytes that `tile` would hold, and back.
Matrix paired(const TileRef& tile, Extent extent, const Matrix& nibbles);
Matrix unpaired(const TileRef& tile, Extent extent, const Matrix& bytes);

// The extent and the corner count nibbles.
Matrix read_nibbles(const TileRef& tile, Extent extent, int64_t row = 0, int64_t col = 0);
void write_nibbles(const TileRef& tile, Extent extent, const Matrix& nibbles);

}  // namespace pto::shim
