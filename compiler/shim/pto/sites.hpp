// What compiler/runner/standalone puts into C++ that has no IR. Only handwritten/prelude.hpp includes it.
#pragma once

#include "control.hpp"

// The NPU's compiler has these beside the functions that give the same.
extern int64_t block_idx, block_num;

namespace pto::shim {

// What follows is the work of this call. The runner looks for `mark` in the library, to learn if the call was
// built.
void at(int site, const char* mark);

// For `<<<blocks>>>`. Each core runs the host's function for itself, and takes part in its first launch only.
bool is_first_launch(int64_t blocks);

// Each core counts from 0 to 7 for each pair of pipes, over and over.
event_t next_event_id(pipe_t from, pipe_t to);

// Ends the launch with a diagnostic that lists the codes.
[[noreturn]] void tell_parameters(const int32_t* codes, int count);

}  // namespace pto::shim
