// The shim for C++ that has no IR: all that emitted code has, and what people use when they write a kernel by
// hand. Emitted code is built without it, since its richer types take g++ longer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

// tiles.hpp and windows.hpp derive the types of these names from the plain ones.
#define Tile PlainTile
#define GlobalTensor PlainWindow
#define Shape PlainShape
#define Stride PlainStride
#define TileShape2D PlainTileShape2D
#define BaseShape2D PlainBaseShape2D
#include "../pto/pto-inst.hpp"
#undef Tile
#undef GlobalTensor
#undef Shape
#undef Stride
#undef TileShape2D
#undef BaseShape2D
#undef TLOAD
#undef TSTORE

#include "calls.hpp"
#include "constants.hpp"
#include "cross_core.hpp"
#include "entries.hpp"
#include "events.hpp"
#include "tiles.hpp"
#include "toolkit.hpp"
#include "windows.hpp"
