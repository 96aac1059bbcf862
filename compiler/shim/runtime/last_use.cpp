// A mark lets the NPU's compiler keep a tile in registers and never store it. So what the op took from a
// marked tile is poisoned afterwards. The rest of its storage is not: it may be a parent's, or another tile's.
#include "last_use.hpp"

#include <algorithm>
#include <utility>

#include "../pto/last_use.hpp"
#include "garbage.hpp"
#include "journal.hpp"
#include "tiles.hpp"

namespace pto::shim {
namespace {

// A memory's number, and an address in it.
using TileStart = std::pair<int32_t, int64_t>;

std::vector<TileStart> dying_tiles;
std::vector<char*> dead_bytes, result_bytes;

void journal_dead_bytes() {
    std::sort(result_bytes.begin(), result_bytes.end());
    for (auto [number, address] : dying_tiles) {
        const Memory memory = tile_memory(space_of(number));
        Offsets dead;
        for (char* byte : dead_bytes) {
            const bool is_here = byte >= memory.bytes && byte < memory.bytes + memory.size;
            if (is_here && !std::binary_search(result_bytes.begin(), result_bytes.end(), byte)) {
                dead.push_back(byte - memory.bytes);
            }
        }
        journal_poison(memory, dead);
    }
}

}  // namespace

void watch_last_uses(std::initializer_list<int> marks, std::initializer_list<MaybeTile> arguments) {
    std::vector<TileStart> tiles;
    for (MaybeTile each : arguments) {
        if (each.tile) tiles.push_back({tile_memory(each.tile->form.loc).number, each.tile->address});
    }
    if (tiles.size() != marks.size()) {
        machine.op = "last_use";
        trap("the marks are not one for each tile", "%zu for %zu", marks.size(), tiles.size());
    }
    for (size_t i = 0; i < tiles.size(); i++) {
        if (marks.begin()[i]) dying_tiles.push_back(tiles[i]);
    }
    // An operand without a mark lives on, also where a planner has put it at a marked one's address.
    for (size_t i = 0; i < tiles.size(); i++) {
        if (!marks.begin()[i]) std::erase(dying_tiles, tiles[i]);
    }
}

void note_for_last_use(Use use, const Memory& memory, int64_t origin, int element_size, const Offsets& rows,
                       const Offsets& cols) {
    if (dying_tiles.empty()) return;
    const bool is_dying = std::count(dying_tiles.begin(), dying_tiles.end(), TileStart{memory.number, origin});
    if (!is_dying && use == Use::read) return;
    for (int64_t row : rows) {
        for (int64_t col : cols) {
            const int64_t start = origin + (row + col) * element_size;
            for (int64_t at = std::max<int64_t>(start, 0); at < std::min(start + element_size, memory.size); at++) {
                (is_dying ? dead_bytes : result_bytes).push_back(memory.bytes + at);
            }
        }
    }
}

void poison_last_uses() {
    std::vector<char> results;
    for (char* byte : result_bytes) results.push_back(*byte);
    for (char* byte : dead_bytes) spoil(byte, Cause::last_use);
    for (size_t i = 0; i < results.size(); i++) {
        if (std::exchange(*result_bytes[i], results[i]) != results[i]) mark_written(result_bytes[i]);
    }
    if (is_journal_on) journal_dead_bytes();
    dying_tiles.clear();
    dead_bytes.clear();
    result_bytes.clear();
}

}  // namespace pto::shim
