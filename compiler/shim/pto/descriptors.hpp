// Tiles and windows of global memory as the runtime sees them: plain data, with no template arguments.
#pragma once

#include "enums.hpp"
#include "scalars.hpp"

namespace pto::shim {

// The order of the boxes, then the order within a box. One bit each, like Dtype.
enum Format : uint8_t { ND = 1, DN = 2, NZ = 4, ZN = 8, ZZ = 16, NN = 32 };

constexpr Format format_of(Layout layout) {
    constexpr Format formats[] = {ND, DN, NZ, ZZ, NN};
    return formats[int(layout)];
}

struct TileForm {
    Dtype dtype;
    TileType loc;
    Format format;
    PadValue pad;
    CompactMode compact;
    uint8_t box_rows, box_cols;

    // As one word, so that a kernel passes it as one constant.
    constexpr uint64_t packed() const {
        const uint64_t layout = int(loc) | int(pad) << 4 | int(compact) << 6 | format << 8;
        return dtype | layout << 32 | uint64_t(box_rows) << 48 | uint64_t(box_cols) << 56;
    }
    static constexpr TileForm unpacked(uint64_t word) {
        return {Dtype(uint32_t(word)),    TileType(word >> 32 & 15),   Format(uint8_t(word >> 40)),
                PadValue(word >> 36 & 3), CompactMode(word >> 38 & 3), uint8_t(word >> 48),
                uint8_t(word >> 56)};
    }
};

struct TileRef {
    TileForm form;
    int64_t rows, cols;
    int64_t valid_rows, valid_cols;  // negative until they are set
    int64_t address;                 // bytes into the memory of its loc
    bool is_assigned;
    bool has_static_rows;  // whether the type fixes the valid rows
};

// The run-time entries of a Shape or a Stride: those marked DYNAMIC, or all five.
struct GivenAxes {
    int64_t count = 0;
    int64_t values[5] = {};
};

struct WindowForm {
    Dtype dtype;
    Format format;
    int64_t shape[5], stride[5];
};

// No axis is DYNAMIC any more.
struct WindowRef : WindowForm {
    void* base;
};

// What happens to an accumulator on its way out. At most one of the payloads is set.
struct Fixpipe {
    ReluPreMode relu;
    const uint64_t* word;
    const TileRef* words;
    AccToVecMode cores = AccToVecMode::SingleModeVec0;
};
extern const Fixpipe plain;

// One for each row of the table that has formulas, in its order. Only broadcasts use `expdif`.
enum class Arithmetic {
#define PTO_ROW(NAME, FORM, A3, A5, HOW, ...) __VA_OPT__(HOW, )
#include "elementwise_table.hpp"
#undef PTO_ROW
    expdif
};

}  // namespace pto::shim
