// Tile with the members that pto-isa's has, its aliases, and the ways to give one an address.
#pragma once

#include "constants.hpp"

#define RowMaskInternal valid_rows
#define ColMaskInternal valid_cols

namespace pto::shim::ops {
// With this base, a call finds its op by a tile among the arguments, as it does in pto-isa without `using
// namespace`.
struct Associated {};
}  // namespace pto::shim::ops

namespace pto {

template <TileType Space, class T, int R, int C, BLayout Outer = BLayout::RowMajor, int VR = R, int VC = C,
          SLayout Inner = SLayout::NoneBox, int Fractal = 512, PadValue Pad = PadValue::Null,
          CompactMode Packing = CompactMode::Null>
struct Tile : PlainTile<Space, T, R, C, Outer, VR, VC, Inner, Fractal, Pad, Packing>, shim::ops::Associated {
    using Tile::PlainTile::PlainTile;
    using TileDType = T*;

    static constexpr TileType Loc = Space;
    static constexpr BLayout BFractal = Outer;
    static constexpr SLayout SFractal = Inner;
    static constexpr PadValue PadVal = Pad;
    static constexpr CompactMode Compact = Packing;
    static constexpr bool isRowMajor = Outer == BLayout::RowMajor, isBoxedLayout = Inner != SLayout::NoneBox;
    static constexpr bool isInnerRowMajor = Inner == SLayout::RowMajor,
                          isInnerColMajor = Inner == SLayout::ColMajor;
    static constexpr int Rows = R, Cols = C, ValidRow = VR, ValidCol = VC, Numel = R * C,
                         SFractalSize = Fractal;
    static constexpr int RowStride = isRowMajor ? C : 1, ColStride = isRowMajor ? 1 : R;
    static constexpr int InnerRows = Tile::box_rows, InnerCols = Tile::box_cols,
                         InnerNumel = InnerRows * InnerCols;

    template <int Size = VR, std::enable_if_t<Size != DYNAMIC, int> = 0>
    static constexpr unsigned GetValidRow() {
        return VR;
    }
    template <int Size = VC, std::enable_if_t<Size != DYNAMIC, int> = 0>
    static constexpr unsigned GetValidCol() {
        return VC;
    }
    template <int Size = VR, std::enable_if_t<Size == DYNAMIC, bool> = 0> unsigned GetValidRow() const {
        return this->valid_rows;
    }
    template <int Size = VC, std::enable_if_t<Size == DYNAMIC, bool> = 0> unsigned GetValidCol() const {
        return this->valid_cols;
    }

    // They only change how a product rounds, and no value of such a kernel is compared.
    void SetMadTF32Mode(RoundMode = RoundMode::CAST_ROUND) {}
    void ResetMadMode() {}

    void SetValidRow(unsigned rows) {
        static_assert(VR == DYNAMIC, "SetValidRow: the axis is static");
        this->valid_rows = int(rows);
    }
    void SetValidCol(unsigned cols) {
        static_assert(VC == DYNAMIC, "SetValidCol: the axis is static");
        this->valid_cols = int(cols);
    }
};

#define PTO_TILE_ALIASES(NAME, SPACE, OUTER, INNER, FRACTAL)                                                 \
    template <class T, int R, int C, int VR = R, int VC = C>                                                 \
    using NAME = Tile<TileType::SPACE, T, R, C, OUTER, VR, VC, SLayout::INNER, FRACTAL>;                     \
    template <class T, int R, int C, int VR = R, int VC = C>                                                 \
    using NAME##Compact = Tile<TileType::SPACE, T, R, C, OUTER, VR, VC, SLayout::INNER, FRACTAL,             \
                               PadValue::Null, CompactMode::Normal>;
PTO_TILE_ALIASES(TileLeft, Left, shim::on_a5 ? BLayout::ColMajor : BLayout::RowMajor, RowMajor, 512)
PTO_TILE_ALIASES(TileRight, Right, BLayout::RowMajor, ColMajor, 512)
PTO_TILE_ALIASES(TileAcc, Acc, BLayout::ColMajor, RowMajor, 1024)
PTO_TILE_ALIASES(TileLeftScale, ScaleLeft, BLayout::RowMajor, RowMajor, 32)
PTO_TILE_ALIASES(TileRightScale, ScaleRight, BLayout::ColMajor, ColMajor, 32)
#undef PTO_TILE_ALIASES

template <class T> constexpr bool is_tile_data_v = shim::is_tile<T>;

namespace shim {
constexpr size_t kib_on_a3[] = {192, 512, 64, 64, 128, 1, 2, 0, 0},
                 kib_on_a5[] = {256, 512, 64, 64, 256, 4, 4, 4, 4};
}

template <size_t Address, class T> void TASSIGN(T& tile) {
    static_assert(Address + T::Numel * T::size <=
                      1024 * (shim::on_a5 ? shim::kib_on_a5 : shim::kib_on_a3)[int(T::Loc)],
                  "TASSIGN: the tile leaves its space");
    static_assert(Address % 32 == 0, "TASSIGN: the address is not a multiple of 32");
    TASSIGN(tile, Address);
}

// It goes by the strides of an unboxed tile, whatever the layout.
template <class D, class S> void TSUBVIEW(D& dst, S& src, uint16_t row, uint16_t col) {
    static_assert(D::Loc == S::Loc, "TSUBVIEW: the tiles are in different spaces");
    shim::alias(dst, src);
    dst.address += (row * S::RowStride + col * S::ColStride) * S::size;
}

}  // namespace pto
