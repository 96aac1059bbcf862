// a5's header also grants and takes a batch of credits at either end of a ring's life, which its own authors
// dispute. So a3's count holds on both archs.
#include "credits.hpp"

#include <array>

namespace pto::shim {
namespace {

// By flag id: the credits for an earlier ring that a5 has not waited for. The next ring must not spend them.
PerCore<std::array<int64_t, 16>> stale_credits;

// By flag base: whether a core has made a TPipe.
PerCore<std::array<bool, 16>> has_opened;

}  // namespace

void open_ring(const Ring& ring) { has_opened[machine.core][ring.flag] = true; }

Channel::Channel(const char* op, Ring& ring, bool to_lanes, TileSplitAxis split)
    : op(op), ring(ring), to_lanes(to_lanes), lanes(split == TILE_NO_SPLIT ? Lanes::first : Lanes::both) {
    machine.op = op;
    if (!(ring.direction & (to_lanes ? DIR_C2V : DIR_V2C))) {
        trap("the ring does not go this way", "%s", to_lanes ? "cube to vector" : "vector to cube");
    }
}

int Channel::id_of(Purpose purpose) const {
    return ring.flag + 2 * (ring.direction == DIR_BOTH && !to_lanes) + (purpose == Purpose::credit);
}

void Channel::set(Purpose purpose, pipe_t pipe) const {
    require_pipe(pipe);
    const Signal signal{op, purpose, pipe, id_of(purpose)};
    if (machine.is_a5) set_in_block(signal, lanes);
    else set_across(signal, Reach::block);
}

// On a3 a wait holds the whole core.
void Channel::wait(Purpose purpose, pipe_t pipe) const {
    require_pipe(pipe);
    if (machine.is_a5) wait_in_block({op, purpose, pipe, id_of(purpose)}, lanes);
    else wait_across({op, purpose, PIPE_S, id_of(purpose)});
}

bool Channel::needs_credit(int64_t entry) const { return entry >= ring.slots && entry % batch() == 0; }

int64_t Channel::take_slot() const {
    for (int64_t& stale = stale_credits[machine.core][id_of(Purpose::credit)]; stale > 0; stale--) {
        wait(Purpose::credit, producing_pipe());
    }
    if (needs_credit(ring.produced)) wait(Purpose::credit, producing_pipe());
    return ring.produced++;
}

void Channel::announce_entry() const {
    ring.has_sent_unsplit |= lanes == Lanes::first;
    set(Purpose::ready, producing_pipe());
}

// Unless its NoSplit argument says otherwise, a5's TPipe ends by waiting for credits from both lanes. However
// many those are, none comes from a lane that never makes the TPipe.
void Channel::await_second_lane() const {
    const Core lane = machine.core.sibling(Part::second_lane);
    wait_for(
        {op, Purpose::credit, producing_pipe(), id_of(Purpose::credit)},
        [&] { return has_opened[lane][ring.flag]; }, [&] { return std::vector{lane}; });
}

void Channel::drain() const {
    const bool expects_idle_lane = ring.has_sent_unsplit && !ring.is_declared_unsplit;
    if (machine.is_a5 && machine.core.part == Part::cube && expects_idle_lane) await_second_lane();
    int64_t left = ring.produced / batch();
    for (int64_t entry = 0; entry < ring.produced; entry++) left -= needs_credit(entry);
    if (machine.is_a5) stale_credits[machine.core][id_of(Purpose::credit)] += left;
    else
        while (left-- > 0) wait(Purpose::credit, producing_pipe());
}

int64_t Channel::await_entry() const {
    wait(Purpose::ready, consuming_pipe());
    return ring.consumed++;
}

void Channel::release_slot() const {
    if (ring.consumed % batch() == 0) set(Purpose::credit, consuming_pipe());
}

}  // namespace pto::shim
