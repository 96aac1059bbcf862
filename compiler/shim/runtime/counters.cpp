// A counter holds the numbers that the trace gave to its sets, so that each wait can name those that it
// takes.
#include "counters.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "../pto/signals.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

constexpr int flag_ids = 16;

using Count = std::vector<int64_t>;

struct Counters {
    // By reach and id: this core's sets for which others have yet to give theirs.
    std::map<std::pair<Reach, int>, std::deque<int64_t>> early_sets;
    std::map<int, std::deque<Count>> across;
    // By the sender and id.
    std::map<std::pair<Part, int>, std::deque<int64_t>> in_block;
    // By group: the set of each time that this core came to a meeting.
    std::map<int, std::vector<int64_t>> arrivals;
};
PerCore<Counters> counters;

template <class Test> std::vector<Core> cores_where(std::vector<Core> cores, Test test) {
    std::erase_if(cores, [&](const Core& core) { return !test(core); });
    return cores;
}

// The other end of a signal within a block. A core of both kinds is its own.
std::vector<Core> partners_of(const Core& core, Lanes lanes = Lanes::both) {
    if (core.part != Part::cube) return {core.is_lane() ? core.sibling(Part::cube) : core};
    if (lanes == Lanes::both) return {core.sibling(Part::first_lane), core.sibling(Part::second_lane)};
    return {core.sibling(lanes == Lanes::first ? Part::first_lane : Part::second_lane)};
}

// The cores whose sets make one count together with that of `core`.
std::vector<Core> fellows_of(const Core& core, Reach reach) {
    if (reach != Reach::kind)
        return core.is_lane() ? partners_of(core.sibling(Part::cube)) : std::vector{core};
    return cores_where(cores_of_rank(core.rank),
                       [&](const Core& other) { return other.is_lane() == core.is_lane(); });
}

std::vector<Core> yet_to_set(const std::vector<Core>& cores, Reach reach, int id) {
    return cores_where(cores,
                       [&](const Core& core) { return counters[core].early_sets[{reach, id}].empty(); });
}

// A wait names no reach. If the core has itself set the flag for its fellows, it is taken to wait for them.
std::vector<Core> owing_across(const Core& core, int id) {
    for (Reach reach : {Reach::kind, Reach::lanes}) {
        if (yet_to_set({core}, reach, id).empty()) return yet_to_set(fellows_of(core, reach), reach, id);
    }
    return yet_to_set(partners_of(core), Reach::block, id);
}

template <class Queue> auto take_first(Queue& queue) {
    auto first = std::move(queue.front());
    queue.pop_front();
    return first;
}

Signal kernel_flag(const char* op, pipe_t pipe, int64_t id, int ids) {
    machine.op = op;
    if (id < 0 || id >= ids) trap("there is no such flag id", "%ld", id);
    return {op, Purpose::flag, pipe, int(id % flag_ids)};
}

}  // namespace

void set_across(const Signal& signal, Reach reach) {
    const int id = signal.counter;
    counters->early_sets[{reach, id}].push_back(trace_raise(signal));
    const std::vector<Core> fellows = fellows_of(machine.core, reach);
    if (!yet_to_set(fellows, reach, id).empty()) return;
    Count count;
    for (const Core& core : fellows) count.push_back(take_first(counters[core].early_sets[{reach, id}]));
    for (const Core& core : reach == Reach::block ? partners_of(machine.core) : fellows) {
        counters[core].across[id].push_back(count);
    }
}

void wait_across(const Signal& signal) {
    std::deque<Count>& counts = counters->across[signal.counter];
    wait_for(
        signal, [&] { return !counts.empty(); }, [&] { return owing_across(machine.core, signal.counter); });
    trace_await(signal, take_first(counts));
}

void set_in_block(const Signal& signal, Lanes lanes) {
    const int64_t number = trace_raise(signal);
    for (const Core& core : partners_of(machine.core, lanes)) {
        counters[core].in_block[{machine.core.part, signal.counter}].push_back(number);
    }
}

void wait_in_block(const Signal& signal, Lanes lanes) {
    Counters& own = counters[machine.core];
    const std::vector<Core> senders = partners_of(machine.core, lanes);
    const auto owing = [&] {
        return cores_where(
            senders, [&](const Core& core) { return own.in_block[{core.part, signal.counter}].empty(); });
    };
    wait_for(signal, [&] { return owing().empty(); }, owing);
    Count count;
    for (const Core& core : senders) count.push_back(take_first(own.in_block[{core.part, signal.counter}]));
    trace_await(signal, count);
}

void meet(const Signal& signal, int group, const std::vector<Core>& cores) {
    const size_t round = counters->arrivals[group].size();
    counters->arrivals[group].push_back(trace_raise(signal));
    const auto owing = [&] {
        return cores_where(cores,
                           [&](const Core& core) { return counters[core].arrivals[group].size() <= round; });
    };
    wait_for(signal, [&] { return owing().empty(); }, owing);
    Count count;
    for (const Core& core : cores) count.push_back(counters[core].arrivals[group][round]);
    trace_await(signal, count);
}

}  // namespace pto::shim

void __builtin_cce_ffts_cross_core_sync(pipe_t pipe, uint64_t message) {
    using namespace pto::shim;
    const Signal signal = kernel_flag("ffts_cross_core_sync", pipe, message >> 8 & 15, flag_ids);
    const int mode = message >> 4 & 3;
    if (mode > int(Reach::block)) trap("there is no such mode", "%d", mode);
    set_across(signal, Reach(mode));
}

void __builtin_cce_wait_flag_dev(int64_t id) {
    using namespace pto::shim;
    wait_across(kernel_flag("wait_flag_dev", PIPE_S, id, flag_ids));
}

void __builtin_cce_set_intra_block(pipe_t pipe, int64_t id) {
    using namespace pto::shim;
    set_in_block(kernel_flag("set_intra_block", pipe, id, 2 * flag_ids),
                 id < flag_ids ? Lanes::first : Lanes::second);
}

void __builtin_cce_wait_intra_block(pipe_t pipe, int64_t id) {
    using namespace pto::shim;
    wait_in_block(kernel_flag("wait_intra_block", pipe, id, 2 * flag_ids),
                  id < flag_ids ? Lanes::first : Lanes::second);
}
