// The state of one launch, and how it ends early.
#pragma once

#include "../pto/descriptors.hpp"

namespace pto::shim {

// Exit codes of the process that runs a launch. A kernel is unlikely to choose them by itself.
constexpr int exit_finished = 70, exit_trapped = 71, exit_unusable = 72;
constexpr size_t diagnostic_size = 512;

struct Machine {
    bool is_a5 = false;
    const int64_t* block = nullptr;  // its index, the count, and the same two for sub-blocks
    const char* op = "kernel";   // the ISA op that is running
    char* diagnostic = nullptr;  // shared with the host
};
inline Machine machine;

// Ends the launch with `<op>: <phrase> -- <numbers>`. The phrase is fixed, so that reports can be grouped.
[[noreturn]] __attribute__((format(printf, 2, 3))) void trap(const char* phrase, const char* numbers, ...);

}  // namespace pto::shim
