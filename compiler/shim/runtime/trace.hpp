// What a launch issued, for the race checker: ops with their pipes and bytes, flags, barriers and signals.
// compiler/trace.py holds the other end of the format.
#pragma once

#include <string_view>

#include "../pto/control.hpp"
#include "cores.hpp"
#include "overlap.hpp"

namespace pto::shim {

// The order that the ISA's code for a vector op gives by itself.
enum class Inner {
    none,
    barrier,       // a vector barrier somewhere inside, which may cover the op's own bytes
    last_barrier,  // one at its end, on every path
    flags,         // a handover to the scalar pipe and back, on some paths
};

inline Inner on_a3_only(Inner inner) { return machine.is_a5 ? Inner::none : inner; }

// Starts an op. Traps name it, and the bytes touched from here on are its own.
void issue(const char* op, pipe_t pipe);

// Starts an op that some sources put on one pipe, and some on the other.
void issue_on_either(const char* op, pipe_t pipe, pipe_t other);

void issue_vector(const char* op, Inner inner);

// A flag that an op is sure to set and wait for between two of its steps.
void trace_handover(pipe_t from, pipe_t to);

// What an op that spans cores issues between its steps: a flag with an id that kernels use too, or PIPE_ALL.
void trace_inner_flags(const char* op, pipe_t from, pipe_t to, int event);
void trace_inner_barrier(const char* op);

// The events from here on are those of the running core.
void trace_core();

// Returns the number by which waits name the raise.
int64_t trace_raise(const Signal& signal);
void trace_await(const Signal& signal, const std::vector<int64_t>& raises);
void trace_unanswered(const Signal& signal, const std::vector<Core>& owing);

// Notes an operand of the current op, if a3's vector pipe may chain two ops through it without a barrier.
void trace_operand(const TileRef& tile);

// `origin` counts bytes, and the offsets elements.
void trace_bytes(Use use, const Memory& memory, int64_t origin, int element_size, const Offsets& rows,
                 const Offsets& cols);

// Without a reference, only this tells whether two cores that store to one place store the same.
void trace_stored_values(const std::vector<Bits>& elements);

// Notes that the current op's operands overlap, once for each op and harm.
void trace_overlap(Harm harm);

// Nothing more is traced.
void cut_trace();

// Its last record says whether it is whole, or was cut at the limit.
std::string_view finished_trace();

}  // namespace pto::shim
