// TCVT.
#include "../pto/elementwise.hpp"
#include "nibbles.hpp"
#include "seams.hpp"
#include "tiles.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

// The mode that the hardware uses, where it lacks the one asked for.
RoundMode effective_mode(RoundMode mode, Dtype to, Dtype from) {
    if (to == hif8) return RoundMode::CAST_ROUND;
    if (to & (e4m3 | e5m2) || (from == i32 && to == f16)) return RoundMode::CAST_RINT;
    if (mode == RoundMode::CAST_ODD && from == f32 && to == f16) return mode;
    if (mode != RoundMode::CAST_ODD && mode != RoundMode::CAST_NONE) return mode;
    return is_float(to) ? RoundMode::CAST_RINT : RoundMode::CAST_TRUNC;
}

Bits convert_element(Dtype to, Dtype from, Bits bits, const Rounding& rounding) {
    Number x = decode(from, bits);
    if (!is_float(to)) {
        const Wide value = round_to_integer(x, rounding);
        const bool wraps = rounding.saturation == Saturation::nosat && x.kind != Number::infinite;
        return wraps ? value : clamp(value, lowest(to), highest(to));
    }
    // f32 to f32 rounds to an integral value.
    if (to == from && x.kind == Number::finite && x.exponent < 0) {
        x = {x.kind, x.negative, rounding.round(x.significand, -x.exponent, x.negative, rounding.mode), 0};
    }
    return encode_float(to, x, rounding);
}

// A row of an int4b_t tile has two values in each of its first bytes.
Grid packed_region(const TileRef& tile, Extent extent) {
    return region(tile, {extent.rows, (extent.cols + 1) / 2});
}

Matrix read_packed(const TileRef& tile, Extent extent) {
    const Matrix bytes = packed_region(tile, extent).read();
    Matrix values(extent);
    for (int64_t row = 0; row < extent.rows; row++) {
        for (int64_t col = 0; col < extent.cols; col++)
            values.at(row, col) = nibble_of(bytes.at(row, col / 2), col);
    }
    return values;
}

void write_packed(const TileRef& tile, const Matrix& values) {
    const Grid target = packed_region(tile, values.extent);
    Matrix bytes = target.read();
    for (int64_t row = 0; row < values.extent.rows; row++) {
        for (int64_t col = 0; col < values.extent.cols; col++)
            set_nibble(bytes.at(row, col / 2), col, values.at(row, col));
    }
    target.write(bytes);
}

// The NPU clears the whole width of the valid rows, and then writes the pairs that are complete.
void write_fp4(const TileRef& tile, const Matrix& values) {
    const TileRef bytes = as_bytes(tile);
    const auto [rows, cols] = values.extent;
    const Grid whole = region(bytes, {rows, bytes.cols});
    whole.write(Matrix(whole.extent()));
    write_nibbles(tile, {rows, cols - cols % 2}, values);
}

}  // namespace

void convert(const TileRef& dst, const TileRef& src, RoundMode mode, SaturationMode saturation) {
    issue("TCVT", PIPE_V);
    const Dtype to = dst.form.dtype, from = src.form.dtype;
    const Rounding rounding{effective_mode(mode, to, from),
                            saturation == SaturationMode::ON ? Saturation::sat : Saturation::nosat,
                            seams.round};
    Matrix values = from == i4   ? read_packed(src, valid(dst))
                    : from & fp4 ? read_nibbles(src, valid(dst))
                                 : region(src, valid(dst)).read();
    for (Bits& value : values.elements) value = convert_element(to, from, value, rounding);
    if (to == i4) return write_packed(dst, values);
    if (to & fp4) return write_fp4(dst, values);
    region(dst, valid(dst)).write(values);
}

}  // namespace pto::shim
