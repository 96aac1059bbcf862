// The steps of the runtime that a planted fault can replace. Working code calls them through this table.
#pragma once

#include "numbers.hpp"

namespace pto::shim {

struct Seams {
    // The last rounding of tcvt and of pre_quant.
    Rounder round = round_bits;
    // Which payload word scales an element of the accumulator.
    size_t (*payload_index)(size_t row, size_t col) = [](size_t, size_t col) { return col; };
};
inline Seams seams;

// Returns false if no fault has that name.
bool plant_fault(const char* name);

}  // namespace pto::shim
