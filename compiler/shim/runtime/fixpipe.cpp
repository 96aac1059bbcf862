#include "fixpipe.hpp"

#include <optional>
#include <utility>

#include "cores.hpp"
#include "seams.hpp"
#include "tiles.hpp"

namespace pto::shim {
namespace {

// The fields of a 64-bit payload word.
struct Word {
    Bits bits;

    Number scale() const { return decode(f32, bits & 0xFFFFE000); }
    int shift() const { return (bits >> 32 & 0xF) + 1; }
    int64_t offset() const { return int64_t(bits << 18) >> 55; }  // bits 45:37, signed
    bool is_signed() const { return bits >> 46 & 1; }
};

// The registers that hold a payload until the next is set.
struct PayloadRegisters {
    std::optional<uint64_t> word;
    std::optional<TileRef> table;
};
PerCore<PayloadRegisters> payload_registers;

Number rounded_to(Dtype dtype, const Number& x) { return decode(dtype, encode_float(dtype, x)); }

// Takes the 24-bit significand of an f32. Where hif8 has fewer than 3 fraction bits, the low bits of
// the value itself are the threshold.
uint64_t round_hybrid(uint64_t magnitude, int dropped, bool negative, RoundMode mode) {
    constexpr int threshold_bits = 14;
    if (dropped <= 20) return seams.round(magnitude, dropped, negative, mode);
    if (dropped > 24) return 0;
    const uint64_t mask = (1 << threshold_bits) - 1;
    return (magnitude >> dropped) + ((magnitude >> (dropped - threshold_bits) & mask) >= (magnitude & mask));
}

Bits narrow_to_float(const Quantizer& quantizer, const Number& product) {
    const RoundMode mode = quantizer.to == hif8 ? RoundMode::CAST_ROUND : RoundMode::CAST_RINT;
    const Rounder round = quantizer.recipe == Recipe::to_hybrid ? round_hybrid : seams.round;
    const Bits bits =
        encode_float(quantizer.to, rounded_to(f32, product), {mode, quantizer.saturation, round});
    if (!quantizer.limit || !(widen_scalar(quantizer.to, bits) > *quantizer.limit)) return bits;
    return narrow_scalar(quantizer.to, *quantizer.limit);
}

Wide narrow_to_integer(Recipe recipe, const Number& product, Word word) {
    const Rounding nearest{RoundMode::CAST_RINT, Saturation::sat, seams.round};
    if (recipe == Recipe::to_int32)
        return clamp(round_to_integer(product, nearest), lowest(i32), highest(i32));
    const Wide value = round_to_integer(rounded_to(f32, product), nearest);
    if (recipe == Recipe::to_nibble) return clamp(value + word.offset(), lowest(i4), highest(i4));
    // Before the offset is added, the value is held in one bit more than the result has.
    const Dtype as_signed = recipe == Recipe::to_byte ? i8 : i16, as_unsigned = as_signed == i8 ? u8 : u16;
    const Wide held = clamp(value, -highest(as_unsigned) - 1, highest(as_unsigned));
    const Dtype range = word.is_signed() ? as_signed : as_unsigned;
    return clamp(held + word.offset(), lowest(range), highest(range));
}

Bits quantize_element(const Quantizer& quantizer, Bits bits, Word word, Word slope) {
    Number x = decode(quantizer.from, bits);
    const bool is_negative = x.negative && x.kind != Number::nan && !x.is_zero();
    const PreRelu relu = is_negative ? quantizer.relu : PreRelu::no_relu;
    if (quantizer.recipe == Recipe::shift) {
        if (relu != PreRelu::no_relu) return 0;
        return clamp(integer_value(i32, bits) >> word.shift(), lowest(i16), highest(i16));
    }
    if (quantizer.recipe != Recipe::to_int32) x = rounded_to(quantizer.through_f16 ? f16 : f32, x);
    const Number scale = (relu == PreRelu::no_relu ? word : slope).scale();
    const Number product = relu == PreRelu::normal_relu ? Number{} : multiply(x, scale);
    if (is_float(quantizer.to)) return narrow_to_float(quantizer, product);
    const Wide value = narrow_to_integer(quantizer.recipe, product, word);
    return quantizer.limit && value > int64_t(*quantizer.limit) ? int64_t(*quantizer.limit) : value;
}

}  // namespace

Matrix quantize(const Quantizer& quantizer, Matrix values) {
    const std::vector<Bits>&words = quantizer.words, &slopes = quantizer.slopes;
    // A plain copy does no arithmetic, so even a NaN keeps its bits.
    const bool is_unscaled = words == std::vector<Bits>{unit_scale};
    if (quantizer.from == quantizer.to && is_unscaled && quantizer.relu == PreRelu::no_relu && !quantizer.limit)
        return values;
    for (int64_t row = 0; row < values.extent.rows; row++) {
        for (int64_t col = 0; col < values.extent.cols; col++) {
            const Word word{words[seams.payload_index(row, col) % words.size()]};
            Bits& value = values.at(row, col);
            value = quantize_element(quantizer, value, word, {slopes[col % slopes.size()]});
        }
    }
    return values;
}

std::vector<Bits> read_table(int64_t address, Dtype dtype, int64_t count) {
    return run_of(TileType::Scaling, address, dtype, count).read().elements;
}

const Fixpipe plain = {ReluPreMode::NoRelu, nullptr, nullptr};

// As in the ISA, a negative scale's sign fills the upper half of the word, and so the offset.
void set_payload_word(float scale, Dtype dtype) {
    constexpr uint64_t is_signed = uint64_t(1) << 46;
    const uint64_t word = __builtin_bit_cast(int32_t, scale);
    payload_registers->word = size_of(dtype) > 1 ? word : dtype == i8 ? word | is_signed : word & ~is_signed;
}

void set_payload_table(const TileRef& words) { payload_registers->table = words; }

Fixpipe with_last_payload(ReluPreMode relu, Payload payload) {
    const auto& [word, table] = payload_registers[machine.core];
    if (payload == Payload::none) return {relu, nullptr, nullptr};
    if (payload == Payload::word && word) return {relu, &*word, nullptr};
    if (payload == Payload::table && table) return {relu, nullptr, &*table};
    trap("the payload is not set", "no %s", payload == Payload::word ? "SET_QUANT_SCALAR" : "SET_QUANT_VECTOR");
}

Matrix leave_accumulator(Matrix values, Dtype from, Dtype to, const Fixpipe& fixpipe, int64_t first_word) {
    Quantizer quantizer{from, to};
    if (fixpipe.relu == ReluPreMode::NormalRelu) quantizer.relu = PreRelu::normal_relu;
    if (to & int8s) quantizer.recipe = Recipe::to_byte;
    if (to == i16) quantizer.recipe = Recipe::shift;
    if (fixpipe.word) {
        payload_registers->word = *fixpipe.word;
        quantizer.words = {*fixpipe.word};
    }
    if (fixpipe.words) {
        payload_registers->table = *fixpipe.words;
        quantizer.words = read_table(fixpipe.words->address + 8 * first_word, u64, values.extent.cols);
    }
    return quantize(quantizer, std::move(values));
}

}  // namespace pto::shim
