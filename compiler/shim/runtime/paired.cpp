// Joining by lengths, and choosing values together with their indices.
#include "../pto/paired.hpp"

#include <algorithm>

#include "arithmetic.hpp"
#include "steps.hpp"

namespace pto::shim {
namespace {

// The first entry of a row counts in units of its own size, and a negative one is huge.
int64_t length_in_row(const TileRef& lengths, int64_t row, int64_t most) {
    const Dtype dtype = lengths.form.dtype;
    const uint64_t entry = integer_value(dtype, rows_region(lengths, {1, 1}, row).read().at(0, 0));
    return std::min<int64_t>(uint32_t(entry / size_of(dtype)), most);
}

void copy_row_start(const TileRef& dst, const TileRef& src, int64_t row, int64_t col, int64_t count) {
    rows_region(dst, {1, count}, row, col).write(rows_region(src, {1, count}, row).read());
}

// a3's vector copy moves 16-bit words at least, and masks its last repeat only if that is also its first.
int64_t copied_on_a3(const TileRef& dst, int64_t count) {
    if (count == 0) trap("a length of 0 underflows the number of repeats", "%ldx%ld", dst.rows, dst.cols);
    const int size = size_of(dst.form.dtype);
    return round_up(count * size, count * size > repeat_bytes ? repeat_bytes : 2) / size;
}

void concatenate_row_on_a3(const TileRef& dst, Paired lhs, Paired rhs, int64_t row) {
    flags_from(PIPE_MTE2, {PIPE_S});
    issue("TCONCAT", PIPE_S);
    const int64_t left = length_in_row(lhs.indices, row, dst.valid_cols);
    const int64_t right = length_in_row(rhs.indices, row, dst.valid_cols - left);
    flags_from(PIPE_S, {PIPE_V});
    issue("TCONCAT", PIPE_V);
    copy_row_start(dst, lhs.values, row, 0, copied_on_a3(dst, left));
    if (left * size_of(dst.form.dtype) % 32 == 0) {
        return copy_row_start(dst, rhs.values, row, left, copied_on_a3(dst, right));
    }
    flags_from(PIPE_V, {PIPE_S});
    issue("TCONCAT", PIPE_S);
    copy_row_start(dst, rhs.values, row, left, right);
    flags_from(PIPE_S, {PIPE_V, PIPE_MTE3});
}

}  // namespace

void concatenate_by_lengths(const TileRef& dst, Paired lhs, Paired rhs) {
    if (machine.is_a5) issue("TCONCAT", PIPE_V);
    machine.op = "TCONCAT";
    const auto [rows, cols] = valid(dst);
    require_equal({valid(lhs.values).rows, valid(rhs.values).rows}, {rows, rows}, "the valid rows differ");
    for (int64_t row = 0; row < rows; row++) {
        if (!machine.is_a5) {
            concatenate_row_on_a3(dst, lhs, rhs, row);
            continue;
        }
        const int64_t left = length_in_row(lhs.indices, row, cols);
        const int64_t right = length_in_row(rhs.indices, row, cols - left);
        copy_row_start(dst, lhs.values, row, 0, left);
        copy_row_start(dst, rhs.values, row, left, right);
    }
}

void choose_with_indices(const char* op, CmpMode mode, Paired dst, Paired lhs, Paired rhs) {
    const bool is_lhs_full =
        lhs.values.valid_rows == dst.values.valid_rows && lhs.values.valid_cols == dst.values.valid_cols;
    const Paired &full = is_lhs_full ? lhs : rhs, &part = is_lhs_full ? rhs : lhs;
    // a3 ends each comparison with a barrier. It copies last if only rows are lacking, and else first.
    const bool copies_first = !machine.is_a5 && part.values.valid_cols < full.values.valid_cols;
    const bool compares_last = part.values.valid_rows > 0 && part.values.valid_cols > 0 &&
                               (copies_first || part.values.valid_rows == full.values.valid_rows);
    issue_vector(op, on_a3_only(compares_last ? Inner::last_barrier : Inner::none));
    for (const Paired* each : {&dst, &lhs, &rhs}) {
        require_equal(valid(each->indices), valid(each->values), "the valid shape of the indices differs");
    }
    const Extent extent = valid(dst.values), corner = valid(part.values);
    if (!machine.is_a5) require_not_empty(extent);
    require_equal(valid(full.values), extent, "no source has the destination's valid shape");
    if (corner.rows > extent.rows || corner.cols > extent.cols) {
        require_equal(corner, extent, "a source is larger than the destination");
    }

    Matrix values = rows_region(full.values, extent).read(),
           indices = rows_region(full.indices, extent).read();
    const auto write = [&] {
        rows_region(dst.values, extent).write(values);
        rows_region(dst.indices, extent).write(indices);
    };
    if (copies_first) write();
    set_reading(Reading::corner);
    const Matrix first = rows_region(lhs.values, corner).read(),
                 second = rows_region(rhs.values, corner).read();
    const Matrix firsts = rows_region(lhs.indices, corner).read(),
                 seconds = rows_region(rhs.indices, corner).read();
    const Dtype dtype = dst.values.form.dtype;
    // With wider indices, a3's mask covers only half of the 128 values of a repeat.
    const bool loses_lanes = !machine.is_a5 && size_of(dtype) != size_of(dst.indices.form.dtype);
    for (int64_t row = 0; row < corner.rows; row++) {
        for (int64_t col = 0; col < corner.cols; col++) {
            const Bits x = first.at(row, col), y = second.at(row, col);
            // Both archs keep the first of two equal values. Beside a NaN, a3 takes the second.
            const bool takes_second =
                holds(mode, dtype, y, x) ||
                (!machine.is_a5 && !holds(mode, dtype, x, y) && holds(CmpMode::NE, dtype, x, y));
            const bool is_lost = loses_lanes && col % 128 >= 64;
            values.at(row, col) = is_lost && col < corner.cols / 128 * 128 ? poison : takes_second ? y : x;
            indices.at(row, col) = is_lost ? poison : (takes_second ? seconds : firsts).at(row, col);
        }
    }
    write();
}

}  // namespace pto::shim
