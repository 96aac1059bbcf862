// The state of one launch, and how it ends early.
#pragma once

#include "../pto/control.hpp"
#include "../pto/descriptors.hpp"

namespace pto::shim {

// Exit codes of the process that runs a launch. A kernel is unlikely to choose them by itself.
constexpr int exit_finished = 70, exit_trapped = 71, exit_unusable = 72, exit_deadlocked = 73, exit_hung = 74;
constexpr size_t diagnostic_size = 2048;

// A core's place in its block. One of both kinds runs code that is placed on no core.
// compiler/trace.py has the same numbers.
enum class Part { cube, first_lane, second_lane, both };

struct Core {
    int64_t rank = 0, block = 0;
    Part part = Part::both;

    bool operator==(const Core&) const = default;
    bool is_lane() const { return part == Part::first_lane || part == Part::second_lane; }
    int lane() const { return part == Part::second_lane; }
    Core sibling(Part other) const { return {rank, block, other}; }
    int64_t block_in_launch() const;
};

struct Machine {
    bool is_a5 = false, has_several_cores = false;
    int64_t ranks = 1, blocks = 1;
    int64_t parts = 0;               // one bit for each Part that a block has
    int64_t block[4] = {};           // for a lone block: its index, the count, and the same two for lanes
    Core core;                       // the one that is running
    const char* op = "kernel";       // the ISA op that is running
    pipe_t pipe = PIPE_S;            // that of the last op
    char* diagnostic = nullptr;      // shared with the host

    bool has(Part part) const { return parts >> int(part) & 1; }
};
inline Machine machine;

inline int64_t Core::block_in_launch() const { return rank * machine.blocks + block; }

// Ends the launch with `<op>: <phrase> -- <numbers>`. The phrase is fixed, so that reports can be grouped.
[[noreturn]] __attribute__((format(printf, 2, 3))) void trap(const char* phrase, const char* numbers, ...);

}  // namespace pto::shim
