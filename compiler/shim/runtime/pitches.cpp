#include "pitches.hpp"

namespace pto::shim {
namespace {

constexpr int64_t box_lines = 16, line_bytes = 32, box_bytes = box_lines * line_bytes;

uint8_t line_length(const TileRef& tile) { return line_bytes / size_of(tile.form.dtype); }

// The unit has one layout for each space, whatever the tile's type says.
Grid packed(TileRef tile, Format format, uint8_t box_rows, uint8_t box_cols, Extent extent) {
    tile.form.format = format;
    tile.form.box_rows = box_rows;
    tile.form.box_cols = box_cols;
    tile.rows = round_up(extent.rows, box_rows);
    tile.cols = round_up(extent.cols, box_cols);
    return region(tile, extent);
}

Extent whole_boxes(const TileRef& tile, Extent extent) {
    return {round_up(extent.rows, tile.form.box_rows), round_up(extent.cols, tile.form.box_cols)};
}

}  // namespace

Grid left_operand(const TileRef& lhs, Sides sides, bool is_vector) {
    if (is_vector) return packed(lhs, ND, 1, 1, {1, sides.k});
    return packed(lhs, machine.is_a5 ? NZ : ZZ, box_lines, line_length(lhs), {sides.m, sides.k});
}

Grid right_operand(const TileRef& rhs, Sides sides) {
    return packed(rhs, ZN, line_length(rhs), box_lines, {sides.k, sides.n});
}

Grid product(const TileRef& dst, Extent extent) { return packed(dst, NZ, product_box, product_box, extent); }

int64_t stored_pitch(const TileRef& src) {
    return src.form.compact == CompactMode::Normal ? round_up(valid(src).rows, product_box) : src.rows;
}

// Only a5 has the moves that look at the valid rows, and just one of them looks at `compact`.
int64_t moved_pitch(const TileRef& dst, const TileRef& src, Route route) {
    if (route == Route::extract) return dst.form.loc == TileType::Vec ? stored_pitch(src) : src.rows;
    if (dst.form.format == NZ || (route == Route::move && src.has_static_rows)) return src.rows;
    return round_up(valid(src).rows, product_box);
}

bool is_vector_move(const TileRef& dst, const TileRef& src) {
    return dst.form.loc == TileType::Left && src.rows == 1 && src.form.format & (ND | ZN | ZZ);
}

Footprint footprint_from_mat(const TileRef& dst, const TileRef& src, Route route) {
    const int size = size_of(src.form.dtype);
    if (is_vector_move(dst, src)) {
        const Extent row{1, round_up(valid(dst).cols, box_bytes / size)};
        return {row.cols, row, row};
    }
    const bool is_left = dst.form.loc == TileType::Left;
    const bool is_transposed = !(dst.form.format & (NZ | ZZ)) != !(src.form.format & (NZ | ZZ));
    // Bytes are transposed by the compact routine whatever the tile says, except in one overload.
    const bool has_plain_bytes = is_left && !machine.is_a5 && route == Route::extract;
    const bool is_compact =
        dst.form.compact == CompactMode::Normal || (is_transposed && size == 1 && !has_plain_bytes);
    if (!is_compact || !(is_left || dst.form.loc == TileType::Right)) {
        return {pitch_of(dst), physical(dst), physical(dst)};
    }

    const Extent copied = whole_boxes(dst, valid(dst));
    const int64_t square = !is_transposed ? 1 : size == 1 ? line_bytes : box_lines;
    const Extent written{round_up(copied.rows, square), round_up(copied.cols, square)};
    // Only a3's left is spaced by the squares. For f32 that can be one box more than a product expects.
    if (is_left && !machine.is_a5) return {written.cols, copied, written};
    return {is_left ? copied.rows : copied.cols, copied, written};
}

Footprint footprint_from_accumulator(const TileRef& dst, const TileRef& src, Route route) {
    const Extent copied = valid(route == Route::extract ? dst : src);
    if (dst.form.format != NZ) return {pitch_of(dst), copied, copied};
    const int64_t rows = route == Route::extract ? copied.rows : src.rows;
    return {pitch_of(dst), copied, {rows, round_up(copied.cols, dst.form.box_cols)}};
}

}  // namespace pto::shim
