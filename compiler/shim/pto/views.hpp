// Tile and GlobalTensor, and the ops that only name bytes.
#pragma once

#include "descriptors.hpp"

namespace pto::shim {

void describe_tile(TileRef& tile, uint64_t form, int rows, int cols, int valid_rows, int valid_cols);
void describe_with_given_rows(TileRef& tile, uint64_t form, int rows, int cols, int valid_rows,
                              int valid_cols);
void set_valid_shape(TileRef& tile, unsigned rows, unsigned cols);
void* tile_pointer(TileType loc, int64_t address);
void* tile_data(const TileRef& tile);
void get_value(const TileRef& tile, uint32_t index, void* value);
void set_value(const TileRef& tile, uint32_t index, const void* value);
void alias(TileRef& dst, const TileRef& src);
WindowRef window_of(const WindowForm& form, void* base, const GivenAxes& shape, const GivenAxes& stride);

// All of a tile's type but its sizes. Most rules need no more, so a batch shares their instantiations.
template <TileType Loc, class T, BLayout Outer, SLayout Inner, int Fractal, PadValue Pad, CompactMode Compact,
          bool HasValid>
struct TileKind {
    using DType = T;
    static constexpr TileType loc = Loc;
    static constexpr Dtype dtype = dtype_of<T>;
    static constexpr int size = sizeof(T), fractal = Fractal;
    static constexpr PadValue pad = Pad;
    static constexpr bool is_vec = Loc == TileType::Vec, is_mat = Loc == TileType::Mat;
    static constexpr bool is_acc = Loc == TileType::Acc, is_compact = Compact == CompactMode::Normal;
    static constexpr bool is_row_major = Outer == BLayout::RowMajor, is_boxed = Inner != SLayout::NoneBox;
    static constexpr bool has_valid = HasValid;
    static constexpr Format format = !is_boxed                    ? (is_row_major ? ND : DN)
                                     : Inner == SLayout::RowMajor ? (is_row_major ? ZZ : NZ)
                                                                  : (is_row_major ? ZN : NN);

    static constexpr int box_line = Fractal == 1024 ? 16 : Fractal == 32 ? 2 : is_boxed ? 32 / size : 1;
    static constexpr int box_lines = Fractal == 512 && !is_boxed ? 1 : 16;
    static constexpr int box_rows = Inner == SLayout::RowMajor ? box_lines : box_line;
    static constexpr int box_cols = Inner == SLayout::RowMajor ? box_line : box_lines;
    static constexpr uint64_t packed_form =
        TileForm{dtype, Loc, format, Pad, Compact, box_rows, box_cols}.packed();

    static_assert(Fractal == 512 || Fractal == 1024 || Fractal == 32,
                  "Tile: the fractal size is not 32, 512 or 1024");
};

template <class Kind> struct Operand : TileRef, Kind {
    using DType = typename Kind::DType;

    DType* data() const { return static_cast<DType*>(tile_data(*this)); }
    int GetValidRow() const { return valid_rows; }
    int GetValidCol() const { return valid_cols; }

    DType GetValue(uint32_t index) const {
        static_assert(Kind::is_vec, "GetValue: the tile is not in vec");
        DType value;
        get_value(*this, index, &value);
        return value;
    }

    void SetValue(uint32_t index, DType value) {
        static_assert(Kind::is_vec, "SetValue: the tile is not in vec");
        set_value(*this, index, &value);
    }
};

template <int DynamicAxes, class... Values> GivenAxes give(Values... values) {
    static_assert(sizeof...(Values) == DynamicAxes || sizeof...(Values) == 5,
                  "Shape, Stride: the arguments are not one for each dynamic axis");
    return {sizeof...(Values), {values...}};
}

// What a Shape or a Stride holds. A window is built from these, so that neither need be instantiated.
template <int DynamicAxes> struct AxisValues {
    GivenAxes given;

    AxisValues() = default;
    template <class... Rest>
    AxisValues(int64_t first, Rest... rest) : given(give<DynamicAxes>(first, int64_t(rest)...)) {}
};

template <> struct AxisValues<0> {
    static constexpr GivenAxes given = {};

    AxisValues() = default;
    template <class... Rest> AxisValues(int64_t first, Rest... rest) { give<0>(first, int64_t(rest)...); }
};

// An axis as the type fixes it, or else as it was given.
inline int64_t axis_value(const int64_t* fixed, const GivenAxes& given, int axis) {
    if (axis < 0 || axis >= 5) return -1;
    if (fixed[axis] != DYNAMIC) return fixed[axis];
    int position = axis;
    for (int before = 0; before < axis; before++) position -= given.count < 5 && fixed[before] != DYNAMIC;
    return given.count == 0 ? 1 : given.values[position];
}

template <class T, Layout L> struct WindowKind {
    static constexpr Dtype element = dtype_of<T>;
    static constexpr int size = sizeof(T);
    static constexpr Format layout = format_of(L);
};

}  // namespace pto::shim

// A window as the runtime takes it: what its type fixes, and then what the object holds.
#define PTO_WINDOW(WINDOW) WINDOW.form, WINDOW.base, WINDOW.shape.given, WINDOW.stride.given

// The NPU headers cannot read back a static valid size that is not positive.
#define PTO_NEEDS_VALID(NAME, CONDITION)                                                                     \
    static_assert(CONDITION, NAME ": a static valid size is not positive")

namespace pto {

template <TileType Loc, class T, int R, int C, BLayout Outer = BLayout::RowMajor, int VR = R, int VC = C,
          SLayout Inner = SLayout::NoneBox, int Fractal = 512, PadValue Pad = PadValue::Null,
          CompactMode Compact = CompactMode::Null>
struct Tile : shim::Operand<shim::TileKind<Loc, T, Outer, Inner, Fractal, Pad, Compact,
                                           (VR > 0 || VR == DYNAMIC) && (VC > 0 || VC == DYNAMIC)>> {
    using Kind = typename Tile::TileKind;
    enum { Rows = R, Cols = C, ValidRow = VR, ValidCol = VC };

    static_assert(R > 0 && C > 0 && VR <= R && VC <= C, "Tile: the shape is empty or below the valid shape");
    static_assert(C % Kind::box_cols == 0 &&
                      (R % Kind::box_rows == 0 || R == 1 || Kind::is_vec || Fractal == 32),
                  "Tile: the shape is not a whole number of boxes");
    static_assert(Kind::is_boxed || (Kind::is_row_major ? C : R) * sizeof(T) % 32 == 0,
                  "Tile: a line is not a multiple of 32 bytes");

    PTO_INLINE Tile() { shim::describe_tile(*this, Kind::packed_form, R, C, VR, VC); }

    PTO_INLINE Tile(unsigned valid) {
        static_assert((VR == DYNAMIC && VC > 0) || (VR > 0 && VC == DYNAMIC),
                      "Tile: one valid size is given, which needs one dynamic and one positive axis");
        if constexpr (VR > 0) shim::describe_tile(*this, Kind::packed_form, R, C, VR, valid);
        else shim::describe_with_given_rows(*this, Kind::packed_form, R, C, valid, VC);
    }

    PTO_INLINE Tile(unsigned valid_rows, unsigned valid_cols) {
        static_assert(VR == DYNAMIC && VC == DYNAMIC,
                      "Tile: two valid sizes are given, but an axis is static");
        shim::describe_with_given_rows(*this, Kind::packed_form, R, C, valid_rows, valid_cols);
    }

    PTO_INLINE void SetValidShape(unsigned valid_rows, unsigned valid_cols) {
        static_assert(VR == DYNAMIC && VC == DYNAMIC, "SetValidShape: an axis is static");
        shim::set_valid_shape(*this, valid_rows, valid_cols);
    }
};

#define PTO_COUNT_DYNAMIC(A, B, C, D, E) ((A == -1) + (B == -1) + (C == -1) + (D == -1) + (E == -1))

#define PTO_AXES(NAME)                                                                                       \
    template <int64_t A = DYNAMIC, int64_t B = DYNAMIC, int64_t C = DYNAMIC, int64_t D = DYNAMIC,            \
              int64_t E = DYNAMIC>                                                                           \
    struct NAME : shim::AxisValues<PTO_COUNT_DYNAMIC(A, B, C, D, E)> {                                       \
        using NAME::AxisValues::AxisValues;                                                                  \
    };
PTO_AXES(Shape)
PTO_AXES(Stride)
#undef PTO_AXES

// An aggregate, since a constructor for each window type would be a large part of the build time.
template <class T, class ShapeType, class StrideType, Layout L = Layout::ND> struct GlobalTensor;

template <class T, int64_t D0, int64_t D1, int64_t D2, int64_t D3, int64_t D4, int64_t S0, int64_t S1,
          int64_t S2, int64_t S3, int64_t S4, Layout L>
struct GlobalTensor<T, Shape<D0, D1, D2, D3, D4>, Stride<S0, S1, S2, S3, S4>, L> {
    using DType = T;
    using Kind = shim::WindowKind<T, L>;
    // The static extents. The three outer axes count as one, which is DYNAMIC unless all are positive.
    enum : int64_t { outer = D0 > 0 && D1 > 0 && D2 > 0 ? D0 * D1 * D2 : DYNAMIC, d3 = D3, d4 = D4 };
    static constexpr shim::WindowForm form = {
        shim::dtype_of<T>, Kind::layout, {D0, D1, D2, D3, D4}, {S0, S1, S2, S3, S4}};

    T* base = nullptr;
    shim::AxisValues<PTO_COUNT_DYNAMIC(D0, D1, D2, D3, D4)> shape = {};
    shim::AxisValues<PTO_COUNT_DYNAMIC(S0, S1, S2, S3, S4)> stride = {};

    // It only gives a cast that pto-isa lacks one message, whatever the two types.
    template <class U, class D, class S, Layout M> explicit operator GlobalTensor<U, D, S, M>() const {
        static_assert(sizeof(U) == 0, "GlobalTensor: there is no cast to another type of window");
    }

    T* data() const { return base; }
    int64_t GetShape(int axis) const { return shim::axis_value(form.shape, shape.given, axis); }
    int64_t GetStride(int axis) const { return shim::axis_value(form.stride, stride.given, axis); }
};

// `address` is a byte offset into the tile's memory, or a pointer that came from `data()`.
void TASSIGN(shim::TileRef& tile, uint64_t address);

template <class T, class D, class S, Layout L>
PTO_INLINE void TASSIGN(GlobalTensor<T, D, S, L>& window, T* base) {
    window.base = base;
}

template <class D, class S> PTO_INLINE void TRESHAPE(D& dst, S& src) {
    static_assert(D::loc == S::loc, "TRESHAPE: the tiles are in different spaces");
    static_assert(D::Rows * D::Cols * D::size == S::Rows * S::Cols * S::size,
                  "TRESHAPE: the tiles differ in bytes");
    static_assert(D::is_boxed == S::is_boxed, "TRESHAPE: only one of the tiles is boxed");
    shim::alias(dst, src);
}

}  // namespace pto
