// TQUANT and TDEQUANT, and the TMOV that puts the exponents of MX groups into boxes.
#pragma once

#include "move.hpp"

namespace pto {

enum class QuantType { MXFP8, MXFP4_E2M1, INT8_SYM, INT8_ASYM };
enum class QuantScaleAlg { OCP, NV };
enum class MxQuantAlg { OcpMxFp8E4M3, NvMxFp8E4M3, OcpMxFp4E2M1, NvMxFp4E2M1 };
enum class VecStoreMode { ND, NZ };

}  // namespace pto

namespace pto::shim {

// `offset` and `tmp` are null where the call has none.
void quantize_rows(const TileRef& dst, const TileRef& src, const TileRef& scale, const TileRef* offset,
                   const TileRef* tmp);
void dequantize_rows(const TileRef& dst, const TileRef& src, const TileRef& scale, const TileRef& offset);

struct Grouping {
    int axis;
    bool is_fp4, is_nv, interleaves;
};
void quantize_groups(const TileRef& dst, const TileRef& src, const TileRef& exponents, const TileRef& maxima,
                     const TileRef& factors, Grouping grouping);
void box_exponents(const TileRef& dst, const TileRef& src, const TileRef& tmp, int group_axis);

template <QuantType Type, class D, class S, class P> constexpr bool row_quant_rules() {
    static_assert(S::dtype == f32 && P::dtype == f32, "TQUANT: the source or the scale is not f32");
    static_assert(D::dtype == (Type == QuantType::INT8_SYM ? i8 : u8),
                  "TQUANT: the destination is not int8_t for INT8_SYM, or uint8_t for INT8_ASYM");
    static_assert(on_a5 || S::is_row_major, "TQUANT: the source is not row-major");
    PTO_NEEDS_VALID("TQUANT", S::has_valid && (on_a5 || (D::has_valid && P::has_valid)));
    return true;
}

// The ISA reshapes the tiles of one number for each group into single rows.
template <class T> constexpr bool can_flatten = T::is_vec && !T::is_boxed;

}  // namespace pto::shim

namespace pto::shim::ops {

// pto-isa wants a `tmp` on a3, which 0.27 cannot give.
template <QuantType Type, class D, class S, class P>
PTO_INLINE void TQUANT(D& dst, S& src, P& scale, P* offset = nullptr) {
    static_assert(row_quant_rules<Type, D, S, P>());
    quantize_rows(dst, src, scale, Type == QuantType::INT8_ASYM ? offset : nullptr, nullptr);
}

template <QuantType Type, class D, class S, class P, class Tmp>
    requires requires { Tmp::loc; }
PTO_INLINE void TQUANT(D& dst, S& src, P& scale, Tmp& tmp, P* offset = nullptr) {
    static_assert(row_quant_rules<Type, D, S, P>());
    quantize_rows(dst, src, scale, Type == QuantType::INT8_ASYM ? offset : nullptr, &tmp);
}

template <int Axis, MxQuantAlg Algorithm, bool Interleaves = false, class D, class S, class E, class M,
          class F>
PTO_INLINE void TQUANT(D& dst, S& src, E* exponents, M* maxima, F* factors) {
    constexpr bool is_fp4 = Algorithm == MxQuantAlg::OcpMxFp4E2M1 || Algorithm == MxQuantAlg::NvMxFp4E2M1;
    constexpr bool is_nv = Algorithm == MxQuantAlg::NvMxFp8E4M3 || Algorithm == MxQuantAlg::NvMxFp4E2M1;
    static_assert(a5_has<D>, "TQUANT: only a5 has the MX formats");
    static_assert(S::dtype & (is_fp4 ? f16 | bf16 : floats),
                  "TQUANT: the source's element type is not supported");
    static_assert(!is_fp4 || D::dtype == e2m1, "TQUANT: the destination of MXFP4 is not float4_e2m1x2_t");
    static_assert(Axis == 0 || (Axis == 1 && !Interleaves),
                  "TQUANT: the axis is not 0, or 1 without interleaving");
    static_assert(Axis == 0 || (can_flatten<M> && can_flatten<F> && (E::Rows > 1 || can_flatten<E>)),
                  "TQUANT: a tile of groups is boxed or not in vec");
    static_assert(!Interleaves || (S::Rows == 64 * E::Rows && E::Cols == (2 * S::Cols + 31) / 32 * 32),
                  "TQUANT: the interleaved exponents are not a row for 64 rows, of two for each column");
    PTO_NEEDS_VALID("TQUANT", S::has_valid);
    quantize_groups(dst, src, *exponents, *maxima, *factors, {Axis, is_fp4, is_nv, Interleaves});
}

// pto-isa declares this call, but what it forwards to does not exist.
template <QuantType Type, VecStoreMode Mode, class D, class S, class E, class M, class F>
PTO_INLINE void TQUANT(D&, S&, E*, M*, F*, E*) {
    static_assert(!same_type<D, D>, "TQUANT: no NPU has the form with a store mode");
}

template <class D, class S, class P> PTO_INLINE void TDEQUANT(D& dst, S& src, P& scale, P& offset) {
    static_assert(D::dtype == f32 && P::dtype == f32 && S::dtype & (i8 | i16),
                  "TDEQUANT: the element types are not supported");
    static_assert(D::is_row_major && S::is_row_major, "TDEQUANT: a tile is not row-major");
    PTO_NEEDS_VALID("TDEQUANT", D::has_valid && S::has_valid && (on_a3 || P::has_valid));
    dequantize_rows(dst, src, scale, offset);
}

// A third tile in the scaling space is a payload, and any other is scratch.
template <int Axis = 1, class D, class S, class T>
PTO_INLINE void TMOV(Operand<D>& dst, Operand<S>& src, Operand<T>& third) {
    if constexpr (T::loc == TileType::Scaling) {
        static_assert(acc_move_rules<D, S, true, T>());
        move(dst, src, {ReluPreMode::NoRelu, nullptr, &third});
    } else {
        static_assert(a5_has<D>, "TMOV: only a5 boxes exponents");
        static_assert(D::dtype & (u8 | hif8 | e8m0) && D::dtype == S::dtype && D::dtype == T::dtype,
                      "TMOV: the exponents and tmp are not all uint8_t, hifloat8_t or float8_e8m0_t");
        static_assert(S::format == ND && D::format == ZZ, "TMOV: the exponents do not go from ND to ZZ");
        PTO_NEEDS_VALID("TMOV", Axis == 0 ? S::has_valid : D::has_valid);
        box_exponents(dst, src, third, Axis);
    }
}

}  // namespace pto::shim::ops
