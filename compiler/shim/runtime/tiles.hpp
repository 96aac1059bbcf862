// The tile spaces, and where a tile's elements lie in them.
#pragma once

#include "overlap.hpp"

namespace pto::shim {

// A NaN as f16, as bf16 and, twice over, as f32.
constexpr Bits poison = 0x7FA57FA57FA57FA5;
// What one step of a vector instruction covers.
constexpr int64_t repeat_bytes = 256;

// Maps the first block's spaces and poisons them. Each launch is a fork, so each starts from that state.
void prepare_tile_memory();
// For a launch of C++ without IR, which maps and fills each space in its own way when it first uses it.
void forget_tile_memory();
// A space of the running core's block. The cube reaches the first lane's vec, unless it is told otherwise.
Memory tile_memory(TileType loc);
void aim_cube_at_lane(int lane);
int64_t tile_address(TileType loc, const void* pointer);

inline Extent physical(const TileRef& tile) { return {tile.rows, tile.cols}; }
inline bool is_row_major(const TileRef& tile) { return tile.form.format & (ND | ZN | ZZ); }
// The extent that lies between two neighbouring rows or columns, of elements or of boxes.
inline int64_t pitch_of(const TileRef& tile) {
    return tile.form.format & (ND | ZN | ZZ) ? tile.cols : tile.rows;
}
inline int64_t round_up(int64_t number, int64_t unit) { return (number + unit - 1) / unit * unit; }
Extent valid(const TileRef& tile);
void require_equal(Extent found, Extent wanted, const char* phrase);
// The same where the NPU does no harm, so that a lenient launch may go on.
void expect_equal(Extent found, Extent wanted, const char* phrase);
// Where both lanes run, the one without work goes through the other's ops with valid shapes of 0x0.
inline bool is_idle(Extent extent) { return extent == Extent{0, 0} && machine.has(Part::second_lane); }
// An idle extent passes.
void require_not_empty(Extent extent);
void require_inside(const TileRef& tile, Extent extent, int64_t row = 0, int64_t col = 0);

// Traps unless the tile starts on a 32-byte boundary, as every unit but the scalar one needs.
Grid region(const TileRef& tile, Extent extent, int64_t row = 0, int64_t col = 0);
// A region for an op that takes another pitch than the tile's. It may leave the tile, but not the space.
Grid pitched_region(const TileRef& tile, int64_t pitch, Extent extent, int64_t row = 0, int64_t col = 0);

// For an op that knows a tile only by its address, and brings its own element type and offsets.
Grid laid_at(const TileRef& tile, Dtype dtype, Offsets rows, Offsets cols);

// Traps unless the valid shapes are equal.
Matrix read_alike(const TileRef& src, const TileRef& dst);

// The element that a pad value stands for.
Bits pad_bits(Dtype dtype, PadValue pad);

// The same rows of bytes, as elements of another type. It has no valid shape.
TileRef reinterpreted(const TileRef& tile, Dtype dtype);

// How many elements of a tile's storage lie in its space, and some of them as one row. Traps on any other.
int64_t stored_count(const TileRef& tile);
Grid stored(const TileRef& tile, Offsets indices);

// For a tmp operand that the NPU writes. How much of it depends on the path, so the first block stands for it.
void trace_scratch(const TileRef& tmp);
void trace_scratch(const TileRef& tmp, Scratch scratch);

// Consecutive elements of a space, from a byte address of any alignment.
Grid run_of(TileType loc, int64_t address, Dtype dtype, int64_t count);

}  // namespace pto::shim
