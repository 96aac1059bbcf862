#include "placed_tiles.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <map>
#include <tuple>

#include "garbage.hpp"
#include "lent_tiles.hpp"
#include "tiles.hpp"

namespace pto::shim {
namespace {

std::map<int32_t, int64_t> placed_ends;
// A variable that is made again, as in a loop, takes the bytes that it had.
std::map<std::tuple<const TileRef*, int32_t, int64_t>, int64_t> placed_addresses;

}  // namespace

void place_tile(TileRef& tile) {
    const Memory space = tile_memory(tile.form.loc);
    const int64_t size = round_up(tile.rows * tile.cols * size_of(tile.form.dtype), 1024);
    int64_t& end = placed_ends[space.number];
    const auto [place, is_new] = placed_addresses.try_emplace({&tile, space.number, size}, end);
    if (is_new) {
        if (end + size > annex_start || mprotect(space.bytes, end + size, PROT_READ | PROT_WRITE) != 0) {
            fprintf(stderr, "cannot make room in %s for the tiles of a kernel in auto mode\n", space.name);
            _exit(exit_unusable);
        }
        fill_with_garbage(space.bytes + end, size);
        end += size;
    }
    tile.address = place->second;
    tile.is_assigned = true;
}

int64_t placed_bytes(int32_t space) { return placed_ends[space]; }

}  // namespace pto::shim
