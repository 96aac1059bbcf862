// How cores meet: cross-core flags, SYNCALL, and signals in global memory.
#pragma once

#include "control.hpp"
#include "views.hpp"

#define FFTS_MODE_VAL 0x2

void __builtin_cce_ffts_cross_core_sync(pipe_t pipe, uint64_t message);
void __builtin_cce_wait_flag_dev(int64_t id);
void __builtin_cce_set_intra_block(pipe_t pipe, int64_t id);
void __builtin_cce_wait_intra_block(pipe_t pipe, int64_t id);

// The counters are the runtime's own.
inline void set_ffts_base_addr(uint64_t) {}

namespace pto {

enum class SyncAllMode { Hard, Soft };
enum class SyncCoreType { AIVOnly, AICOnly, Mix };

inline uint16_t getFFTSMsg(uint16_t mode, uint16_t id) { return 1 | (mode & 3) << 4 | (id & 15) << 8; }

}  // namespace pto

namespace pto::comm {

enum class NotifyOp { AtomicAdd, Set };
enum class WaitCmp { EQ, NE, GT, GE, LT, LE };

}  // namespace pto::comm

namespace pto::shim {

void sync_all(SyncCoreType cores);
void sync_all_through(int32_t* workspace, int32_t used_cores, SyncCoreType cores);
void notify(void* signal, int32_t value, comm::NotifyOp how);
void await_signals(const WindowRef& signals, int32_t value, comm::WaitCmp how);
bool test_signals(const WindowRef& signals, int32_t value, comm::WaitCmp how);

}  // namespace pto::shim

namespace pto {

template <SyncCoreType Cores = SyncCoreType::AIVOnly> PTO_INLINE void SYNCALL() { shim::sync_all(Cores); }

template <SyncAllMode Mode, SyncCoreType Cores = SyncCoreType::AIVOnly, class G>
PTO_INLINE void SYNCALL(G& workspace, int32_t used_cores = 0) {
    if constexpr (Mode == SyncAllMode::Hard) shim::sync_all(Cores);
    else shim::sync_all_through(workspace.base, used_cores, Cores);
}

}  // namespace pto

namespace pto::comm {

template <class G> PTO_INLINE void TNOTIFY(G& signal, int32_t value, NotifyOp how) {
    static_assert(G::Kind::element == shim::i32, "TNOTIFY: the signal is not of i32");
    shim::notify(signal.base, value, how);
}

template <class G> PTO_INLINE void TWAIT(G& signals, int32_t value, WaitCmp how) {
    static_assert(G::Kind::element == shim::i32, "TWAIT: the signal is not of i32");
    shim::await_signals(shim::window_of(PTO_WINDOW(signals)), value, how);
}

template <class G> PTO_INLINE bool TTEST(G& signals, int32_t value, WaitCmp how) {
    static_assert(G::Kind::element == shim::i32, "TTEST: the signal is not of i32");
    return shim::test_signals(shim::window_of(PTO_WINDOW(signals)), value, how);
}

}  // namespace pto::comm
