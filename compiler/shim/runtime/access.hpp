// Checked access to memory. Every op reads and writes through a Grid, and through nothing else,
// so the trace misses no byte by accident.
#pragma once

#include <initializer_list>
#include <vector>

#include "machine.hpp"
#include "numbers.hpp"

namespace pto::shim {

// A tile space, or the buffer behind a pointer argument.
struct Memory {
    const char* name;
    char* bytes;
    int64_t size;
    int32_t number;  // of the argument, or a `space_number`
};

// Tells the spaces of all cores apart. In the first block, and for its first lane, it is the complement of `loc`.
inline int32_t space_number(TileType loc, int64_t block, int lane) { return ~int32_t(int(loc) | lane << 4 | block << 5); }
inline TileType space_of(int32_t number) { return TileType(~number & 15); }
inline int lane_of(int32_t number) { return ~number >> 4 & 1; }

enum class Use { read, write, atomic_add };

struct Extent {
    int64_t rows, cols;

    bool operator==(const Extent& that) const { return rows == that.rows && cols == that.cols; }
    bool is_empty() const { return rows == 0 || cols == 0; }
};

// Elements in row-major order, whatever their layout in memory.
struct Matrix {
    Extent extent;
    std::vector<Bits> elements;
    std::vector<bool> is_garbage;  // of each element that was read from a tile, in a launch with a fill

    explicit Matrix(Extent extent, Bits fill = 0)
        : extent(extent), elements(extent.rows * extent.cols, fill) {}
    Bits& at(int64_t row, int64_t col) { return elements[row * extent.cols + col]; }
    Bits at(int64_t row, int64_t col) const { return elements[row * extent.cols + col]; }
    Matrix transposed() const;
};

// int4b_t: two values to a byte, the even one in the low nibble.
inline Bits nibble_of(Bits pair, int64_t index) { return pair >> (index % 2 * 4) & 0xF; }
inline void set_nibble(Bits& pair, int64_t index, Bits value) {
    pair ^= (nibble_of(pair, index) ^ (value & 0xF)) << (index % 2 * 4);
}

struct Axis {
    int64_t extent, stride;
};
using Offsets = std::vector<int64_t>;

// The offsets of indices first..first+count along some axes folded into one. The outermost never ends.
Offsets walk(std::initializer_list<Axis> axes, int64_t count, int64_t first = 0);

// In every layout, an element's offset is one term for its row plus one for its column.
class Grid {
  public:
    // Traps unless every element lies in `memory`. `origin` counts bytes, and the offsets elements.
    Grid(const Memory& memory, int64_t origin, Dtype dtype, Offsets rows, Offsets cols);

    Extent extent() const { return {int64_t(rows.size()), int64_t(cols.size())}; }
    Matrix read(Use use = Use::read) const;
    // Takes the matrix's first elements in order, whatever its extent.
    void write(const Matrix& matrix, Use use = Use::write) const;
    // The same elements, for accesses that the race checker must not see.
    Grid untraced() const;
    // Makes garbage of every element, unseen by the race checker and by the judging of overlaps.
    void spoil() const;
    // The same for its first rows and columns only.
    void spoil(Extent corner) const;

    // In bytes: where an element starts, how wide it is, and the bounds of them all.
    int64_t address(int64_t row, int64_t col) const { return origin + (rows[row] + cols[col]) * element_size; }
    int64_t width() const { return element_size; }
    int64_t low() const { return first_byte; }
    int64_t high() const { return end_byte; }
    bool is_in(const Memory& that) const { return memory.number == that.number; }
    // Whether both are the same bytes of one memory, element for element.
    bool coincides(const Grid& that) const;

  private:
    template <class Visit> void for_each_element(Visit visit) const;

    Memory memory;
    int64_t origin, first_byte = 0, end_byte = 0;
    int element_size;
    Offsets rows, cols;
    bool is_traced = true;
};

}  // namespace pto::shim
