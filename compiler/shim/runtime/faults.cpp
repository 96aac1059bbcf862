// Planted faults, which measure the fuzzer. compiler/runner/faults.py describes each.
#include <cstring>

#include "seams.hpp"

namespace pto::shim {
namespace {

template <RoundMode Instead>
uint64_t replace_nearest_even(uint64_t magnitude, int dropped, bool negative, RoundMode mode) {
    return round_bits(magnitude, dropped, negative, mode == RoundMode::CAST_RINT ? Instead : mode);
}

uint64_t round_twice(uint64_t magnitude, int dropped, bool negative, RoundMode mode) {
    constexpr int guard_bits = 3;
    if (dropped <= guard_bits) return round_bits(magnitude, dropped, negative, mode);
    return round_bits(round_bits(magnitude, dropped - guard_bits, negative, mode), guard_bits, negative,
                      mode);
}

int64_t stride_by_valid_rows(const TileRef&, const TileRef& src, Route) {
    return round_up(valid(src).rows, src.form.box_rows);
}

Extent keep_last_block(const TileRef& tile) {
    constexpr int64_t block = 32;
    Extent kept = valid(tile);
    if (size_of(tile.form.dtype) == 1 && kept.cols > block) kept.cols = round_up(kept.cols, block);
    return kept;
}

constexpr struct {
    const char* name;
    void (*plant)();
} faults[] = {
    {"truncate-for-nearest-even", [] { seams.round = replace_nearest_even<RoundMode::CAST_TRUNC>; }},
    {"ties-away", [] { seams.round = replace_nearest_even<RoundMode::CAST_ROUND>; }},
    {"round-twice", [] { seams.round = round_twice; }},
    {"scale-by-row", [] { seams.payload_index = [](size_t row, size_t) { return row; }; }},
    {"acc-stride-from-valid-rows", [] { seams.source_pitch = stride_by_valid_rows; }},
    {"byte-tail-not-padded", [] { seams.unpadded = keep_last_block; }},
};

}  // namespace

bool plant_fault(const char* name) {
    for (const auto& fault : faults) {
        if (strcmp(fault.name, name) != 0) continue;
        fault.plant();
        return true;
    }
    return false;
}

}  // namespace pto::shim
