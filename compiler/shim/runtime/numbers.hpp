// Number formats and their rounding, in integer arithmetic only.
#pragma once

#include "../pto/micro.hpp"

namespace pto::shim {

// One element's bit pattern, zero-extended.
using Bits = uint64_t;
using Wide = __int128;

// Exactly (-1)^negative * significand * 2^exponent, or a special value.
struct Number {
    enum Class { finite, infinite, nan } kind;
    bool negative;
    uint64_t significand;
    int exponent;

    bool is_zero() const { return kind == finite && significand == 0; }
};

// Drops the low `dropped` bits of a magnitude, for any `dropped` above 0.
using Rounder = uint64_t (*)(uint64_t magnitude, int dropped, bool negative, RoundMode mode);
uint64_t round_bits(uint64_t magnitude, int dropped, bool negative, RoundMode mode);

struct Rounding {
    RoundMode mode = RoundMode::CAST_RINT;
    Saturation saturation = Saturation::nosat;
    Rounder round = round_bits;
};

int size_of(Dtype dtype);
inline bool is_float(Dtype dtype) { return dtype & (fp4 | fp8 | floats | f64); }
Wide lowest(Dtype integer);
Wide highest(Dtype integer);
inline Wide clamp(Wide value, Wide low, Wide high) { return value < low ? low : value > high ? high : value; }

Bits bits_at(Dtype dtype, const void* scalar);
Wide integer_value(Dtype dtype, Bits bits);
Number decode(Dtype dtype, Bits bits);
Number multiply(const Number& x, const Number& y);

// To any float of at most 32 bits.
Bits encode_float(Dtype dtype, const Number& x, const Rounding& rounding = {});

// NaN gives 0. What is too large gives a value beyond every type's range that has the right low 64 bits.
Wide round_to_integer(const Number& x, const Rounding& rounding);

}  // namespace pto::shim
