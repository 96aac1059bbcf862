// Element types, and the narrow floats as C++ scalars.
#pragma once

#include "platform.hpp"

namespace pto::shim {

// One bit each, so that `f16 | f32` is a set and `&` tests membership.
enum Dtype : int32_t {
    other = 1 << 0,
    e4m3 = 1 << 1,
    hif8 = 1 << 2,
    f16 = 1 << 3,
    bf16 = 1 << 4,
    f32 = 1 << 5,
    f64 = 1 << 6,
    i4 = 1 << 7,
    i8 = 1 << 8,
    u8 = 1 << 9,
    i16 = 1 << 10,
    u16 = 1 << 11,
    i32 = 1 << 12,
    u32 = 1 << 13,
    i64 = 1 << 14,
    u64 = 1 << 15,
    e5m2 = 1 << 16,
    e8m0 = 1 << 17,
    e2m1 = 1 << 18,
    e1m2 = 1 << 19,
};
constexpr int fp8 = e4m3 | e5m2 | hif8, fp4 = e2m1 | e1m2;
constexpr int int8s = i8 | u8, int16s = i16 | u16, int32s = i32 | u32, int64s = i64 | u64;
constexpr int integers = int8s | int16s | int32s | int64s, floats = f16 | bf16 | f32;

// A long double holds every other scalar exactly, so a conversion rounds once.
uint16_t narrow_scalar(Dtype dtype, long double value);
float widen_scalar(Dtype dtype, uint16_t bits);

template <Dtype D, class Bits> struct NarrowFloat {
    Bits bits;

    NarrowFloat() = default;
    NarrowFloat(long double value) : bits(narrow_scalar(D, value)) {}
    template <Dtype O, class B> NarrowFloat(NarrowFloat<O, B> value) : NarrowFloat(float(value)) {}
    operator float() const { return widen_scalar(D, bits); }
};

#define PTO_NARROW_OPERATOR(OP)                                                                              \
    template <Dtype D, class B> NarrowFloat<D, B> operator OP(NarrowFloat<D, B> x, NarrowFloat<D, B> y) {    \
        return double(x) OP double(y);                                                                       \
    }
PTO_NARROW_OPERATOR(+)
PTO_NARROW_OPERATOR(-)
PTO_NARROW_OPERATOR(*)
PTO_NARROW_OPERATOR(/)
#undef PTO_NARROW_OPERATOR

template <Dtype D, class B> NarrowFloat<D, B> operator-(NarrowFloat<D, B> x) { return -float(x); }

}  // namespace pto::shim

using half = pto::shim::NarrowFloat<pto::shim::f16, uint16_t>;
using bfloat16_t = pto::shim::NarrowFloat<pto::shim::bf16, uint16_t>;
using float8_e4m3_t = pto::shim::NarrowFloat<pto::shim::e4m3, uint8_t>;
using float8_e5m2_t = pto::shim::NarrowFloat<pto::shim::e5m2, uint8_t>;
using hifloat8_t = pto::shim::NarrowFloat<pto::shim::hif8, uint8_t>;

// Two values, the even one in the low nibble.
struct int4b_t {
    uint8_t pair;
};
struct float4_e2m1x2_t {
    uint8_t pair;
};
struct float4_e1m2x2_t {
    uint8_t pair;
};

// The scale of a group: 2^(exponent - 127), or NaN for 255.
struct float8_e8m0_t {
    uint8_t exponent;
};

namespace pto::shim {

template <class T> constexpr Dtype dtype_of = other;
template <Dtype D, class B> constexpr Dtype dtype_of<NarrowFloat<D, B>> = D;
template <> inline constexpr Dtype dtype_of<float> = f32;
template <> inline constexpr Dtype dtype_of<double> = f64;
template <> inline constexpr Dtype dtype_of<int4b_t> = i4;
template <> inline constexpr Dtype dtype_of<float4_e2m1x2_t> = e2m1;
template <> inline constexpr Dtype dtype_of<float4_e1m2x2_t> = e1m2;
template <> inline constexpr Dtype dtype_of<float8_e8m0_t> = e8m0;
template <> inline constexpr Dtype dtype_of<int8_t> = i8;
template <> inline constexpr Dtype dtype_of<uint8_t> = u8;
template <> inline constexpr Dtype dtype_of<int16_t> = i16;
template <> inline constexpr Dtype dtype_of<uint16_t> = u16;
template <> inline constexpr Dtype dtype_of<int32_t> = i32;
template <> inline constexpr Dtype dtype_of<uint32_t> = u32;
template <> inline constexpr Dtype dtype_of<int64_t> = i64;
template <> inline constexpr Dtype dtype_of<uint64_t> = u64;

}  // namespace pto::shim
