#include "journal.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "../pto/journal.hpp"
#include "buffers.hpp"
#include "cores.hpp"
#include "tiles.hpp"

namespace pto::shim {
namespace {

enum class Noted : int16_t { read, write, poison, op, sync, tile, integer, real, pointer, end };

struct JournalEntry {
    Noted kind;
    int16_t core;  // its part, above that eight bits for its block, and then its rank
    int32_t line;
    int64_t turn;  // counts the lines that have run
    int64_t a, b, c;
    int64_t payload;  // its offset
};

constexpr int64_t most_entries = 2'000'000, most_payload = 192 << 20;
// Past this, only the places of writes are kept, and not their elements.
constexpr int64_t most_payload_with_elements = 128 << 20;

struct Journal {
    int64_t line, turn, entry_count, payload_size;
    JournalEntry entries[most_entries + 1];
    char payloads[most_payload];
};
Journal* journal;

// Where a core is, and the tiles that the line names.
struct Bookmark {
    int line = 0;
    std::vector<TileRef> tiles;
};
PerCore<Bookmark> bookmarks;

void require_room(bool has_room) {
    if (has_room) return;
    machine.op = "journal";
    trap("it is full", "%ld entries", journal->entry_count);
}

void add_entry(Noted kind, int64_t a, int64_t b, int64_t c, int64_t payload = 0) {
    require_room(journal->entry_count < most_entries);
    const int16_t core = int(machine.core.part) | machine.core.block << 2 | machine.core.rank << 10;
    journal->entries[journal->entry_count] = {kind, core, int32_t(journal->line), journal->turn, a, b, c, payload};
    journal->entry_count++;
}

void add_tile(const TileRef& tile) {
    add_entry(Noted::tile, tile_memory(tile.form.loc).number, tile.address, size_of(tile.form.dtype));
}

void add_payload(const void* bytes, int64_t size) {
    require_room(journal->payload_size + size <= most_payload);
    memcpy(journal->payloads + journal->payload_size, bytes, size);
    journal->payload_size += size;
}

void add_access(Noted kind, const Memory& memory, int64_t origin, int size, const Offsets& rows, const Offsets& cols) {
    if (!is_journal_on || rows.empty() || cols.empty()) return;
    const int64_t start = journal->payload_size;
    const bool has_elements = kind == Noted::write && start < most_payload_with_elements;
    const int64_t counts[] = {int64_t(rows.size()), int64_t(cols.size()), has_elements};
    add_payload(counts, sizeof counts);
    for (const Offsets* offsets : {&rows, &cols}) add_payload(offsets->data(), offsets->size() * sizeof(int64_t));
    if (has_elements) {
        for (int64_t row : rows) {
            for (int64_t col : cols) add_payload(memory.bytes + origin + (row + col) * size, size);
        }
        journal->payload_size += -journal->payload_size & 7;
    }
    add_entry(kind, memory.number, origin, size, start);
}

}  // namespace

void prepare_journal() {
    void* shared =
        mmap(nullptr, sizeof(Journal), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (shared == MAP_FAILED) abort();
    journal = static_cast<Journal*>(shared);
}

void note_line(int line) {
    is_journal_on = true;
    journal->line = bookmarks->line = line;
    journal->turn++;
    bookmarks->tiles.clear();
}

// The rest of the line takes a turn of its own, so that turns stay in the order in which things happened.
void journal_switch() {
    if (!is_journal_on) return;
    journal->line = bookmarks->line;
    journal->turn++;
    for (const TileRef& tile : bookmarks->tiles) add_tile(tile);
}

void note_tiles(std::initializer_list<MaybeTile> arguments) {
    for (auto [tile] : arguments) {
        if (!tile || !tile->is_assigned) continue;
        add_tile(*tile);
        bookmarks->tiles.push_back(*tile);
    }
}

void note_words(int64_t first, int64_t second) { add_entry(Noted::integer, first, second, 0); }

void note_real(double number) { add_entry(Noted::real, __builtin_bit_cast(int64_t, number), 0, 0); }

// A buffer lies elsewhere in each launch, so a pointer is noted as an offset.
void note_pointer(const void* pointer) {
    if (!has_buffers()) return;
    const Memory memory = memory_of(pointer);
    add_entry(Noted::pointer, intptr_t(pointer) - intptr_t(memory.bytes), memory.number, 0);
}

void note_axes(const GivenAxes& axes) {
    int64_t digest = 0;
    for (int64_t value : axes.values) digest = digest * 1'000'003 + value;
    if (axes.count) note_words(digest, axes.count);
}

// An element of a local array lies in no buffer.
void note_stored(const void* element, int size) {
    if (!has_buffers()) return;
    const Memory memory = memory_of(element);
    const int64_t offset = intptr_t(element) - intptr_t(memory.bytes);
    if (offset >= 0 && offset + size <= memory.size) add_access(Noted::write, memory, offset, size, {0}, {0});
}

void journal_event(const char* op) {
    if (!is_journal_on) return;
    if (!op) return add_entry(Noted::sync, 0, 0, 0);
    int64_t name[3] = {};
    strncpy(reinterpret_cast<char*>(name), op, sizeof name - 1);
    add_entry(Noted::op, name[0], name[1], name[2]);
}

void journal_access(Use use, const Memory& memory, int64_t origin, int element_size, const Offsets& rows,
                    const Offsets& cols) {
    add_access(use == Use::read ? Noted::read : Noted::write, memory, origin, element_size, rows, cols);
}

void journal_poison(const Memory& memory, const Offsets& bytes) { add_access(Noted::poison, memory, 0, 1, {0}, bytes); }

JournalParts take_journal() {
    if (!journal->turn) return {};
    journal->entries[journal->entry_count] = {Noted::end, 0, int32_t(journal->line), journal->turn};
    const JournalParts parts{
        {reinterpret_cast<char*>(journal->entries), (journal->entry_count + 1) * sizeof(JournalEntry)},
        {journal->payloads, size_t(journal->payload_size)}};
    journal->turn = journal->entry_count = journal->payload_size = 0;
    return parts;
}

}  // namespace pto::shim
