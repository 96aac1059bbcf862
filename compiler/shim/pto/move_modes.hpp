// The moves that name a mode: which vector cores get an accumulator, or how a TINSERT is split.
#pragma once

#include "slice.hpp"

namespace pto {

enum class TInsertMode { SPLIT2, SPLIT4 };

}  // namespace pto

namespace pto::shim {

void insert_boxes(const TileRef& dst, const TileRef& src, uint16_t row, uint16_t col);

template <class D, class S, AccToVecMode Cores, bool NeedsNd, bool HasPayload, class Fp = void>
constexpr bool core_mode_rules() {
    static_assert(acc_move_rules<D, S, HasPayload, Fp>());
    static_assert(D::is_vec, "move from acc: a mode needs a destination in vec");
    static_assert(!NeedsNd || D::format == ND, "TEXTRACT: a mode needs an ND destination");
    if constexpr (Cores == AccToVecMode::DualModeSplitM || Cores == AccToVecMode::DualModeSplitN) {
        static_assert(!HasPayload && D::dtype == S::dtype, "move from acc: a dual mode cannot convert");
        static_assert(D::format != DN, "move from acc: a dual mode cannot write DN");
    }
    return true;
}

}  // namespace pto::shim

#define PTO_NO_OFFSETS
#define PTO_OFFSET_PARAMETERS , uint16_t row, uint16_t col
#define PTO_OFFSET_ARGUMENTS , row, col

#define PTO_CORE_MODES(NAME, RUN, NEEDS_ND, PARAMETERS, ARGUMENTS)                                           \
    template <class D, class S, AccToVecMode Cores, ReluPreMode Relu = ReluPreMode::NoRelu>                  \
    PTO_INLINE void NAME(D& dst, S& src PARAMETERS) {                                                        \
        static_assert(core_mode_rules<D, S, Cores, NEEDS_ND, false>());                                      \
        RUN(dst, src ARGUMENTS, {Relu, nullptr, nullptr, Cores});                                            \
    }                                                                                                        \
    template <class D, class S, AccToVecMode Cores, ReluPreMode Relu = ReluPreMode::NoRelu>                  \
    PTO_INLINE void NAME(D& dst, S& src, uint64_t word PARAMETERS) {                                         \
        static_assert(core_mode_rules<D, S, Cores, NEEDS_ND, true>());                                       \
        RUN(dst, src ARGUMENTS, {Relu, &word, nullptr, Cores});                                              \
    }                                                                                                        \
    template <class D, class S, class Fp, AccToVecMode Cores, ReluPreMode Relu = ReluPreMode::NoRelu>        \
    PTO_INLINE void NAME(D& dst, S& src, Fp& fp PARAMETERS) {                                                \
        static_assert(core_mode_rules<D, S, Cores, NEEDS_ND, true, Fp>());                                   \
        RUN(dst, src ARGUMENTS, {Relu, nullptr, &fp, Cores});                                                \
    }

namespace pto::shim::ops {

PTO_CORE_MODES(TMOV, move, false, PTO_NO_OFFSETS, PTO_NO_OFFSETS)
PTO_CORE_MODES(TEXTRACT, extract, true, PTO_OFFSET_PARAMETERS, PTO_OFFSET_ARGUMENTS)
PTO_CORE_MODES(TINSERT, insert, false, PTO_OFFSET_PARAMETERS, PTO_OFFSET_ARGUMENTS)

template <TInsertMode Mode, class D, class S>
PTO_INLINE void TINSERT(D& dst, S& src, uint16_t row = 0, uint16_t col = 0) {
    static_assert(on_a5 && D::is_mat && S::is_vec && S::format == NZ,
                  "TINSERT: a split needs a5, an NZ source in vec and a destination in mat");
    static_assert(insert_rules<D, S>());
    insert_boxes(dst, src, row, col);
}

}  // namespace pto::shim::ops
