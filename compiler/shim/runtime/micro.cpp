// pto.mte_l0c_gm, where a clause names the mode.
#include "buffers.hpp"
#include "fixpipe.hpp"
#include "tiles.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

#define PTO_RECIPE(NAME, RECIPE, THROUGH_F16) {Recipe::RECIPE, THROUGH_F16},
constexpr struct {
    Recipe recipe;
    bool through_f16;
} scaled_modes[] = {PTO_SCALED_MODES(PTO_RECIPE)};
#undef PTO_RECIPE

Bits single_bits(float value) { return __builtin_bit_cast(uint32_t, value); }

std::vector<Bits> table_at(const void* pointer, Dtype dtype, int64_t count) {
    if (!pointer) trap("the mode needs a pointer into the scaling space", "%ld columns", count);
    return read_table(tile_address(TileType::Scaling, pointer), dtype, count);
}

Quantizer quantizer_for(const Writeback& writeback, const Clauses& clauses) {
    Quantizer quantizer{writeback.src_dtype, writeback.dst_dtype};
    // Each scaled mode is numbered twice, first as `_vec` and then as `_scalar`.
    if (const int number = int(clauses.quant_mode) - int(PreQuant::f32_bf16) - 1; number >= 0) {
        quantizer.recipe = scaled_modes[number / 2].recipe;
        quantizer.through_f16 = scaled_modes[number / 2].through_f16;
        quantizer.words =
            number % 2 ? std::vector{single_bits(clauses.scale)} : table_at(clauses.words, u64, writeback.n);
    }
    quantizer.relu = clauses.relu_mode;
    quantizer.slopes = clauses.relu_mode == PreRelu::vector_relu ? table_at(clauses.slopes, f32, writeback.n)
                                                                 : std::vector{single_bits(clauses.slope)};
    quantizer.saturation = clauses.saturation_mode;
    quantizer.limit = clauses.clips ? &clauses.limit : nullptr;
    return quantizer;
}

// A row may start or end in the middle of a byte, whose other half is kept.
void write_nibbles(const Writeback& writeback, const Matrix& values) {
    for (int64_t row = 0; row < writeback.m; row++) {
        const int64_t first = row * writeback.dst_stride, skipped = first & 1;
        const int64_t count = (skipped + writeback.n + 1) / 2;
        const Grid grid = global_grid(writeback.dst, u8, {first >> 1}, walk({{count, 1}}, count));
        Matrix bytes = grid.read();
        for (int64_t col = 0; col < writeback.n; col++) {
            set_nibble(bytes.at(0, (skipped + col) / 2), skipped + col, values.at(row, col));
        }
        grid.write(bytes);
    }
}

}  // namespace

void write_back(const Writeback& writeback, const Clauses& clauses) {
    issue("MTE_L0C_GM", PIPE_FIX);
    const auto [dst, dst_dtype, src, src_dtype, m, n, src_stride, dst_stride] = writeback;
    const Memory acc = tile_memory(TileType::Acc);
    if (m < 0 || n < 0 || m > acc.size || n > acc.size || m * n > acc.size) {
        trap("the size is out of range", "%ldx%ld", m, n);
    }
    if (m == 0 || n == 0) return;
    constexpr int64_t box = 16;
    const Grid source(acc, tile_address(TileType::Acc, src), src_dtype, walk({{m, box}}, m),
                      walk({{0, src_stride * box}, {box, 1}}, n));
    const Matrix values = quantize(quantizer_for(writeback, clauses), source.read());
    if (dst_dtype == i4) return write_nibbles(writeback, values);
    global_grid(dst, dst_dtype, walk({{m, dst_stride}}, m), walk({{n, 1}}, n)).write(values);
}

}  // namespace pto::shim
