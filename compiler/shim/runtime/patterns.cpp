// Triangles, random words and histograms.
#include "../pto/patterns.hpp"

#include <array>

#include "arithmetic.hpp"
#include "steps.hpp"

namespace pto::shim {
namespace {

// Philox 4x32, with the constants of Salmon et al., "Parallel random numbers: as easy as 1, 2, 3".
std::array<uint32_t, 4> philox(unsigned __int128 counter, uint32_t key0, uint32_t key1, int rounds) {
    std::array<uint32_t, 4> words;
    for (int i = 0; i < 4; i++) words[i] = counter >> 32 * i;
    for (int round = 0; round < rounds; round++, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
        const uint64_t first = uint64_t(0xD2511F53) * words[0], second = uint64_t(0xCD9E8D57) * words[2];
        words = {uint32_t(second >> 32) ^ words[1] ^ key0, uint32_t(second),
                 uint32_t(first >> 32) ^ words[3] ^ key1, uint32_t(first)};
    }
    return words;
}

}  // namespace

// Each row is filled with one value, and its start then with the other.
void fill_triangle(const TileRef& dst, bool is_upper, int diagonal) {
    issue_vector("TTRI", on_a3_only(dst.valid_rows > 0 ? Inner::last_barrier : Inner::none));
    const Dtype dtype = dst.form.dtype;
    const auto [rows, cols] = valid(dst);
    const Bits one = is_float(dtype) ? from_double(dtype, 1) : 1;
    rows_region(dst, {rows, cols}).write(Matrix({rows, cols}, is_upper ? one : 0));
    // a5 ends the start of a row only with its last register, which may be past the row and the tile.
    const int size = size_of(dtype);
    const int64_t longest = machine.is_a5 && size < 8 ? round_up(cols, repeat_bytes / size) : cols;
    for (int64_t row = 0; row < rows; row++) {
        const Extent start{1, int64_t(clamp(row + diagonal + !is_upper, 0, longest))};
        rows_region(dst, start, row).write(Matrix(start, is_upper ? 0 : one));
    }
}

// A counter gives four neighbours. A row's last 64 counters advance it by the row's length modulo 64, so
// rows may repeat each other's words, as on the NPU.
void fill_randomly(const TileRef& dst, const TRandomKey& key, const TRandomCounter& counter, int rounds) {
    issue("TRANDOM", PIPE_V);
    constexpr int64_t lanes = 64;
    unsigned __int128 first = 0;
    for (int i = 3; i >= 0; i--) first = first << 32 | counter[i];
    Matrix values(valid(dst));
    const auto [rows, cols] = values.extent;
    for (int64_t row = 0; row < rows && cols > 0; row++) {
        std::array<uint32_t, 4> words{};
        for (int64_t col = 0; col < cols; col++) {
            if (col % 4 == 0) words = philox(first + col / 4, key[0], key[1], rounds);
            values.at(row, col) = words[col % 4];
        }
        first += (cols - 1) / (4 * lanes) * lanes + (cols - 1) % lanes + 1;
    }
    rows_region(dst, values.extent).write(values);
}

// Bin b counts the elements whose byte is at most b, of those whose higher bytes equal the filters.
void count_bytes(const TileRef& dst, const TileRef& src, const TileRef& filters, int byte) {
    issue("THISTOGRAM", PIPE_V);
    set_reading(Reading::unsettled);
    constexpr int64_t bins = 256;
    const Matrix values = rows_region(src, valid(src)).read();
    const auto [rows, cols] = values.extent;
    const int size = size_of(src.form.dtype), above = size - 1 - byte;
    // 16-bit elements have a filter for each row, and 32-bit ones one for each higher byte.
    const Matrix wanted = rows_region(filters, {size == 2 ? above * rows : above, rows > 0}).read();
    Matrix counts({rows, bins});
    for (int64_t row = 0; row < rows; row++) {
        Bits prefix = 0;
        for (int i = 0; i < above; i++) prefix = prefix << 8 | wanted.elements[size == 2 ? row : i];
        for (int64_t col = 0; col < cols; col++) {
            const Bits value = values.at(row, col) >> 8 * byte;
            if (value / bins == prefix) counts.at(row, value % bins)++;
        }
        for (int64_t bin = 1; bin < bins; bin++) counts.at(row, bin) += counts.at(row, bin - 1);
    }
    // The rows of counts follow each other, whatever the destination's shape.
    rows_region(dst, {1, rows * bins}).write(counts);
}

}  // namespace pto::shim
