// GlobalTensor, Shape and Stride with the members that pto-isa's have, and the shapes and strides of a
// matrix.
#pragma once

#include "constants.hpp"

namespace pto {

#define PTO_AXES(NAME)                                                                                       \
    template <int64_t A = DYNAMIC, int64_t B = DYNAMIC, int64_t C = DYNAMIC, int64_t D = DYNAMIC,            \
              int64_t E = DYNAMIC>                                                                           \
    struct NAME : Plain##NAME<A, B, C, D, E> {                                                               \
        using Plain = Plain##NAME<A, B, C, D, E>;                                                            \
        using Plain::Plain;                                                                                  \
        static constexpr int64_t static##NAME[5] = {A, B, C, D, E};                                          \
    };                                                                                                       \
    template <class... Values> NAME(Values...) -> NAME<>;
PTO_AXES(Shape)
PTO_AXES(Stride)
#undef PTO_AXES

namespace shim {

inline void set_axis(const int64_t* fixed, GivenAxes& given, int axis, int64_t value) {
    GivenAxes all{5};
    for (int each = 0; each < 5; each++)
        all.values[each] = each == axis ? value : axis_value(fixed, given, each);
    given = all;
}

}  // namespace shim

#define PTO_AXIS_MEMBERS(NAME, MEMBER)                                                                       \
    static constexpr const int64_t (&static##NAME)[5] = NAME::static##NAME;                                  \
    using Plain::Get##NAME;                                                                                  \
    template <int Axis> static constexpr int64_t Get##NAME() {                                               \
        static_assert(static##NAME[Axis] != DYNAMIC, "Get" #NAME ": the axis is dynamic");                   \
        return static##NAME[Axis];                                                                           \
    }                                                                                                        \
    template <int... Axes> void Set##NAME(decltype(int64_t(Axes))... values) {                               \
        static_assert(((static##NAME[Axes] == DYNAMIC) && ...), "Set" #NAME ": an axis is static");          \
        (shim::set_axis(static##NAME, this->MEMBER.given, Axes, values), ...);                               \
    }

template <class T, class Sizes, class Steps, Layout L = Layout::ND>
struct GlobalTensor : PlainWindow<std::remove_cv_t<T>, typename Sizes::Plain, typename Steps::Plain, L> {
    using Plain = typename GlobalTensor::PlainWindow;
    using Shape = Sizes;
    using Stride = Steps;
    using RawDType = std::remove_cv_t<T>;
    static constexpr Layout layout = L;

    GlobalTensor() = default;
    PTO_INLINE GlobalTensor(RawDType* base, const Shape& shape = {}, const Stride& stride = {})
        : Plain{base, shape, stride} {}

    PTO_AXIS_MEMBERS(Shape, shape)
    PTO_AXIS_MEMBERS(Stride, stride)
};
#undef PTO_AXIS_MEMBERS

template <class T> constexpr bool is_global_data_v = requires { T::outer; };

namespace shim {

// A size that is computed from a dynamic one is dynamic.
constexpr int64_t times(int64_t a, int64_t b) { return a == DYNAMIC || b == DYNAMIC ? DYNAMIC : a * b; }
constexpr int64_t over(int64_t a, int64_t unit) { return a == DYNAMIC ? DYNAMIC : a / unit; }

struct FiveAxes {
    int64_t a, b, c, d, e;
};

// `line` is the number of elements in 32 bytes.
constexpr FiveAxes matrix_shape(Layout layout, int64_t line, int64_t rows, int64_t cols) {
    switch (layout) {
    case Layout::NZ: return {1, over(cols, line), over(rows, 16), 16, line};
    case Layout::MX_A_ZZ: return {1, over(rows, 16), over(cols, 2), 16, 2};
    case Layout::MX_B_NN: return {1, over(cols, 16), over(rows, 2), 16, 2};
    default: return {1, 1, 1, rows, cols};
    }
}

constexpr FiveAxes matrix_stride(Layout layout, int64_t line, int64_t rows, int64_t cols) {
    const int64_t all = times(rows, cols);
    switch (layout) {
    case Layout::NZ: return {all, times(rows, line), 16 * line, line, 1};
    case Layout::MX_A_ZZ: return {all, times(cols, 16), 32, 2, 1};
    case Layout::MX_B_NN: return {all, times(rows, 16), 32, 2, 1};
    case Layout::DN: return {all, all, all, 1, rows};
    default: return {all, all, all, cols, 1};
    }
}

}  // namespace shim

#define PTO_MATRIX_AXES(NAME, BASE, AXES)                                                                    \
    template <class T, int64_t R = DYNAMIC, int64_t C = DYNAMIC, Layout L = Layout::ND,                      \
              shim::FiveAxes Fixed = shim::AXES(L, 32 / sizeof(T), R, C)>                                    \
    struct NAME : BASE<Fixed.a, Fixed.b, Fixed.c, Fixed.d, Fixed.e> {                                        \
        using Parent = BASE<Fixed.a, Fixed.b, Fixed.c, Fixed.d, Fixed.e>;                                    \
        static_assert(L != Layout::NZ ||                                                                     \
                          ((R == DYNAMIC || R % 16 == 0) && (C == DYNAMIC || C * sizeof(T) % 32 == 0)),      \
                      #NAME ": an NZ matrix is not whole boxes");                                            \
        using Parent::Parent;                                                                                \
        NAME() = default;                                                                                    \
        template <class Rows, class Cols>                                                                    \
        NAME(Rows rows, Cols cols) : NAME(shim::AXES(L, 32 / sizeof(T), rows, cols)) {}                      \
        NAME(shim::FiveAxes axes) : Parent(axes.a, axes.b, axes.c, axes.d, axes.e) {}                        \
    };
PTO_MATRIX_AXES(TileShape2D, Shape, matrix_shape)
PTO_MATRIX_AXES(BaseShape2D, Stride, matrix_stride)
#undef PTO_MATRIX_AXES

namespace comm {
using Signal = GlobalTensor<int32_t, Shape<1, 1, 1, 1, 1>, Stride<1, 1, 1, 1, 1>>;
}

}  // namespace pto
