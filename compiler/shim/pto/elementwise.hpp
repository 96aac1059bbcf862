// Elementwise ops. A row of a table gives an op's arithmetic and its element types on a3 and on a5.
#pragma once

#include "views.hpp"

namespace pto::shim {

enum class Function { abs, exp, log, sqrt, rsqrt, relu, bit_not };

// What the a5 form of a tile-scalar op asserts about valid shapes. On a3 they are always equal and not empty.
enum class Match { shape, columns };

void binary(const char* op, Arithmetic how, const TileRef& dst, const TileRef& lhs, const TileRef& rhs);
void with_scalar(const char* op, Arithmetic how, Match match, const TileRef& dst, const TileRef& src,
                 const void* scalar);
void divide_scalar(const char* op, const TileRef& dst, const void* scalar, const TileRef& src);
void unary(const char* op, Function how, const TileRef& dst, const TileRef& src);
void convert(const TileRef& dst, const TileRef& src, RoundMode mode, SaturationMode saturation);
void expand_scalar(const TileRef& dst, const void* scalar);
void trace_scratch(const TileRef& tmp);
void count_from(const TileRef& dst, int64_t start, bool descending, bool has_tmp);

constexpr int up_to_32_bits = ~(int64s | f64);
constexpr int a3_arithmetic = i16 | i32 | f16 | f32;
constexpr int a5_arithmetic = integers | floats;
constexpr int a5_products = a5_arithmetic & ~int8s;
constexpr int a5_quotients = a5_products & ~bf16;

constexpr int tcvt_targets(Dtype from) {
    switch (from) {
    case f32: return floats | i16 | i32 | i64 | (on_a5 ? fp8 : 0);
    case f16: return f32 | int8s | i16 | i32 | (on_a5 ? hif8 : i4);
    case bf16: return f32 | i32 | (on_a5 ? f16 : 0);
    case e4m3:
    case hif8: return on_a5 ? f32 : 0;
    case i4: return on_a5 ? 0 : f16;
    case i8: return f16 | (on_a5 ? i16 | i32 : 0);
    case u8: return f16 | (on_a5 ? u16 : 0);
    case i16: return f16 | f32 | (on_a5 ? u8 | int32s : 0);
    case i32: return f32 | i16 | i64 | (on_a5 ? u8 | u16 : f16);
    case u32: return on_a5 ? u8 | int16s : 0;
    case i64: return f32 | i32;
    default: return 0;
    }
}

constexpr SaturationMode default_saturation(Dtype to, Dtype from) {
    const bool wraps = (from == f16 && to & (int8s | i16)) || (from & (f32 | i32) && to == i16) ||
                       (from == i64 && to == i32);
    return wraps ? SaturationMode::OFF : SaturationMode::ON;
}

}  // namespace pto::shim

#define PTO_NEEDS_VEC(NAME, CONDITION) static_assert(CONDITION, NAME ": a tile is not in vec")
#define PTO_NEEDS_ROW_MAJOR(NAME, CONDITION) static_assert(CONDITION, NAME ": a tile is not row-major")

#define PTO_NEEDS_TYPES(NAME, A3, A5, SAME)                                                                  \
    static_assert(SAME, NAME ": the element types differ");                                                  \
    static_assert(D::dtype & (on_a5 ? (A5) : (A3)), NAME ": the element type is not supported")

#define PTO_BINARY(NAME, HOW, A3, A5)                                                                        \
    template <auto Precision = 0, class D, class A, class B>                                                 \
    PTO_INLINE void NAME(Operand<D>& dst, Operand<A>& lhs, Operand<B>& rhs) {                                \
        PTO_NEEDS_TYPES(#NAME, A3, A5, D::dtype == A::dtype && D::dtype == B::dtype);                        \
        static_assert(D::is_row_major && A::is_row_major && B::is_row_major,                                 \
                      #NAME ": a tile is not row-major");                                                    \
        PTO_NEEDS_VALID(#NAME, D::has_valid && A::has_valid && B::has_valid);                                \
        binary(#NAME, Arithmetic::HOW, dst, lhs, rhs);                                                       \
    }

#define PTO_SCALAR_RULES(NAME, A5)                                                                           \
    PTO_NEEDS_TYPES(NAME, a3_arithmetic, A5, D::dtype == S::dtype);                                          \
    static_assert(D::is_vec && S::is_vec, NAME ": a tile is not in vec");                                    \
    PTO_NEEDS_VALID(NAME, D::has_valid&& S::has_valid)

#define PTO_WITH_SCALAR(NAME, HOW, A5, MATCH)                                                                \
    template <auto Precision = 0, class D, class S>                                                          \
    PTO_INLINE void NAME(Operand<D>& dst, Operand<S>& src, typename S::DType scalar) {                       \
        PTO_SCALAR_RULES(#NAME, A5);                                                                         \
        with_scalar(#NAME, Arithmetic::HOW, Match::MATCH, dst, src, &scalar);                                \
    }

#define PTO_UNARY(NAME, HOW, A3, A5)                                                                         \
    template <auto Precision = 0, class D, class S> PTO_INLINE void NAME(Operand<D>& dst, Operand<S>& src) { \
        static_assert(D::is_row_major && S::is_row_major, #NAME ": a tile is not row-major");                \
        static_assert(D::is_vec && S::is_vec, #NAME ": a tile is not in vec");                               \
        PTO_NEEDS_TYPES(#NAME, A3, A5, D::dtype == S::dtype);                                                \
        PTO_NEEDS_VALID(#NAME, D::has_valid && S::has_valid);                                                \
        unary(#NAME, Function::HOW, dst, src);                                                               \
    }

namespace pto::shim::ops {

PTO_BINARY(TADD, add, a3_arithmetic, a5_arithmetic)
PTO_BINARY(TSUB, sub, a3_arithmetic, a5_arithmetic)
PTO_BINARY(TMUL, mul, a3_arithmetic, a5_products)
PTO_BINARY(TDIV, div, f16 | f32, a5_quotients)
PTO_BINARY(TMAX, max, a3_arithmetic, a5_arithmetic)
PTO_BINARY(TMIN, min, a3_arithmetic, a5_arithmetic)

PTO_WITH_SCALAR(TADDS, add, a5_arithmetic, shape)
PTO_WITH_SCALAR(TSUBS, sub, a5_arithmetic, shape)
PTO_WITH_SCALAR(TMULS, mul, a5_products, columns)
PTO_WITH_SCALAR(TDIVS, div, a5_quotients, shape)
PTO_WITH_SCALAR(TMAXS, max, a5_arithmetic, columns)
PTO_WITH_SCALAR(TMINS, min, a5_arithmetic, columns)

PTO_UNARY(TABS, abs, f16 | f32, f16 | f32 | i8 | i16 | i32)
PTO_UNARY(TEXP, exp, f16 | f32, f16 | f32)
PTO_UNARY(TLOG, log, f16 | f32, f16 | f32)
PTO_UNARY(TSQRT, sqrt, f16 | f32, f16 | f32)
PTO_UNARY(TRSQRT, rsqrt, f16 | f32, f16 | f32)

template <auto Precision = 0, class D, class S>
PTO_INLINE void TRSQRT(Operand<D>& dst, Operand<S>& src, TileRef& tmp) {
    TRSQRT(dst, src);
    if constexpr (on_a3) trace_scratch(tmp);
}

template <auto Precision = 0, class D, class S>
PTO_INLINE void TDIVS(Operand<D>& dst, typename D::DType scalar, Operand<S>& src) {
    PTO_SCALAR_RULES("TDIVS", a5_arithmetic);
    divide_scalar("TDIVS", dst, &scalar, src);
}

template <auto Precision = 0, class D, class S> PTO_INLINE void TRECIP(Operand<D>& dst, Operand<S>& src) {
    PTO_SCALAR_RULES("TRECIP", a5_arithmetic);
    const typename D::DType one = 1;
    divide_scalar("TRECIP", dst, &one, src);
}

template <class D, class S> PTO_INLINE void TNEG(Operand<D>& dst, Operand<S>& src) {
    PTO_SCALAR_RULES("TNEG", a5_products);
    const typename S::DType minus_one = -1;
    with_scalar("TNEG", Arithmetic::mul, Match::columns, dst, src, &minus_one);
}

template <class D, class S>
PTO_INLINE void TCVT(Operand<D>& dst, Operand<S>& src, RoundMode mode,
                     SaturationMode saturation = default_saturation(D::dtype, S::dtype)) {
    static_assert(D::dtype & tcvt_targets(S::dtype), "TCVT: there is no conversion between these types");
    PTO_NEEDS_VALID("TCVT", D::has_valid);
    convert(dst, src, mode, saturation);
}

template <class D, class S>
PTO_INLINE void TCVT(Operand<D>& dst, Operand<S>& src, TileRef& tmp, RoundMode mode,
                     SaturationMode saturation = default_saturation(D::dtype, S::dtype)) {
    TCVT(dst, src, mode, saturation);
    // a3 wraps these by way of 32-bit integers.
    if constexpr (on_a3 && D::dtype & (S::dtype == f16 ? i8 | i16 : S::dtype == f32 ? i16 : 0)) {
        if (saturation == SaturationMode::OFF) trace_scratch(tmp);
    }
}

template <class D> PTO_INLINE void TEXPANDS(Operand<D>& dst, typename D::DType scalar) {
    static_assert(D::is_vec || D::is_mat, "TEXPANDS: the tile is not in vec or mat");
    static_assert(D::dtype & (on_a5 ? a5_arithmetic : a5_arithmetic & ~int64s),
                  "TEXPANDS: the element type is not supported");
    PTO_NEEDS_VALID("TEXPANDS", D::has_valid || D::is_mat);
    expand_scalar(dst, &scalar);
}

template <class D, class T, int Descending, bool HasTmp = false> PTO_INLINE void TCI(D& dst, T start) {
    static_assert(D::dtype == dtype_of<T>, "TCI: the start is not of the element type");
    static_assert(on_a5 ? D::dtype & (int16s | int32s) : D::size == 2 || D::size == 4,
                  "TCI: the element type is not supported");
    static_assert(D::Rows == 1, "TCI: the tile has more than one row");
    PTO_NEEDS_VALID("TCI", D::has_valid);
    count_from(dst, start, Descending, HasTmp);
}

template <class D, class Tmp, class T, int Descending> PTO_INLINE void TCI(D& dst, T start, Tmp& tmp) {
    TCI<D, T, Descending, true>(dst, start);
    if constexpr (on_a3) trace_scratch(tmp);
}

}  // namespace pto::shim::ops
