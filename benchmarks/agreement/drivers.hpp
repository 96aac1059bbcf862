// Loops that push blocks of 16 x 16 elements through one conversion of the shim.
#include "pto/pto-inst.hpp"
using namespace pto;

constexpr int side = 16, block = side * side;

// How many of T hold a block: an int4b_t is two elements.
template <class T> constexpr int span = block;
template <> constexpr int span<int4b_t> = block / 2;

template <class T> using Accumulator = Tile<TileType::Acc, T, side, side, BLayout::ColMajor, side, side,
                                            SLayout::RowMajor, 1024>;
using ColumnWords = Tile<TileType::Scaling, uint64_t, 1, side>;

template <class T> void copy(T* to, const T* from, int count) {
    __builtin_memcpy(to, from, count * sizeof(T));
}

template <class D, class S>
void by_tcvt(D* dst, S* src, int blocks, RoundMode rounding, SaturationMode saturation) {
    Tile<TileType::Vec, S, 1, block> in;
    Tile<TileType::Vec, D, 1, block> out;
    TASSIGN(in, 0);
    TASSIGN(out, block * sizeof(S));
    for (int i = 0; i < blocks; ++i) {
        copy(in.data(), src + i * block, block);
        TCVT(out, in, rounding, saturation);
        copy(dst + i * block, out.data(), block);
    }
}

// Calls `drain(index, accumulator, words)` for each block. One box of an accumulator lies row by row.
template <class S, class Drain> void for_each_block(S* src, uint64_t* words, int blocks, Drain drain) {
    Accumulator<S> acc;
    ColumnWords fp;
    TASSIGN(acc, 0);
    TASSIGN(fp, 0);
    for (int i = 0; i < blocks; ++i) {
        copy(acc.data(), src + i * block, block);
        copy(fp.data(), words + i * side, side);
        drain(i, acc, fp);
    }
}

enum Payload { none, scalar, vec };

template <Payload P, ReluPreMode Relu, class D, class S>
void by_store(D* dst, S* src, uint64_t* words, int blocks) {
    using Acc = Accumulator<S>;
    using Window = GlobalTensor<D, Shape<1, 1, 1, side, side>, Stride<block, block, block, side, 1>>;
    for_each_block(src, words, blocks, [&](int i, Acc& acc, ColumnWords& fp) {
        Window window(dst + i * block);
        constexpr AtomicType plain = AtomicType::AtomicNone;
        if constexpr (P == vec) TSTORE_FP<Acc, Window, ColumnWords, plain, Relu>(window, acc, fp);
        else if constexpr (P == scalar) TSTORE<Acc, Window, plain, Relu>(window, acc, words[i * side]);
        else TSTORE<Acc, Window, plain, Relu>(window, acc);
    });
}

// For 16-bit results only, whose box is a whole block.
template <Payload P, ReluPreMode Relu, class D, class S>
void by_move(D* dst, S* src, uint64_t* words, int blocks) {
    using Acc = Accumulator<S>;
    using Mat = Tile<TileType::Mat, D, side, side, BLayout::ColMajor, side, side, SLayout::RowMajor>;
    Mat out;
    TASSIGN(out, 0);
    for_each_block(src, words, blocks, [&](int i, Acc& acc, ColumnWords& fp) {
        if constexpr (P == vec) TMOV_FP<Mat, Acc, ColumnWords, Relu>(out, acc, fp);
        else if constexpr (P == scalar) TMOV<Mat, Acc, Relu>(out, acc, words[i * side]);
        else TMOV<Mat, Acc, Relu>(out, acc);
        copy(dst + i * block, out.data(), block);
    });
}

template <class D, class S>
void by_micro_op(D* dst, S* src, uint64_t* words, float* slopes, int blocks, Payload payload, PreQuant mode,
                 PreRelu relu, Clauses clauses) {
    float* column_slopes = CASTPTR<TileType::Scaling, float>(side * sizeof(uint64_t));
    for_each_block(src, words, blocks, [&](int i, Accumulator<S>& acc, ColumnWords& fp) {
        if (payload == vec) clauses.pre_quant(mode, fp.data());
        else clauses.pre_quant(mode, __builtin_bit_cast(float, uint32_t(words[i * side])));
        copy(column_slopes, slopes + i * side, side);
        if (relu == PreRelu::vector_relu) clauses.pre_relu(relu, column_slopes);
        else clauses.pre_relu(relu, slopes[i * side]);
        MTE_L0C_GM(dst + i * span<D>, acc.data(), side, side, side, side, clauses);
    });
}
