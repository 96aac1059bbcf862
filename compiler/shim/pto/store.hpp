// TSTORE: a tile to global memory.
#pragma once

#include "control.hpp"
#include "views.hpp"

namespace pto::shim {

void store(const WindowForm& form, void* base, const GivenAxes& shape, const GivenAxes& stride,
           const TileRef& src, AtomicType atomic, const Fixpipe& fixpipe);

// What a payload can turn an accumulator into.
constexpr int quantized_types(Dtype from) {
    if (from == f32) return int8s | (on_a5 ? floats | e4m3 | hif8 : 0);
    return int8s | f16 | (on_a5 ? bf16 : 0);
}

template <class T, class G, bool HasPayload> constexpr bool acc_store_rules() {
    using W = typename G::Kind;
    static_assert(T::is_acc, "TSTORE: ReLU and quantization need an acc tile");
    static_assert(T::dtype & (f32 | i32), "TSTORE: the accumulator is not f32 or i32");
    static_assert(W::layout & (ND | NZ), "TSTORE: an accumulator can only be stored as ND or NZ");
    static_assert(W::element & (HasPayload ? quantized_types(T::dtype) : floats | i32),
                  "TSTORE: the accumulator cannot become this element type");
    static_assert(T::Cols <= 4095 && (W::layout == ND ? T::Rows <= 8192 : T::Cols % 16 == 0),
                  "TSTORE: the accumulator's shape is out of range");
    static_assert(W::layout != NZ ||
                      (G::d3 == 16 && (G::d4 * W::size == 32 || (W::size == 4 && G::d4 == 16))),
                  "TSTORE: an NZ box is not 16 rows of 32 bytes or of 16 words");
    return true;
}

template <class T, class G, AtomicType Atomic, bool HasRelu, bool HasPayload> constexpr bool store_rules() {
    using W = typename G::Kind;
    if constexpr (T::is_acc || HasRelu || HasPayload) {
        static_assert(acc_store_rules<T, G, HasPayload>());
    } else {
        static_assert(T::is_vec || (on_a3 && T::is_mat), "TSTORE: there is no store from this space");
        static_assert(T::dtype & (integers | floats | (on_a5 ? fp8 | fp4 | e8m0 : 0)),
                      "TSTORE: the element type is not supported");
        static_assert(T::size == W::size, "TSTORE: the element sizes differ");
        if constexpr (!(T::format & W::layout & (ND | DN | NZ))) {
            static_assert((T::Rows == 1 || T::Cols == 1) && (on_a5 || T::size < 8),
                          "TSTORE: the layouts differ");
        }
        if constexpr (T::format == NZ) {
            static_assert(on_a5 || T::size < 8, "TSTORE: 64-bit elements cannot be boxed");
            constexpr int other_width = on_a3 ? 0 : W::element & (f32 | i32) ? 16 : W::element & fp4 ? 64 : 0;
            static_assert(G::d3 == 16 && (G::d4 * W::size == 32 || (other_width && G::d4 == other_width)),
                          "TSTORE: an NZ box is not 16 rows of 32 bytes");
        }
    }
    static_assert(Atomic == AtomicType::AtomicNone || W::element & (floats | i8 | i16 | i32),
                  "TSTORE: there is no atomic add for this element type");
    PTO_NEEDS_VALID("TSTORE", T::has_valid);
    return true;
}

}  // namespace pto::shim

// Every form of TSTORE exists with and without a leading phase.
#define PTO_STORES(PHASE, ...)                                                                               \
    template <__VA_ARGS__ class T, class G, AtomicType Atomic = AtomicType::AtomicNone>                      \
    PTO_INLINE void TSTORE(G& dst, T& src) {                                                                 \
        static_assert(store_rules<T, G, Atomic, false, false>());                                            \
        if constexpr (PHASE != STPhase::Unspecified) trace_phase();                                          \
        store(PTO_WINDOW(dst), src, Atomic, plain);                                                          \
    }                                                                                                        \
    template <__VA_ARGS__ class T, class G, AtomicType Atomic, ReluPreMode Relu>                             \
    PTO_INLINE void TSTORE(G& dst, T& src) {                                                                 \
        static_assert(store_rules<T, G, Atomic, true, false>());                                             \
        if constexpr (PHASE != STPhase::Unspecified) trace_phase();                                          \
        store(PTO_WINDOW(dst), src, Atomic, {Relu, nullptr, nullptr});                                       \
    }                                                                                                        \
    template <__VA_ARGS__ class T, class G, AtomicType Atomic = AtomicType::AtomicNone,                      \
              ReluPreMode Relu = ReluPreMode::NoRelu>                                                        \
    PTO_INLINE void TSTORE(G& dst, T& src, uint64_t word) {                                                  \
        static_assert(store_rules<T, G, Atomic, true, true>());                                              \
        if constexpr (PHASE != STPhase::Unspecified) trace_phase();                                          \
        store(PTO_WINDOW(dst), src, Atomic, {Relu, &word, nullptr});                                         \
    }

namespace pto::shim::ops {

PTO_STORES(STPhase::Unspecified, )
PTO_STORES(Phase, STPhase Phase, )

template <class T, class G, class Fp, AtomicType Atomic = AtomicType::AtomicNone,
          ReluPreMode Relu = ReluPreMode::NoRelu>
PTO_INLINE void TSTORE_FP(G& dst, T& src, Fp& fp) {
    static_assert(store_rules<T, G, Atomic, true, true>());
    static_assert(Fp::loc == TileType::Scaling, "TSTORE: the fp tile is not in the scaling space");
    store(PTO_WINDOW(dst), src, Atomic, {Relu, nullptr, &fp});
}

}  // namespace pto::shim::ops
