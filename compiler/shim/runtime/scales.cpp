#include "scales.hpp"

#include <cmath>

#include "../pto/arguments.hpp"
#include "../pto/quantize.hpp"
#include "../pto/scaled.hpp"
#include "arithmetic.hpp"
#include "buffers.hpp"
#include "nibbles.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

constexpr int64_t scale_lines = 16, scale_box_bytes = 32;
// The scales of an operand lie at its own address, shifted right by this much.
constexpr int scale_address_shift = 4;

Offsets consecutive(int64_t count, int64_t first = 0) { return walk({{count, 1}}, count, first); }

// Of each line, and of each scale within one, where every line has room for `pitch` scales.
Offsets boxed_lines(int64_t count, int64_t pitch, int64_t first = 0) {
    return walk({{0, scale_lines * pitch}, {scale_lines, 2}}, count, first);
}
Offsets boxed_groups(int64_t count, int64_t first = 0) {
    return walk({{0, scale_box_bytes}, {2, 1}}, count, first);
}

// The unit is not told where the scales are, nor their pitch: both follow from the operand.
Matrix scales_beside(const TileRef& operand, int64_t lines, int64_t depth, bool is_vector) {
    const TileType loc = operand.form.loc == TileType::Left ? TileType::ScaleLeft : TileType::ScaleRight;
    const int64_t groups = round_up(depth, mx_group) / mx_group;
    return Grid(tile_memory(loc), operand.address >> scale_address_shift, u8,
                boxed_lines(lines, round_up(groups, 2)),
                is_vector ? consecutive(groups) : boxed_groups(groups))
        .read();
}

double scaled(Dtype dtype, Bits element, Bits scale) {
    return scale == 0xFF ? NAN : std::ldexp(double(to_float(dtype, element)), int(scale) - 127);
}

Sides in_bytes(Sides sides, const TileRef& operand) {
    if (operand.form.dtype & fp4) sides.k = bytes_for(sides.k);
    return sides;
}

}  // namespace

uint64_t scale_address(const void* operand) { return address_of(operand) >> scale_address_shift; }

// The window's axes are blocks of lines, twice, then pairs of groups, and then one box.
void load_scales(const TileRef& dst, const WindowRef& src) {
    const auto [d0, d1, d2, d3, d4] = src.shape;
    if (d0 < 1 || d1 < 1 || d2 < 1 || d4 < 1) return;
    const int64_t pitch = pitch_of(dst), length = d2 * d4 * scale_lines;
    const Offsets targets = walk({{d0, d1 * d3 * pitch}, {d1, scale_lines * pitch}}, d0 * d1);
    const Offsets sources = walk({{d0, src.stride[0]}, {d1, src.stride[1]}}, d0 * d1);
    laid_at(dst, u8, targets, consecutive(length))
        .write(global_grid(src.base, u8, sources, consecutive(length)).read());
}

void move_scales(const TileRef& dst, const TileRef& src, int64_t row, int64_t col) {
    const bool is_left = dst.form.loc == TileType::ScaleLeft;
    if (is_left && dst.rows == 1) {
        // One row moves in blocks, and its offset counts a whole block for each pair.
        const int64_t length = round_up(valid(dst).cols, scale_box_bytes);
        const Matrix values = laid_at(src, u8, {0}, consecutive(length, col / 2 * scale_box_bytes)).read();
        return laid_at(dst, u8, {0}, consecutive(length)).write(values);
    }
    const bool is_compact = dst.form.compact == CompactMode::Normal;
    const auto [rows, cols] = is_compact ? valid(dst) : physical(dst);
    const int64_t height = is_left ? rows : cols, groups = (is_left ? cols : rows) / 2 * 2;
    const int64_t lines = is_compact ? round_up(height, scale_lines) : height / scale_lines * scale_lines;
    const Grid source = laid_at(src, u8, boxed_lines(lines, pitch_of(src), is_left ? row : col),
                                boxed_groups(groups, is_left ? col : row));
    laid_at(dst, u8, boxed_lines(lines, groups), boxed_groups(groups)).write(source.read());
}

std::vector<double> scaled_left(const TileRef& lhs, Sides sides, bool is_vector) {
    const auto [m, k, n] = sides;
    Matrix elements = left_operand(lhs, in_bytes(sides, lhs), is_vector).read();
    if (lhs.form.dtype & fp4) elements = unpaired(lhs, {m, k}, elements);
    const Matrix scales = scales_beside(lhs, m, k, is_vector);
    std::vector<double> values(m * k);
    for (int64_t i = 0; i < m * k; i++) {
        values[i] = scaled(lhs.form.dtype, elements.elements[i], scales.at(i / k, i % k / mx_group));
    }
    return values;
}

std::vector<double> scaled_right(const TileRef& rhs, Sides sides) {
    const auto [m, k, n] = sides;
    Matrix elements = right_operand(rhs, in_bytes(sides, rhs)).read();
    if (rhs.form.dtype & fp4) elements = unpaired(rhs, {k, n}, elements);
    const Matrix scales = scales_beside(rhs, n, k, false);
    std::vector<double> values(k * n);
    for (int64_t i = 0; i < k * n; i++) {
        values[i] = scaled(rhs.form.dtype, elements.elements[i], scales.at(i % n, i / n / mx_group));
    }
    return values;
}

// The source is taken to have no gaps, whatever its shape. Rows that fill up the last box are first cleared
// in it.
void box_exponents(const TileRef& dst, const TileRef& src, const TileRef& tmp, int group_axis) {
    issue("TMOV", PIPE_V);
    set_reading(Reading::unsettled);
    if (group_axis == 0) {
        const auto [rows, cols] = valid(src);
        const int64_t lines = cols / scale_lines * scale_lines, groups = rows / 2 * 2;
        const Matrix values = laid_at(src, u8, consecutive(lines), walk({{groups, cols}}, groups)).read();
        return laid_at(dst, u8, boxed_lines(lines, groups), boxed_groups(groups)).write(values);
    }
    const int64_t rows = valid(dst).rows, groups = valid(dst).cols / 2 * 2,
                  lines = round_up(rows, scale_lines);
    trace_scratch(tmp, Scratch::staged);
    const Grid padding = laid_at(src, u8, {0}, consecutive((lines - rows) * groups, rows * groups));
    padding.write(Matrix(padding.extent()));
    const Matrix values = laid_at(src, u8, walk({{lines, groups}}, lines), consecutive(groups)).read();
    laid_at(dst, u8, boxed_lines(lines, groups), boxed_groups(groups)).write(values);
}

}  // namespace pto::shim
