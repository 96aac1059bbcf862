// TLOAD and TSTORE. As on the NPU, the innermost axis of a window is contiguous whatever its stride says.
#include "transfer.hpp"

#include "../pto/load.hpp"
#include "../pto/store.hpp"
#include "arithmetic.hpp"
#include "buffers.hpp"
#include "fixpipe.hpp"
#include "nibbles.hpp"
#include "pitches.hpp"
#include "scales.hpp"
#include "sites.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

constexpr int64_t most_bursts = 4095, most_lines = 16384, longest_line = 65535;

void require_within(int64_t value, int64_t limit, const char* phrase) {
    if (value < 1 || value > limit) trap(phrase, "%ld is not in 1..%ld", value, limit);
}

// The window as rows and columns, in the layout that the transfer walks.
Extent folded(const WindowRef& window, Format format) {
    const auto [d0, d1, d2, d3, d4] = window.shape;
    const int64_t least = machine.is_a5 ? 0 : 1;
    for (int64_t extent : window.shape) {
        if (extent < least) trap("an axis of the window is empty", "%ldx%ldx%ldx%ldx%ld", d0, d1, d2, d3, d4);
    }
    if (format == ND) return {d0 * d1 * d2 * d3, d4};
    if (format == DN) return {d3, d0 * d1 * d2 * d4};
    return {d2 * d3, d0 * d1 * d4};
}

Grid window_grid(const WindowRef& window, Format format, Extent extent) {
    const auto [d0, d1, d2, d3, d4] = window.shape;
    const auto [s0, s1, s2, s3, s4] = window.stride;
    const auto [rows, cols] = extent.is_empty() ? Extent{0, 0} : extent;
    return global_grid(window.base, window.dtype,
                       format == ND ? walk({{d0, s0}, {d1, s1}, {d2, s2}, {d3, s3}}, rows)
                                    : walk({{rows, format == DN ? 1 : d4}}, rows),
                       format == ND   ? walk({{cols, 1}}, cols)
                       : format == DN ? walk({{d0, s0}, {d1, s1}, {d2, s2}, {d4, s4}}, cols)
                                      : walk({{d0, s0}, {d1, s1}, {d4, 1}}, cols));
}

void require_window_is_valid_shape(const WindowRef& window, Format format, const TileRef& tile) {
    require_equal(folded(window, format), valid(tile), "the window differs from the valid shape");
}

// Without its assertions, a transfer of vec takes the number of lines from the window and their length from
// the tile. a3 then skips what the window leaves between lines. A lenient launch makes both agree on that, if
// the tile holds it. Returns false if nothing moves.
bool reconcile(WindowRef& window, TileRef& tile) {
    const bool by_rows = tile.form.format == ND;
    if (!manner.is_lenient || tile.form.loc != TileType::Vec ||
        !(tile.form.format & window.format & (ND | DN)))
        return true;
    const int across = by_rows ? 3 : 4, along = 7 - across;
    const int64_t lines = window.shape[0] * window.shape[1] * window.shape[2] * window.shape[across];
    const int64_t length = by_rows ? valid(tile).cols : valid(tile).rows;
    int64_t& valid_lines = by_rows ? tile.valid_rows : tile.valid_cols;
    if (lines < 0 || lines > (by_rows ? tile.rows : tile.cols)) return true;
    if (lines == 0 || length == 0) return !is_excused("an axis is empty");
    if (lines == valid_lines && length == window.shape[along]) return true;
    is_excused("the window differs from the valid shape");
    if (!machine.is_a5) window.stride[across] += length - window.shape[along];
    window.shape[along] = length;
    valid_lines = lines;
    return true;
}

// a3 moves a tile of the window's own layout in bursts, one for each line or column of boxes.
void require_a3_bursts(const WindowRef& window, Format format, const TileRef& tile) {
    require_within(window.shape[format == ND ? 3 : format == DN ? 4 : 1], most_bursts, "too many bursts");
    const int64_t line_bytes = window.shape[format == DN ? 3 : 4] * size_of(window.dtype);
    if (tile.form.loc == TileType::Mat && line_bytes % 32) {
        trap("a line of a mat tile is not a multiple of 32 bytes", "%ld", line_bytes);
    }
}

void require_a3_load(const TileRef& dst, const WindowRef& src) {
    require_window_is_valid_shape(src, src.format, dst);
    const Format format = dst.form.format;
    if (format != src.format) {
        const int outer = src.format == ND ? 3 : 4, inner = 7 - outer;
        require_within(src.shape[outer], most_lines, "too many lines for a change of layout");
        require_within(src.shape[inner], longest_line, "a line is too long for a change of layout");
        require_within(src.stride[outer], longest_line, "the stride is out of range for a change of layout");
        return;
    }
    const bool is_vector = (format == ND && dst.rows == 1) || (format == DN && dst.cols == 1);
    if (dst.form.loc != TileType::Mat || !is_vector) require_a3_bursts(src, format, dst);
}

// a5 asserts nothing: the window gives the number of lines, and the tile gives their length.
Extent a5_load_extent(const TileRef& dst, const WindowRef& src) {
    const Extent window = folded(src, src.format), tile = valid(dst);
    const bool lines_are_rows = src.format == ND || (src.format == DN && dst.form.format == NZ);
    return lines_are_rows ? Extent{window.rows, tile.cols} : Extent{tile.rows, window.cols};
}

// A load into a tile with a pad value fills the last 32-byte block of each line with it.
void pad_last_blocks(const TileRef& dst, Extent loaded) {
    const int64_t block = 32 / size_of(dst.form.dtype);
    const auto rest = [block](int64_t length) { return (block - length % block) % block; };
    const Grid pad = dst.form.format == ND ? region(dst, {loaded.rows, rest(loaded.cols)}, 0, loaded.cols)
                                           : region(dst, {rest(loaded.rows), loaded.cols}, loaded.rows, 0);
    pad.write(Matrix(pad.extent(), pad_bits(dst.form.dtype, dst.form.pad)));
}

// The accumulator's pipe takes one stride for ND, and none for NZ.
Grid accumulator_target(const WindowRef& dst, const TileRef& src) {
    const auto [rows, cols] = valid(src);
    if (!machine.is_a5 || dst.format == NZ) require_window_is_valid_shape(dst, dst.format, src);
    if (dst.format == NZ) {
        if (!machine.is_a5 && cols % 16) trap("the columns are not whole boxes", "%ld", cols);
        const int64_t width = dst.shape[4];
        return global_grid(dst.base, dst.dtype, walk({{rows, width}}, rows),
                           walk({{0, rows * width}, {width, 1}}, cols));
    }
    if (!machine.is_a5 && dst.shape[3] != rows) trap("the outer axes are not 1", "%ld rows", rows);
    return global_grid(dst.base, dst.dtype, walk({{rows, dst.stride[3]}}, rows), walk({{cols, 1}}, cols));
}

// The tile's layout decides the walk, even where a single row or column lets the window's differ.
Grid tile_target(const WindowRef& dst, const TileRef& src) {
    const Format format = src.form.format;
    if (!(format & (ND | DN | NZ))) trap("there is no store from this layout", "%ldx%ld", src.rows, src.cols);
    require_window_is_valid_shape(dst, format, src);
    if (!machine.is_a5) require_a3_bursts(dst, format, src);
    return window_grid(dst, format, valid(src));
}

// For a tile of fp4, the ISA takes the window's sizes and strides to count nibbles.
WindowRef window_for(const TileRef& tile, WindowRef window) {
    if (!(tile.form.dtype & fp4)) return window;
    int64_t& contiguous = window.shape[pairs_columns(tile) ? 4 : 3];
    contiguous = bytes_for(contiguous);
    for (int64_t& step : window.stride) step = bytes_for(step);
    return window;
}

}  // namespace

WindowRef window_of(const WindowForm& form, void* base, const GivenAxes& shape, const GivenAxes& stride) {
    WindowRef window{form, base};
    for (int axis = 0; axis < 5; axis++) {
        window.shape[axis] = axis_value(form.shape, shape, axis);
        window.stride[axis] = axis_value(form.stride, stride, axis);
    }
    return window;
}

void load_window(const char* op, const TileRef& tile, const WindowRef& window) {
    WindowRef src = window_for(tile, window);
    // a5 boxes a DN window as one matrix, and neither looks at its outer axes nor asserts them.
    if (machine.is_a5 && src.format == DN && tile.form.format == ZN) {
        src.shape[0] = src.shape[1] = src.shape[2] = 1;
    }
    issue(op, PIPE_MTE2);
    if (is_idle({tile.valid_rows, tile.valid_cols})) return;
    if (src.format & (ZZ | NN)) return load_scales(tile, src);
    TileRef dst = as_bytes(tile);
    if (!machine.is_a5 && !reconcile(src, dst)) return;
    if (!machine.is_a5) require_a3_load(dst, src);
    const Extent extent = machine.is_a5 ? a5_load_extent(dst, src) : valid(dst);
    const Grid target = region(dst, extent);
    target.write(window_grid(src, src.format, extent).read());
    const bool can_pad = dst.form.format & (ND | DN) && (machine.is_a5 || dst.form.loc == TileType::Vec);
    if (can_pad && dst.form.pad != PadValue::Null) pad_last_blocks(dst, extent);
}

void store_window(const char* op, const WindowRef& window, const TileRef& tile, AtomicType atomic,
                  const Fixpipe& fixpipe) {
    WindowRef dst = window_for(tile, window);
    TileRef src = as_bytes(tile);
    const bool is_acc = src.form.loc == TileType::Acc;
    issue(op, is_acc ? PIPE_FIX : PIPE_MTE3);
    if (is_idle(valid(src)) || !reconcile(dst, src)) return;
    Matrix values = pitched_region(src, is_acc ? stored_pitch(src) : pitch_of(src), valid(src)).read();
    const Grid target = is_acc ? accumulator_target(dst, src) : tile_target(dst, src);
    if (is_acc) values = leave_accumulator(std::move(values), src.form.dtype, dst.dtype, fixpipe);
    const Use use = atomic == AtomicType::AtomicAdd ? Use::atomic_add : Use::write;
    if (use == Use::atomic_add) {
        const Matrix before = target.read(use);
        for (size_t i = 0; i < before.elements.size(); i++) {
            values.elements[i] = apply(Arithmetic::add, dst.dtype, before.elements[i], values.elements[i]);
        }
    }
    target.write(values, use);
}

void load(const TileRef& tile, const WindowForm& form, void* base, const GivenAxes& shape,
          const GivenAxes& stride) {
    load_window("TLOAD", tile, window_of(form, base, shape, stride));
}

void store(const WindowForm& form, void* base, const GivenAxes& shape, const GivenAxes& stride,
           const TileRef& tile, AtomicType atomic, const Fixpipe& fixpipe) {
    store_window("TSTORE", window_of(form, base, shape, stride), tile, atomic, fixpipe);
}

}  // namespace pto::shim
