// The bytes that an op with a last_use mark touches.
#pragma once

#include "access.hpp"

namespace pto::shim {

// It does nothing outside a marked op. `origin` counts bytes, and the offsets elements.
void note_for_last_use(Use use, const Memory& memory, int64_t origin, int element_size, const Offsets& rows,
                       const Offsets& cols);

}  // namespace pto::shim
