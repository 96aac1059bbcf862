// Where the entries of a ring lie. A ring carries bytes: each end places them by its own shape and type.
#include "credits.hpp"
#include "fixpipe.hpp"
#include "garbage.hpp"
#include "tiles.hpp"
#include "transfer.hpp"

namespace pto::shim {
namespace {

// For an op without a tile, the core tells the direction. One of both kinds goes by the ring's.
bool goes_to_lanes(const Ring& ring, bool produces) {
    if (machine.core.part == Part::both) return ring.direction & DIR_C2V;
    return machine.core.is_lane() != produces;
}

char* global_slot(const Ring& ring, int64_t entry) {
    note_ring_slots(ring.global_slots, ring.slots * ring.slot_size * (ring.direction == DIR_BOTH ? 2 : 1));
    return static_cast<char*>(ring.global_slots) + entry % ring.slots * ring.slot_size;
}

// In a slot, an entry is row-major and dense in its valid shape. A lane infers that from its own share.
WindowRef slot_window(const Ring& ring, int64_t entry, bool to_lanes, const TileRef& tile, Dtype dtype,
                      Share share) {
    const auto [rows, cols] = valid(tile);
    const int64_t lane = share.lane;
    int64_t start = 0, pitch = cols;
    switch (tile.form.loc == TileType::Vec ? share.split : TILE_NO_SPLIT) {
    case TILE_NO_SPLIT: break;
    case TILE_UP_DOWN: start = lane * rows * cols; break;
    case TILE_LEFT_RIGHT: start = lane * cols, pitch = 2 * cols; break;
    case TILE_UP_DOWN_ODD: start = lane * (rows + lane) * cols; break;
    case TILE_LEFT_RIGHT_ODD: start = lane * (cols + lane), pitch = 2 * cols + 2 * lane - 1; break;
    }
    const int64_t area = ring.direction == DIR_BOTH && !to_lanes ? ring.slots * ring.slot_size : 0;
    return {{dtype, ND, {1, 1, 1, rows, cols}, {1, 1, 1, pitch, 1}},
            global_slot(ring, entry) + area + start * size_of(dtype)};
}

// A lane's window is moved by its static shape. Both directions of a ring have the same slots.
void* window_base(const Ring& ring, int64_t entry, const WindowForm& form, TileSplitAxis split,
                  bool is_on_lane) {
    const int64_t share = split == TILE_UP_DOWN ? form.shape[3] * form.shape[4] : form.shape[4];
    const int64_t lane = is_on_lane && split != TILE_NO_SPLIT ? get_subblockid() : 0;
    return global_slot(ring, entry) + lane * share * size_of(form.dtype);
}

// A share without elements moves nothing, such as the second lane's of a single row.
TileRef moved_part(TileRef tile) {
    if (valid(tile).is_empty()) tile.valid_rows = tile.valid_cols = 0;
    return tile;
}

void bind_slot(TileRef& tile, const Ring& ring, int64_t offset) {
    tile.address = (tile.form.loc == TileType::Vec ? ring.vec_slots : ring.mat_slots) + offset;
    tile.is_assigned = true;
}

void write_into_lanes(const TileRef& slot, const TileRef& tile, TileSplitAxis split, Fixpipe fixpipe) {
    const auto [rows, cols] = valid(tile);
    if (split == TILE_UP_DOWN ? rows % 2 : split == TILE_LEFT_RIGHT && cols % 32) {
        trap("the valid shape cannot be split", "%ldx%ld", rows, cols);
    }
    if (split == TILE_UP_DOWN) fixpipe.cores = AccToVecMode::DualModeSplitM;
    if (split == TILE_LEFT_RIGHT) fixpipe.cores = AccToVecMode::DualModeSplitN;
    move_accumulator("TPUSH", slot, tile, fixpipe);
}

void write_into_cube(const TileRef& slot, const TileRef& tile, Share share) {
    const auto [rows, cols] = valid(tile);
    if (share.split == TILE_LEFT_RIGHT && cols * size_of(tile.form.dtype) % 32) {
        trap("the valid shape cannot be split", "%ldx%ld", rows, cols);
    }
    insert_unconverted("TPUSH", slot, tile, share.split == TILE_UP_DOWN ? share.lane * rows : 0,
                       share.split == TILE_LEFT_RIGHT ? share.lane * cols : 0);
}

}  // namespace

void push_tile(Ring& ring, const TileRef& tile, Share share, const Delivery& delivery) {
    const bool to_lanes = tile.form.loc == TileType::Acc;
    const Channel channel("TPUSH", ring, to_lanes, share.split);
    if (delivery.mistakes_sums) {
        trap("the mode is for another accumulator", "%s", tile.form.dtype == i32 ? "i32" : "f32");
    }
    // The pop loads rows, whatever the push has stored.
    if (!machine.is_a5 && delivery.layout != LayoutMode_t::NZ2ND) {
        trap("the entry is not stored by rows", "%s", delivery.layout == LayoutMode_t::NZ2DN ? "DN" : "NZ");
    }
    const int64_t entry = channel.take_slot();
    const Fixpipe fixpipe = with_last_payload(delivery.relu, delivery.payload);
    if (channel.is_global()) {
        const WindowRef window = slot_window(ring, entry, to_lanes, tile, delivery.dtype, share);
        store_window("TPUSH", window, moved_part(tile), AtomicType::AtomicNone, fixpipe);
    } else {
        TileRef slot = *delivery.slot;
        bind_slot(slot, ring, entry % ring.slots * ring.slot_size);
        if (to_lanes) write_into_lanes(slot, tile, share.split, fixpipe);
        else write_into_cube(slot, tile, share);
    }
    channel.announce_entry();
}

void pop_tile(Ring& ring, TileRef& tile, Share share) {
    const bool to_lanes = tile.form.loc == TileType::Vec;
    const Channel channel("TPOP", ring, to_lanes, share.split);
    const int64_t entry = channel.await_entry();
    if (!channel.is_global()) return bind_slot(tile, ring, entry % ring.slots * ring.slot_size);
    const int64_t spacing = machine.is_a5 ? tile.rows * tile.cols * size_of(tile.form.dtype) : ring.slot_size;
    bind_slot(tile, ring, entry % ring.local_slots * spacing);
    load_window("TPOP", moved_part(tile), slot_window(ring, entry, to_lanes, tile, tile.form.dtype, share));
    channel.release_slot();
}

// A pop from global memory has given the credit already.
void free_tile(Ring& ring, TileSplitAxis split) {
    const Channel channel("TFREE", ring, goes_to_lanes(ring, false), split);
    if (!channel.is_global()) channel.release_slot();
}

void* allocate_window(Ring& ring, const WindowForm& form, TileSplitAxis split) {
    const bool to_lanes = goes_to_lanes(ring, true);
    return window_base(ring, Channel("TALLOC", ring, to_lanes, split).take_slot(), form, split, !to_lanes);
}

void push_window(Ring& ring, TileSplitAxis split) {
    Channel("TPUSH", ring, goes_to_lanes(ring, true), split).announce_entry();
}

void* pop_window(Ring& ring, const WindowForm& form, TileSplitAxis split) {
    const bool to_lanes = goes_to_lanes(ring, false);
    return window_base(ring, Channel("TPOP", ring, to_lanes, split).await_entry(), form, split, to_lanes);
}

void free_window(Ring& ring, TileSplitAxis split) {
    Channel("TFREE", ring, goes_to_lanes(ring, false), split).release_slot();
}

void close_ring(Ring& ring) {
    if (ring.produced) Channel("~TPipe", ring, goes_to_lanes(ring, true), TILE_NO_SPLIT).drain();
}

}  // namespace pto::shim
