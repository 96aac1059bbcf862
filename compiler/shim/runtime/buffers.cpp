#include "buffers.hpp"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace pto::shim {
namespace {

// Wider than a 32-bit index can reach in 8-byte elements, so a stray access is never in another buffer.
// An emulator keeps a record for each page of a gap, which would take seconds.
const int64_t widest_gap = int64_t(1) << (getenv("PTOFUZZ_EMULATED") ? 26 : 36);
constexpr int64_t smallest_huge_page = int64_t(1) << 16;
const int64_t page_size = sysconf(_SC_PAGESIZE);

std::vector<Buffer> buffers;

// Filled by a signal handler, so allocated beforehand.
char** written_pages;
size_t written_count, written_capacity;

char* end_of(const Buffer& buffer) { return buffer.memory.bytes + buffer.memory.size; }

const Buffer* buffer_holding(const char* address) {
    for (const Buffer& buffer : buffers) {
        if (address >= buffer.pages && address < end_of(buffer)) return &buffer;
    }
    return nullptr;
}

const Buffer& nearest_buffer(const void* address) {
    if (buffers.empty()) trap("access out of bounds", "the kernel has no buffer");
    auto distance = [&](const Buffer& buffer) {
        const Wide offset = intptr_t(address) - Wide(intptr_t(buffer.memory.bytes));
        return offset < 0 ? -offset : offset - buffer.memory.size;
    };
    const Buffer* nearest = &buffers[0];
    for (const Buffer& buffer : buffers) {
        if (distance(buffer) < distance(*nearest)) nearest = &buffer;
    }
    return *nearest;
}

[[noreturn]] void trap_scalar_access(const void* address) {
    machine.op = "SIGSEGV";
    for (const Buffer& buffer : buffers) {
        const int64_t offset = intptr_t(address) - intptr_t(buffer.memory.bytes);
        if (&buffer != &nearest_buffer(address) || llabs(offset) > buffer.memory.size + widest_gap) continue;
        trap("access out of bounds", "byte %ld of %ld in %s", offset, buffer.memory.size, buffer.memory.name);
    }
    trap("access to no buffer", "%s", "the address is wild, or the stack is full");
}

// Buffers are read-only until written, which finds the pages that change without scanning the others.
void on_segfault(int, siginfo_t* info, void*) {
    char* address = static_cast<char*>(info->si_addr);
    if (!buffer_holding(address)) trap_scalar_access(address);
    char* page = address - uintptr_t(address) % page_size;
    if (written_count == written_capacity || mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0) {
        trap("the memory limit is passed", "%zu pages written", written_count);
    }
    written_pages[written_count++] = page;
}

int compare_pages(const void* a, const void* b) {
    const uintptr_t x = uintptr_t(*static_cast<char* const*>(a)),
                    y = uintptr_t(*static_cast<char* const*>(b));
    return (x > y) - (x < y);
}

[[noreturn]] void fail_to_map(int64_t size) {
    fprintf(stderr, "cannot map a buffer of %ld bytes: %s\n", size, strerror(errno));
    _exit(exit_unusable);
}

char* reserve_between_gaps(int64_t size) {
    // A small address space gets narrower gaps.
    for (int64_t gap = widest_gap; gap >= page_size; gap /= 16) {
        void* start =
            mmap(nullptr, size + 2 * gap, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (start != MAP_FAILED) return static_cast<char*>(start) + gap;
    }
    fail_to_map(size);
}

}  // namespace

Memory map_buffer(int64_t argument, int64_t size) {
    const int64_t mapped = (size + page_size - 1) / page_size * page_size;
    char* pages = reserve_between_gaps(mapped);
    if (mprotect(pages, mapped, PROT_READ | PROT_WRITE) != 0) fail_to_map(size);
    if (mapped >= smallest_huge_page) madvise(pages, mapped, MADV_NOHUGEPAGE);
    char* name;
    if (asprintf(&name, "argument %ld", argument) < 0) fail_to_map(size);
    buffers.push_back({argument, {name, pages + mapped - size, size, int32_t(argument)}, pages});
    return buffers.back().memory;
}

void watch_buffers(int64_t memory_limit) {
    for (const Buffer& buffer : buffers) mprotect(buffer.pages, end_of(buffer) - buffer.pages, PROT_READ);
    written_capacity = memory_limit / page_size;
    written_pages = static_cast<char**>(malloc(written_capacity * sizeof *written_pages));
    const rlimit writable{rlim_t(memory_limit), rlim_t(memory_limit)};
    setrlimit(RLIMIT_DATA, &writable);

    static char handler_stack[1 << 16];
    const stack_t stack{handler_stack, 0, sizeof handler_stack};
    sigaltstack(&stack, nullptr);
    struct sigaction action = {};
    action.sa_sigaction = on_segfault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGSEGV, &action, nullptr);
}

std::vector<Written> written_ranges() {
    qsort(written_pages, written_count, sizeof *written_pages, compare_pages);
    std::vector<Written> ranges;
    for (size_t i = 0; i < written_count; i++) {
        const char *start = written_pages[i], *end = start + page_size;
        const Buffer& buffer = *buffer_holding(start);
        // No guard page covers the bytes between the start of the mapping and that of the buffer.
        for (; start < buffer.memory.bytes; start++) {
            if (*start) trap_scalar_access(start);
        }
        if (!ranges.empty() && ranges.back().bytes + ranges.back().size == start) {
            ranges.back().size += page_size;
        } else {
            ranges.push_back({buffer.argument, start - buffer.memory.bytes, end - start, start});
        }
    }
    return ranges;
}

bool has_buffers() { return !buffers.empty(); }

char* buffer_bytes(int64_t argument) {
    return std::ranges::find(buffers, argument, &Buffer::argument)->memory.bytes;
}

Memory memory_of(const void* pointer) { return nearest_buffer(pointer).memory; }

Grid global_grid(const void* base, Dtype dtype, Offsets rows, Offsets cols) {
    const Memory& memory = nearest_buffer(base).memory;
    return {memory, intptr_t(base) - intptr_t(memory.bytes), dtype, std::move(rows), std::move(cols)};
}

}  // namespace pto::shim
