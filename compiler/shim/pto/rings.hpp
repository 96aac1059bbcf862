// TPipe and its ops: a ring of slots through which the cube and its two lanes hand each other tiles or
// windows.
#pragma once

#include "load.hpp"
#include "slice.hpp"

namespace pto {

enum TileSplitAxis : uint8_t {
    TILE_NO_SPLIT,
    TILE_UP_DOWN,
    TILE_LEFT_RIGHT,
    TILE_UP_DOWN_ODD,
    TILE_LEFT_RIGHT_ODD
};

// On a3 every ring goes through global memory, and the last two do not exist.
enum Direction : uint8_t { DIR_C2V = 1, DIR_V2C = 2, DIR_BOTH = 3, DIR_C2V_GM = 5, DIR_V2C_GM = 6 };

enum class LayoutMode_t { NZ2NZ, NZ2ND, NZ2DN };

}  // namespace pto

// The modes that convert without a payload, those with one word, and those with a word for each column.
enum class QuantMode_t {
    NoQuant,
    F322F16,
    F322BF16,
    REQ8,
    DEQF16,
    QF322B8_PRE,
    QF322F16_PRE,
    QF322BF16_PRE,
    QS322BF16_PRE,
    QF322HIF8_PRE,
    QF322FP8_PRE,
    VREQ8,
    VDEQF16,
    VQF322B8_PRE,
    VQS322BF16_PRE,
};

namespace pto::shim {

// One core's end of a ring.
struct Ring {
    int flag, direction;
    int64_t slot_size, slots, local_slots;
    void* global_slots;
    uint32_t vec_slots, mat_slots;
    bool is_declared_unsplit;
    int64_t produced = 0, consumed = 0;
    bool has_sent_unsplit = false;
};

// A lane's part of each entry.
struct Share {
    TileSplitAxis split;
    int64_t lane;
};

enum class Payload { none, word, table };

// What a push makes of its tile. `slot` is the tile that it writes in a ring that is not in global memory.
struct Delivery {
    Dtype dtype;
    const TileRef* slot = nullptr;
    ReluPreMode relu = ReluPreMode::NoRelu;
    Payload payload = Payload::none;
    bool mistakes_sums = false;  // its mode is for the other type of accumulator
    LayoutMode_t layout = LayoutMode_t::NZ2ND;
};

void open_ring(const Ring& ring);
void push_tile(Ring& ring, const TileRef& tile, Share share, const Delivery& delivery);
void pop_tile(Ring& ring, TileRef& tile, Share share);
void free_tile(Ring& ring, TileSplitAxis split);
void* allocate_window(Ring& ring, const WindowForm& form, TileSplitAxis split);
void push_window(Ring& ring, TileSplitAxis split);
void* pop_window(Ring& ring, const WindowForm& form, TileSplitAxis split);
void free_window(Ring& ring, TileSplitAxis split);
void close_ring(Ring& ring);

void set_payload_word(float scale, Dtype dtype);
void set_payload_table(const TileRef& words);

template <class T> constexpr bool is_tile = requires { T::loc; };

template <class T> using SlotWindow = GlobalTensor<T, Shape<1, 1, 1, -1, -1>, Stride<1, 1, 1, -1, 1>>;

template <QuantMode_t Mode, class Sum> auto quantized_element() {
    using enum QuantMode_t;
    if constexpr (Mode == NoQuant) return Sum();
    else if constexpr (Mode == F322F16 || Mode == QF322F16_PRE || Mode == DEQF16 || Mode == VDEQF16)
        return half();
    else if constexpr (Mode == REQ8 || Mode == VREQ8 || Mode == QF322B8_PRE || Mode == VQF322B8_PRE)
        return int8_t();
    else if constexpr (Mode == QF322HIF8_PRE) return hifloat8_t();
    else if constexpr (Mode == QF322FP8_PRE) return float8_e4m3_t();
    else return bfloat16_t();
}

constexpr bool mode_takes(QuantMode_t mode, Dtype sums) {
    using enum QuantMode_t;
    const bool takes_integers = mode == REQ8 || mode == VREQ8 || mode == DEQF16 || mode == VDEQF16 ||
                                mode == QS322BF16_PRE || mode == VQS322BF16_PRE;
    return mode == NoQuant || sums == (takes_integers ? i32 : f32);
}

template <class T, TileSplitAxis Split> PTO_INLINE void push_to_lanes(Ring& ring, T& tile) {
    static_assert(Split == TILE_NO_SPLIT || T::size == 4, "TPUSH: a split needs elements of 4 bytes");
    static_assert(Split != TILE_LEFT_RIGHT || T::Cols % 32 == 0,
                  "TPUSH: the split columns are no multiple of 32");
    Tile<TileType::Vec, typename T::DType, T::Rows / (1 + (Split == TILE_UP_DOWN)),
         T::Cols / (1 + (Split == TILE_LEFT_RIGHT))>
        slot;
    static_assert(acc_move_rules<decltype(slot), T, false>());
    push_tile(ring, tile, {Split, 0}, {T::dtype, &slot});
}

template <class T, TileSplitAxis Split> PTO_INLINE void push_to_cube(Ring& ring, T& tile, int32_t lane) {
    static_assert(T::format & (ND | NZ), "TPUSH: there is no push from this layout");
    Tile<TileType::Mat, typename T::DType, T::Rows * (1 + (Split == TILE_UP_DOWN)),
         T::Cols * (1 + (Split == TILE_LEFT_RIGHT)), BLayout::ColMajor>
        slot;
    static_assert(insert_rules<decltype(slot), T>());
    push_tile(ring, tile, {Split, lane}, {T::dtype, &slot});
}

}  // namespace pto::shim

namespace pto {

template <uint8_t Flag, uint8_t Way, uint32_t SlotSize, uint32_t Slots, uint32_t LocalSlots = 2,
          bool NoSplit = false, bool HasPhase = false>
struct TPipe : shim::Ring {
    static constexpr bool is_global = shim::on_a3 || Way > DIR_BOTH, has_phase = HasPhase;
    struct RingFiFo {
        static constexpr uint32_t SLOT_SIZE = SlotSize, SLOT_NUM = Slots, LOCAL_SLOT_NUM = LocalSlots;
    };

    static_assert(Way == DIR_C2V || Way == DIR_V2C || Way == DIR_BOTH ||
                      (shim::on_a5 && (Way == DIR_C2V_GM || Way == DIR_V2C_GM)),
                  "TPipe: there is no such direction");
    static_assert(Slots > 0 && LocalSlots > 0, "TPipe: there are no slots");
    static_assert(Flag + (Way == DIR_BOTH ? 3 : 1) < 16, "TPipe: a flag id is above 15");

    PTO_INLINE explicit TPipe(void* global_slots, uint32_t vec_slots, uint32_t mat_slots)
        : Ring{Flag, Way, SlotSize, Slots, LocalSlots, global_slots, vec_slots, mat_slots, NoSplit} {
        shim::open_ring(*this);
    }
    PTO_INLINE ~TPipe() { shim::close_ring(*this); }
};

template <LayoutMode_t Layout = LayoutMode_t::NZ2ND, QuantMode_t Mode = QuantMode_t::NoQuant,
          ReluPreMode Relu = ReluPreMode::NoRelu>
struct FixpipeParams {
    static constexpr LayoutMode_t layout = Layout;
    static constexpr QuantMode_t mode = Mode;
    static constexpr ReluPreMode relu = Relu;
};

template <class Out> PTO_INLINE void SET_QUANT_SCALAR(float scale) {
    shim::set_payload_word(scale, shim::dtype_of<Out>);
}

template <class T> PTO_INLINE void SET_QUANT_VECTOR(T& words) {
    static_assert(T::loc == TileType::Scaling, "SET_QUANT_VECTOR: the tile is not in the scaling space");
    shim::set_payload_table(words);
}

template <class Pipe, class T, TileSplitAxis Split>
    requires shim::is_tile<T>
PTO_INLINE void TPUSH(Pipe& pipe, T& tile, int32_t lane = get_subblockid()) {
    using namespace shim;
    static_assert(T::is_acc || T::is_vec, "TPUSH: the tile is not in acc or vec");
    if constexpr (Pipe::is_global) {
        static_assert(store_rules<T, SlotWindow<typename T::DType>, AtomicType::AtomicNone, false, false>());
        if constexpr (Pipe::has_phase && T::is_acc) trace_phase();
        push_tile(pipe, tile, {Split, lane}, {T::dtype});
    } else {
        static_assert(Split <= TILE_LEFT_RIGHT, "TPUSH: an odd split needs a ring in global memory");
        if constexpr (T::is_acc) push_to_lanes<T, Split>(pipe, tile);
        else push_to_cube<T, Split>(pipe, tile, lane);
    }
}

template <class Pipe, class T, class Params> PTO_INLINE void TPUSH(Pipe& pipe, T& tile) {
    using namespace shim;
    using Out = decltype(quantized_element<Params::mode, typename T::DType>());
    static_assert(T::is_acc, "TPUSH: a conversion needs an acc tile");
    static_assert(on_a5 || !(dtype_of<Out> & fp8), "TPUSH: the accumulator cannot become this element type");
    constexpr Payload payload = Params::mode >= QuantMode_t::VREQ8  ? Payload::table
                                : Params::mode >= QuantMode_t::REQ8 ? Payload::word
                                                                    : Payload::none;
    constexpr bool mistakes_sums = !mode_takes(Params::mode, T::dtype);
    if constexpr (Pipe::is_global) {
        push_tile(pipe, tile, {},
                  {dtype_of<Out>, nullptr, Params::relu, payload, mistakes_sums, Params::layout});
    } else {
        Tile<TileType::Vec, Out, T::Rows, T::Cols,
             Params::layout == LayoutMode_t::NZ2ND ? BLayout::RowMajor : BLayout::ColMajor, T::Rows, T::Cols,
             Params::layout == LayoutMode_t::NZ2NZ ? SLayout::RowMajor : SLayout::NoneBox>
            slot;
        push_tile(pipe, tile, {}, {dtype_of<Out>, &slot, Params::relu, payload, mistakes_sums});
    }
}

template <class Pipe, class T, TileSplitAxis Split>
    requires shim::is_tile<T>
PTO_INLINE void TPOP(Pipe& pipe, T& tile, int32_t lane = get_subblockid()) {
    using namespace shim;
    static_assert(T::is_vec || T::is_mat, "TPOP: the tile is not in vec or mat");
    if constexpr (Pipe::is_global) {
        static_assert(load_kind_rules<typename T::Kind, WindowKind<typename T::DType, Layout::ND>>());
    }
    pop_tile(pipe, tile, {Split, lane});
}

template <class Pipe, TileSplitAxis Split> PTO_INLINE void TFREE(Pipe& pipe) { shim::free_tile(pipe, Split); }

// The ISA has no such overload, and g++ would spell out every type to say so.
template <class Pipe, class T, TileSplitAxis Split>
    requires shim::is_tile<T>
void TFREE(Pipe&, T&) {
    static_assert(sizeof(T) == 0, "TFREE: the entry is a tile, and only a window can be named");
}

#define PTO_WINDOW_ENTRY(NAME, ...)                                                                          \
    template <class Pipe, class G, TileSplitAxis Split>                                                      \
        requires(!shim::is_tile<G>)                                                                          \
    PTO_INLINE void NAME(Pipe& pipe, G& entry) {                                                             \
        static_assert(Pipe::is_global, #NAME ": a window needs a ring in global memory");                    \
        __VA_ARGS__;                                                                                         \
    }
PTO_WINDOW_ENTRY(TALLOC, entry.base = (typename G::DType*)shim::allocate_window(pipe, G::form, Split))
PTO_WINDOW_ENTRY(TPUSH, shim::push_window(pipe, Split))
PTO_WINDOW_ENTRY(TPOP, entry.base = (typename G::DType*)shim::pop_window(pipe, G::form, Split))
PTO_WINDOW_ENTRY(TFREE, shim::free_window(pipe, Split))
#undef PTO_WINDOW_ENTRY

}  // namespace pto
