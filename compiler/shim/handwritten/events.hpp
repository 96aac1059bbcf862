// Events, which are flags and barriers under another name. The trace has what the NPU's headers issue for
// them.
#pragma once

#include "toolkit.hpp"

namespace pto {

// The upper byte is the op's pipe.
// clang-format off
enum class Op : uint16_t {
    SCALAR = PIPE_S << 8, SETFMATRIX, SET_IMG2COL_PADDING, SET_IMG2COL_RPT, TCI, TRESHAPE,
    MGATHER_VEC = PIPE_V << 8, MSCATTER, TABS, TADD, TADDDEQRELU, TADDRELUCONV, TADDS, TAND, TANDS, TAXPY,
    TCMP, TCMPS, TCOLARGMAX, TCOLARGMIN, TCOLEXPAND, TCOLEXPANDADD, TCOLEXPANDDIV, TCOLEXPANDEXPDIF,
    TCOLEXPANDMAX, TCOLEXPANDMIN, TCOLEXPANDMUL, TCOLEXPANDSUB, TCOLMAX, TCOLMIN, TCOLPROD, TCOLSUM, TCONCAT,
    TCVT, TDEINTERLEAVE, TDEQUANT, TDIV, TDIVS, TEXP, TEXPANDS, TFILLPAD_VEC, TFMOD, TFMODS, TFUSEDMULADD,
    TFUSEDMULADDRELU, TGATHER, TGATHERB, THISTOGRAM, TINTERLEAVE, TLOG, TLRELU, TMAX, TMAXS, TMIN, TMINS,
    TMOV_V2V, TMRGSORT, TMUL, TMULADDDST, TMULS, TNEG, TNOT, TOR, TORS, TPAIRREDUCESUM, TPARTADD, TPARTARGMAX,
    TPARTARGMIN, TPARTMAX, TPARTMIN, TPARTMUL, TPOW, TPOWS, TPRELU, TQUANT, TRANDOM, TRECIP, TRELU, TREM,
    TREMS, TROWARGMAX, TROWARGMIN, TROWEXPAND, TROWEXPANDADD, TROWEXPANDDIV, TROWEXPANDEXPDIF, TROWEXPANDMAX,
    TROWEXPANDMIN, TROWEXPANDMUL, TROWEXPANDSUB, TROWMAX, TROWMIN, TROWPROD, TROWSUM, TRSQRT, TSCATTER, TSEL,
    TSELS, TSHL, TSHLS, TSHR, TSHRS, TSORT32, TSQRT, TSUB, TSUBRELU, TSUBRELUCONV, TSUBS, TTRANS, TTRI, TXOR,
    TXORS, VECTOR,
    TGEMV = PIPE_M << 8, TMATMUL,
    TEXTRACT_M2LR = PIPE_MTE1 << 8, TIMG2COL, TMOV_M2B, TMOV_M2L, TMOV_M2R,
    MGATHER_MAT = PIPE_MTE2 << 8, TEXPANDS_MAT, TFILLPAD_MAT, TLOAD, TPREFETCH,
    TSTORE_MAT = PIPE_MTE3 << 8, TSTORE_VEC,
    TEXTRACT_A2M = PIPE_FIX << 8, TEXTRACT_V2M, TINSERT_A2M, TMOV_A2M, TMOV_A2V, TMOV_M2S, TMOV_V2M,
    TSTORE_ACC,
};
// clang-format on

// What an op returns. An event that is given it is set.
struct RecordEvent {};

namespace shim {

constexpr pipe_t pipe_of(Op op) { return pipe_t(int(op) >> 8); }
constexpr uint8_t no_counter = 0xFF;

template <class T> constexpr bool is_event = requires { T::IsCrossCore; };

}  // namespace shim

template <Op From, Op To, bool TakesNextId = true, event_t Id = EVENT_ID0> struct Event {
    static constexpr pipe_t srcPipe = shim::pipe_of(From), dstPipe = shim::pipe_of(To);
    static constexpr bool IsCrossCore =
        (From == Op::TMOV_A2V && (shim::on_a5 || dstPipe == PIPE_V)) ||
        ((From == Op::TMOV_V2M || From == Op::TEXTRACT_V2M) && (shim::on_a5 || dstPipe == PIPE_MTE1));
    static_assert(!IsCrossCore || !TakesNextId, "Event: one between cores needs an id of its own");

    const event_t token = TakesNextId ? shim::next_event_id(srcPipe, dstPipe) : Id;

    Event() = default;
    Event(RecordEvent) { Init(); }
    Event& operator=(RecordEvent) { return Init(); }
    Event& InitAddr(uint64_t) { return *this; }
    template <uint8_t Counter = shim::no_counter> Event& Record() { return Init<Counter>(); }

    template <uint8_t Counter = shim::no_counter> Event& Init() {
        static_assert(!IsCrossCore || Counter != shim::no_counter,
                      "Event: one between cores needs a counter");
        if constexpr (IsCrossCore && shim::on_a5) {
            for (int lane : {0, 16}) set_intra_block(srcPipe, Counter + lane);
        } else if constexpr (IsCrossCore) {
            ffts_cross_core_sync(srcPipe, getFFTSMsg(FFTS_MODE_VAL, Counter));
        } else if constexpr (srcPipe != dstPipe) {
            set_flag(srcPipe, dstPipe, token);
        }
        return *this;
    }

    // On a5 the wait for another core holds the pipe of the source op, not that of the target.
    template <uint8_t Counter = shim::no_counter> Event& Wait() {
        static_assert(!IsCrossCore || Counter != shim::no_counter,
                      "Event: one between cores needs a counter");
        if constexpr (IsCrossCore && shim::on_a5) wait_intra_block(srcPipe, Counter);
        else if constexpr (IsCrossCore) wait_flag_dev(Counter);
        else if constexpr (srcPipe != dstPipe) wait_flag(srcPipe, dstPipe, token);
        else if constexpr (shim::on_a3 || srcPipe == PIPE_MTE2 || srcPipe == PIPE_MTE3) pipe_barrier(srcPipe);
        return *this;
    }
};

template <class... Events> void WaitAllEvents(Events&... events) { (events.Wait(), ...); }

template <class... Events>
    requires(shim::is_event<Events> && ...)
void TSYNC(Events&... events) {
    WaitAllEvents(events...);
}

template <Op Of> void TSYNC() {
    constexpr pipe_t pipe = shim::pipe_of(Of);
    static_assert(shim::on_a3 || pipe == PIPE_MTE2 || pipe == PIPE_MTE3,
                  "TSYNC: a5 has no barrier for this pipe");
    pipe_barrier(pipe);
}

template <pipe_t From, pipe_t To> void PtoSetWaitFlag(event_t set = EVENT_ID0, event_t awaited = EVENT_ID0) {
    set_flag(From, To, set);
    wait_flag(From, To, awaited);
}

namespace shim {

template <size_t Position, class First, class... Rest> auto& nth(First& first, Rest&... rest) {
    if constexpr (Position == 0) return first;
    else return nth<Position - 1>(rest...);
}

// Every op takes events after its operands, and waits for them first. The runner puts this round each call.
template <class Call, class... Arguments>
RecordEvent after_events(int site, const char* mark, Call call, Arguments&&... arguments) {
    at(site, mark);
    const auto wait = []<class T>(T& argument) {
        if constexpr (is_event<T>) argument.Wait();
    };
    (wait(arguments), ...);
    constexpr size_t operands = (0 + ... + !is_event<std::remove_reference_t<Arguments>>);
    [&]<size_t... Positions>(std::index_sequence<Positions...>) {
        call(nth<Positions>(arguments...)...);
    }(std::make_index_sequence<operands>());
    return {};
}

}  // namespace shim
}  // namespace pto
