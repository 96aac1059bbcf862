// The counters by which cores signal each other. A set adds a count, and a wait takes one.
#pragma once

#include "cores.hpp"

namespace pto::shim {

// Who must set a cross-core flag before it counts, and for whom. The values are the ISA's modes.
enum class Reach {
    kind,   // all cores of one kind, for each other
    lanes,  // the two lanes of a block, for each other
    block,  // the cube for both lanes, or both lanes for the cube
};

void set_across(const Signal& signal, Reach reach);
void wait_across(const Signal& signal);

// a5 also has a counter between the cube and each lane. Only the cube has a choice of `lanes`.
enum class Lanes { first = 1, second = 2, both = 3 };

void set_in_block(const Signal& signal, Lanes lanes);
void wait_in_block(const Signal& signal, Lanes lanes);

// Waits until each of `cores`, of which the running one is one, has come here as often.
void meet(const Signal& signal, int group, const std::vector<Core>& cores);

}  // namespace pto::shim
