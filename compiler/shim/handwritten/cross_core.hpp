// The helpers by which pto-isa's attention kernels pass data between the cube and its lanes.
#pragma once

#include "toolkit.hpp"

namespace pto {

enum CVSyncMode : uint16_t {
    C_ALL_CORE_SYNC = 0,
    V_ALL_CORE_SYNC = 0,
    V_SUBCORES_SYNC = 1,
    CV_CORE_SYNC = 2
};
enum class SyncOpType { TSTORE_C2GM, TSTORE_V2GM, TMOV_C2UB, TINSERT_V2L1, TLOAD };
constexpr uint16_t CV_COMM_CTRL = 12;
constexpr int kCvCommSlotBytes = 512, kCvMaxCores = 25;

inline uint16_t _getFFTSMsg(CVSyncMode mode, uint16_t id) { return getFFTSMsg(mode, id); }

// A number that the cores of one block share. On a3 the cube tells it to the lanes, which wait for that.
template <int SlotBytes = kCvCommSlotBytes, int Cores = kCvMaxCores> int TSYNC_CVID(int block, uint8_t*) {
    if (shim::on_a3 && get_subblockdim() == 2) wait_flag_dev(CV_COMM_CTRL);
    else if (shim::on_a3) ffts_cross_core_sync(PIPE_MTE2, getFFTSMsg(CV_CORE_SYNC, CV_COMM_CTRL));
    return block;
}

// Data goes by `flag_id`, and credits come back by the next id.
template <SyncOpType Producer, SyncOpType Consumer> struct TSync_Custom {
    static constexpr bool is_c2v = Producer == SyncOpType::TSTORE_C2GM || Producer == SyncOpType::TMOV_C2UB;
    static constexpr pipe_t producer = is_c2v ? PIPE_FIX : PIPE_MTE3;
    static constexpr pipe_t consumer = Producer == SyncOpType::TMOV_C2UB      ? PIPE_V
                                       : Producer == SyncOpType::TINSERT_V2L1 ? PIPE_MTE1
                                                                              : PIPE_MTE2;
    static_assert(Consumer == SyncOpType::TLOAD && Producer != Consumer, "TSync_Custom: the ops are no pair");
    static_assert(shim::on_a5 || consumer == PIPE_MTE2,
                  "TSync_Custom: a3 passes data through global memory only");

    uint16_t flag_id;

    void record() const { raise(producer, flag_id, is_c2v); }
    void wait() const { await(consumer, flag_id, !is_c2v); }
    void allocate() const { await(producer, flag_id + 1, is_c2v); }
    // a5's cube gives its credits on MTE1, also where it has loaded on MTE2.
    void free() const { raise(shim::on_a5 && !is_c2v ? PIPE_MTE1 : consumer, flag_id + 1, !is_c2v); }

    static void raise(pipe_t pipe, int id, bool is_on_cube) {
        if (shim::on_a3) return ffts_cross_core_sync(pipe, getFFTSMsg(CV_CORE_SYNC, id));
        for (int lane = 0; lane <= is_on_cube; lane++) set_intra_block(pipe, id + 16 * lane);
    }
    static void await(pipe_t pipe, int id, bool is_on_cube) {
        if (shim::on_a3) return wait_flag_dev(id);
        for (int lane = 0; lane <= is_on_cube; lane++) wait_intra_block(pipe, id + 16 * lane);
    }
};

}  // namespace pto
