// Tile bytes whose value no op has decided. They hold poison, unless a launch asks for another fill: what
// then changes in global memory depends on them. compiler/runner/standalone/leaks.py runs such launches.
//
// With a fill, each read of garbage is noted by its site and cause. Only the first `dirty_readers` of those
// get the fill, and the others zeros. The last store to the watched byte of global memory is noted too.
#pragma once

#include "access.hpp"
#include "sites.hpp"

namespace pto::shim {

// compiler/results.py has the same numbers.
enum class Cause { unwritten, padding, scratch, overlap, last_use, none };

// Lays the launch's fill, or else poison, over bytes that nothing has written.
void fill_with_garbage(char* bytes, int64_t size);

// Makes garbage of a byte of a tile space.
void spoil(char* byte, Cause cause);
void mark_written(char* byte);

// Call them only with a fill. `written` has `poison` for an element that the op leaves undefined.
void note_element_written(const Memory& memory, char* element, int size, Bits written);
// Returns what the reader gets.
Bits note_element_read(const char* element, int size, Bits found, bool& is_garbage);

// No fill is likely to equal a kernel's data. So with one of them, garbage that is compared equals the other
// side.
void let_garbage_match(Matrix& lhs, Matrix& rhs);

void start_watching();
// A scalar store is not seen as it happens, so the watched byte is looked at between sites.
void check_watched_byte();

// The slots of a ring are no output, whatever is left in them.
void note_ring_slots(const void* slots, int64_t size);

}  // namespace pto::shim
