// What compiler/runner/last_use.py puts around a call that has a [[pto::last_use]] mark.
#pragma once

#include <initializer_list>

#include "descriptors.hpp"

namespace pto::shim {

// Any argument of an op.
struct MaybeTile {
    const TileRef* tile = nullptr;

    MaybeTile(const TileRef& tile) : tile(&tile) {}
    MaybeTile(...) {}
};

// There is a mark for each tile among the arguments, in their order.
void watch_last_uses(std::initializer_list<int> marks, std::initializer_list<MaybeTile> arguments);
void poison_last_uses();

}  // namespace pto::shim
