// Flags, barriers, buffer tokens, the vector mask and core numbers. A core runs its ops in order, so what
// orders pipes is only traced.
#pragma once

#include "platform.hpp"

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_FIX, PIPE_ALL };
enum event_t : int { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };
enum cache_line_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum mem_dsb_t : int { DSB_ALL, DSB_DDR };

namespace pto::shim {

// The hardware orders an op that has a phase in ways that no flag shows.
void trace_phase();

// For a kernel that must not rely on the vector mask that it starts with.
void inherit_vector_mask();

int64_t about_block(int question);

// What compiler/runner/guards.py puts at the guards of a kernel.
void enter_guard(bool is_cube);
void leave_guard();
[[noreturn]] void meet_foreign_guard(bool is_cube);

}  // namespace pto::shim

namespace pto {

// It waits for event objects, which no compiler's output has.
template <class... Events> void TSYNC(Events&...) {
    static_assert(sizeof...(Events) == 0, "TSYNC: an operand is not an event");
}

}  // namespace pto

// The runtime defines these, since they can be a third of a kernel's statements.
void set_flag(pipe_t from, pipe_t to, int event);
void wait_flag(pipe_t from, pipe_t to, int event);
void pipe_barrier(pipe_t pipe);
void get_buf(pipe_t pipe, int64_t token, bool mode);
void rls_buf(pipe_t pipe, int64_t token, bool mode);

void set_mask_norm();
void set_mask_count();
void set_vector_mask(uint64_t high, uint64_t low);

// These decide when another core, or a transfer, sees a scalar access to GM. No such access is traced.
inline void dcci(const void*, cache_line_t) {}
inline void dsb(mem_dsb_t) {}

inline int64_t get_block_idx() { return pto::shim::about_block(0); }
inline int64_t get_block_num() { return pto::shim::about_block(1); }
inline int64_t get_subblockid() { return pto::shim::about_block(2); }
inline int64_t get_subblockdim() { return pto::shim::about_block(3); }
