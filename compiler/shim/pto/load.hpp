// TLOAD: global memory to a tile.
#pragma once

#include "views.hpp"

namespace pto::shim {

void load(const TileRef& dst, const WindowForm& form, void* base, const GivenAxes& shape,
          const GivenAxes& stride);

// a5 has a routine of its own for the scales of an MX product, which global memory holds in boxes too.
template <class T, class G> constexpr bool scale_load_rules() {
    using W = typename G::Kind;
    constexpr const int64_t* shape = G::form.shape;
    static_assert(on_a5 && T::is_mat, "TLOAD: there is no load between these layouts");
    static_assert(T::dtype == e8m0 && W::element == e8m0 && T::fractal == 32,
                  "TLOAD: a tile of scales is not of e8m0 with a fractal size of 32");
    if constexpr (W::layout != ND) {
        static_assert(T::format == W::layout, "TLOAD: there is no load between these layouts");
        static_assert((G::d3 == 16 || G::d3 == DYNAMIC) && (G::d4 == 2 || G::d4 == DYNAMIC),
                      "TLOAD: a window of scales does not end in 16x2");
        static_assert(shape[0] * shape[1] * G::d3 <= (T::format == ZZ ? T::Rows : T::Cols) &&
                          shape[2] * G::d4 <= (T::format == ZZ ? T::Cols : T::Rows),
                      "TLOAD: the window of scales is larger than the tile");
    }
    static_assert(T::format != ZZ || T::Rows > 1 || (G::outer == 1 && G::d3 == 1),
                  "TLOAD: one row of scales needs the four outer axes to be 1");
    PTO_NEEDS_VALID("TLOAD", T::has_valid);
    return true;
}

template <class T, class W> constexpr bool load_kind_rules() {
    static_assert(T::is_vec || T::is_mat, "TLOAD: the tile is not in vec or mat");
    static_assert(on_a5 || T::dtype & (integers | floats), "TLOAD: the element type is not supported");
    static_assert(T::size == W::size, "TLOAD: the element sizes differ");
    constexpr int reordered = W::layout == ND ? NZ : W::layout == DN ? ZN | (on_a5 ? NZ : 0) : 0;
    static_assert(T::format & (W::layout | (T::is_mat ? reordered : 0)),
                  "TLOAD: there is no load between these layouts");
    if constexpr (T::format != W::layout && (on_a3 || T::format == NZ)) {
        static_assert(T::fractal == 512, "TLOAD: a change of layout needs a fractal size of 512");
        static_assert(T::size < 8, "TLOAD: 64-bit elements cannot change layout");
    }
    static_assert(!(T::dtype & fp4) || W::layout != DN || T::format != NZ,
                  "TLOAD: fp4 cannot go from DN to NZ");
    static_assert(on_a5 || T::size < 8 || !T::is_boxed, "TLOAD: 64-bit elements cannot be boxed");
    static_assert(on_a3 || T::size < 8 || T::pad == PadValue::Null || T::pad == PadValue::Zero,
                  "TLOAD: 64-bit elements can only be padded with zero");
    PTO_NEEDS_VALID("TLOAD", T::has_valid);
    return true;
}

}  // namespace pto::shim

namespace pto::shim::ops {

template <class T, class G> PTO_INLINE void TLOAD(T& dst, G& src) {
    using W = typename G::Kind;
    constexpr bool has_scales = W::layout & (ZZ | NN) || (W::layout == ND && T::format == ZZ && T::Rows == 1);
    if constexpr (!has_scales) static_assert(load_kind_rules<typename T::Kind, W>());
    if constexpr (has_scales) {
        static_assert(scale_load_rules<T, G>());
    } else if constexpr (W::layout == NZ) {
        static_assert(G::d3 == 16 && G::d4 * W::size == (T::dtype & fp4 ? 64 : 32),
                      "TLOAD: an NZ box is not 16 rows of 32 bytes");
    } else if constexpr (T::is_mat) {
        constexpr bool is_vector = T::format == ND ? T::Rows == 1 : T::Cols == 1;
        constexpr bool is_one_matrix = on_a5 ? T::format == NZ : T::is_boxed || is_vector;
        static_assert(!is_one_matrix || G::outer == 1,
                      "TLOAD: this load into mat needs the three outer axes to be 1");
        static_assert((on_a3 && T::format == ZN ? T::Cols : T::Rows) <= 16384,
                      "TLOAD: the mat tile has more than 16384 lines");
    } else if constexpr (W::layout == ND && on_a3) {
        static_assert(T::Rows < 4096, "TLOAD: the tile has more than 4095 rows");
    } else if constexpr (W::layout == ND) {
        static_assert((T::ValidCol < 1 || G::d4 < 1 || T::ValidCol == G::d4) &&
                          (T::ValidRow < 1 || G::outer < 1 || G::d3 < 1 || T::ValidRow == G::outer * G::d3),
                      "TLOAD: the window differs from the valid shape");
    }
    load(dst, PTO_WINDOW(src));
}

template <TLoadL2Hint, class T, class G> PTO_INLINE void TLOAD(T& dst, G& src) { ops::TLOAD(dst, src); }

}  // namespace pto::shim::ops
