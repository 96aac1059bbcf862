#include "trace.hpp"

#include <algorithm>
#include <cstring>

namespace pto::shim {
namespace {

constexpr size_t most_records = 500'000;
constexpr int event_ids = 8;

// After the values of Use.
enum Entry : int32_t { plain_op = 3, op_through_scalar, flag_set, flag_wait, barrier };

struct Rows {
    int64_t start, length, stride, count;
};

struct Record {
    int32_t entry;
    int32_t subject;  // a memory, a pipe or a flag
    union {
        Rows rows;
        char name[sizeof(Rows)];
    };
};

std::vector<Record> records;
bool is_abandoned = false;

void append(const Record& record) {
    if (records.size() == most_records) is_abandoned = true;
    if (!is_abandoned) records.push_back(record);
}

void append_op(Entry entry, const char* op, pipe_t pipe) {
    machine.op = op;
    if (pipe == doubtful_pipe) is_abandoned = true;
    Record record{entry, pipe, {}};
    strncpy(record.name, op, sizeof record.name - 1);
    append(record);
}

void append_flag(Entry entry, const char* op, pipe_t from, pipe_t to, int event) {
    machine.op = op;
    if (event < 0 || event >= event_ids) trap("there is no such event id", "%d", event);
    if (from == to || from == PIPE_ALL || to == PIPE_ALL) is_abandoned = true;
    append({entry, from + 8 * to + 64 * event, {}});
}

struct Span {
    int64_t start, end;
};

void extend(std::vector<Span>& spans, Span next) {
    if (spans.empty() || next.start < spans.back().start || next.start > spans.back().end) {
        spans.push_back(next);
    } else {
        spans.back().end = std::max(spans.back().end, next.end);
    }
}

// Every sum of an outer and an inner offset, as rising spans that do not touch.
std::vector<Span> spans_of(const Offsets& outer, const Offsets& inner) {
    std::vector<Span> line, all, merged;
    for (int64_t offset : inner) extend(line, {offset, offset + 1});
    for (Span part : line) {
        for (int64_t offset : outer) extend(all, {offset + part.start, offset + part.end});
    }
    std::sort(all.begin(), all.end(), [](Span a, Span b) { return a.start < b.start; });
    for (Span span : all) extend(merged, span);
    return merged;
}

}  // namespace

void issue(const char* op, pipe_t pipe) { append_op(plain_op, op, pipe); }
void issue_through_scalar(const char* op, bool may) { append_op(may ? op_through_scalar : plain_op, op, PIPE_V); }

void trace_phase() { is_abandoned = true; }

void trace_bytes(Use use, const Memory& memory, int64_t origin, int element_size, const Offsets& rows,
                 const Offsets& cols) {
    if (is_abandoned || rows.empty() || cols.empty()) return;
    const bool runs_down = rows.size() > 1 && rows[1] == rows[0] + 1;
    const std::vector<Span> spans = runs_down ? spans_of(cols, rows) : spans_of(rows, cols);
    for (size_t first = 0, next; first < spans.size(); first = next) {
        const auto [start, end] = spans[first];
        const int64_t stride = first + 1 < spans.size() ? spans[first + 1].start - start : 0;
        for (next = first + 1; next < spans.size(); next++) {
            const int64_t shift = (next - first) * stride;
            if (spans[next].start != start + shift || spans[next].end != end + shift) break;
        }
        const Rows alike{origin + start * element_size, (end - start) * element_size, stride * element_size,
                         int64_t(next - first)};
        append({int32_t(use), memory.number, {alike}});
    }
}

std::string_view finished_trace() {
    return {reinterpret_cast<const char*>(records.data()), is_abandoned ? 0 : records.size() * sizeof(Record)};
}

}  // namespace pto::shim

void set_flag(pipe_t from, pipe_t to, int event) {
    pto::shim::append_flag(pto::shim::flag_set, "set_flag", from, to, event);
}

void wait_flag(pipe_t from, pipe_t to, int event) {
    pto::shim::append_flag(pto::shim::flag_wait, "wait_flag", from, to, event);
}

void pipe_barrier(pipe_t pipe) {
    pto::shim::append({pto::shim::barrier, pipe, {}});
}
