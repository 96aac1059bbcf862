// Elementwise ops: a template for each form of elementwise_table.hpp, conversions and fills.
#pragma once

#include "precision.hpp"
#include "type_sets.hpp"
#include "views.hpp"

namespace pto::shim {

// What the a5 form of a tile-scalar op asserts about valid shapes. On a3 they are always equal and not empty.
enum class Match { shape, columns };

void binary(const char* op, Arithmetic how, const TileRef& dst, const TileRef& lhs, const TileRef& rhs);
void with_scalar(const char* op, Arithmetic how, Match match, const TileRef& dst, const TileRef& src,
                 const void* scalar);
// `tmp` is null where the op has none.
void bits_with_scalar(const char* op, Arithmetic how, const TileRef& dst, const TileRef& src,
                      const void* scalar, const TileRef* tmp);
void divide_scalar(const char* op, const TileRef& dst, const void* scalar, const TileRef& src);
void unary(const char* op, Arithmetic how, const TileRef& dst, const TileRef& src);
void convert(const TileRef& dst, const TileRef& src, RoundMode mode, SaturationMode saturation);
void expand_scalar(const TileRef& dst, const void* scalar);
void trace_scratch(const TileRef& tmp);
void count_from(const TileRef& dst, int64_t start, bool descending, bool has_tmp);

constexpr int a3_arithmetic = i16 | i32 | f16 | f32;
constexpr int a5_arithmetic = integers | floats;

constexpr int tcvt_targets(Dtype from) {
    switch (from) {
    case f32: return floats | i16 | i32 | i64 | (on_a5 ? fp8 : 0);
    case f16: return f32 | int8s | i16 | i32 | (on_a5 ? hif8 : i4);
    case bf16: return f32 | i32 | (on_a5 ? f16 | fp4 : 0);
    case e2m1:
    case e1m2: return on_a5 ? bf16 : 0;
    case e4m3:
    case e5m2:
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

#define PTO_NEEDS_TYPES_IN(NAME, TYPES, SAME)                                                                \
    static_assert(SAME, NAME ": the element types differ");                                                  \
    static_assert(D::dtype & (TYPES), NAME ": the element type is not supported")

#define PTO_NEEDS_TYPES(NAME, A3, A5, SAME) PTO_NEEDS_TYPES_IN(NAME, on_a5 ? (A5) : (A3), SAME)

#define PTO_BINARY_RULES(NAME)                                                                               \
    PTO_NEEDS_TYPES_IN(#NAME, NAME##_types, D::dtype == A::dtype && D::dtype == B::dtype);                   \
    PTO_NEEDS_ROW_MAJOR(#NAME, D::is_row_major&& A::is_row_major&& B::is_row_major);                         \
    PTO_NEEDS_VALID(#NAME, D::has_valid&& A::has_valid&& B::has_valid)

#define PTO_SCALAR_RULES(NAME, TYPES)                                                                        \
    PTO_NEEDS_TYPES_IN(NAME, TYPES, D::dtype == S::dtype);                                                   \
    PTO_NEEDS_VEC(NAME, D::is_vec&& S::is_vec);                                                              \
    PTO_NEEDS_VALID(NAME, D::has_valid&& S::has_valid)

#define PTO_BITS_RULES(NAME)                                                                                 \
    PTO_NEEDS_TYPES_IN(#NAME, NAME##_types, D::dtype == S::dtype);                                           \
    PTO_NEEDS_ROW_MAJOR(#NAME, D::is_row_major&& S::is_row_major);                                           \
    PTO_NEEDS_VALID(#NAME, D::has_valid&& S::has_valid)

#define PTO_FORM_UNARY(NAME, HOW)                                                                            \
    template <auto Precision = 0, class D, class S> PTO_INLINE void NAME(Operand<D>& dst, Operand<S>& src) { \
        PTO_NEEDS_PRECISION(#NAME);                                                                          \
        PTO_NEEDS_ROW_MAJOR(#NAME, D::is_row_major && S::is_row_major);                                      \
        PTO_NEEDS_VEC(#NAME, D::is_vec && S::is_vec);                                                        \
        PTO_NEEDS_TYPES_IN(#NAME, NAME##_types, D::dtype == S::dtype);                                       \
        PTO_NEEDS_VALID(#NAME, D::has_valid && S::has_valid);                                                \
        unary(#NAME, Arithmetic::HOW, dst, src);                                                             \
    }

#define PTO_FORM_BINARY(NAME, HOW)                                                                           \
    template <auto Precision = 0, class D, class A, class B>                                                 \
    PTO_INLINE void NAME(Operand<D>& dst, Operand<A>& lhs, Operand<B>& rhs) {                                \
        PTO_NEEDS_PRECISION(#NAME);                                                                          \
        PTO_BINARY_RULES(NAME);                                                                              \
        binary(#NAME, Arithmetic::HOW, dst, lhs, rhs);                                                       \
    }

#define PTO_WITH_SCALAR(NAME, HOW, MATCH)                                                                    \
    template <auto Precision = 0, class D, class S>                                                          \
    PTO_INLINE void NAME(Operand<D>& dst, Operand<S>& src, typename S::DType scalar) {                       \
        PTO_NEEDS_PRECISION(#NAME);                                                                          \
        PTO_SCALAR_RULES(#NAME, NAME##_types);                                                               \
        with_scalar(#NAME, Arithmetic::HOW, Match::MATCH, dst, src, &scalar);                                \
    }

#define PTO_FORM_SCALAR(NAME, HOW) PTO_WITH_SCALAR(NAME, HOW, shape)
#define PTO_FORM_SCALAR_COLS(NAME, HOW) PTO_WITH_SCALAR(NAME, HOW, columns)

#define PTO_FORM_SCALAR_SHIFT(NAME, HOW)                                                                     \
    template <class D, class S>                                                                              \
    PTO_INLINE void NAME(Operand<D>& dst, Operand<S>& src, typename D::DType scalar) {                       \
        PTO_NEEDS_TYPES_IN(#NAME, NAME##_types, D::dtype == S::dtype);                                       \
        PTO_NEEDS_VEC(#NAME, S::is_vec && (on_a3 || D::is_vec));                                             \
        PTO_NEEDS_VALID(#NAME, D::has_valid && S::has_valid);                                                \
        with_scalar(#NAME, Arithmetic::HOW, Match::shape, dst, src, &scalar);                                \
    }

#define PTO_FORM_SCALAR_BITS(NAME, HOW)                                                                      \
    template <class D, class S>                                                                              \
    PTO_INLINE void NAME(Operand<D>& dst, Operand<S>& src, typename D::DType scalar) {                       \
        PTO_BITS_RULES(NAME);                                                                                \
        bits_with_scalar(#NAME, Arithmetic::HOW, dst, src, &scalar, nullptr);                                \
    }

#define PTO_FORM_OWN(NAME, HOW)

namespace pto::shim::ops {

#define PTO_ROW(NAME, FORM, A3, A5, HOW, ...) PTO_FORM_##FORM(NAME, HOW)
#include "elementwise_table.hpp"
#undef PTO_ROW

template <auto Precision = 0, class D, class S>
PTO_INLINE void TRSQRT(Operand<D>& dst, Operand<S>& src, TileRef& tmp) {
    PTO_NEEDS_PRECISION("TRSQRT");
    TRSQRT(dst, src);
    if constexpr (on_a3) trace_scratch(tmp);
}

template <auto Precision = 0, class D, class S>
PTO_INLINE void TDIVS(Operand<D>& dst, typename D::DType scalar, Operand<S>& src) {
    PTO_NEEDS_PRECISION("TDIVS");
    PTO_SCALAR_RULES("TDIVS", on_a5 ? a5_arithmetic : a3_arithmetic);
    divide_scalar("TDIVS", dst, &scalar, src);
}

template <auto Precision = 0, class D, class S> PTO_INLINE void TRECIP(Operand<D>& dst, Operand<S>& src) {
    PTO_SCALAR_RULES("TRECIP", TRECIP_types);
    const typename D::DType one = 1;
    divide_scalar("TRECIP", dst, &one, src);
}

template <class D, class S> PTO_INLINE void TNEG(Operand<D>& dst, Operand<S>& src) {
    PTO_SCALAR_RULES("TNEG", TNEG_types);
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
