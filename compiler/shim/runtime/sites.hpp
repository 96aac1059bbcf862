// Launches of C++ that has no IR, in which the runner has numbered each call: how often each ran, and which
// issued each event of the trace. compiler/runner/wire.py holds the other end of the format.
#pragma once

#include <string_view>
#include <vector>

#include "../pto/launch.hpp"

namespace pto::shim {

// What the IR would otherwise decide about a launch. All of it is zero for a kernel that has IR.
struct Manner {
    int64_t has_sites;
    int64_t places_tiles;    // as the compiler of auto mode does
    int64_t has_stale_mask;  // on the lanes
    int64_t is_lenient;      // see `is_excused`
    int64_t lane_sources;    // how many of the last arguments say where those of the lanes come from
    int64_t fill, dirty_readers, watched_argument, watched_offset;  // see garbage.hpp
    int64_t spares_padding;  // what an op leaves undefined reads as zero
};
inline Manner manner;

// The host shares it, so it outlasts a trap.
struct SiteReport {
    int64_t last, asked_blocks, lends_pointers, watched_store;
    int64_t site_count, reader_count, ring_count, excuse_count;
    int64_t readers[4096][3];  // the site that read garbage, its cause, and the site that left it
    int64_t rings[4096][3];    // the argument, offset and size of slots in global memory
    struct {
        int64_t site;
        char text[120];
    } excuses[64];
    int64_t visits[1 << 20];
};
inline SiteReport* site_report;

void prepare_sites();
void start_sites();

// The site that the running core came to last, or -1.
int current_site();
// Call it when another core starts to run.
void resume_site();

// pto-isa asserts at run time only under _DEBUG, and kernels that work on a board break some of those
// assertions. A lenient launch notes the breach, and the caller goes on as the NPU does.
bool is_excused(const char* phrase);

void note_event_site();
std::string_view event_sites();

// Sets the running core up, and returns the arguments of the function at which it starts.
std::vector<Argument> enter_core(std::vector<Argument> arguments);

// The host sends the trace so far of a launch whose time is up, and ends its process.
[[noreturn]] void leave_hung();

}  // namespace pto::shim
