// The micro-ops `pto.castptr` and `pto.mte_l0c_gm`. PTO-ISA has no call for them: this surface is ours alone.
#pragma once

#include "views.hpp"

// Each mode that scales, with its recipe and whether the accumulator first narrows to f16.
#define PTO_SCALED_MODES(MODE)                                                                               \
    MODE(qf322hif8_pre, to_float, false)                                                                     \
    MODE(qf322hif8_pre_hybrid, to_hybrid, false)                                                             \
    MODE(deqs32_int, to_int32, false)                                                                        \
    MODE(req8, to_byte, false)                                                                               \
    MODE(deqf16, to_float, false)                                                                            \
    MODE(qf322fp8_pre, to_float, false)                                                                      \
    MODE(qf322f32_pre, to_float, false)                                                                      \
    MODE(qf162b8_pre, to_byte, true)                                                                         \
    MODE(qf162s4_pre, to_nibble, true)                                                                       \
    MODE(req4, to_nibble, false)                                                                             \
    MODE(qf322b8_pre, to_byte, false)                                                                        \
    MODE(qf322s4_pre, to_nibble, false)                                                                      \
    MODE(deqs16, to_int16, false)                                                                            \
    MODE(qf162s16_pre, to_int16, true)                                                                       \
    MODE(qf322f16_pre, to_float, false)                                                                      \
    MODE(qf322bf16_pre, to_float, false)                                                                     \
    MODE(qs322bf16_pre, to_float, false)

namespace pto {

#define PTO_BOTH_PAYLOADS(NAME, ...) NAME##_vec, NAME##_scalar,
enum class PreQuant { no_convert, f32_f16, f32_bf16, PTO_SCALED_MODES(PTO_BOTH_PAYLOADS) };
#undef PTO_BOTH_PAYLOADS

enum class PreRelu { no_relu, normal_relu, scalar_relu, vector_relu };
enum class Saturation { nosat, sat, sat_preserve_nan };

// The optional clauses of `pto.mte_l0c_gm`. A pointer operand points into the scaling space.
struct Clauses {
    Clauses& pre_quant(PreQuant mode, float value) { return quant_mode = mode, scale = value, *this; }
    Clauses& pre_quant(PreQuant mode, const void* table) { return quant_mode = mode, words = table, *this; }
    Clauses& pre_relu(PreRelu mode, float value = 0) { return relu_mode = mode, slope = value, *this; }
    Clauses& pre_relu(PreRelu mode, const void* table) { return relu_mode = mode, slopes = table, *this; }
    Clauses& clip(float value) { return clips = true, limit = value, *this; }
    Clauses& saturation(Saturation mode) { return saturation_mode = mode, *this; }

    PreQuant quant_mode = PreQuant::no_convert;
    float scale = 0;
    const void* words = nullptr;
    PreRelu relu_mode = PreRelu::no_relu;
    float slope = 0;
    const void* slopes = nullptr;
    bool clips = false;
    float limit = 0;
    Saturation saturation_mode = Saturation::nosat;
};

}  // namespace pto

namespace pto::shim {

struct Writeback {
    void* dst;
    Dtype dst_dtype;
    const void* src;
    Dtype src_dtype;
    int64_t m, n, src_stride, dst_stride;
};

void write_back(const Writeback& writeback, const Clauses& clauses);

}  // namespace pto::shim

namespace pto::shim::ops {

template <TileType Loc, class T> PTO_INLINE T* CASTPTR(int64_t address) {
    return static_cast<T*>(tile_pointer(Loc, address));
}

// Writes m x n elements of an NZ accumulator as ND. `src_stride` is the accumulator's row count, and
// `dst_stride` counts elements, which for int4b_t are nibbles.
template <class D, class S>
PTO_INLINE void MTE_L0C_GM(D* dst, const S* src, int64_t m, int64_t n, int64_t src_stride, int64_t dst_stride,
                           const Clauses& clauses = {}) {
    write_back({dst, dtype_of<D>, src, dtype_of<S>, m, n, src_stride, dst_stride}, clauses);
}

}  // namespace pto::shim::ops
