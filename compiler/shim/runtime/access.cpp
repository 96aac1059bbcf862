#include "access.hpp"

#include <cstring>
#include <utility>

#include "garbage.hpp"
#include "journal.hpp"
#include "lent_tiles.hpp"
#include "overlap.hpp"
#include "tiles.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

std::pair<Wide, Wide> bounds(const Offsets& offsets) {
    int64_t low = offsets[0], high = low;
    for (int64_t offset : offsets) {
        if (offset < low) low = offset;
        if (offset > high) high = offset;
    }
    return {low, high};
}

}  // namespace

Matrix Matrix::transposed() const {
    Matrix result({extent.cols, extent.rows});
    for (int64_t row = 0; row < extent.rows; row++) {
        for (int64_t col = 0; col < extent.cols; col++) result.at(col, row) = at(row, col);
    }
    return result;
}

Offsets walk(std::initializer_list<Axis> axes, int64_t count, int64_t first) {
    Offsets offsets(count);
    for (int64_t i = 0; i < count; i++) {
        int64_t index = first + i;
        for (const Axis* axis = axes.end() - 1; axis != axes.begin(); axis--) {
            offsets[i] += index % axis->extent * axis->stride;
            index /= axis->extent;
        }
        offsets[i] += index * axes.begin()->stride;
    }
    return offsets;
}

Grid::Grid(const Memory& memory, int64_t origin, Dtype dtype, Offsets row_offsets, Offsets col_offsets)
    : memory(memory), origin(origin), element_size(size_of(dtype)),
      rows(std::move(row_offsets)), cols(std::move(col_offsets)) {
    if (extent().is_empty()) return;
    const auto [first_row, last_row] = bounds(rows);
    const auto [first_col, last_col] = bounds(cols);
    const Wide low = origin + (first_row + first_col) * element_size;
    const Wide high = origin + (last_row + last_col + 1) * element_size;
    if ((low < 0 || high > memory.size) && !is_lent(memory, low, high)) {
        trap("access out of bounds", "bytes %ld to %ld of %ld in %s", int64_t(low), int64_t(high),
             memory.size, memory.name);
    }
    first_byte = low;
    end_byte = high;
}

bool Grid::coincides(const Grid& that) const {
    if (!is_in(that.memory) || element_size != that.element_size || extent() != that.extent()) return false;
    for (size_t row = 0; row < rows.size(); row++) {
        if (address(row, 0) != that.address(row, 0)) return false;
    }
    for (size_t col = 0; col < cols.size(); col++) {
        if (address(0, col) != that.address(0, col)) return false;
    }
    return true;
}

// `visit` gets an element's address and a zero of its width, so that each loop is compiled for one width.
template <class Visit> void Grid::for_each_element(Visit visit) const {
    char* start = memory.bytes + origin;
    auto loop = [&](auto word) {
        for (int64_t row : rows) {
            for (int64_t col : cols) visit(start + (row + col) * int64_t(sizeof word), word);
        }
    };
    switch (element_size) {
    case 1: return loop(uint8_t());
    case 2: return loop(uint16_t());
    case 4: return loop(uint32_t());
    default: return loop(uint64_t());
    }
}

Grid Grid::untraced() const {
    Grid copy = *this;
    copy.is_traced = false;
    return copy;
}

Matrix Grid::read(Use use) const {
    if (is_traced) trace_bytes(use, memory, origin, element_size, rows, cols);
    journal_access(Use::read, memory, origin, element_size, rows, cols);
    if (use == Use::read) note_read(*this);
    Matrix matrix(extent());
    Bits* next = matrix.elements.data();
    for_each_element([&](const char* address, auto word) {
        memcpy(&word, address, sizeof word);
        *next++ = word;
    });
    if (manner.fill && memory.number < 0) {
        next = matrix.elements.data();
        for_each_element([&](const char* address, auto word) {
            bool is_garbage;
            *next = note_element_read(address, sizeof word, *next, is_garbage);
            matrix.is_garbage.push_back(is_garbage);
            next++;
        });
    }
    return matrix;
}

void Grid::write(const Matrix& matrix, Use use) const {
    if (is_traced) trace_bytes(use, memory, origin, element_size, rows, cols);
    if (is_traced && manner.has_sites && machine.has_several_cores && memory.number >= 0 &&
        use == Use::write) {
        trace_stored_values(matrix.elements);
    }
    const Bits* next = matrix.elements.data();
    for_each_element([&](char* address, auto word) {
        word = *next++;
        memcpy(address, &word, sizeof word);
    });
    if (manner.fill) {
        next = matrix.elements.data();
        for_each_element(
            [&](char* address, auto word) { note_element_written(memory, address, sizeof word, *next++); });
    }
    journal_access(Use::write, memory, origin, element_size, rows, cols);
    note_write(*this);
}

void Grid::spoil(Extent corner) const {
    Grid part = *this;
    part.rows.resize(corner.rows);
    part.cols.resize(corner.cols);
    part.spoil();
}

void Grid::spoil() const {
    for_each_element([&](char* address, auto word) {
        word = decltype(word)(poison);
        memcpy(address, &word, sizeof word);
        for (size_t i = 0; manner.fill && i < sizeof word; i++) shim::spoil(address + i, Cause::overlap);
    });
    journal_access(Use::write, memory, origin, element_size, rows, cols);
}

}  // namespace pto::shim
