#include "cores.hpp"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "journal.hpp"
#include "sites.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

constexpr int64_t least_stack = 256 << 10, largest_stack = 8 << 20, all_stacks = 192 << 20,
                  stack_guard = 1 << 20;

constexpr const char* pipe_names[] = {"S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX", "ALL"};
constexpr const char* purpose_names[] = {"an entry on flag", "a credit on flag", "flag", "the other cores",
                                         "a signal"};

struct Wait {
    const Signal& signal;
    const std::function<bool()>& is_over;
    const std::function<std::vector<Core>()>& owing;
};

struct Coroutine {
    Core core;
    ucontext_t context;
    const Wait* wait = nullptr;
    bool has_ended = false;
};

// A launch with one core has no stack or context of its own here.
std::vector<Coroutine> coroutines;
Coroutine* current_coroutine;
ucontext_t scheduler;
const std::function<void()>* core_start;

// The guards that a core of both kinds is under, the innermost last.
PerCore<std::vector<Part>> open_guards;

// Under a guard, a core of both kinds is held to the guard's kind.
Part acting_part() {
    const Part part = machine.core.part;
    return part == Part::both && !open_guards->empty() ? open_guards->back() : part;
}

void switch_to(Coroutine& next) {
    if (current_coroutine == &next) return;
    current_coroutine = &next;
    machine.core = next.core;
    trace_core();
    journal_switch();
    resume_site();
}

void enter_coroutine() {
    (*core_start)();
    current_coroutine->has_ended = true;
}

void prepare_coroutine(Coroutine& each) {
    const int64_t size =
        std::clamp<int64_t>(all_stacks / coroutines.size() & -least_stack, least_stack, largest_stack);
    void* start =
        mmap(nullptr, stack_guard + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    char* stack = static_cast<char*>(start) + stack_guard;
    if (start == MAP_FAILED || mprotect(stack, size, PROT_READ | PROT_WRITE) != 0) {
        perror("cannot map the stack of a core");
        _exit(exit_unusable);
    }
    getcontext(&each.context);
    each.context.uc_stack = {stack, 0, size_t(size)};
    each.context.uc_link = &scheduler;
    makecontext(&each.context, enter_coroutine, 0);
}

std::string describe_wait(const Signal& signal, const std::vector<Core>& owing) {
    std::string text = name_of(machine.core) + " waits in " + signal.op + " for ";
    text += purpose_names[int(signal.purpose)];
    if (signal.purpose <= Purpose::flag) text += " " + std::to_string(signal.counter);
    for (const Core& core : owing) text += (&core == &owing[0] ? " from " : " and ") + name_of(core);
    return text;
}

[[noreturn]] void report_deadlock() {
    std::string waits;
    for (Coroutine& each : coroutines) {
        if (each.has_ended) continue;
        switch_to(each);
        const std::vector<Core> owing = each.wait->owing();
        trace_unanswered(each.wait->signal, owing);
        waits += (waits.empty() ? "" : "; ") + describe_wait(each.wait->signal, owing);
    }
    snprintf(machine.diagnostic, diagnostic_size, "deadlock: no core can move -- %s", waits.c_str());
    leave_deadlocked();
}

void run_coroutines() {
    for (Coroutine& each : coroutines) prepare_coroutine(each);
    for (size_t left = coroutines.size(); left;) {
        bool has_moved = false;
        for (Coroutine& each : coroutines) {
            if (each.has_ended || (each.wait && !each.wait->is_over())) continue;
            switch_to(each);
            swapcontext(&scheduler, &each.context);
            has_moved = true;
            left -= each.has_ended;
        }
        if (!has_moved) report_deadlock();
    }
}

}  // namespace

std::vector<Core> cores_of_rank(int64_t rank) {
    std::vector<Core> cores;
    for (int64_t block = 0; block < machine.blocks; block++) {
        for (Part part : {Part::cube, Part::first_lane, Part::second_lane, Part::both}) {
            if (machine.has(part)) cores.push_back({rank, block, part});
        }
    }
    return cores;
}

void run_cores(const std::function<void()>& start) {
    for (int64_t rank = 0; rank < machine.ranks; rank++) {
        for (const Core& core : cores_of_rank(rank)) coroutines.push_back({core});
    }
    machine.has_several_cores = coroutines.size() > 1;
    core_start = &start;
    if (machine.has_several_cores) return run_coroutines();
    switch_to(coroutines[0]);
    start();
}

void pause_core() {
    if (!machine.has_several_cores) return;
    const char* op = machine.op;
    swapcontext(&current_coroutine->context, &scheduler);
    machine.op = op;
}

void wait_for(const Signal& signal, const std::function<bool()>& is_over,
              const std::function<std::vector<Core>()>& owing) {
    if (is_over()) return;
    const Wait wait{signal, is_over, owing};
    current_coroutine->wait = &wait;
    if (!machine.has_several_cores) report_deadlock();
    pause_core();
    current_coroutine->wait = nullptr;
}

void wait_in_simulator(const std::function<bool()>& is_over) {
    wait_for({"the simulator", Purpose::notify, PIPE_S}, is_over, [] { return std::vector<Core>(); });
}

std::string name_of(const Core& core) {
    constexpr const char* parts[] = {"the cube", "lane 0", "lane 1", "the core"};
    std::string name = parts[int(core.part)];
    if (machine.blocks > 1) name += " of block " + std::to_string(core.block);
    if (machine.ranks > 1) name += " of rank " + std::to_string(core.rank);
    return name;
}

int64_t about_block(int question) {
    const Core& core = machine.core;
    if (question < 2 && machine.blocks > 1) return question == 0 ? core.block : machine.blocks;
    if (question < 2 || !machine.has(Part::second_lane)) return machine.block[question];
    return question == 2 ? core.lane() : 1 + core.is_lane();
}

void require_pipe(pipe_t pipe) {
    machine.pipe = pipe;
    const Part part = acting_part();
    const bool is_of_cube = pipe == PIPE_M || pipe == PIPE_MTE1 || pipe == PIPE_FIX;
    if (part == Part::both || (part == Part::cube ? pipe != PIPE_V : !is_of_cube)) return;
    trap(part == Part::cube ? "a cube core has no such pipe" : "a vector core has no such pipe", "PIPE_%s",
         pipe_names[pipe]);
}

void require_space(TileType loc, const char* name, bool writes) {
    const Part part = acting_part();
    if (part == Part::both || (part == Part::cube) != (loc == TileType::Vec)) return;
    if (writes && machine.pipe == (part == Part::cube ? PIPE_FIX : PIPE_MTE3)) return;
    trap(part == Part::cube ? "a cube core has no such tile space" : "a vector core has no such tile space",
         "%s", name);
}

void enter_guard(bool is_cube) { open_guards->push_back(is_cube ? Part::cube : Part::first_lane); }

void leave_guard() {
    if (!open_guards->empty()) open_guards->pop_back();
}

void meet_foreign_guard(bool is_cube) {
    machine.op = "guard";
    trap("ops are guarded for a kind of core that the kernel does not use", "%s",
         is_cube ? "cube" : "vector");
}

}  // namespace pto::shim
