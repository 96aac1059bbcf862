#include "tiles.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "../pto/arguments.hpp"
#include "garbage.hpp"
#include "lent_tiles.hpp"
#include "placed_tiles.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

// In the order of TileType.
constexpr struct {
    const char* name;
    int64_t kib_on_a3, kib_on_a5;
} spaces[] = {{"vec", 192, 256}, {"mat", 512, 512}, {"left", 64, 64}, {"right", 64, 64},
              {"acc", 128, 256}, {"bias", 1, 4},    {"scaling", 2, 4},
              {"left scales", 0, 4}, {"right scales", 0, 4}};

constexpr int64_t block_bytes = 32;

// Mapped memory lies above this, so a smaller address can only be an offset.
constexpr uint64_t first_host_address = uint64_t(1) << 32;

// By the complement of their numbers. A space is mapped when it is first used.
std::vector<char*> space_bytes;
int lane_for_cube = 0;

// On the NPU a pointer into a space is an offset, and hand-written kernels keep one in 32 bits. That gives
// the offset here too if the space starts at a multiple of 4 GiB. Other launches are spared the cost.
void* reserve_space() {
    const auto reserve = [](size_t size) {
        return mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    };
    void* wide = manner.has_sites ? reserve(first_host_address + annex_end) : MAP_FAILED;
    if (wide == MAP_FAILED) return reserve(annex_end);
    const size_t lead = -uintptr_t(wide) % first_host_address;
    char* start = static_cast<char*>(wide) + lead;
    if (lead) munmap(wide, lead);
    munmap(start + annex_end, first_host_address - lead);
    return start;
}

void map_space(TileType loc, char*& place) {
    const size_t size = spaces[int(loc)].kib_on_a5 * 1024;
    void* bytes = reserve_space();
    if (bytes == MAP_FAILED || mprotect(bytes, size, PROT_READ | PROT_WRITE) != 0) {
        perror("cannot map a tile space");
        _exit(exit_unusable);
    }
    place = static_cast<char*>(bytes);
    fill_with_garbage(place, size);
}

void require_assigned(const TileRef& tile) {
    if (!tile.is_assigned) trap("the tile has no address", "%ldx%ld", tile.rows, tile.cols);
}

Grid element(const TileRef& tile, uint32_t index) {
    require_assigned(tile);
    return run_of(tile.form.loc, tile.address + int64_t(index) * size_of(tile.form.dtype), tile.form.dtype,
                  1);
}

}  // namespace

void prepare_tile_memory() {
    for (size_t i = 0; i < std::size(spaces); i++) map_space(TileType(i), space_bytes.emplace_back());
}

void forget_tile_memory() { space_bytes.clear(); }

void aim_cube_at_lane(int lane) { lane_for_cube = lane; }

Memory tile_memory(TileType loc) {
    const auto& space = spaces[int(loc)];
    const int64_t kib = machine.is_a5 ? space.kib_on_a5 : space.kib_on_a3;
    const Core& core = machine.core;
    const int lane = loc != TileType::Vec ? 0 : core.is_lane() ? core.lane() : lane_for_cube;
    const int32_t number = space_number(loc, core.block_in_launch(), lane);
    if (size_t(~number) >= space_bytes.size()) space_bytes.resize(~number + 1);
    if (!space_bytes[~number]) map_space(loc, space_bytes[~number]);
    return {space.name, space_bytes[~number],
            std::max(1024 * kib, manner.places_tiles ? placed_bytes(number) : 0), number};
}

int64_t tile_address(TileType loc, const void* pointer) {
    // People write an address as a pointer into any space, and the NPU takes the number.
    if (manner.has_sites) return address_of(pointer);
    return uintptr_t(pointer) - uintptr_t(tile_memory(loc).bytes);
}

Extent valid(const TileRef& tile) {
    if (tile.valid_rows < 0 || tile.valid_cols < 0 || tile.valid_rows > tile.rows ||
        tile.valid_cols > tile.cols) {
        trap("the valid shape is unset or outside the tile", "%ldx%ld in %ldx%ld", tile.valid_rows,
             tile.valid_cols, tile.rows, tile.cols);
    }
    return {tile.valid_rows, tile.valid_cols};
}

void require_equal(Extent found, Extent wanted, const char* phrase) {
    if (found == wanted) return;
    trap(phrase, "%ldx%ld against %ldx%ld", found.rows, found.cols, wanted.rows, wanted.cols);
}

void expect_equal(Extent found, Extent wanted, const char* phrase) {
    if (found != wanted && !is_excused(phrase)) require_equal(found, wanted, phrase);
}

void require_not_empty(Extent extent) {
    if (extent.is_empty() && !is_idle(extent)) trap("the valid region is empty", "%ldx%ld", extent.rows, extent.cols);
}

void require_inside(const TileRef& tile, Extent extent, int64_t row, int64_t col) {
    if (extent.is_empty()) return;
    if (extent.rows < 0 || extent.cols < 0 || row + extent.rows > tile.rows ||
        col + extent.cols > tile.cols) {
        trap("the region leaves the tile", "%ldx%ld at (%ld, %ld) of %ldx%ld", extent.rows, extent.cols, row,
             col, tile.rows, tile.cols);
    }
}

Grid region(const TileRef& tile, Extent extent, int64_t row, int64_t col) {
    require_assigned(tile);
    require_inside(tile, extent, row, col);
    return pitched_region(tile, pitch_of(tile), extent, row, col);
}

Grid pitched_region(const TileRef& tile, int64_t pitch, Extent extent, int64_t row, int64_t col) {
    require_assigned(tile);
    const Memory memory = tile_memory(tile.form.loc);
    if (extent.is_empty()) return {memory, 0, tile.form.dtype, {}, {}};
    if (extent.rows * extent.cols > memory.size) {
        trap("the tile is larger than its space", "%ldx%ld in %s", extent.rows, extent.cols, memory.name);
    }
    if (tile.address % block_bytes) trap("the address is not a multiple of 32", "%ld", tile.address);
    trace_operand(tile);

    const Format format = tile.form.format;
    const bool is_boxed = !(format & (ND | DN));
    const int64_t h = is_boxed && tile.rows > 1 ? tile.form.box_rows : 1,
                  w = is_boxed ? tile.form.box_cols : 1;
    const bool boxes_by_row = format & (ND | ZN | ZZ), box_by_row = format & (NZ | ZZ);
    const Axis box_down{0, boxes_by_row ? pitch * h : h * w}, down{h, box_by_row ? w : 1};
    const Axis box_across{0, boxes_by_row ? h * w : pitch * w}, across{w, box_by_row ? 1 : h};
    return {memory, tile.address, tile.form.dtype, walk({box_down, down}, extent.rows, row),
            walk({box_across, across}, extent.cols, col)};
}

Grid laid_at(const TileRef& tile, Dtype dtype, Offsets rows, Offsets cols) {
    region(tile, {1, 1});  // checks the address
    return {tile_memory(tile.form.loc), tile.address, dtype, std::move(rows), std::move(cols)};
}

Matrix read_alike(const TileRef& src, const TileRef& dst) {
    require_equal(valid(src), valid(dst), "the valid shapes differ");
    return region(src, valid(dst)).read();
}

Bits pad_bits(Dtype dtype, PadValue pad) {
    if (pad == PadValue::Null || pad == PadValue::Zero) return 0;
    // The ISA has no other pad value for these.
    if (dtype & (fp8 | fp4 | e8m0)) return 0;
    if (!is_float(dtype)) return pad == PadValue::Min ? lowest(dtype) : highest(dtype);
    return encode_float(dtype, {Number::infinite, pad == PadValue::Min, 0, 0});
}

TileRef reinterpreted(const TileRef& tile, Dtype dtype) {
    TileRef result = tile;
    result.form.dtype = dtype;
    result.cols = tile.cols * size_of(tile.form.dtype) / size_of(dtype);
    result.valid_rows = result.valid_cols = -1;
    return result;
}

int64_t stored_count(const TileRef& tile) {
    if (tile.address >= annex_start) return tile.rows * tile.cols;
    const int64_t room = (tile_memory(tile.form.loc).size - tile.address) / size_of(tile.form.dtype);
    return tile.rows * tile.cols < room ? tile.rows * tile.cols : room;
}

Grid stored(const TileRef& tile, Offsets indices) {
    region(tile, {1, !indices.empty()});  // checks the address
    for (int64_t index : indices) {
        if (index < 0 || index >= tile.rows * tile.cols) {
            trap("an index leaves the tile", "%ld in %ldx%ld", index, tile.rows, tile.cols);
        }
    }
    return {tile_memory(tile.form.loc), tile.address, tile.form.dtype, {0}, std::move(indices)};
}

void trace_scratch(const TileRef& tmp, Scratch scratch) {
    if (!tmp.is_assigned) return;
    const Memory memory = tile_memory(tmp.form.loc);
    trace_bytes(Use::write, memory, tmp.address, block_bytes, {0}, {0});
    if (tmp.address < 0 || tmp.address >= memory.size) return;
    note_scratch(run_of(tmp.form.loc, tmp.address, u8, stored_count(tmp) * size_of(tmp.form.dtype)), scratch);
}

void trace_scratch(const TileRef& tmp) { trace_scratch(tmp, Scratch::own); }

Grid run_of(TileType loc, int64_t address, Dtype dtype, int64_t count) {
    return {tile_memory(loc), address, dtype, {0}, walk({{count, 1}}, count)};
}

void describe_tile(TileRef& tile, uint64_t form, int rows, int cols, int valid_rows, int valid_cols) {
    tile = {TileForm::unpacked(form), rows, cols, valid_rows, valid_cols, 0, false, valid_rows > 0};
    if (manner.places_tiles) place_tile(tile);
}

void describe_with_given_rows(TileRef& tile, uint64_t form, int rows, int cols, int valid_rows,
                              int valid_cols) {
    describe_tile(tile, form, rows, cols, valid_rows, valid_cols);
    tile.has_static_rows = false;
}

void set_valid_shape(TileRef& tile, unsigned rows, unsigned cols) {
    machine.op = "SetValidShape";
    tile.valid_rows = int(rows);
    tile.valid_cols = int(cols);
    valid(tile);
}

int64_t address_of(const void* pointer) {
    for (const char* bytes : space_bytes) {
        if (const uintptr_t offset = uintptr_t(pointer) - uintptr_t(bytes); bytes && offset < annex_end) return offset;
    }
    return intptr_t(pointer);
}

void* tile_pointer(TileType loc, int64_t address) {
    if (manner.fill) site_report->lends_pointers = true;
    if (address >= int64_t(first_host_address)) return reinterpret_cast<void*>(address);
    return reinterpret_cast<void*>(uintptr_t(tile_memory(loc).bytes) + address);
}

void* tile_data(const TileRef& tile) {
    machine.op = "data";
    require_assigned(tile);
    return tile_pointer(tile.form.loc, tile.address);
}

void alias(TileRef& dst, const TileRef& src) {
    dst.address = src.address;
    dst.is_assigned = src.is_assigned;
}

void get_value(const TileRef& tile, uint32_t index, void* value) {
    issue("GetValue", PIPE_S);
    const Bits bits = element(tile, index).read().at(0, 0);
    __builtin_memcpy(value, &bits, size_of(tile.form.dtype));
}

void set_value(const TileRef& tile, uint32_t index, const void* value) {
    issue("SetValue", PIPE_S);
    element(tile, index).write(Matrix({1, 1}, bits_at(tile.form.dtype, value)));
}

}  // namespace pto::shim

// An address that is wrong does no harm until an op uses it, so nothing is checked here.
void pto::TASSIGN(shim::TileRef& tile, uint64_t address) {
    if (shim::manner.places_tiles) return;
    const bool is_offset = address < shim::first_host_address || int64_t(address) < 0;
    tile.address = is_offset ? address : shim::tile_address(tile.form.loc, reinterpret_cast<void*>(address));
    tile.is_assigned = true;
}
