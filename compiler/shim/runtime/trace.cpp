#include "trace.hpp"

#include <algorithm>
#include <cstring>

#include "journal.hpp"
#include "last_use.hpp"
#include "sites.hpp"
#include "vector_mask.hpp"

namespace pto::shim {
namespace {

constexpr size_t most_records = 500'000;
constexpr int event_ids = 8, buffer_ids = 32;

// Fewer than 16 repeats of 256 bytes are never chained.
constexpr int64_t longest_unchained = 15 * 256;

// After the values of Use.
enum Entry : int32_t {
    operand = 3, operation, flag_set, flag_wait, barrier, token_get, token_release, whole, cut, overlap,
    core_switch, count_raise, count_await, counts_taken, count_missing, stored_values,
};

struct Rows {
    int64_t start, length, stride, count;
};

struct Record {
    int32_t entry;
    int32_t subject;  // a memory, a pipe, a flag, or how an op runs
    union {
        Rows rows;
        int64_t numbers[4];
        char name[sizeof(Rows)];
    };
};

std::vector<Record> records, overlaps;
size_t last_op = 0;
const char* issued_op = "";  // unlike machine.op, never a flag
bool is_cut = false, has_phase = false;
int64_t raise_count = 0;

Record named(Entry entry, int32_t subject, const char* name) {
    Record record{entry, subject, {}};
    strncpy(record.name, name, sizeof record.name - 1);
    return record;
}

bool is_event(int32_t entry) {
    return (entry >= operation && entry <= token_release) || entry == count_raise || entry == count_await;
}

void append(const Record& record) {
    if (is_event(record.entry)) journal_event(record.entry == operation ? record.name : nullptr);
    if (is_cut) return;
    is_cut = records.size() == most_records;
    if (!is_cut && is_event(record.entry)) note_event_site();
    if (!is_cut) return records.push_back(record);
    // An op with only some of its bytes would be judged wrongly.
    if (record.entry <= operand) records.resize(last_op);
}

void append_op(const char* op, pipe_t pipe, pipe_t other, Inner inner) {
    machine.op = issued_op = op;
    require_pipe(pipe);
    start_overlaps();
    if (pipe == PIPE_V) enter_vector_op(op);
    const Record record = named(operation, pipe + 8 * other + 64 * int(inner) + 256 * has_phase, op);
    has_phase = false;
    last_op = records.size();
    append(record);
}

void append_flag(Entry entry, pipe_t from, pipe_t to, int event) { append({entry, from + 8 * to + 64 * event, {}}); }

void append_kernel_flag(Entry entry, const char* op, pipe_t from, pipe_t to, int event) {
    machine.op = op;
    if (event < 0 || event >= event_ids) trap("there is no such event id", "%d", event);
    append_flag(entry, from, to, event);
}

void append_token(Entry entry, const char* op, pipe_t pipe, int64_t token, bool mode) {
    machine.op = op;
    if (token < 0 || token >= buffer_ids) trap("there is no such buffer id", "%ld", token);
    if (pipe == PIPE_ALL) trap("a buffer id is held by one pipe, not by all", "%ld", token);
    append({entry, int32_t(pipe + 8 * mode + 16 * token), {}});
}

void append_signal(Entry entry, const Signal& signal, bool is_unanswered = false) {
    append(named(entry, signal.pipe + 8 * int(signal.purpose) + 64 * is_unanswered + 128 * signal.counter, signal.op));
}

void append_core(Entry entry, const Core& core) { append({entry, int32_t(core.part), {{core.rank, core.block, 0, 0}}}); }

// Above a space's four bits stands one more than the part that owns it, if that is another core.
int32_t traced_number(const Memory& memory) {
    if (memory.number >= 0) return memory.number;
    const TileType loc = space_of(memory.number);
    if (is_own_space(loc)) return ~int32_t(loc);
    const int owner = loc == TileType::Vec ? int(Part::first_lane) + lane_of(memory.number) : int(Part::cube);
    return ~(int32_t(loc) | (owner + 1) << 4);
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

void issue(const char* op, pipe_t pipe) { append_op(op, pipe, pipe, Inner::none); }
void issue_on_either(const char* op, pipe_t pipe, pipe_t other) { append_op(op, pipe, other, Inner::none); }
void issue_vector(const char* op, Inner inner) { append_op(op, PIPE_V, PIPE_V, inner); }

void trace_phase() { has_phase = true; }

// The id is one that no kernel can name.
void trace_handover(pipe_t from, pipe_t to) {
    for (Entry entry : {flag_set, flag_wait}) append_flag(entry, from, to, event_ids);
}

void trace_inner_flags(const char* op, pipe_t from, pipe_t to, int event) {
    for (Entry entry : {flag_set, flag_wait}) append(named(entry, from + 8 * to + 64 * event, op));
}

void trace_inner_barrier(const char* op) { append(named(barrier, PIPE_ALL, op)); }

void trace_core() {
    if (machine.has_several_cores || machine.core != Core()) append_core(core_switch, machine.core);
}

int64_t trace_raise(const Signal& signal) {
    append_signal(count_raise, signal);
    return raise_count++;
}

void trace_await(const Signal& signal, const std::vector<int64_t>& raises) {
    append_signal(count_await, signal);
    for (size_t first = 0; first < raises.size(); first += std::size(Record().numbers)) {
        Record record{counts_taken, int32_t(std::min(raises.size() - first, std::size(Record().numbers))), {}};
        memcpy(record.numbers, &raises[first], record.subject * sizeof(int64_t));
        append(record);
    }
}

void trace_unanswered(const Signal& signal, const std::vector<Core>& owing) {
    append_signal(count_await, signal, true);
    for (const Core& core : owing) append_core(count_missing, core);
}

void trace_operand(const TileRef& tile) {
    if (machine.is_a5 || tile.form.loc != TileType::Vec) return;
    const int64_t length = int64_t(tile.valid_rows) * tile.valid_cols * size_of(tile.form.dtype);
    const bool is_contiguous = tile.form.format & (ND | ZN | ZZ) ? tile.valid_cols == tile.cols || tile.valid_rows == 1
                                                                 : tile.valid_rows == tile.rows || tile.valid_cols == 1;
    if (is_contiguous && length > longest_unchained) append({operand, 0, {{tile.address, length, 0, 1}}});
}

void trace_bytes(Use use, const Memory& memory, int64_t origin, int element_size, const Offsets& rows,
                 const Offsets& cols) {
    note_for_last_use(use, memory, origin, element_size, rows, cols);
    if (rows.empty() || cols.empty()) return;
    if (memory.number < 0) require_space(space_of(memory.number), memory.name, use == Use::write);
    if (is_cut) return;
    const int32_t number = traced_number(memory);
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
        append({int32_t(use), number, {alike}});
    }
}

void trace_stored_values(const std::vector<Bits>& elements) {
    uint64_t digest = 0;
    for (Bits bits : elements) digest = (digest ^ digest >> 29 ^ bits) * 0x9e3779b97f4a7c15 + 1;
    append({stored_values, 0, {{int64_t(digest), 0, 0, 0}}});
}

void trace_overlap(Harm harm) {
    const Record record = named(overlap, int32_t(harm), issued_op);
    const auto is_same = [&](const Record& other) { return !memcmp(&other, &record, sizeof record); };
    if (std::none_of(overlaps.begin(), overlaps.end(), is_same)) overlaps.push_back(record);
}

void cut_trace() { is_cut = true; }

std::string_view finished_trace() {
    records.insert(records.end(), overlaps.begin(), overlaps.end());
    records.push_back({is_cut ? cut : whole, 0, {}});
    return {reinterpret_cast<const char*>(records.data()), records.size() * sizeof(Record)};
}

}  // namespace pto::shim

void set_flag(pipe_t from, pipe_t to, int event) {
    pto::shim::append_kernel_flag(pto::shim::flag_set, "set_flag", from, to, event);
}

void wait_flag(pipe_t from, pipe_t to, int event) {
    pto::shim::append_kernel_flag(pto::shim::flag_wait, "wait_flag", from, to, event);
}

void get_buf(pipe_t pipe, int64_t token, bool mode) {
    pto::shim::append_token(pto::shim::token_get, "get_buf", pipe, token, mode);
}

void rls_buf(pipe_t pipe, int64_t token, bool mode) {
    pto::shim::append_token(pto::shim::token_release, "rls_buf", pipe, token, mode);
}

void pipe_barrier(pipe_t pipe) {
    pto::shim::append({pto::shim::barrier, pipe, {}});
}
