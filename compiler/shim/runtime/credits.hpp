// The order of a ring. Each entry raises a flag, and credits for the slots come back in batches on the next
// id.
#pragma once

#include "../pto/rings.hpp"
#include "counters.hpp"

namespace pto::shim {

// One direction of a ring, as one op sees it.
class Channel {
  public:
    // Traps unless the ring goes that way.
    Channel(const char* op, Ring& ring, bool to_lanes, TileSplitAxis split);

    // The producer's steps. The first waits until the next slot is free, and returns the entry's number.
    int64_t take_slot() const;
    void announce_entry() const;
    // Takes the credits that are still to come.
    void drain() const;

    // The consumer's steps. The first returns the entry's number, and the second frees the latest entry.
    int64_t await_entry() const;
    void release_slot() const;

    bool is_global() const { return !machine.is_a5 || ring.direction > DIR_BOTH; }

  private:
    int64_t batch() const { return ring.slots <= 2 ? ring.slots : ring.slots / 2; }
    bool needs_credit(int64_t entry) const;
    void await_second_lane() const;
    pipe_t producing_pipe() const { return to_lanes ? PIPE_FIX : PIPE_MTE3; }
    pipe_t consuming_pipe() const { return is_global() ? PIPE_MTE2 : to_lanes ? PIPE_V : PIPE_MTE1; }
    int id_of(Purpose purpose) const;
    void set(Purpose purpose, pipe_t pipe) const;
    void wait(Purpose purpose, pipe_t pipe) const;

    const char* op;
    Ring& ring;
    bool to_lanes;
    Lanes lanes;
};

}  // namespace pto::shim
