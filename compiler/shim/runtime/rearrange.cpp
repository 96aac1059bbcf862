// Transposing, joining, gathering and scattering. An index counts elements of a tile's storage.
#include "../pto/rearrange.hpp"
#include "arithmetic.hpp"
#include "tiles.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

// A pattern picks one position of every `period`.
struct Picks {
    int64_t period, phase;

    int64_t count_in(int64_t length) const { return (length + period - 1 - phase) / period; }
};

Picks picks_of(MaskPattern pattern) {
    constexpr Picks table[] = {{2, 0}, {2, 1}, {4, 0}, {4, 1}, {4, 2}, {4, 3}, {1, 0}};
    return table[int(pattern)];
}

// Where in a tile's storage the picks lie, of which there are `extent`.
Offsets picked(const TileRef& tile, Picks picks, bool picks_rows, Extent extent) {
    Offsets offsets;
    for (int64_t row = 0; row < extent.rows; row++) {
        for (int64_t col = 0; col < extent.cols; col++) {
            offsets.push_back(picks_rows ? (row * picks.period + picks.phase) * tile.cols + col
                                         : row * tile.cols + col * picks.period + picks.phase);
        }
    }
    return offsets;
}

Offsets first_elements(int64_t count) { return walk({{count, 1}}, count); }

Offsets read_indices(const TileRef& indices, Extent extent) {
    Offsets offsets;
    for (Bits bits : region(indices, extent).read().elements) {
        offsets.push_back(integer_value(indices.form.dtype, bits));
    }
    return offsets;
}

// The NPU reads whatever lies at an index outside the tile. Here that is poison, and no access.
Matrix read_or_poison(const TileRef& src, const Offsets& indices, Extent extent) {
    const int64_t count = stored_count(src);
    Offsets inside;
    for (int64_t index : indices) {
        if (index >= 0 && index < count) inside.push_back(index);
    }
    const Matrix found = stored(src, std::move(inside)).read();
    Matrix values(extent, poison);
    for (size_t i = 0, next = 0; i < indices.size(); i++) {
        if (indices[i] >= 0 && indices[i] < count) values.elements[i] = found.elements[next++];
    }
    return values;
}

// a3 clears the destination on the vector pipe, and then has `pipe` place the values.
void issue_scatter(const TileRef& dst, pipe_t pipe) {
    issue("TSCATTER", PIPE_V);
    if (machine.is_a5) return;
    region(dst, physical(dst)).read(Use::write);
    trace_handover(PIPE_V, PIPE_S);
    issue("TSCATTER", pipe);
}

void scatter_over_zeros(const TileRef& dst, Offsets offsets, const Matrix& values) {
    const Grid whole = region(dst, physical(dst)), targets = stored(dst, std::move(offsets));
    whole.write(Matrix(whole.extent()));
    targets.write(values);
    if (!machine.is_a5) trace_handover(PIPE_S, PIPE_V);
}

}  // namespace

void transpose(const TileRef& dst, const TileRef& src, const TileRef& tmp) {
    const Extent extent = valid(src);
    // a3 goes through tmp if the destination's rows are whole squares, and else uses the scalar unit.
    const int64_t square = size_of(src.form.dtype) == 1 ? 32 : 16;
    issue_vector("TTRANS", on_a3_only(dst.cols % square == 0 ? Inner::barrier : Inner::flags));
    const bool is_through_tmp = !machine.is_a5 && dst.cols % square == 0;
    if (is_through_tmp && !extent.is_empty()) trace_scratch(tmp, Scratch::result);
    // Through tmp the header would survive in place, yet ptoas never plans that.
    set_reading(is_through_tmp ? Reading::staged : Reading::transposed);
    region(dst, {extent.cols, extent.rows}).write(region(src, extent).read().transposed());
}

void concatenate(const TileRef& dst, const TileRef& lhs, const TileRef& rhs) {
    const bool is_aligned = lhs.valid_cols * size_of(lhs.form.dtype) % 32 == 0;
    issue_vector("TCONCAT", is_aligned ? Inner::none : on_a3_only(Inner::flags));
    const Extent left = valid(lhs), right = valid(rhs);
    require_equal({left.rows, right.rows}, {valid(dst).rows, valid(dst).rows}, "the valid rows differ");
    if (machine.is_a5)
        require_equal({left.rows, left.cols + right.cols}, valid(dst), "the columns do not add up");
    // The left part is in place before the right one is read, so no overlap of that one harms it.
    region(dst, left).write(region(lhs, left).read());
    start_overlaps();
    region(dst, right, 0, left.cols).write(region(rhs, right).read());
}

void gather(const TileRef& dst, const TileRef& src, const TileRef& indices, const TileRef* tmp) {
    issue("TGATHER", PIPE_V);
    const Extent extent = valid(dst);
    if (tmp && !machine.is_a5) {
        require_equal(valid(*tmp), valid(indices), "the valid shape of tmp differs");
        if (size_of(dst.form.dtype) == 2 && !extent.is_empty()) trace_scratch(*tmp);
    }
    const auto places = read_indices(indices, extent);
    // a3 first scales the indices, into dst if they fit there, and reads the source after a barrier.
    if (!machine.is_a5 && !extent.is_empty()) {
        if (size_of(dst.form.dtype) == 4) region(dst, extent).read(Use::write);
        pipe_barrier(PIPE_V);
        issue("TGATHER", PIPE_V);
    }
    set_reading(!machine.is_a5 && size_of(dst.form.dtype) == 4 ? Reading::again : Reading::flat);
    region(dst, extent).write(read_or_poison(src, places, extent));
}

// Picks along the rows are packed, whatever the destination's shape.
void gather_pattern(const TileRef& dst, const TileRef& src, MaskPattern pattern, bool picks_rows) {
    issue("TGATHER", PIPE_V);
    const Picks picks = picks_of(pattern);
    Extent extent = valid(src);
    int64_t& length = picks_rows ? extent.rows : extent.cols;
    length = picks.count_in(length);
    if (picks_rows) set_reading(Reading::flat);
    const Matrix values = stored(src, picked(src, picks, picks_rows, extent)).read();
    if (picks_rows) return region(dst, extent).write(values);
    if (!machine.is_a5) expect_equal(valid(dst), {dst.valid_rows, dst.cols}, "the valid rows are not whole");
    stored(dst, first_elements(values.elements.size())).write(values);
}

void gather_matches(const TileRef& dst, const TileRef& counts, const TileRef& src, CmpMode mode, double bound,
                    int64_t first_index, const TileRef& tmp) {
    // a3 hands over both ways before it compares, and writes the counts on the scalar pipe.
    const auto hand_over = [] {
        if (machine.is_a5) return;
        trace_handover(PIPE_V, PIPE_S);
        trace_handover(PIPE_S, PIPE_V);
    };
    hand_over();
    issue("TGATHER", PIPE_V);
    set_reading(Reading::unsettled);
    const Dtype dtype = src.form.dtype;
    if (!machine.is_a5) trace_scratch(tmp);
    const Bits limit = is_float(dtype) ? from_double(dtype, bound) : Bits(int64_t(bound));
    const Matrix values = region(src, valid(src)).read();
    Matrix totals({1, values.extent.rows}), found({1, values.extent.cols});
    for (int64_t row = 0; row < values.extent.rows; row++) {
        int64_t count = 0;
        for (int64_t col = 0; col < values.extent.cols; col++) {
            if (holds(mode, dtype, values.at(row, col), limit))
                found.at(0, count++) = first_index + row * src.cols + col;
        }
        region(dst, {1, count < dst.cols ? count : dst.cols}, row).write(found);
        totals.at(0, row) = count;
    }
    hand_over();
    issue("TGATHER", machine.is_a5 ? PIPE_V : PIPE_S);
    stored(counts, first_elements(values.extent.rows)).write(totals);
    hand_over();
}

// Each offset names the bytes of one 32-byte block of the destination.
void gather_blocks(const TileRef& dst, const TileRef& src, const TileRef& offsets) {
    issue("TGATHERB", PIPE_V);
    const Extent bytes{valid(dst).rows, valid(dst).cols * size_of(dst.form.dtype)};
    const Matrix starts = region(reinterpreted(offsets, u32), {bytes.rows, (bytes.cols + 31) / 32}).read();
    Offsets indices;
    for (int64_t row = 0; row < bytes.rows; row++) {
        for (int64_t col = 0; col < bytes.cols; col++) indices.push_back(starts.at(row, col / 32) + col % 32);
    }
    set_reading(Reading::flat);
    region(reinterpreted(dst, u8), bytes).write(read_or_poison(reinterpreted(src, u8), indices, bytes));
}

void scatter(const TileRef& dst, const TileRef& src, const TileRef& indices) {
    issue_scatter(dst, PIPE_S);
    set_reading(Reading::again);
    scatter_over_zeros(dst, read_indices(indices, valid(indices)), region(src, valid(indices)).read());
}

void scatter_pattern(const TileRef& dst, const TileRef& src, MaskPattern pattern, bool picks_rows) {
    if (pattern == MaskPattern::P1111) issue("TSCATTER", PIPE_V);
    else issue_scatter(dst, picks_rows ? PIPE_V : PIPE_S);
    const Picks picks = picks_of(pattern);
    Extent spread = valid(src);
    (picks_rows ? spread.rows : spread.cols) *= picks.period;
    expect_equal(valid(dst), spread, "the destination is not the source spread out");
    if (pattern != MaskPattern::P1111) set_reading(Reading::again);
    const Matrix values = region(src, valid(src)).read();
    if (pattern == MaskPattern::P1111) return region(dst, spread).write(values);
    scatter_over_zeros(dst, picked(dst, picks, picks_rows, values.extent), values);
}

}  // namespace pto::shim
