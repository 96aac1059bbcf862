#include "arithmetic.hpp"

#include <math.h>

namespace pto::shim {
namespace {

// From a remainder with the dividend's sign to one with the divisor's.
template <class T> T floored(T rest, T divisor) {
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

template <class T> bool is_related(CmpMode mode, T x, T y) {
    switch (mode) {
    case CmpMode::EQ: return x == y;
    case CmpMode::NE: return x != y;
    case CmpMode::LT: return x < y;
    case CmpMode::LE: return x <= y;
    case CmpMode::GT: return x > y;
    default: return x >= y;
    }
}

double apply_to_floats(Arithmetic how, double x, double y) {
    switch (how) {
    case Arithmetic::add: return x + y;
    case Arithmetic::sub: return x - y;
    case Arithmetic::mul: return x * y;
    case Arithmetic::div: return x / y;
    case Arithmetic::fmod: return fmod(x, y);
    case Arithmetic::rem: return floored(fmod(x, y), y);
    case Arithmetic::prelu: return x > 0 ? x : x * y;
    default: break;
    }
    if (x != x || y != y) return x + y;
    const bool is_less = x < y || (x == y && signbit(x));
    return is_less == (how == Arithmetic::min) ? x : y;
}

Bits apply_to_integers(Arithmetic how, Wide x, Wide y) {
    switch (how) {
    case Arithmetic::add: return x + y;
    case Arithmetic::sub: return x - y;
    case Arithmetic::mul: return Bits(x) * Bits(y);
    case Arithmetic::div: return y == 0 ? 0 : x / y;
    case Arithmetic::fmod: return y == 0 ? 0 : x % y;
    case Arithmetic::rem: return y == 0 ? 0 : floored(x % y, y);
    case Arithmetic::shl: return Bits(y) < 64 ? Bits(x) << y : 0;
    case Arithmetic::shr: return x >> (Bits(y) < 64 ? y : 64);
    default: return (x < y) == (how == Arithmetic::min) ? x : y;
    }
}

}  // namespace

float to_float(Dtype dtype, Bits bits) {
    const Bits single = dtype == f32    ? bits
                        : dtype == bf16 ? bits << 16
                                        : encode_float(f32, decode(dtype, bits));
    return __builtin_bit_cast(float, uint32_t(single));
}

Bits from_double(Dtype dtype, double value) {
    if (dtype == f32) return __builtin_bit_cast(uint32_t, float(value));
    return encode_float(dtype, decode(f64, __builtin_bit_cast(Bits, value)));
}

Bits apply(Arithmetic how, Dtype dtype, Bits lhs, Bits rhs) {
    switch (how) {
    case Arithmetic::bit_and: return lhs & rhs;
    case Arithmetic::bit_or: return lhs | rhs;
    case Arithmetic::bit_xor: return lhs ^ rhs;
    case Arithmetic::expdif: return apply(Function::exp, dtype, apply(Arithmetic::sub, dtype, lhs, rhs));
    default: break;
    }
    if (!is_float(dtype)) return apply_to_integers(how, integer_value(dtype, lhs), integer_value(dtype, rhs));
    return from_double(dtype, apply_to_floats(how, to_float(dtype, lhs), to_float(dtype, rhs)));
}

Bits apply(Function how, Dtype dtype, Bits operand) {
    if (how == Function::bit_not) return ~operand;
    if (how == Function::relu) return apply(Arithmetic::max, dtype, operand, 0);
    if (!is_float(dtype)) return decode(dtype, operand).significand;  // abs
    const double x = to_float(dtype, operand);
    switch (how) {
    case Function::abs: return from_double(dtype, fabs(x));
    case Function::exp: return from_double(dtype, exp(x));
    case Function::log: return from_double(dtype, log(x));
    case Function::sqrt: return from_double(dtype, sqrt(x));
    default: return from_double(dtype, 1 / sqrt(x));
    }
}

Matrix apply(Arithmetic how, Dtype dtype, Matrix lhs, const Matrix& rhs) {
    // The bulk of a model's work. One of these in f32 gives what rounding its result in double would.
    auto in_f32 = [&](auto combine) {
        for (size_t i = 0; i < lhs.elements.size(); i++) {
            const float result = combine(to_float(f32, lhs.elements[i]), to_float(f32, rhs.elements[i]));
            lhs.elements[i] = __builtin_bit_cast(uint32_t, result);
        }
        return std::move(lhs);
    };
    if (dtype == f32 && how == Arithmetic::add) return in_f32([](float x, float y) { return x + y; });
    if (dtype == f32 && how == Arithmetic::sub) return in_f32([](float x, float y) { return x - y; });
    if (dtype == f32 && how == Arithmetic::mul) return in_f32([](float x, float y) { return x * y; });
    for (size_t i = 0; i < lhs.elements.size(); i++) {
        lhs.elements[i] = apply(how, dtype, lhs.elements[i], rhs.elements[i]);
    }
    return lhs;
}

bool holds(CmpMode mode, Dtype dtype, Bits lhs, Bits rhs) {
    if (is_float(dtype)) return is_related(mode, to_float(dtype, lhs), to_float(dtype, rhs));
    return is_related(mode, integer_value(dtype, lhs), integer_value(dtype, rhs));
}

uint16_t narrow_scalar(Dtype dtype, long double value) {
    if (!isfinite(value)) return from_double(dtype, value);
    int exponent;
    const uint64_t significand = ldexpl(frexpl(fabsl(value), &exponent), 64);
    const Number exact{Number::finite, bool(signbit(value)), significand, exponent - 64};
    return encode_float(dtype, exact, {dtype == hif8 ? RoundMode::CAST_ROUND : RoundMode::CAST_RINT});
}

float widen_scalar(Dtype dtype, uint16_t bits) { return to_float(dtype, bits); }

}  // namespace pto::shim
