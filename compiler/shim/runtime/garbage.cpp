#include "garbage.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "../pto/arguments.hpp"
#include "buffers.hpp"
#include "lent_tiles.hpp"
#include "tiles.hpp"

namespace pto::shim {
namespace {

// Other fills are one byte throughout, with this bit above it.
constexpr int64_t repeated_fill = 0x100, mixed_fill = 1;

// For one byte. A page that was never touched says that nothing has written it.
struct Shadow {
    uint32_t cause : 3, site : 29;
};

char watched_value;

// Spaces lie elsewhere in each process, so only this says anything of a byte.
int64_t offset_in_space(const char* byte) {
    static const char* space = nullptr;
    if (!space || uintptr_t(byte) - uintptr_t(space) >= uintptr_t(annex_end)) space = byte - address_of(byte);
    return byte - space;
}

char fill_at(const char* byte) {
    if (!manner.fill) return char(poison >> uintptr_t(byte) % sizeof poison * 8);
    if (manner.fill & repeated_fill) return char(manner.fill);
    uint64_t mixed = (offset_in_space(byte) + 1) * 0x9E3779B97F4A7C15;
    mixed = (mixed ^ mixed >> 31) * 0xBF58476D1CE4E5B9;
    return char(mixed >> 40);
}

Shadow& shadow_of(const char* byte) {
    static std::map<const char*, Shadow*> by_space;
    static const char* space = nullptr;
    static Shadow* shadows;
    if (const char* start = byte - offset_in_space(byte); start != space) {
        space = start;
        // A shared mapping does not count against the launch's memory limit.
        void* mapped = by_space[space]
                           ?: mmap(nullptr, annex_end * sizeof(Shadow), PROT_READ | PROT_WRITE,
                                   MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (mapped == MAP_FAILED) abort();
        shadows = by_space[space] = static_cast<Shadow*>(mapped);
    }
    return shadows[byte - space];
}

// Returns its place among the readers, in the order in which they first came.
int64_t note_reader(Shadow shadow) {
    SiteReport& report = *site_report;
    static int64_t last = 0;
    const int64_t site = current_site();
    const auto is_this = [&](int64_t place) {
        return place < report.reader_count && report.readers[place][0] == site &&
               report.readers[place][1] == shadow.cause;
    };
    if (is_this(last)) return last;
    for (last = 0; last < report.reader_count && !is_this(last);) last++;
    if (last == report.reader_count && size_t(last) < std::size(report.readers)) {
        const int64_t reader[] = {site, shadow.cause, int64_t(shadow.site) - 1};
        std::copy_n(reader, 3, report.readers[report.reader_count++]);
    }
    return last;
}

const char* watched_byte() {
    static const char* const byte = manner.fill && manner.watched_argument >= 0
                                        ? buffer_bytes(manner.watched_argument) + manner.watched_offset
                                        : nullptr;
    return byte;
}

}  // namespace

void start_watching() {
    if (watched_byte()) watched_value = *watched_byte();
}

void fill_with_garbage(char* bytes, int64_t size) {
    if (!manner.fill) std::fill_n(reinterpret_cast<Bits*>(bytes), size / sizeof poison, poison);
    else if (manner.fill & repeated_fill) std::fill_n(bytes, size, char(manner.fill));
    else
        for (char* byte = bytes; byte < bytes + size; byte++) *byte = fill_at(byte);
}

void spoil(char* byte, Cause cause) {
    *byte = fill_at(byte);
    if (manner.fill) shadow_of(byte) = {uint32_t(cause), uint32_t(current_site() + 1)};
}

void mark_written(char* byte) {
    if (manner.fill) shadow_of(byte) = {uint32_t(Cause::none), 0};
}

void note_element_written(const Memory& memory, char* element, int size, Bits written) {
    if (memory.number >= 0) {
        if (uintptr_t(watched_byte()) - uintptr_t(element) >= uintptr_t(size)) return;
        site_report->watched_store = current_site();
        watched_value = *watched_byte();
        return;
    }
    for (char* byte = element; byte < element + size; byte++) {
        if (written == poison) spoil(byte, Cause::padding);
        else mark_written(byte);
    }
}

Bits note_element_read(const char* element, int size, Bits found, bool& is_garbage) {
    int dirty_bytes = 0;
    for (int i = 0; i < size; i++) {
        const Shadow shadow = shadow_of(element + i);
        // A store through a pointer leaves the shadow as it was.
        if (Cause(shadow.cause) == Cause::none || element[i] != fill_at(element + i)) continue;
        const bool is_spared = manner.spares_padding && Cause(shadow.cause) == Cause::padding;
        if (!is_spared && note_reader(shadow) < manner.dirty_readers) dirty_bytes++;
        else found &= ~(Bits(0xFF) << 8 * i);
    }
    is_garbage = dirty_bytes == size;
    return found;
}

void let_garbage_match(Matrix& lhs, Matrix& rhs) {
    if (manner.fill != mixed_fill) return;
    for (size_t i = 0; i < lhs.elements.size(); i++) {
        const bool on_left = i < lhs.is_garbage.size() && lhs.is_garbage[i];
        const bool on_right = i < rhs.is_garbage.size() && rhs.is_garbage[i];
        if (on_left && !on_right) lhs.elements[i] = rhs.elements[i];
        if (on_right && !on_left) rhs.elements[i] = lhs.elements[i];
    }
}

void check_watched_byte() {
    if (!watched_byte() || *watched_byte() == watched_value) return;
    site_report->watched_store = site_report->last;
    watched_value = *watched_byte();
}

void note_ring_slots(const void* slots, int64_t size) {
    if (!manner.fill || !has_buffers()) return;
    SiteReport& report = *site_report;
    const Memory memory = memory_of(slots);
    const int64_t ring[] = {memory.number, static_cast<const char*>(slots) - memory.bytes, size};
    const auto is_known = [&](const int64_t* other) { return std::equal(ring, ring + 3, other); };
    if (std::any_of(report.rings, report.rings + report.ring_count, is_known)) return;
    if (size_t(report.ring_count) < std::size(report.rings))
        std::copy_n(ring, 3, report.rings[report.ring_count++]);
}

}  // namespace pto::shim
