#include "numbers.hpp"

namespace pto::shim {
namespace {

struct FloatFormat {
    int exponent_bits, fraction_bits;
    Bits largest, infinity, nan;  // positive codes; a format that lacks one has what takes its place

    int min_exponent() const { return exponent_bits == 1 ? 0 : 2 - (1 << (exponent_bits - 1)); }
    Bits sign() const { return Bits(1) << (exponent_bits + fraction_bits); }
};

FloatFormat float_format(Dtype dtype) {
    switch (dtype) {
    case e2m1: return {2, 1, 7, 7, 0};
    case e1m2: return {1, 2, 7, 7, 0};
    case e5m2: return {5, 2, 0x7B, 0x7C, 0x7F};
    case e4m3: return {4, 3, 0x7E, 0x7F, 0x7F};
    case hif8: return {4, 3, 0x6E, 0x6F, 0x80};
    case f16: return {5, 10, 0x7BFF, 0x7C00, 0x7E00};
    case bf16: return {8, 7, 0x7F7F, 0x7F80, 0x7FC0};
    case f32: return {8, 23, 0x7F7FFFFF, 0x7F800000, 0x7FC00000};
    default: return {11, 52, 0x7FEFFFFFFFFFFFFF, 0x7FF0000000000000, 0x7FF8000000000000};
    }
}

int bit_length(uint64_t value) { return value ? 64 - __builtin_clzll(value) : 0; }
int leading_exponent(const Number& x) { return x.exponent + bit_length(x.significand) - 1; }

// The magnitude in units of 2^unit.
uint64_t in_units(const Number& x, int unit, const Rounding& rounding) {
    if (unit <= x.exponent) return x.significand << (x.exponent - unit);
    return rounding.round(x.significand, unit - x.exponent, x.negative, rounding.mode);
}

// hif8 tapers: a prefix gives the width of the exponent, and the fraction gets the bits that are left.
constexpr int hif8_min_exponent = -22, hif8_max_exponent = 15;
constexpr Bits hif8_prefixes[] = {0x08, 0x10, 0x20, 0x40, 0x60};
constexpr int hif8_fraction_widths[] = {3, 3, 3, 2, 1, 0};

int hif8_fraction_bits(int exponent) { return hif8_fraction_widths[bit_length(__builtin_abs(exponent))]; }

Bits hif8_code(int exponent, Bits fraction) {
    if (exponent < -hif8_max_exponent) return exponent - hif8_min_exponent + 1;
    if (exponent == 0) return hif8_prefixes[0] | fraction;
    const int size = __builtin_abs(exponent), width = bit_length(size), leading = 1 << (width - 1);
    const Bits field = (exponent < 0 ? leading : 0) | (size - leading);
    return hif8_prefixes[width] | field << hif8_fraction_bits(exponent) | fraction;
}

struct Hif8Table {
    Number magnitudes[128] = {};

    Hif8Table() {
        for (int exponent = hif8_min_exponent; exponent <= hif8_max_exponent; exponent++) {
            const int width = hif8_fraction_bits(exponent);
            const Bits one = 1 << width;
            for (Bits fraction = 0; fraction < one; fraction++) {
                const Number value{Number::finite, false, one | fraction, exponent - width};
                magnitudes[hif8_code(exponent, fraction)] = value;
            }
        }
        magnitudes[float_format(hif8).infinity].kind = Number::infinite;
    }
} const hif8_table;

Number decode_hif8(Bits bits) {
    Number x = hif8_table.magnitudes[bits & 0x7F];
    x.negative = bits & 0x80;
    if (bits == float_format(hif8).nan) x.kind = Number::nan;
    return x;
}

// The code of a finite magnitude that is not zero, or `overflow`.
constexpr Bits overflow = ~Bits(0);

Bits hif8_magnitude(const Number& x, const Rounding& rounding) {
    int exponent = clamp(leading_exponent(x), hif8_min_exponent, hif8_max_exponent + 1);
    if (exponent > hif8_max_exponent) return overflow;
    const int width = hif8_fraction_bits(exponent);
    const uint64_t one = 1 << width, units = in_units(x, exponent - width, rounding);
    if (units == 0) return 0;
    exponent += units == 2 * one;
    const Bits fraction = units % one;
    return exponent + int(fraction != 0) > hif8_max_exponent ? overflow : hif8_code(exponent, fraction);
}

Bits ieee_magnitude(const FloatFormat& format, const Number& x, const Rounding& rounding) {
    const int leading = leading_exponent(x), low = format.min_exponent();
    const int exponent = leading < low ? low : leading;
    // The hidden bit adds one to the exponent field, and so does a carry out of the fraction.
    const Bits code = (Bits(exponent - low) << format.fraction_bits) +
                      in_units(x, exponent - format.fraction_bits, rounding);
    return code > format.largest ? overflow : code;
}

bool rounds_toward_zero(RoundMode mode, bool negative) {
    return mode == RoundMode::CAST_TRUNC || mode == RoundMode::CAST_ODD ||
           mode == (negative ? RoundMode::CAST_CEIL : RoundMode::CAST_FLOOR);
}

int width_of(Dtype integer) { return integer == i4 ? 4 : 8 * size_of(integer); }
bool is_signed(Dtype integer) { return integer & (i4 | i8 | i16 | i32 | i64); }

}  // namespace

uint64_t round_bits(uint64_t magnitude, int dropped, bool negative, RoundMode mode) {
    // Past 65 bits, every magnitude is below one half.
    const Wide unit = Wide(1) << (dropped > 66 ? 66 : dropped), rest = magnitude & (unit - 1);
    const uint64_t kept = dropped < 64 ? magnitude >> dropped : 0;
    switch (mode) {
    case RoundMode::CAST_ROUND: return kept + (2 * rest >= unit);
    case RoundMode::CAST_FLOOR: return kept + (rest && negative);
    case RoundMode::CAST_CEIL: return kept + (rest && !negative);
    case RoundMode::CAST_TRUNC: return kept;
    case RoundMode::CAST_ODD: return kept | (rest != 0);
    default: return kept + (2 * rest + (kept & 1) > unit);
    }
}

int size_of(Dtype dtype) {
    return dtype & (int64s | f64) ? 8 : dtype & (int32s | f32) ? 4 : dtype & (int16s | f16 | bf16) ? 2 : 1;
}

Wide highest(Dtype integer) { return (Wide(1) << (width_of(integer) - is_signed(integer))) - 1; }

Wide lowest(Dtype integer) { return is_signed(integer) ? -highest(integer) - 1 : 0; }

Bits bits_at(Dtype dtype, const void* scalar) {
    Bits bits = 0;
    __builtin_memcpy(&bits, scalar, size_of(dtype));
    return bits;
}

Wide integer_value(Dtype dtype, Bits bits) {
    const int unused = 64 - width_of(dtype);
    return is_signed(dtype) ? Wide(int64_t(bits << unused) >> unused) : Wide(bits);
}

Number decode(Dtype dtype, Bits bits) {
    if (dtype == hif8) return decode_hif8(bits);
    if (!is_float(dtype)) {
        const Wide value = integer_value(dtype, bits);
        return {Number::finite, value < 0, uint64_t(value < 0 ? -value : value), 0};
    }
    const FloatFormat format = float_format(dtype);
    const bool negative = bits & format.sign();
    const Bits code = bits & (format.sign() - 1), one = Bits(1) << format.fraction_bits;
    if (code > format.largest) {
        return {code == format.infinity && code != format.nan ? Number::infinite : Number::nan, negative, 0,
                0};
    }
    const int field = code >> format.fraction_bits, unit = format.min_exponent() - format.fraction_bits;
    if (field == 0) return {Number::finite, negative, code, unit};
    return {Number::finite, negative, one | (code & (one - 1)), unit + field - 1};
}

Number multiply(const Number& x, const Number& y) {
    const bool negative = x.negative != y.negative;
    if (x.kind == Number::finite && y.kind == Number::finite) {
        return {Number::finite, negative, x.significand * y.significand, x.exponent + y.exponent};
    }
    const bool is_nan = x.kind == Number::nan || y.kind == Number::nan || x.is_zero() || y.is_zero();
    return {is_nan ? Number::nan : Number::infinite, negative, 0, 0};
}

Bits encode_float(Dtype dtype, const Number& x, const Rounding& rounding) {
    const FloatFormat format = float_format(dtype);
    const Saturation saturation = dtype == f32 ? Saturation::nosat : rounding.saturation;
    if (x.kind == Number::nan) return saturation == Saturation::sat ? 0 : format.nan;

    Bits code = x.is_zero() ? 0 : overflow;
    if (x.kind == Number::finite && !x.is_zero()) {
        code = dtype == hif8 ? hif8_magnitude(x, rounding) : ieee_magnitude(format, x, rounding);
    }
    if (code == overflow) {
        const bool stops_short = x.kind == Number::finite && rounds_toward_zero(rounding.mode, x.negative);
        code = stops_short || saturation != Saturation::nosat ? format.largest : format.infinity;
    }
    const bool has_sign = x.negative && (code != 0 || dtype != hif8);
    return has_sign ? code | format.sign() : code;
}

Wide round_to_integer(const Number& x, const Rounding& rounding) {
    if (x.kind == Number::nan || x.is_zero()) return 0;
    const Wide magnitude = x.kind == Number::infinite || x.exponent >= 64 ? Wide(1) << 100
                           : x.exponent >= 0                              ? Wide(x.significand) << x.exponent
                                                                          : in_units(x, 0, rounding);
    return x.negative ? -magnitude : magnitude;
}

}  // namespace pto::shim
