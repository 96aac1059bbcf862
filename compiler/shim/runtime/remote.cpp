// TPUT and TGET, with the flags and barriers that the ISA's code has on every path for that size.
#include "../pto/remote.hpp"

#include <algorithm>

#include "tiles.hpp"
#include "trace.hpp"
#include "transfer.hpp"

namespace pto::shim {
namespace {

struct Relay {
    const char* op;
    AtomicType atomic;
    bool has_barrier;

    void pass(const WindowRef& dst, const WindowRef& src, TileRef tile, Extent piece, int event) const {
        tile.valid_rows = piece.rows;
        tile.valid_cols = piece.cols;
        load_window(op, tile, src);
        trace_inner_flags(op, PIPE_MTE2, PIPE_MTE3, event);
        if (has_barrier) trace_inner_barrier(op);
        store_window(op, dst, tile, atomic, plain);
        trace_inner_flags(op, PIPE_MTE3, PIPE_MTE2, event);
    }
};

WindowRef piece_of(WindowRef window, int64_t start, int64_t row, int64_t col, Extent piece) {
    const int64_t offset = start + row * window.stride[3] + col * window.stride[4];
    window.base = static_cast<char*>(window.base) + offset * size_of(window.dtype);
    std::ranges::copy(std::initializer_list<int64_t>{1, 1, 1, piece.rows, piece.cols}, window.shape);
    return window;
}

}  // namespace

void copy_between_ranks(bool is_put, const WindowRef& dst, const WindowRef& src, Staging staging,
                        AtomicType atomic) {
    machine.op = is_put ? "TPUT" : "TGET";
    const Extent most = valid(*staging.first);
    require_not_empty(most);
    const auto [d0, d1, d2, rows, cols] = src.shape;
    if (most.is_empty() || std::min({d0, d1, d2, rows, cols}) < 1) return;
    const int64_t matrices = d0 * d1 * d2;
    const bool fits = matrices * rows <= most.rows && cols <= most.cols;
    const Relay relay{machine.op, atomic, !fits || !is_put || staging.second};
    if (fits) return relay.pass(dst, src, *staging.first, {matrices * rows, cols}, EVENT_ID0);
    if ((staging.has_static_rows && rows % most.rows) || (staging.has_static_cols && cols % most.cols)) {
        trap("a static valid size does not divide the window", "%ldx%ld against %ldx%ld", most.rows,
             most.cols, rows, cols);
    }
    const auto starts = [&](const WindowRef& window) {
        const auto& shape = src.shape;
        return walk(
            {{shape[0], window.stride[0]}, {shape[1], window.stride[1]}, {shape[2], window.stride[2]}},
            matrices);
    };
    const Offsets to = starts(dst), from = starts(src);
    bool is_second = false;
    for (int64_t matrix = 0; matrix < matrices; matrix++) {
        for (int64_t row = 0; row < rows; row += most.rows) {
            for (int64_t col = 0; col < cols; col += most.cols) {
                const Extent piece{std::min(most.rows, rows - row), std::min(most.cols, cols - col)};
                TileRef& tile = is_second ? *staging.second : *staging.first;
                relay.pass(piece_of(dst, to[matrix], row, col, piece),
                           piece_of(src, from[matrix], row, col, piece), tile, piece, is_second);
                // The ISA's code resizes the caller's own tile, and never restores it.
                tile.valid_rows = piece.rows;
                tile.valid_cols = piece.cols;
                is_second = staging.second && !is_second;
            }
        }
    }
}

}  // namespace pto::shim
