// pre_quant: how an accumulator is scaled, rectified and narrowed on its way out.
#pragma once

#include "../pto/rings.hpp"
#include "access.hpp"

namespace pto::shim {

enum class Recipe { to_float, to_hybrid, to_byte, to_nibble, to_int16, to_int32, shift };

constexpr Bits unit_scale = 0x3F800000;

// By default, a plain cast or copy.
struct Quantizer {
    Dtype from, to;
    Recipe recipe = to == i32 ? Recipe::to_int32 : Recipe::to_float;
    bool through_f16 = false;
    PreRelu relu = PreRelu::no_relu;
    Saturation saturation = Saturation::nosat;
    const float* limit = nullptr;
    // One for each column, or one for all.
    std::vector<Bits> words = {unit_scale}, slopes = {0};
};

Matrix quantize(const Quantizer& quantizer, Matrix values);

// Payloads from the scaling space.
std::vector<Bits> read_table(int64_t address, Dtype dtype, int64_t count);

// For a push, which takes whatever payload its core was last given. Traps if there is none.
Fixpipe with_last_payload(ReluPreMode relu, Payload payload);

// The tile-level ops, where the types select the mode. `first_word` is the payload of the first column.
Matrix leave_accumulator(Matrix values, Dtype from, Dtype to, const Fixpipe& fixpipe, int64_t first_word = 0);

}  // namespace pto::shim
