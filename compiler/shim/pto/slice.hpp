// TEXTRACT and TINSERT: copies out of and into a part of a tile.
#pragma once

#include "move.hpp"

namespace pto::shim {

void extract(const TileRef& dst, const TileRef& src, uint16_t row, uint16_t col, const Fixpipe& fixpipe);
void insert(const TileRef& dst, const TileRef& src, uint16_t row, uint16_t col, const Fixpipe& fixpipe);

template <class Part, class Whole> constexpr bool vec_slice_rules() {
    static_assert(Part::dtype == Whole::dtype, "slice in vec: the element types differ");
    static_assert(Part::dtype & (on_a5 ? cube_inputs | i32 : floats | (integers & ~int64s)),
                  "slice in vec: the element type is not supported");
    static_assert(Part::is_row_major ? Whole::is_row_major : Part::format == NZ && Whole::format == NZ,
                  "slice in vec: the tiles are not both row-major or both NZ");
    static_assert(Part::Cols <= Whole::Cols && (Part::Rows <= Whole::Rows || (on_a5 && Part::format == NZ)),
                  "slice in vec: the part is larger than the whole");
    if constexpr (on_a3 && (Part::ValidRow != 1 || Part::ValidCol != 1)) {
        static_assert(Part::ValidCol * Part::size % 2 == 0,
                      "slice in vec: a valid row is not a static even number of bytes");
        static_assert(Part::format != NZ || (Part::Rows % 16 == 0 && Whole::Rows % 16 == 0),
                      "slice in vec: an NZ tile is not whole boxes");
    }
    PTO_NEEDS_VALID("slice in vec", Part::has_valid);
    return true;
}

template <class D, class S> constexpr bool extract_rules() {
    if constexpr (D::is_vec && S::is_vec) {
        static_assert(vec_slice_rules<D, S>());
        static_assert(!(D::dtype & fp4) || !D::is_row_major || (D::ValidRow == 1 && D::ValidCol == 1) ||
                          D::ValidCol % 32 == 0,
                      "TEXTRACT: a valid row of fp4 is not a static multiple of 32");
    } else if constexpr (holds_scales(D::loc)) {
        static_assert(scale_move_rules<D, S>());
    } else if constexpr (S::is_acc) {
        static_assert(acc_move_rules<D, S, false>());
        static_assert(D::dtype & cube_inputs, "TEXTRACT: the element type is not supported");
        static_assert(D::format != DN, "TEXTRACT: the destination is DN");
    } else {
        static_assert(D::dtype == S::dtype, "TEXTRACT: the element types differ");
        static_assert(D::dtype & cube_inputs, "TEXTRACT: the element type is not supported");
        if constexpr (on_a3 || !S::is_vec || !D::is_mat) {
            constexpr bool is_left = D::loc == TileType::Left;
            static_assert(S::is_mat && (is_left || D::loc == TileType::Right),
                          "TEXTRACT: there is no path between these spaces");
            static_assert(S::format & (NZ | ZN) || (is_left && S::Rows == 1 && S::is_row_major),
                          "TEXTRACT: the source is not NZ or ZN");
            static_assert(D::format == (!is_left ? ZN
                                        : on_a5  ? NZ
                                                 : ZZ),
                          "TEXTRACT: the destination is not in its space's layout");
            static_assert(cube_input_rules<D, S>());
        }
    }
    return true;
}

template <class D, class S> constexpr bool insert_rules() {
    if constexpr (D::is_vec && S::is_vec) {
        static_assert(vec_slice_rules<S, D>());
    } else if constexpr (on_a5 && S::is_vec && D::is_mat) {
        static_assert(D::dtype == S::dtype, "TINSERT: the element types differ");
        static_assert(D::dtype & (cube_inputs | i32), "TINSERT: the element type is not supported");
        static_assert(S::format != ZN || D::format == ZN, "TINSERT: a ZN source needs a ZN destination");
    } else {
        static_assert(acc_move_rules<D, S, false>());
        static_assert(!D::is_mat || D::format == NZ, "TINSERT: the mat tile is not NZ");
    }
    PTO_NEEDS_VALID("TINSERT", S::has_valid);
    return true;
}

}  // namespace pto::shim

#define PTO_SLICE(NAME, RUN, RULES)                                                                          \
    template <class D, class S> PTO_INLINE void NAME(D& dst, S& src, uint16_t row = 0, uint16_t col = 0) {   \
        static_assert(RULES<D, S>());                                                                        \
        RUN(dst, src, row, col, plain);                                                                      \
    }                                                                                                        \
    template <class D, class S, ReluPreMode Relu>                                                            \
    PTO_INLINE void NAME(D& dst, S& src, uint16_t row, uint16_t col) {                                       \
        static_assert(acc_move_rules<D, S, false>());                                                        \
        RUN(dst, src, row, col, {Relu, nullptr, nullptr});                                                   \
    }                                                                                                        \
    template <class D, class S, ReluPreMode Relu = ReluPreMode::NoRelu>                                      \
    PTO_INLINE void NAME(D& dst, S& src, uint64_t word, uint16_t row, uint16_t col) {                        \
        static_assert(acc_move_rules<D, S, true>());                                                         \
        RUN(dst, src, row, col, {Relu, &word, nullptr});                                                     \
    }                                                                                                        \
    template <class D, class S, class Fp, ReluPreMode Relu = ReluPreMode::NoRelu>                            \
    PTO_INLINE void NAME##_FP(D& dst, S& src, Fp& fp, uint16_t row, uint16_t col) {                          \
        static_assert(acc_move_rules<D, S, true, Fp>());                                                     \
        RUN(dst, src, row, col, {Relu, nullptr, &fp});                                                       \
    }

namespace pto::shim::ops {

PTO_SLICE(TEXTRACT, extract, extract_rules)
PTO_SLICE(TINSERT, insert, insert_rules)

}  // namespace pto::shim::ops
