// One row for each elementwise op that applies a formula. The templates and the runtime's arithmetic are made
// from it, each by including this file with its own PTO_ROW. The builtin verifier reads the forms and types.
//
// PTO_ROW(op, form, types on a3, types on a5, arithmetic, formulas...)
//
// Form          Operands after dst   The tiles are
// UNARY         a tile               row-major, in vec
// BINARY        two tiles            row-major
// SCALAR        a tile and a scalar  in vec
// SCALAR_COLS   the same             in vec; on a5 only their valid columns must agree
// SCALAR_SHIFT  the same             in vec; on a3 only the source must be
// SCALAR_BITS   the same             row-major; on a3, apart
// OWN           as its own template says, which names its types as `op_types`
//
// Types: `i16` is signed, a bare width is signed or unsigned, `f8` is any 8-bit float, and `narrow` is any
// type of at most 32 bits.
//
// One row gives an arithmetic its formulas, in the operands x and y, and other rows may then name it. FLOATS
// is computed in double and rounded once. INTEGERS comes after it, is computed in 128 bits, and wraps.
// NUMBERS serves as both, and BITS works on the bit patterns of any type.

// clang-format off
PTO_ROW(TADD, BINARY, "i16 i32 f16 f32", "8 16 32 64 f16 bf16 f32", add, NUMBERS(x + y))
PTO_ROW(TSUB, BINARY, "i16 i32 f16 f32", "8 16 32 64 f16 bf16 f32", sub, NUMBERS(x - y))
PTO_ROW(TMUL, BINARY, "i16 i32 f16 f32", "16 32 64 f16 bf16 f32", mul, NUMBERS(times(x, y)))
PTO_ROW(TDIV, BINARY, "f16 f32", "16 32 64 f16 f32", div, FLOATS(x / y), INTEGERS(y ? x / y : 0))
PTO_ROW(TMAX, BINARY, "i16 i32 f16 f32", "8 16 32 64 f16 bf16 f32", max, NUMBERS(larger(x, y)))
PTO_ROW(TMIN, BINARY, "i16 i32 f16 f32", "8 16 32 64 f16 bf16 f32", min, NUMBERS(smaller(x, y)))

PTO_ROW(TADDS, SCALAR, "i16 i32 f16 f32", "8 16 32 64 f16 bf16 f32", add)
PTO_ROW(TSUBS, SCALAR, "i16 i32 f16 f32", "8 16 32 64 f16 bf16 f32", sub)
PTO_ROW(TMULS, SCALAR_COLS, "i16 i32 f16 f32", "16 32 64 f16 bf16 f32", mul)
PTO_ROW(TDIVS, SCALAR, "i16 i32 f16 f32", "16 32 64 f16 f32", div)
PTO_ROW(TMAXS, SCALAR_COLS, "i16 i32 f16 f32", "8 16 32 64 f16 bf16 f32", max)
PTO_ROW(TMINS, SCALAR_COLS, "i16 i32 f16 f32", "8 16 32 64 f16 bf16 f32", min)

PTO_ROW(TABS, UNARY, "f16 f32", "i8 i16 i32 f16 f32", abs, FLOATS(fabs(x)), INTEGERS(x < 0 ? -x : x))
PTO_ROW(TEXP, UNARY, "f16 f32", "f16 f32", exp, FLOATS(exp(x)))
PTO_ROW(TLOG, UNARY, "f16 f32", "f16 f32", log, FLOATS(log(x)))
PTO_ROW(TSQRT, UNARY, "f16 f32", "f16 f32", sqrt, FLOATS(sqrt(x)))
PTO_ROW(TRSQRT, UNARY, "f16 f32", "f16 f32", rsqrt, FLOATS(1 / sqrt(x)))
PTO_ROW(TNEG, OWN, "i16 i32 f16 f32", "16 32 64 f16 bf16 f32", mul)
PTO_ROW(TRECIP, OWN, "i16 i32 f16 f32", "8 16 32 64 f16 bf16 f32", div)

PTO_ROW(TRELU, UNARY, "i32 f16 f32", "i32 f16 f32", relu, NUMBERS(larger(x, {})))
PTO_ROW(TPRELU, OWN, "f16 f32", "f16 f32", prelu, FLOATS(x > 0 ? x : x * y))
PTO_ROW(TLRELU, SCALAR, "f16 f32", "f16 f32", prelu)

PTO_ROW(TFMOD, BINARY, "f32", "16 32 f16 f32", fmod, NUMBERS(truncated_rest(x, y)))
PTO_ROW(TFMODS, OWN, "f32", "16 32 f16 bf16 f32", fmod)
PTO_ROW(TREM, OWN, "i32 f32", "16 32 64 f16 f32", rem, NUMBERS(floored_rest(x, y)))
PTO_ROW(TREMS, OWN, "i32 f32", "16 32 64 f16 bf16 f32", rem)

PTO_ROW(TPOW, OWN, "8 16 32 f32", "8 16 32 f16 bf16 f32", pow, FLOATS(pow(x, y)), INTEGERS(integer_power(x, y)))
PTO_ROW(TPOWS, OWN, "8 16 32 f32", "8 16 32 f16 bf16 f32", pow)

PTO_ROW(TAND, BINARY, "narrow", "narrow", bit_and, BITS(x & y))
PTO_ROW(TOR, BINARY, "narrow", "narrow", bit_or, BITS(x | y))
PTO_ROW(TXOR, OWN, "narrow", "8 16 32", bit_xor, BITS(x ^ y))
PTO_ROW(TNOT, UNARY, "narrow", "8 16 32", bit_not, BITS(~x))
PTO_ROW(TANDS, SCALAR_BITS, "8 16 32 f16 bf16 f32", "narrow", bit_and)
PTO_ROW(TORS, SCALAR_BITS, "8 16 32 f16 bf16 f32", "narrow", bit_or)
PTO_ROW(TXORS, OWN, "8 16 32 f16 bf16 f32", "narrow", bit_xor)

PTO_ROW(TSHL, BINARY, "8 16 32", "8 16 32 64", shl, INTEGERS(Bits(y) < 64 ? Bits(x) << y : 0))
PTO_ROW(TSHR, BINARY, "8 16 32", "8 16 32 64", shr, INTEGERS(x >> (Bits(y) < 64 ? y : 64)))
PTO_ROW(TSHLS, SCALAR_SHIFT, "16 32", "8 16 32 64", shl)
PTO_ROW(TSHRS, SCALAR_SHIFT, "16 32", "8 16 32 64", shr)
// clang-format on
