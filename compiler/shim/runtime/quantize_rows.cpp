// TQUANT to 8-bit integers, and TDEQUANT: each row has one scale and one offset.
#include "../pto/quantize.hpp"
#include "arithmetic.hpp"
#include "steps.hpp"

namespace pto::shim {
namespace {

// The ISA steps through these by their Cols, whatever their layout.
Grid rows_of(TileRef tile, Extent extent) {
    tile.form.format = ND;
    return region(tile, extent);
}

// One number for each of some rows, `step` elements apart.
Matrix row_parameters(const TileRef& tile, int64_t rows, int64_t step) {
    return laid_at(tile, f32, walk({{rows, step}}, rows), {0}).read();
}

void combine_each_row(Arithmetic how, Matrix& values, const Matrix& parameters) {
    for (int64_t row = 0; row < values.extent.rows; row++) {
        for (int64_t col = 0; col < values.extent.cols; col++) {
            values.at(row, col) = apply(how, f32, values.at(row, col), parameters.at(row, 0));
        }
    }
}

// What a3's broadcast with a tmp asserts.
void require_column(const TileRef& tile, int64_t rows) {
    if (is_row_major(tile))
        trap("the scale is not column-major", "%ldx%ld", tile.rows, tile.cols);
    require_equal(valid(tile), {rows, 1}, "the scale is not one column of the source's rows");
}

// a3 scales the source where it lies, rounds it into tmp, and narrows that to f16 in the source again.
void leave_steps_behind(const TileRef& src, const TileRef* tmp, const Matrix& scaled, const Matrix& rounded) {
    rows_of(src, scaled.extent).write(scaled);
    if (tmp) {
        TileRef integers = src;
        integers.address = tmp->address;
        integers.is_assigned = tmp->is_assigned;
        rows_of(integers, scaled.extent).write(rounded);
    }
    TileRef halves = src;
    halves.form.dtype = f16;
    halves.cols = round_up(src.cols, 16);
    Matrix narrowed = rounded;
    for (Bits& value : narrowed.elements) {
        value = encode_float(f16, decode(i32, value), {RoundMode::CAST_RINT, Saturation::sat});
    }
    rows_of(halves, scaled.extent).write(narrowed);
}

}  // namespace

void quantize_rows(const TileRef& dst, const TileRef& src, const TileRef& scale, const TileRef* offset,
                   const TileRef* tmp) {
    issue_vector("TQUANT", on_a3_only(Inner::last_barrier));
    const Extent extent = valid(src);
    if (!machine.is_a5) {
        require_column(scale, extent.rows);
        if (offset) require_column(*offset, extent.rows);
        set_reading(Reading::unsettled);
    }
    if (extent.is_empty()) return;
    Matrix values = rows_of(src, extent).read();
    combine_each_row(Arithmetic::mul, values, row_parameters(scale, extent.rows, 1));
    if (offset) combine_each_row(Arithmetic::add, values, row_parameters(*offset, extent.rows, 1));
    Matrix rounded = values;
    for (Bits& value : rounded.elements) {
        value = uint32_t(clamp(round_to_integer(decode(f32, value), {}), lowest(i32), highest(i32)));
    }
    if (!machine.is_a5) leave_steps_behind(src, tmp, values, rounded);
    const Dtype to = dst.form.dtype;
    for (Bits& value : rounded.elements) value = clamp(integer_value(i32, value), lowest(to), highest(to));
    rows_of(dst, extent).write(rounded);
}

void dequantize_rows(const TileRef& dst, const TileRef& src, const TileRef& scale, const TileRef& offset) {
    issue_vector("TDEQUANT", on_a3_only(Inner::last_barrier));
    const Extent extent = valid(dst);
    require_equal(valid(src), extent, "the valid shapes differ");
    if (machine.is_a5) {
        require_equal({valid(scale).rows, valid(offset).rows}, {extent.rows, extent.rows},
                      "the scale or the offset has other valid rows");
    }
    if (extent.is_empty()) return;
    Matrix values = rows_of(src, extent).read();
    for (Bits& value : values.elements) value = encode_float(f32, decode(src.form.dtype, value));
    // a3 widens into the destination, and then fetches the parameters with the scalar unit.
    if (!machine.is_a5) {
        rows_of(dst, extent).write(values);
        flags_from(PIPE_V, {PIPE_S});
        issue("TDEQUANT", PIPE_S);
    }
    const int64_t step = is_row_major(scale) ? scale.cols : 1;
    combine_each_row(Arithmetic::sub, values, row_parameters(offset, extent.rows, step));
    combine_each_row(Arithmetic::mul, values, row_parameters(scale, extent.rows, step));
    if (!machine.is_a5) {
        flags_from(PIPE_S, {PIPE_V});
        issue_vector("TDEQUANT", Inner::last_barrier);
    }
    rows_of(dst, extent).write(values);
}

}  // namespace pto::shim
