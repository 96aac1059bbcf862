// The tiles that a kernel takes as arguments. They lie in an annex of their space, far above its end.
#pragma once

#include "access.hpp"

namespace pto::shim {

constexpr int64_t annex_start = int64_t(1) << 23, annex_end = int64_t(1) << 25;

// Whether these bytes of a space lie in one lent tile, or in the margin behind it.
bool is_lent(const Memory& memory, Wide low, Wide high);

// Copies back to its buffer what has changed of each, since every lane and block has a copy.
void return_lent_tiles();

}  // namespace pto::shim
