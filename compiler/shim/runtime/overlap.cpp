#include "overlap.hpp"

#include <algorithm>
#include <optional>

#include "garbage.hpp"
#include "journal.hpp"
#include "tiles.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

struct Place {
    int64_t row, col;
};

struct Source {
    Grid grid;
    Reading reading;
    std::optional<Extent> fed_corner;
};

// What the running op has touched so far.
struct Operands {
    std::vector<Source> sources;
    std::vector<Grid> targets;
    std::optional<Grid> tmp;
    Scratch scratch = Scratch::own;
    Reading reading = Reading::in_step;
    std::optional<Extent> fed_corner;
    size_t poisoned_targets = 0;
    bool is_spoiled = false, is_tmp_shared = false;
} running;

bool is_watched(const Grid& grid) { return grid.is_in(tile_memory(TileType::Vec)) && !grid.extent().is_empty(); }

// Calls `visit` with the places of each two elements that share a byte.
template <class Visit> void for_each_shared(const Grid& first, const Grid& second, Visit visit) {
    const int64_t low = std::max(first.low(), second.low()), high = std::min(first.high(), second.high());
    if (low >= high) return;
    const auto for_each_byte = [&](const Grid& grid, auto take) {
        const auto [rows, cols] = grid.extent();
        for (int64_t row = 0; row < rows; row++) {
            for (int64_t col = 0; col < cols; col++) {
                const int64_t start = grid.address(row, col), end = std::min(start + grid.width(), high);
                for (int64_t at = std::max(start, low); at < end; at++) take(at - low, Place{row, col});
            }
        }
    };
    std::vector<Place> owners(high - low, {-1, -1});
    for_each_byte(second, [&](int64_t at, Place place) { owners[at] = place; });
    for_each_byte(first, [&](int64_t at, Place place) {
        if (owners[at].row >= 0) visit(place, owners[at]);
    });
}

// The element of the result for which an element of a source is last read.
Place last_reader(Place read, Extent from, Extent to, Reading reading) {
    Place place{((read.row + 1) * to.rows - 1) / from.rows, ((read.col + 1) * to.cols - 1) / from.cols};
    const int64_t number = read.row * from.cols + read.col;
    if (reading == Reading::corner) place = read;
    if (reading == Reading::transposed) place = {read.col, read.row};
    if (reading == Reading::flat) place = {number / to.cols, number % to.cols};
    return {std::min(place.row, to.rows - 1), std::min(place.col, to.cols - 1)};
}

// The headers go through a result in repeats: row by row, down each strip of columns, or straight through its
// bytes. Which they take depends on the shapes, so an overlap is fatal only if it is in all three orders.
struct Clashes {
    bool by_rows = false, by_strips = false, by_bytes = false;

    void add(const Grid& target, Place written, Place reader) {
        const auto strip = [&](Place place) { return place.col * target.width() / repeat_bytes; };
        const auto repeat = [&](Place place) {
            return (target.address(place.row, place.col) - target.low()) / repeat_bytes;
        };
        by_rows |= std::pair(written.row, strip(written)) < std::pair(reader.row, strip(reader));
        by_strips |= std::pair(strip(written), written.row) < std::pair(strip(reader), reader.row);
        by_bytes |= repeat(written) < repeat(reader);
    }
    bool in_every_order() const { return by_rows && by_strips && by_bytes; }
};

Harm harm_to(const Source& source, const Grid& target) {
    const Grid& grid = source.grid;
    const Reading reading = source.reading;
    const bool is_aligned =
        reading == Reading::in_step || reading == Reading::corner || reading == Reading::unsettled;
    if (reading == Reading::first || (is_aligned && grid.coincides(target))) return Harm::none;

    const Extent from = grid.extent(), to = target.extent();
    // Two overlaps are safe: a narrower result that trails its source from one address, and a result that
    // lands on the same columns of rows that are done with.
    bool trails = is_aligned && from == to && grid.low() == target.low() && target.width() < grid.width();
    bool follows = is_aligned && reading != Reading::unsettled && grid.width() == target.width() &&
                   (from.cols == to.cols || reading == Reading::corner);
    bool is_shared = false;
    Clashes clashes;
    for_each_shared(grid, target, [&](Place read, Place written) {
        const Place reader = last_reader(read, from, to, reading);
        is_shared = true;
        trails = trails && target.address(written.row, written.col) <= grid.address(written.row, written.col);
        follows = follows && read.col == written.col && std::max(read.row, reader.row) <= written.row;
        clashes.add(target, written, reader);
    });
    if (!is_shared || trails || follows) return Harm::none;
    if (reading == Reading::unsettled || reading == Reading::staged) return Harm::open;
    return reading == Reading::again || clashes.in_every_order() ? Harm::fatal : Harm::open;
}

// How much of tmp the NPU writes depends on the path, so only its first block is sure to be written.
Harm harm_by_tmp(const Grid& operand, bool is_target) {
    Harm harm = Harm::none;
    for_each_shared(operand, *running.tmp, [&](Place place, Place in_tmp) {
        const bool is_written = in_tmp.col < 32;
        const bool is_ahead = operand.address(place.row, place.col) >= operand.low() + repeat_bytes;
        const bool is_needed = is_target ? running.scratch == Scratch::own : running.scratch != Scratch::staged || is_ahead;
        running.is_tmp_shared |= is_written;
        harm = std::max(harm, is_written && is_needed ? Harm::fatal : Harm::open);
    });
    return harm;
}

// It may be the storage of a tile that is no operand, and that is read later.
void poison_tmp() {
    const Memory memory = tile_memory(TileType::Vec);
    const Offsets bytes = walk({{0, 1}}, std::min<int64_t>(32, running.tmp->extent().cols), running.tmp->low());
    for (int64_t at : bytes) spoil(memory.bytes + at, Cause::scratch);
    if (is_journal_on) journal_poison(memory, bytes);
}

// Judges the last write, and tmp if there is one.
void settle_overlaps() {
    const Grid& target = running.targets.back();
    Harm harm = Harm::none;
    const auto suffer = [&](Harm more, std::optional<Extent> corner) {
        harm = std::max(harm, more);
        if (more != Harm::fatal) return;
        if (corner) target.spoil(*corner);
        running.is_spoiled |= !corner;
    };
    for (const Source& source : running.sources) {
        suffer(harm_to(source, target), source.fed_corner);
        if (running.tmp) suffer(harm_by_tmp(source.grid, false), source.fed_corner);
    }
    if (running.tmp) {
        suffer(harm_by_tmp(target, true), std::nullopt);
        if (!running.is_tmp_shared) poison_tmp();
    }
    if (harm != Harm::none) trace_overlap(harm);
    while (running.is_spoiled && running.poisoned_targets < running.targets.size()) {
        running.targets[running.poisoned_targets++].spoil();
    }
}

}  // namespace

void start_overlaps() { running = {}; }

void set_reading(Reading reading) { running.reading = reading; }

void set_fed_corner(Extent corner) { running.fed_corner = corner; }

void note_read(const Grid& source) {
    if (is_watched(source)) running.sources.push_back({source, running.reading, running.fed_corner});
}

void note_write(const Grid& target) {
    if (!is_watched(target)) return;
    running.targets.push_back(target);
    settle_overlaps();
}

void note_scratch(const Grid& storage, Scratch scratch) {
    if (!is_watched(storage)) return;
    running.tmp = storage;
    running.scratch = scratch;
    if (!running.targets.empty()) settle_overlaps();
}

}  // namespace pto::shim
