// Loads, stores and moves as the steps of another op, whose name the trace gives them.
#pragma once

#include "access.hpp"

namespace pto::shim {

void load_window(const char* op, const TileRef& tile, const WindowRef& window);
void store_window(const char* op, const WindowRef& window, const TileRef& tile, AtomicType atomic,
                  const Fixpipe& fixpipe);

void move_accumulator(const char* op, const TileRef& dst, const TileRef& src, const Fixpipe& fixpipe);

// From vec to mat. The elements keep the source's layout, whatever the type of the destination says.
void insert_unconverted(const char* op, TileRef dst, const TileRef& src, int64_t row, int64_t col);

}  // namespace pto::shim
