#include "arithmetic.hpp"

#include <math.h>

namespace pto::shim {
namespace {

double apply_to_floats(Arithmetic how, double x, double y) {
    switch (how) {
    case Arithmetic::add: return x + y;
    case Arithmetic::sub: return x - y;
    case Arithmetic::mul: return x * y;
    case Arithmetic::div: return x / y;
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
    if (!is_float(dtype)) return apply_to_integers(how, integer_value(dtype, lhs), integer_value(dtype, rhs));
    return from_double(dtype, apply_to_floats(how, to_float(dtype, lhs), to_float(dtype, rhs)));
}

Bits apply(Function how, Dtype dtype, Bits operand) {
    if (!is_float(dtype)) return decode(dtype, operand).significand;  // integers have only abs
    const double x = to_float(dtype, operand);
    switch (how) {
    case Function::abs: return from_double(dtype, fabs(x));
    case Function::exp: return from_double(dtype, exp(x));
    case Function::log: return from_double(dtype, log(x));
    case Function::sqrt: return from_double(dtype, sqrt(x));
    default: return from_double(dtype, 1 / sqrt(x));
    }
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
