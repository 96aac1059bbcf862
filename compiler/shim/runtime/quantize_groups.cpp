// TQUANT to the MX formats: each group of 32 elements is scaled by a power of two that its largest one gives.
#include <algorithm>

#include "../pto/quantize.hpp"
#include "arithmetic.hpp"
#include "nibbles.hpp"
#include "scales.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

constexpr Bits f32_fraction = 0x7FFFFF, nan_exponent = 0xFF;

// The largest magnitude is held in the source's type, except that OCP cuts an f16 down to a bf16.
Dtype type_of_maxima(Dtype from, Grouping grouping) { return from == f16 && !grouping.is_nv ? bf16 : from; }

// Magnitudes are compared as bits, so a NaN is the largest.
Bits magnitude_as(Dtype held, Dtype from, Bits element) {
    const Bits magnitude = element & (from == f32 ? 0x7FFFFFFF : 0x7FFF);
    return held == from ? magnitude : encode_float(held, decode(from, magnitude), {RoundMode::CAST_TRUNC});
}

// OCP gives the largest element the format's top exponent, where it may saturate. NV rounds up, so that it
// fits.
Bits shared_exponent(float largest, Grouping grouping) {
    if (largest != largest) return nan_exponent;
    if (!grouping.is_nv) {
        const Bits field = __builtin_bit_cast(uint32_t, largest) >> 23, top = grouping.is_fp4 ? 2 : 8;
        return std::max(field, top) - top;
    }
    const Bits ratio = __builtin_bit_cast(uint32_t, largest*(grouping.is_fp4 ? 1.0f / 6 : 1.0f / 448));
    if (ratio >= 0x7F000000) return 0xFE;
    return (ratio >> 23) + (ratio & f32_fraction && ratio > 0x400000);
}

// 2^(127 - exponent). For a 16-bit source it is a bf16, even in a tile of f16.
Bits factor_of(Bits exponent, Dtype from, Grouping grouping) {
    const Bits nan = from == f32 || grouping.is_fp4 ? 0x7FC00000 : 0x7F810000;
    const Bits single = exponent == nan_exponent ? nan
                        : exponent == 0xFE       ? 0x400000
                                                 : (0xFE - exponent) << 23;
    return from == f32 ? single : single >> 16;
}

Bits quantized(Dtype from, Bits element, Bits factor, Grouping grouping) {
    const Number x =
        decode(f32, from_double(f32, to_float(from, element) * to_float(from == f32 ? f32 : bf16, factor)));
    if (grouping.is_fp4 && x.kind == Number::nan) return 7;
    return encode_float(grouping.is_fp4 ? e2m1 : e4m3, x,
                        {RoundMode::CAST_RINT, Saturation::sat_preserve_nan});
}

Grid rows_at(const TileRef& tile, Dtype dtype, Extent extent, int64_t pitch) {
    return laid_at(tile, dtype, walk({{0, pitch}}, extent.rows), walk({{0, 1}}, extent.cols));
}

struct Quantized {
    Matrix codes, exponents, maxima, factors;
};

Quantized quantize_elements(const Matrix& values, Dtype from, Grouping grouping) {
    const auto [rows, cols] = values.extent;
    const int64_t height = grouping.axis == 0 ? mx_group : 1, width = mx_group / height;
    const Matrix groups({round_up(rows, height) / height, round_up(cols, width) / width});
    const Dtype held = type_of_maxima(from, grouping);
    Quantized result{values, groups, groups, groups};
    for (int64_t i = 0; i < rows * cols; i++) {
        Bits& largest = result.maxima.at(i / cols / height, i % cols / width);
        largest = std::max(largest, magnitude_as(held, from, values.elements[i]));
    }
    for (size_t i = 0; i < groups.elements.size(); i++) {
        result.exponents.elements[i] = shared_exponent(to_float(held, result.maxima.elements[i]), grouping);
        result.factors.elements[i] = factor_of(result.exponents.elements[i], from, grouping);
    }
    for (int64_t i = 0; i < rows * cols; i++) {
        const Bits factor = result.factors.at(i / cols / height, i % cols / width);
        result.codes.elements[i] = quantized(from, values.elements[i], factor, grouping);
    }
    return result;
}

void write_codes(TileRef dst, const Matrix& codes, int64_t pitch, bool is_fp4) {
    if (!is_fp4) return rows_at(dst, u8, codes.extent, pitch).write(codes);
    dst.form.format = ND;
    const Matrix bytes = paired(dst, codes.extent, codes);
    rows_at(dst, u8, bytes.extent, pitch / 2).write(bytes);
}

Matrix each_twice(const Matrix& row) {
    Matrix doubled({1, 2 * row.extent.cols});
    for (int64_t col = 0; col < doubled.extent.cols; col++) doubled.at(0, col) = row.at(0, col / 2);
    return doubled;
}

}  // namespace

void quantize_groups(const TileRef& dst, const TileRef& src, const TileRef& exponents, const TileRef& maxima,
                     const TileRef& factors, Grouping grouping) {
    issue("TQUANT", PIPE_V);
    set_reading(Reading::unsettled);
    const Dtype from = src.form.dtype;
    const auto [rows, cols] = valid(src);
    if (grouping.interleaves) {
        require_equal({rows, valid(exponents).cols}, {64 * valid(exponents).rows, 2 * cols},
                      "the interleaved exponents do not fit the source");
    }
    if (from != f32 && cols < src.cols) {
        const Grid padding =
            laid_at(src, from, walk({{0, src.cols}}, rows), walk({{0, 1}}, src.cols - cols, cols));
        padding.write(Matrix(padding.extent()));
    }
    // One row of exponents makes the source one row too, with the padding of each of its own.
    const bool is_down = grouping.axis == 0, is_flat = !is_down && exponents.rows == 1;
    const Extent extent =
        is_flat ? Extent{1, rows * src.cols} : Extent{is_down ? round_up(rows, mx_group) : rows, cols};
    if (extent.is_empty()) return;
    Quantized result = quantize_elements(rows_at(src, from, extent, src.cols).read(), from, grouping);

    const Extent groups = result.maxima.extent;
    const int64_t pitch = is_down ? src.cols : groups.cols;
    rows_at(maxima, from, groups, pitch).write(result.maxima);
    const Grid exponent_grid = grouping.interleaves
                                   ? laid_at(exponents, u8, walk({{0, exponents.cols}, {2, 1}}, groups.rows),
                                             walk({{0, 2}}, groups.cols))
                                   : rows_at(exponents, u8, groups, is_down ? src.cols : exponents.cols);
    exponent_grid.write(result.exponents);
    const int64_t size = src.rows * src.cols;
    const bool is_unrolled =
        is_flat && from == f32 && size > 1024 && size % 256 == 0 && extent.cols % 256 == 0;
    if (is_unrolled) result.factors = each_twice(result.factors);
    rows_at(factors, from, result.factors.extent, pitch).write(result.factors);
    write_codes(dst, result.codes, is_down && !grouping.is_fp4 ? dst.cols : src.cols, grouping.is_fp4);
}

}  // namespace pto::shim
