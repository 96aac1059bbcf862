// The cores of a launch. One thread runs them in a fixed order, each until it ends or must wait for another.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "../pto/control.hpp"
#include "machine.hpp"

namespace pto::shim {

// Why one core signals another. compiler/trace.py has the same numbers.
enum class Purpose { ready, credit, flag, syncall, notify };

// One end of a signal between cores.
struct Signal {
    const char* op;
    Purpose purpose;
    pipe_t pipe;
    int counter = 0;
};

// Runs `start` on each core of the launch, and returns when all have ended.
void run_cores(const std::function<void()>& start);

// Lets the other cores run until `is_over`. In a deadlock, `owing` says which of them the wait depends on.
void wait_for(const Signal& signal, const std::function<bool()>& is_over,
              const std::function<std::vector<Core>()>& owing);

// For pto-isa's simulator, whose rings keep their own state. compiler/runner/simulator.hpp calls it.
void wait_in_simulator(const std::function<bool()>& is_over);

// Gives the other cores a turn.
void pause_core();

// The host sends the trace of a launch in which no core can move, and ends its process.
[[noreturn]] void leave_deadlocked();

// The cores that the launch has in one rank.
std::vector<Core> cores_of_rank(int64_t rank);

// "lane 1", with the block and the rank if the launch has several.
std::string name_of(const Core& core);

// Traps if the op that starts needs a pipe that its core lacks.
void require_pipe(pipe_t pipe);

// Traps unless the running op can reach a tile space. Only a transfer can write into another core's.
void require_space(TileType loc, const char* name, bool writes);

inline bool is_own_space(TileType loc) {
    return machine.core.part == Part::both || machine.core.is_lane() == (loc == TileType::Vec);
}

// State that each core has to itself.
template <class State> class PerCore {
  public:
    State& operator[](const Core& core) {
        if (states.empty()) states.resize(machine.ranks * machine.blocks * parts_per_block);
        return states[core.block_in_launch() * parts_per_block + int(core.part)];
    }
    State* operator->() { return &(*this)[machine.core]; }

  private:
    static constexpr int parts_per_block = 4;
    std::vector<State> states;
};

}  // namespace pto::shim
