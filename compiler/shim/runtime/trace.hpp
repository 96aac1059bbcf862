// What a launch issued, for the race checker: ops with their pipes and bytes, flags and barriers.
// compiler/trace.py holds the other end of the format.
#pragma once

#include <string_view>

#include "../pto/control.hpp"
#include "access.hpp"

namespace pto::shim {

// For an op that runs on several pipes or cores, or on which the sources disagree.
constexpr pipe_t doubtful_pipe = PIPE_ALL;

// Starts an op. Traps name it, and the bytes touched from here on are its own.
void issue(const char* op, pipe_t pipe);

// Starts a vector op that may hand over to the scalar pipe and back, with flags of its own.
void issue_through_scalar(const char* op, bool may);

// `origin` counts bytes, and the offsets elements.
void trace_bytes(Use use, const Memory& memory, int64_t origin, int element_size, const Offsets& rows,
                 const Offsets& cols);

// Empty if the launch had an op whose pipe is in doubt, or passed the limit.
std::string_view finished_trace();

}  // namespace pto::shim
