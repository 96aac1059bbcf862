#include "lent_tiles.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <string>

#include "../pto/arguments.hpp"
#include "buffers.hpp"
#include "tiles.hpp"

namespace pto::shim {
namespace {

// An op may pass the end of a lent tile as it may that of any other. This is also the largest page size.
constexpr int64_t lent_margin = int64_t(1) << 16;

struct LentTile {
    Memory space, buffer;
    int64_t start, end;
    std::string before;
};
std::vector<LentTile> lent_tiles;

}  // namespace

int64_t lend_tile(TileType loc, void* bytes) {
    const Memory space = tile_memory(loc), buffer = memory_of(bytes);
    int64_t start = annex_start;
    for (const LentTile& tile : lent_tiles) {
        if (tile.space.number != space.number) continue;
        // The cube and a lane are each handed the tiles of the other's spaces too.
        if (tile.buffer.number == buffer.number) return tile.start;
        start = tile.end;
    }
    const int64_t room = round_up(buffer.size, lent_margin) + lent_margin;
    if (start + room > annex_end || mprotect(space.bytes + start, room, PROT_READ | PROT_WRITE) != 0) {
        fprintf(stderr, "cannot make room in %s for the tiles that a kernel takes\n", space.name);
        _exit(exit_unusable);
    }
    for (int64_t at = start; at < start + room; at += sizeof poison) memcpy(space.bytes + at, &poison, sizeof poison);
    memcpy(space.bytes + start, buffer.bytes, buffer.size);
    lent_tiles.push_back({space, buffer, start, start + room, {buffer.bytes, size_t(buffer.size)}});
    return start;
}

bool is_lent(const Memory& memory, Wide low, Wide high) {
    for (const LentTile& tile : lent_tiles) {
        if (tile.space.number == memory.number && tile.start <= low && high <= tile.end) return true;
    }
    return false;
}

void return_lent_tiles() {
    for (const LentTile& tile : lent_tiles) {
        const char* after = tile.space.bytes + tile.start;
        for (int64_t at = 0; at < tile.buffer.size; at++) {
            if (after[at] != tile.before[at]) tile.buffer.bytes[at] = after[at];
        }
    }
}

}  // namespace pto::shim
