#include "arithmetic.hpp"

#include <math.h>

namespace pto::shim {
namespace {

double times(double x, double y) { return x * y; }
Bits times(Wide x, Wide y) { return Bits(x) * Bits(y); }

// A NaN wins, and -0 is below 0.
bool is_below(double x, double y) { return x < y || (x == y && signbit(x)); }
double larger(double x, double y) { return x != x || y != y ? x + y : is_below(x, y) ? y : x; }
double smaller(double x, double y) { return x != x || y != y ? x + y : is_below(x, y) ? x : y; }
Wide larger(Wide x, Wide y) { return x < y ? y : x; }
Wide smaller(Wide x, Wide y) { return x < y ? x : y; }

// The remainder with the dividend's sign, and the one with the divisor's.
double truncated_rest(double x, double y) { return fmod(x, y); }
Wide truncated_rest(Wide x, Wide y) { return y == 0 ? 0 : x % y; }
template <class T> T floored_rest(T x, T y) {
    const T rest = truncated_rest(x, y);
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

// A negative exponent gives the integer part of the reciprocal, and 0 for a base of 0.
Bits integer_power(Wide base, Wide exponent) {
    if (exponent < 0) return base == 1 || base == -1 ? (exponent % 2 ? base : 1) : 0;
    Bits result = 1;
    for (Bits square = base; exponent; exponent /= 2, square *= square) {
        if (exponent % 2) result *= square;
    }
    return result;
}

struct Formulas {
    double (*of_floats)(double x, double y) = nullptr;
    Bits (*of_integers)(Wide x, Wide y) = nullptr;
    Bits (*of_bits)(Bits x, Bits y) = nullptr;

    constexpr bool cover(int types) const {
        return of_bits || !(types & ~((of_floats ? fp8 | floats : 0) | (of_integers ? integers : 0)));
    }
};

// In the order of Arithmetic.
constexpr Formulas formulas[] = {
#define FLOATS(...) .of_floats = [](double x, double y) -> double { return __VA_ARGS__; }
#define INTEGERS(...) .of_integers = [](Wide x, Wide y) -> Bits { return __VA_ARGS__; }
#define NUMBERS(...) FLOATS(__VA_ARGS__), INTEGERS(__VA_ARGS__)
#define BITS(...) .of_bits = [](Bits x, Bits y) -> Bits { return __VA_ARGS__; }
#define PTO_ROW(NAME, FORM, A3, A5, HOW, ...) __VA_OPT__({__VA_ARGS__}, )
#include "../pto/elementwise_table.hpp"
#undef PTO_ROW
#undef BITS
#undef NUMBERS
#undef INTEGERS
#undef FLOATS
};

#define PTO_ROW(NAME, FORM, A3, A5, HOW, ...)                                                                \
    static_assert(formulas[int(Arithmetic::HOW)].cover(types_named(A3 " " A5)),                              \
                  #NAME ": its arithmetic has no formula for one of its types");
#include "../pto/elementwise_table.hpp"
#undef PTO_ROW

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
    if (how == Arithmetic::expdif) {
        return apply(Arithmetic::exp, dtype, apply(Arithmetic::sub, dtype, lhs, rhs));
    }
    const Formulas& formula = formulas[int(how)];
    if (formula.of_bits) return formula.of_bits(lhs, rhs);
    if (!is_float(dtype)) return formula.of_integers(integer_value(dtype, lhs), integer_value(dtype, rhs));
    return from_double(dtype, formula.of_floats(to_float(dtype, lhs), to_float(dtype, rhs)));
}

Bits apply(Arithmetic how, Dtype dtype, Bits operand) {
    const Formulas& formula = formulas[int(how)];
    if (formula.of_bits) return formula.of_bits(operand, 0);
    if (!is_float(dtype)) return formula.of_integers(integer_value(dtype, operand), 0);
    return from_double(dtype, formula.of_floats(to_float(dtype, operand), 0));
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
