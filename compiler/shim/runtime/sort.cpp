// Sorting and merging. Among equal keys, the earlier element or list comes first.
#include "../pto/sort.hpp"
#include "arithmetic.hpp"
#include "tiles.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

constexpr int64_t group_size = 32, record_bytes = 8, most_lists = 4;

float key_of(Dtype dtype, Bits record) { return to_float(dtype, dtype == f16 ? uint16_t(record) : record); }

Grid records_of(const TileRef& tile, Extent extent) { return region(reinterpreted(tile, u64), extent); }
int64_t records_in(const TileRef& tile, int64_t cols) {
    return cols * size_of(tile.form.dtype) / record_bytes;
}

struct Run {
    const Bits *next, *end;
};

// Returns the end of what it wrote. An unused run is null.
Bits* merge_runs(Dtype dtype, Run (&runs)[most_lists], bool stops_early, Bits* merged) {
    while (true) {
        Run* best = nullptr;
        for (Run& run : runs) {
            if (run.next == run.end) continue;
            if (!best || key_of(dtype, *run.next) > key_of(dtype, *best->next)) best = &run;
        }
        if (!best) return merged;
        *merged++ = *best->next++;
        if (stops_early && best->next == best->end) return merged;
    }
}

}  // namespace

// Without tmp, the elements after the last whole group are left out.
void sort_groups(const TileRef& dst, const TileRef& src, const TileRef& indices, const TileRef* tmp) {
    issue("TSORT32", PIPE_V);
    const int64_t tail = valid(src).cols % group_size;
    const Extent extent{valid(dst).rows, valid(src).cols - (tmp ? 0 : tail)};
    if (extent.is_empty()) return;
    if (tmp && tail) trace_scratch(*tmp, Scratch::staged);
    // A row with a tail is sorted from its copy in tmp.
    if (tmp && tail && extent.rows == 1) set_reading(Reading::unsettled);
    const Dtype dtype = src.form.dtype;
    const Matrix labels = region(indices, {valid(indices).rows == 1 ? 1 : extent.rows, extent.cols}).read();
    Matrix sorted = region(src, extent).read();
    for (int64_t row = 0; row < extent.rows; row++) {
        for (int64_t col = 0; col < extent.cols; col++) {
            const Bits record = sorted.at(row, col) | labels.at(row % labels.extent.rows, col) << 32;
            int64_t place = col;
            for (; place % group_size && key_of(dtype, record) > key_of(dtype, sorted.at(row, place - 1));
                 place--) {
                sorted.at(row, place) = sorted.at(row, place - 1);
            }
            sorted.at(row, place) = record;
        }
    }
    records_of(dst, extent).write(sorted);
}

void merge_blocks(const TileRef& dst, const TileRef& src, uint32_t block_length) {
    issue("TMRGSORT", PIPE_V);
    const int64_t cols = valid(src).cols, length = records_in(src, block_length);
    const int64_t repeats = length ? cols / (most_lists * block_length) : 0;
    const bool is_ragged = block_length % 64 || repeats * most_lists * block_length != cols;
    if (!length || (!machine.is_a5 && (is_ragged || repeats < 1 || repeats > 255))) {
        trap("the row is not 1 to 255 times four blocks", "%ld columns in blocks of %u", cols, block_length);
    }
    const Extent extent{1, repeats * most_lists * length};
    set_reading(Reading::again);
    const Matrix blocks = records_of(src, extent).read();
    Matrix merged(extent);
    for (int64_t first = 0; first < extent.cols; first += most_lists * length) {
        const Bits* start = &blocks.elements[first];
        Run runs[most_lists];
        for (int i = 0; i < most_lists; i++) runs[i] = {start + i * length, start + (i + 1) * length};
        merge_runs(src.form.dtype, runs, false, &merged.elements[first]);
    }
    records_of(dst, extent).write(merged);
}

// The NPU merges into tmp, and copies as much of it as the destination's valid columns hold.
void merge_lists(const TileRef& dst, const TileRef& tmp, MrgSortExecutedNumList* taken, const TileRef* first,
                 const TileRef* second, const TileRef* third, const TileRef* fourth) {
    issue_vector("TMRGSORT", taken ? Inner::flags : Inner::none);
    set_reading(Reading::first);
    const TileRef* lists[] = {first, second, third, fourth};
    std::vector<Bits> contents[most_lists];
    Run runs[most_lists] = {};
    int64_t total = 0;
    for (int i = 0; i < most_lists && lists[i]; i++) {
        contents[i] = records_of(*lists[i], {1, records_in(dst, valid(*lists[i]).cols)}).read().elements;
        runs[i] = {contents[i].data(), contents[i].data() + contents[i].size()};
        total += contents[i].size();
    }
    if (total) trace_scratch(tmp, Scratch::result);
    Matrix merged({1, total});
    Bits* start = merged.elements.data();
    const int64_t count = merge_runs(dst.form.dtype, runs, taken, start) - start;
    const int64_t room = records_in(dst, valid(dst).cols);
    records_of(dst, {1, count < room ? count : room}).write(merged);
    auto used = [&](int i) { return uint16_t(runs[i].next - contents[i].data()); };
    if (taken) *taken = {used(0), used(1), used(2), used(3)};
}

}  // namespace pto::shim
