// TMOV and TFILLPAD: one tile to another.
#pragma once

#include "store.hpp"

namespace pto::shim {

void move(const TileRef& dst, const TileRef& src, const Fixpipe& fixpipe);
void fill_pad(const TileRef& dst, const TileRef& src, TFillPadMode mode);

constexpr int cube_inputs = i8 | floats | (on_a5 ? fp8 | fp4 | e8m0 : 0);

constexpr int moved_types(Dtype from, bool has_payload) {
    if (on_a5) return has_payload ? quantized_types(from) : from == f32 ? floats : i32;
    if (has_payload) return from == f32 ? i8 : int8s | f16 | i16;
    return from == f32 ? f16 | bf16 : 0;
}

// For TMOV, TEXTRACT and TINSERT alike. `Fp` is void unless the payload is a tile.
template <class D, class S, bool HasPayload, class Fp = void> constexpr bool acc_move_rules() {
    static_assert(S::is_acc && S::format == NZ, "move from acc: the source is not an NZ acc tile");
    static_assert(D::is_mat || (on_a5 && D::is_vec), "move from acc: there is no path to this space");
    static_assert(on_a5 ? D::format & (ND | DN | NZ) : D::format == NZ && D::fractal == 512,
                  "move from acc: the destination's layout is not supported");
    static_assert(S::dtype & (f32 | i32) && D::dtype & moved_types(S::dtype, HasPayload),
                  "move from acc: the accumulator cannot become this element type");
    if constexpr (!same_type<Fp, void>) {
        static_assert(Fp::loc == TileType::Scaling, "move from acc: the fp tile is not in the scaling space");
    }
    return true;
}

// For TMOV and TEXTRACT from mat into left or right.
template <class D, class S> constexpr bool cube_input_rules() {
    if constexpr (D::loc == TileType::Left && S::Rows == 1 && S::is_row_major) {
        constexpr int unit = S::dtype & fp4 ? 1024 : 512;
        static_assert(S::Cols * S::size % unit == 0 && D::Cols * D::size % unit == 0,
                      "move into left: a single row is not a multiple of 512 bytes");
    } else if constexpr (!(D::format & (NZ | ZZ)) != !(S::format & (NZ | ZZ))) {
        constexpr int square = S::size == 1 ? 32 : 16;
        constexpr bool is_compact = D::is_compact || (S::size == 1 && (on_a5 || D::loc == TileType::Right));
        static_assert((on_a5 && is_compact) || (S::Rows % square == 0 && S::Cols % square == 0),
                      "move into left or right: a transposed source is not whole square boxes");
        static_assert(is_compact || S::size == 1 || (D::Rows % square == 0 && D::Cols % square == 0),
                      "move into left or right: a transposed destination is not whole square boxes");
    }
    return true;
}

constexpr bool holds_scales(TileType loc) {
    return loc == TileType::ScaleLeft || loc == TileType::ScaleRight;
}

// For TMOV and TEXTRACT from mat into the scales beside left or right.
template <class D, class S> constexpr bool scale_move_rules() {
    static_assert(on_a5 && S::is_mat, "move of scales: there is no path between these spaces");
    static_assert(D::dtype == S::dtype && D::dtype & cube_inputs,
                  "move of scales: the element types differ or are not supported");
    static_assert(D::format == S::format && D::format == (D::loc == TileType::ScaleLeft ? ZZ : NN),
                  "move of scales: the tiles are not ZZ for left, or NN for right");
    return true;
}

template <class D, class S> constexpr bool mat_move_rules() {
    static_assert(D::Rows == S::Rows && D::Cols == S::Cols, "TMOV: the shapes differ");
    if constexpr (D::loc == TileType::Bias) {
        constexpr int sources = D::dtype == f32 ? (on_a5 ? floats : f16 | f32) : D::dtype & i32;
        static_assert(S::dtype & sources, "TMOV: the bias cannot be made from this element type");
        static_assert(S::Rows == 1 && S::Cols * (on_a5 ? D::size : S::size) % 64 == 0,
                      "TMOV: a bias is not one row of a multiple of 64 bytes");
    } else if constexpr (holds_scales(D::loc)) {
        static_assert(scale_move_rules<D, S>());
    } else if constexpr (D::loc == TileType::Scaling) {
        static_assert(D::dtype & int64s && (on_a5 || D::dtype == S::dtype),
                      "TMOV: a scaling tile does not hold 64-bit words");
        static_assert(S::Rows == 1 && D::Cols * D::size % 128 == 0,
                      "TMOV: a scaling tile is not one row of a multiple of 128 bytes");
    } else {
        static_assert(D::loc == TileType::Left || D::loc == TileType::Right,
                      "TMOV: there is no path between these spaces");
        static_assert(on_a5 ? D::dtype == S::dtype && D::dtype & cube_inputs : D::size == S::size,
                      "TMOV: the element types differ or are not supported");
        static_assert(on_a3 ||
                          (D::format == (D::loc == TileType::Left ? NZ : ZN) && !(S::format & (DN | NN))),
                      "TMOV: there is no move between these layouts");
        static_assert(cube_input_rules<D, S>());
    }
    return true;
}

template <class D, class S> constexpr bool move_rules() {
    static_assert(on_a5 || (D::Rows == S::Rows && D::Cols == S::Cols), "TMOV: the shapes differ");
    if constexpr (S::is_mat) {
        static_assert(mat_move_rules<D, S>());
    } else if constexpr (S::is_acc) {
        static_assert(acc_move_rules<D, S, false>());
        PTO_NEEDS_VALID("TMOV", S::has_valid);
    } else {
        static_assert(S::is_vec && (D::is_vec || (on_a5 && D::is_mat)),
                      "TMOV: there is no path between these spaces");
        static_assert(D::size == S::size, "TMOV: the element sizes differ");
        static_assert(D::is_vec || (D::dtype == S::dtype && D::dtype & cube_inputs),
                      "TMOV: the element types differ or are not supported");
        static_assert(D::is_vec || !(S::format & (DN | NN)), "TMOV: there is no move between these layouts");
        static_assert(on_a3 || S::format != ND || !(D::format & (NZ | ZN)) ||
                          D::dtype & ((cube_inputs & ~e8m0) | u8 | i32),
                      "TMOV: this element type cannot be boxed");
        PTO_NEEDS_VALID("TMOV", D::has_valid && S::has_valid);
    }
    return true;
}

}  // namespace pto::shim

namespace pto::shim::ops {

template <class D, class S> PTO_INLINE void TMOV(D& dst, S& src) {
    static_assert(move_rules<D, S>());
    move(dst, src, plain);
}

template <class D, class S, ReluPreMode Relu> PTO_INLINE void TMOV(D& dst, S& src) {
    static_assert(acc_move_rules<D, S, false>());
    move(dst, src, {Relu, nullptr, nullptr});
}

template <class D, class S, ReluPreMode Relu = ReluPreMode::NoRelu>
PTO_INLINE void TMOV(D& dst, S& src, uint64_t word) {
    static_assert(acc_move_rules<D, S, true>());
    move(dst, src, {Relu, &word, nullptr});
}

template <class D, class S, class Fp, ReluPreMode Relu = ReluPreMode::NoRelu>
PTO_INLINE void TMOV_FP(D& dst, S& src, Fp& fp) {
    static_assert(acc_move_rules<D, S, true, Fp>());
    move(dst, src, {Relu, nullptr, &fp});
}

template <TFillPadMode Mode = TFillPadMode::Normal, class D, class S>
PTO_INLINE void TFILLPAD(D& dst, S& src) {
    if constexpr (D::is_mat) {
        static_assert(same_type<D, S> && D::format == NZ, "TFILLPAD: mat tiles are not of one NZ type");
        static_assert(D::pad == PadValue::Null || D::pad == PadValue::Zero,
                      "TFILLPAD: a mat tile can only be padded with zero");
    } else {
        static_assert(D::is_vec && S::is_vec, "TFILLPAD: a tile is not in vec");
        static_assert(Mode == TFillPadMode::Expand ? D::Rows >= S::Rows && D::Cols >= S::Cols
                                                   : D::Rows == S::Rows && D::Cols == S::Cols,
                      "TFILLPAD: the shapes differ");
        static_assert(D::pad != PadValue::Null, "TFILLPAD: the destination has no pad value");
    }
    static_assert(D::size == S::size && D::size < 8, "TFILLPAD: the element sizes differ or are 64 bits");
    PTO_NEEDS_VALID("TFILLPAD", D::has_valid && S::has_valid);
    fill_pad(dst, src, Mode);
}

template <class D, class S> PTO_INLINE void TFILLPAD_EXPAND(D& dst, S& src) {
    TFILLPAD<TFillPadMode::Expand>(dst, src);
}

template <class D, class S> PTO_INLINE void TFILLPAD_INPLACE(D& dst, S& src) {
    TFILLPAD<TFillPadMode::InPlace>(dst, src);
}

}  // namespace pto::shim::ops
