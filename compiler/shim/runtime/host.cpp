// `host LIBRARY... -- [FAULT...]` loads a batch of kernels and runs each launch in a child process.
//
// Standard input is a file of launches and standard output a file for their results, both in 64-bit words.
// compiler/runner/wire.py holds the other end of the format.
#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "../pto/launch.hpp"
#include "buffers.hpp"
#include "cores.hpp"
#include "garbage.hpp"
#include "journal.hpp"
#include "lent_tiles.hpp"
#include "seams.hpp"
#include "sites.hpp"
#include "tiles.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

constexpr int exit_unloadable = 3;
constexpr int64_t memory_limit = int64_t(1) << 30, loading_microseconds = 2'000'000;
// Its tile spaces and stacks, which the limit counts too.
constexpr int64_t memory_of_block = 4 << 20;
// After a launch hangs, the others of its unit get this fraction of their time.
constexpr int64_t impatience = 20;
// A kernel that sleeps uses no CPU time. It is stopped after this many times its limit, by the clock.
constexpr int64_t sleep_allowance = 100;

// In the place of an argument's number.
constexpr int64_t last_record = -1, trace_record = -2, entries_record = -3, payloads_record = -4;
constexpr int64_t events_record = -5, summary_record = -6, visits_record = -7, readers_record = -8,
                  rings_record = -9;
constexpr int64_t excuses_record = -10;

enum Status : int64_t { finished, trapped, hung, deadlocked };

struct LaunchHeader {
    int64_t body_size, unit, is_a5, microseconds, argument_count, blocks, ranks, rank_stride;
    int64_t block[4];
    int64_t entries[4];  // where each Part of a block starts, or negative if the block lacks it
    Manner manner;
};
struct ArgumentHeader {
    int64_t buffer_size;  // negative for a scalar
    int64_t segment_count, integer;
    double real;
};
struct SegmentHeader {
    int64_t offset, size;
};

// Each library runs the entries that it has, and ignores the others.
std::vector<decltype(&ptofuzz_launch)> launchers;
int results;

[[noreturn]] void give_up(const char* doing) {
    fprintf(stderr, "cannot %s: %s\n", doing, strerror(errno));
    _exit(exit_unusable);
}

// Returns false at the end of the input.
bool read_exactly(void* into, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t count = read(STDIN_FILENO, static_cast<char*>(into) + done, size - done);
        if (count < 0) give_up("read a launch");
        if (count == 0) return false;
        done += count;
    }
    return true;
}

template <class Header> Header next() {
    Header header;
    if (!read_exactly(&header, sizeof header)) give_up("read a whole launch");
    return header;
}

// Three words, of which the last counts the bytes that follow.
void write_record(int64_t first, int64_t second, int64_t size, const char* bytes) {
    int64_t words[] = {first, second, size};
    const iovec parts[] = {{words, sizeof words}, {const_cast<char*>(bytes), size_t(size)}};
    if (writev(results, parts, 2) != int64_t(sizeof words) + size) give_up("write a result");
}

// SIGPROF or SIGALRM ends the process when its time is up. Zero lifts the limit.
void limit_time(int64_t microseconds) {
    const itimerval timer{{}, {microseconds / 1'000'000, microseconds % 1'000'000}};
    setitimer(ITIMER_PROF, &timer, nullptr);
    alarm(microseconds ? 1 + sleep_allowance * microseconds / 1'000'000 : 0);
}

Argument read_argument(int64_t index) {
    const auto header = next<ArgumentHeader>();
    if (header.buffer_size < 0) return {nullptr, header.integer, header.real};
    const Memory buffer = map_buffer(index, header.buffer_size);
    for (int64_t i = 0; i < header.segment_count; i++) {
        const auto segment = next<SegmentHeader>();
        read_exactly(buffer.bytes + segment.offset, segment.size);
    }
    return {buffer.bytes, intptr_t(buffer.bytes), 0};
}

void start_core(const LaunchHeader& header, std::vector<Argument> arguments) {
    const int64_t shift = machine.core.rank * header.rank_stride;
    for (Argument& argument : arguments) {
        if (argument.pointer) argument = {static_cast<char*>(argument.pointer) + shift, argument.integer + shift, 0};
    }
    arguments = enter_core(std::move(arguments));
    for (const auto launch : launchers) launch(header.entries[int(machine.core.part)], arguments.data());
}

[[noreturn]] void leave_with_trace(int code) {
    const std::string_view trace = finished_trace();
    write_record(trace_record, 0, trace.size(), trace.data());
    if (manner.has_sites) write_record(events_record, 0, event_sites().size(), event_sites().data());
    _exit(code);
}

void write_site_report() {
    const SiteReport& report = *site_report;
    const auto write = [](int64_t record, const void* words, int64_t count) {
        write_record(record, 0, count * sizeof(int64_t), static_cast<const char*>(words));
    };
    write(summary_record, &report.last, 4);
    write(visits_record, report.visits, report.site_count);
    write(readers_record, report.readers, 3 * report.reader_count);
    write(rings_record, report.rings, 3 * report.ring_count);
    write(excuses_record, report.excuses, report.excuse_count * sizeof *report.excuses / sizeof(int64_t));
}

[[noreturn]] void run_launch(const LaunchHeader& header) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    manner = header.manner;
    machine.is_a5 = header.is_a5;
    std::ranges::copy(header.block, machine.block);
    machine.blocks = header.blocks;
    machine.ranks = header.ranks;
    for (size_t part = 0; part < std::size(header.entries); part++) machine.parts |= (header.entries[part] >= 0) << part;
    std::vector<Argument> arguments;
    for (int64_t i = 0; i < header.argument_count; i++) arguments.push_back(read_argument(i));
    if (manner.has_sites) start_sites();
    if (manner.fill) cut_trace();
    watch_buffers(memory_limit + header.blocks * header.ranks * memory_of_block);
    limit_time(header.microseconds);
    run_cores([&] { start_core(header, arguments); });
    limit_time(0);
    check_watched_byte();
    return_lent_tiles();
    for (const Written& range : written_ranges()) {
        write_record(range.argument, range.offset, range.size, range.bytes);
    }
    leave_with_trace(exit_finished);
}

// Leaves the diagnostic in `machine`, unless the child wrote its own.
Status status_of(int ending) {
    const int code = WIFEXITED(ending) ? WEXITSTATUS(ending) : -1;
    const int signal = WIFSIGNALED(ending) ? WTERMSIG(ending) : 0;
    if (code == exit_unusable) _exit(exit_unusable);
    if (code == exit_finished) return finished;
    if (code == exit_deadlocked) return deadlocked;
    if (code == exit_hung || signal == SIGPROF || signal == SIGALRM) return hung;
    if (signal) {
        const char* name = signal == SIGFPE ? "SIGFPE" : signal == SIGABRT ? "SIGABRT" : "signal";
        snprintf(machine.diagnostic, diagnostic_size, "%s: the kernel died -- %s", name, strsignal(signal));
    } else if (code != exit_trapped) {
        snprintf(machine.diagnostic, diagnostic_size, "exit: the kernel ended its process -- status %d",
                 code);
    }
    return trapped;
}

Status supervise_launch(const LaunchHeader& header) {
    const off_t body = lseek(STDIN_FILENO, 0, SEEK_CUR);
    machine.diagnostic[0] = 0;
    const pid_t child = fork();
    if (child == 0) run_launch(header);
    int ending;
    if (child < 0 || waitpid(child, &ending, 0) < 0) give_up("run a launch");
    lseek(STDIN_FILENO, body + header.body_size, SEEK_SET);
    const Status status = status_of(ending);
    if (const auto [entries, payloads] = take_journal(); !entries.empty()) {
        write_record(entries_record, 0, entries.size(), entries.data());
        write_record(payloads_record, 0, payloads.size(), payloads.data());
    }
    if (header.manner.has_sites) write_site_report();
    write_record(last_record, status, strlen(machine.diagnostic), machine.diagnostic);
    return status;
}

void prepare_process() {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    // A parent may have left these ignored or blocked.
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    for (int number : {SIGPROF, SIGALRM, SIGCHLD}) signal(number, SIG_DFL);
    // What a kernel prints must not mix with the results.
    results = dup(STDOUT_FILENO);
    if (!freopen("/dev/null", "w", stdout)) give_up("open /dev/null");
    void* shared = mmap(nullptr, diagnostic_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) give_up("map memory");
    machine.diagnostic = static_cast<char*>(shared);
    prepare_tile_memory();
    prepare_journal();
    prepare_sites();
}

bool load_kernels(const char* path) {
    limit_time(loading_microseconds);
    void* library = dlopen(path, RTLD_NOW);
    limit_time(0);
    void* launch = library ? dlsym(library, "ptofuzz_launch") : nullptr;
    if (!launch) fprintf(stderr, "%s\n", dlerror());
    launchers.push_back(reinterpret_cast<decltype(&ptofuzz_launch)>(launch));
    return launch;
}

}  // namespace

void leave_hung() {
    limit_time(0);
    cut_trace();
    leave_with_trace(exit_hung);
}

void leave_deadlocked() {
    limit_time(0);
    leave_with_trace(exit_deadlocked);
}

}  // namespace pto::shim

// Kernels that are built for a CPU whose division never traps call this in place of dividing by zero.
extern "C" void __ubsan_handle_divrem_overflow(void*, void*, void*) { raise(SIGFPE); }

int main(int argc, char** argv) {
    using namespace pto::shim;
    prepare_process();
    char** const separator = std::find(argv, argv + argc, std::string_view("--"));
    for (int i = separator - argv + 1; i < argc; i++) {
        errno = EINVAL;
        if (!plant_fault(argv[i])) give_up("plant a fault");
    }
    if (!std::all_of(argv + 1, separator, load_kernels)) return exit_unloadable;
    int64_t hung_unit = -1;
    for (LaunchHeader header; read_exactly(&header, sizeof header);) {
        if (header.unit == hung_unit) header.microseconds = header.microseconds / impatience + 1;
        if (supervise_launch(header) == hung) hung_unit = header.unit;
    }
}
