// Flags, barriers and core numbers. One thread runs the ops in order, so flags and barriers are only traced.
#pragma once

#include "platform.hpp"

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_FIX, PIPE_ALL };
enum event_t : int { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };
enum cache_line_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum mem_dsb_t : int { DSB_ALL, DSB_DDR };

namespace pto::shim {

void trace_set(int flag);
void trace_wait(int flag);
void trace_barrier(pipe_t pipe);

// The hardware orders an op that has a phase in ways that no flag shows.
void trace_phase();

int64_t about_block(int question);

}  // namespace pto::shim

// These can be a third of a kernel's statements, so each is one call with one constant.
#define PTO_FLAG(FROM, TO, EVENT) pipe_t{FROM} + 8 * pipe_t{TO} + 64 * event_t{EVENT}
#define set_flag(FROM, TO, EVENT) ::pto::shim::trace_set(PTO_FLAG(FROM, TO, EVENT))
#define wait_flag(FROM, TO, EVENT) ::pto::shim::trace_wait(PTO_FLAG(FROM, TO, EVENT))
#define pipe_barrier ::pto::shim::trace_barrier

inline void set_mask_norm() {}
inline void set_vector_mask(uint64_t, uint64_t) {}
inline void dcci(const void*, cache_line_t) {}
inline void dsb(mem_dsb_t) {}

inline int64_t get_block_idx() { return pto::shim::about_block(0); }
inline int64_t get_block_num() { return pto::shim::about_block(1); }
inline int64_t get_subblockid() { return pto::shim::about_block(2); }
inline int64_t get_subblockdim() { return pto::shim::about_block(3); }
