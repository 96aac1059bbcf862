#include "sites.hpp"

#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "../pto/sites.hpp"
#include "cores.hpp"
#include "garbage.hpp"
#include "tiles.hpp"

int64_t block_idx, block_num;

namespace pto::shim {
namespace {

constexpr int64_t from_lane = -1, from_nowhere = -2;
constexpr int64_t grace_microseconds = 500'000;

struct Progress {
    int site = -1;
    bool has_launched = false;
    int next_event_ids[PIPE_ALL + 1][PIPE_ALL + 1] = {};
};
PerCore<Progress> progress;

std::vector<int32_t> sites_of_events;
volatile sig_atomic_t is_time_up = 0;

// The trace may be half written here, so the launch ends at its next site, or else by a second signal.
void on_time_up(int) {
    is_time_up = 1;
    signal(SIGPROF, SIG_DFL);
    const itimerval grace{{}, {0, grace_microseconds}};
    setitimer(ITIMER_PROF, &grace, nullptr);
}

}  // namespace

void prepare_sites() {
    void* shared = mmap(nullptr, sizeof(SiteReport), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (shared == MAP_FAILED) abort();
    site_report = static_cast<SiteReport*>(shared);
}

void start_sites() {
    SiteReport& report = *site_report;
    memset(report.visits, 0, report.site_count * sizeof *report.visits);
    report.last = report.watched_store = -1;
    report.asked_blocks = report.lends_pointers = report.site_count = report.reader_count =
        report.ring_count = 0;
    report.excuse_count = 0;
    signal(SIGPROF, on_time_up);
    forget_tile_memory();
    start_watching();
}

int current_site() { return progress->site; }

void resume_site() {
    if (!manner.has_sites) return;
    check_watched_byte();
    site_report->last = progress->site;
    block_idx = get_block_idx();
    block_num = get_block_num();
}

void at(int site, const char*) {
    if (is_time_up) leave_hung();
    check_watched_byte();
    site_report->last = progress->site = site;
    if (size_t(site) >= std::size(site_report->visits)) return;
    site_report->visits[site]++;
    if (site >= site_report->site_count) site_report->site_count = site + 1;
}

bool is_excused(const char* phrase) {
    if (!manner.is_lenient) return false;
    SiteReport& report = *site_report;
    const auto next = report.excuses + report.excuse_count;
    const bool is_known =
        std::any_of(report.excuses, next, [](const auto& each) { return each.site == progress->site; });
    if (is_known || next == std::end(report.excuses)) return true;
    *next = {progress->site};
    snprintf(next->text, sizeof next->text, "%s: %s", machine.op, phrase);
    report.excuse_count++;
    return true;
}

void note_event_site() {
    if (manner.has_sites) sites_of_events.push_back(progress->site);
}

std::string_view event_sites() {
    return {reinterpret_cast<const char*>(sites_of_events.data()), sites_of_events.size() * sizeof(int32_t)};
}

std::vector<Argument> enter_core(std::vector<Argument> arguments) {
    if (manner.has_stale_mask && machine.core.part != Part::cube) inherit_vector_mask();
    if (!manner.lane_sources || !machine.core.is_lane()) return arguments;
    std::vector<Argument> own;
    for (auto source = arguments.end() - manner.lane_sources; source != arguments.end(); source++) {
        if (source->integer == from_lane)
            own.push_back({nullptr, get_subblockid(), double(get_subblockid())});
        else own.push_back(source->integer == from_nowhere ? Argument{} : arguments[source->integer]);
    }
    return own;
}

bool is_first_launch(int64_t blocks) {
    if (progress->has_launched) return false;
    site_report->asked_blocks = blocks;
    // A block that runs alone is the first of as many, unless the launch says otherwise.
    if (machine.blocks == 1 && machine.block[1] == 1 && blocks > 1) block_num = machine.block[1] = blocks;
    return progress->has_launched = true;
}

event_t next_event_id(pipe_t from, pipe_t to) { return event_t(progress->next_event_ids[from][to]++ % 8); }

void tell_parameters(const int32_t* codes, int count) {
    std::string words;
    for (int i = 0; i < count; i++) words += std::to_string(codes[i]) + " ";
    trap("it has these parameters", "%s", words.c_str());
}

}  // namespace pto::shim
