// SYNCALL, and the signals that cores and ranks leave in global memory. Like every scalar access to global
// memory, that to a signal is not traced: only the order that it gives is.
#include "../pto/signals.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "buffers.hpp"
#include "counters.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

using Cells = std::vector<const char*>;

// For each cell, the last raise of each core that has written it. A core's later raise covers its earlier
// ones.
std::map<const char*, std::map<std::pair<int64_t, Part>, int64_t>> notifications;

int32_t value_in(const char* cell) {
    int32_t value;
    memcpy(&value, cell, sizeof value);
    return value;
}

void write_signal(const Signal& signal, void* cell, int32_t value, bool adds) {
    const Grid grid = global_grid(cell, i32, {0}, {0}).untraced();
    const char* bytes = static_cast<const char*>(cell);
    grid.write(Matrix({1, 1}, uint32_t(value + (adds ? value_in(bytes) : 0))));
    notifications[bytes][{machine.core.block_in_launch(), machine.core.part}] = trace_raise(signal);
}

Cells cells_of(const WindowRef& window) {
    const auto [d0, d1, d2, d3, d4] = window.shape;
    const auto [s0, s1, s2, s3, s4] = window.stride;
    if (std::min({d0, d1, d2, d3, d4}) < 1) return {};
    const Grid grid =
        global_grid(window.base, i32, walk({{d0, s0}, {d1, s1}, {d2, s2}, {d3, s3}}, d0 * d1 * d2 * d3),
                    walk({{d4, s4}}, d4));
    const char* start = memory_of(window.base).bytes;
    Cells cells;
    for (int64_t row = 0; row < grid.extent().rows; row++) {
        for (int64_t col = 0; col < d4; col++) cells.push_back(start + grid.address(row, col));
    }
    return cells;
}

bool all_compare(const Cells& cells, int32_t value, comm::WaitCmp how) {
    return std::ranges::all_of(cells, [&](const char* cell) {
        const int32_t found = value_in(cell);
        const bool outcomes[] = {found == value, found != value, found > value,
                                 found >= value, found < value,  found <= value};
        return outcomes[int(how)];
    });
}

// The wait takes every notification of its cells so far, which can only add order.
void await_cells(const Signal& signal, const Cells& cells, int32_t value, comm::WaitCmp how) {
    wait_for(signal, [&] { return all_compare(cells, value, how); }, [] { return std::vector<Core>(); });
    std::vector<int64_t> raises;
    for (const char* cell : cells) {
        for (const auto& [core, number] : notifications[cell]) raises.push_back(number);
    }
    trace_await(signal, raises);
}

// Empty if the running core is not among them.
std::vector<Core> participants(SyncCoreType type) {
    const auto stays_out = [type](const Core& core) {
        return type == SyncCoreType::AIVOnly ? core.part == Part::cube
                                             : type == SyncCoreType::AICOnly && core.is_lane();
    };
    if (stays_out(machine.core)) return {};
    std::vector<Core> cores = cores_of_rank(machine.core.rank);
    std::erase_if(cores, stays_out);
    return cores;
}

constexpr Signal syncall_signal{"SYNCALL", Purpose::syncall, PIPE_S};

}  // namespace

void sync_all(SyncCoreType type) {
    trace_inner_barrier("SYNCALL");
    if (const std::vector<Core> cores = participants(type); !cores.empty())
        meet(syncall_signal, int(type), cores);
}

// The workspace counts all arrivals, and each core waits for the next multiple of their number.
void sync_all_through(int32_t* workspace, int32_t used_cores, SyncCoreType type) {
    machine.op = "SYNCALL";
    trace_inner_barrier("SYNCALL");
    const int32_t present = participants(type).size(), total = used_cores ? used_cores : present;
    if (!present) return;
    write_signal(syncall_signal, workspace, 1, true);
    const Cells cells{reinterpret_cast<const char*>(workspace)};
    await_cells(syncall_signal, cells, ((value_in(cells[0]) - 1) / total + 1) * total, comm::WaitCmp::GE);
}

void notify(void* signal, int32_t value, comm::NotifyOp how) {
    machine.op = "TNOTIFY";
    write_signal({"TNOTIFY", Purpose::notify, PIPE_S}, signal, value, how == comm::NotifyOp::AtomicAdd);
    trace_inner_barrier("TNOTIFY");
}

void await_signals(const WindowRef& signals, int32_t value, comm::WaitCmp how) {
    machine.op = "TWAIT";
    await_cells({"TWAIT", Purpose::notify, PIPE_S}, cells_of(signals), value, how);
}

// A kernel may poll, so a test that fails gives the other cores a turn. One that holds orders as a wait does.
bool test_signals(const WindowRef& signals, int32_t value, comm::WaitCmp how) {
    machine.op = "TTEST";
    const Cells cells = cells_of(signals);
    const bool holds = all_compare(cells, value, how);
    if (holds) await_cells({"TTEST", Purpose::notify, PIPE_S}, cells, value, how);
    else pause_core();
    return holds;
}

}  // namespace pto::shim
