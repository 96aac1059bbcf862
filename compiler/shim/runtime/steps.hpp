// For ops that follow the NPU's header step by step: its own flags, and its own ways to address a tile.
#pragma once

#include "tiles.hpp"
#include "trace.hpp"

namespace pto::shim {

// A header sets and awaits these on every path, with the id 0 that a kernel may be using too.
inline void flags_from(pipe_t from, std::initializer_list<pipe_t> waiters) {
    for (pipe_t to : waiters) {
        set_flag(from, to, EVENT_ID0);
        wait_flag(from, to, EVENT_ID0);
    }
}

inline void flags_into(pipe_t to, std::initializer_list<pipe_t> sources) {
    for (pipe_t from : sources) flags_from(from, {to});
}

// A region for code that knows rows from columns, but nothing of boxes. It may leave the tile.
inline Grid unboxed_region(TileRef tile, Extent extent) {
    tile.form.format = is_row_major(tile) ? ND : DN;
    return pitched_region(tile, pitch_of(tile), extent);
}

// A region for code that steps by RowStride and takes each row for contiguous. It may leave the tile.
inline Grid rows_region(TileRef tile, Extent extent, int64_t row = 0, int64_t col = 0) {
    const int64_t pitch = is_row_major(tile) ? tile.cols : 1;
    tile.form.format = ND;
    return pitched_region(tile, pitch, extent, row, col);
}

}  // namespace pto::shim
