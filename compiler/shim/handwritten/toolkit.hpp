// What the NPU's compiler, acl.h and kernel_operator.h give a kernel and the function that launches it.
#pragma once

#include "../pto/signals.hpp"
#include "../pto/sites.hpp"

#define __aicore__
#define __host__
#define __tf__
#define __in__
#define __out__
#define __inout__
#define __mix__(...)
#define __fp16 half
#define GM_ADDR uint8_t*
#define KERNEL_TASK_TYPE_DEFAULT(...)

#define PTO_SYNCALL_AIC_KERNEL_META(...)
#define PTO_SYNCALL_AIV_KERNEL_META(...)
#define PTO_SYNCALL_MIX_AIC_KERNEL_META(...)

#define PTO_INTERNAL inline
#define PTO_INST inline
#define PTO_STATIC_ASSERT(...) static_assert(__VA_ARGS__)
// As in a build without _DEBUG.
#define PTO_ASSERT(...) ((void)0)
#define PTO_CPU_ASSERT(...) ((void)0)

using float16_t = half;
using float32_t = float;
// The host's half is its bits.
using aclFloat16 = uint16_t;
using aclrtStream = void*;
using aclError = int;
constexpr aclError ACL_SUCCESS = 0;
inline aclError aclrtSynchronizeStream(aclrtStream) { return ACL_SUCCESS; }
// The counters of flags between cores are the runtime's own.
inline int rtGetC2cCtrlAddr(uint64_t*, uint32_t*) { return 0; }

inline void ffts_cross_core_sync(pipe_t pipe, uint64_t message) {
    __builtin_cce_ffts_cross_core_sync(pipe, message);
}
inline void wait_flag_dev(int64_t id) { __builtin_cce_wait_flag_dev(id); }
inline void set_intra_block(pipe_t pipe, int64_t id) { __builtin_cce_set_intra_block(pipe, id); }
inline void wait_intra_block(pipe_t pipe, int64_t id) { __builtin_cce_wait_intra_block(pipe, id); }

// Kernels time themselves by this clock. It stands still, so that every run is the same.
inline int64_t get_sys_cnt() { return 0; }
// Each store says for itself whether it adds.
inline void set_atomic_none() {}

namespace pto {
template <class T> void SetFullVecMaskByDType() { set_vector_mask(-1, -1); }

// The host warms the L2 cache with it.
template <bool BySdma = true, int Lanes = -1> void PTO_PREFETCH(void*, uint64_t, aclrtStream) {}
}  // namespace pto

namespace AscendC {

// A lane's number is among the lanes of all blocks.
inline int64_t GetBlockIdx() { return get_block_idx() * get_subblockdim() + get_subblockid(); }
inline int64_t GetBlockNum() { return get_block_num(); }
inline int64_t GetSubBlockIdx() { return get_subblockid(); }
inline int64_t GetSubBlockNum() { return get_subblockdim(); }
template <pipe_t Pipe> void PipeBarrier() { pipe_barrier(Pipe); }

}  // namespace AscendC
