// What prefetching and printing do to memory and to the order of the pipes.
#include "../pto/hints.hpp"

#include <algorithm>

#include "buffers.hpp"
#include "steps.hpp"

namespace pto::shim {

// Each matrix of the window lands at the tile's start: whole if it has no more bytes, and else piece by
// piece. a5 packs the rows, and a3 starts each on a block.
void prefetch(const TileRef& dst, const WindowRef& src) {
    issue("TPREFETCH", PIPE_MTE2);
    const auto [d0, d1, d2, rows, cols] = src.shape;
    const auto [s0, s1, s2, down, across] = src.stride;
    if (std::min({d0, d1, d2, rows, cols}) < 1) return;
    TileRef target = reinterpreted(dst, src.dtype);
    target.form.format = ND;
    const Extent most = rows * cols <= target.rows * target.cols ? Extent{rows, cols} : physical(target);
    if (most.is_empty()) trap("a row of the tile holds no element of the window", "%ld columns", dst.cols);
    for (int64_t start : walk({{d0, s0}, {d1, s1}, {d2, s2}}, d0 * d1 * d2)) {
        for (int64_t row = 0; row < rows; row += most.rows) {
            for (int64_t col = 0; col < cols; col += most.cols) {
                const Extent piece{std::min(most.rows, rows - row), std::min(most.cols, cols - col)};
                const int64_t pitch =
                    machine.is_a5 ? piece.cols : round_up(piece.cols, 32 / size_of(src.dtype));
                const Grid source =
                    global_grid(src.base, src.dtype, walk({{piece.rows, down}}, piece.rows, row),
                                walk({{piece.cols, 1}}, piece.cols, start + col * across));
                pitched_region(target, pitch, piece).write(source.read());
            }
        }
    }
}

// The scalar unit then has every value in hand before it issues another op, so its reads race with nothing.
void wait_to_print() {
    pipe_barrier(PIPE_ALL);
    issue("TPRINT", PIPE_S);
}

// All of the tile goes to tmp: from acc in rows, from mat as it is stored, and from vec not at all.
void print_through(const TileRef& src, void* tmp) {
    if (src.form.loc != TileType::Vec) {
        const bool is_acc = src.form.loc == TileType::Acc;
        const int64_t count = src.rows * src.cols;
        pipe_barrier(PIPE_ALL);
        issue("TPRINT", is_acc ? PIPE_FIX : PIPE_MTE3);
        const Matrix values = (is_acc ? region(src, physical(src)) : rows_region(src, {1, count})).read();
        global_grid(tmp, src.form.dtype, {0}, walk({{count, 1}}, count)).write(values);
    }
    wait_to_print();
}

}  // namespace pto::shim
