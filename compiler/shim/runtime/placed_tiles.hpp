// In pto-isa's auto mode the compiler places the tiles. Here each gets bytes of its own, and a space grows to
// hold them.
#pragma once

#include "access.hpp"

namespace pto::shim {

void place_tile(TileRef& tile);

// How far the tiles of a space reach, by its `space_number`.
int64_t placed_bytes(int32_t space);

}  // namespace pto::shim
