// Global memory: one lazily mapped buffer for each pointer argument, far from the others.
#pragma once

#include "access.hpp"

namespace pto::shim {

struct Buffer {
    int64_t argument;
    Memory memory;
    char* pages;  // the mapping, which starts up to a page earlier so that both end together
};

// Some bytes of a buffer, as they were when the launch ended.
struct Written {
    int64_t argument, offset, size;
    const char* bytes;
};

// A buffer of zeros, which can be filled until `watch_buffers`.
Memory map_buffer(int64_t argument, int64_t size);

// From here on, writes are recorded by page, and an access outside a buffer or past the limit traps.
void watch_buffers(int64_t memory_limit);
std::vector<Written> written_ranges();

char* buffer_bytes(int64_t argument);

// The buffer that a pointer came from.
Memory memory_of(const void* pointer);

// Elements of the buffer that `base` came from.
Grid global_grid(const void* base, Dtype dtype, Offsets rows, Offsets cols);

bool has_buffers();

}  // namespace pto::shim
