// Products of block-scaled (MX) matrices, and the names through which their scales are found.
#pragma once

#include "cube.hpp"

namespace pto::shim {

// `start` is as in `matmul`.
void scaled_product(const char* op, const TileRef& dst, const TileRef& lhs, const TileRef& rhs,
                    const TileRef* start, bool is_vector);
uint64_t scale_address(const void* operand);

template <class D, class L, class R> constexpr bool scaled_product_rules() {
    constexpr int inputs = L::dtype | R::dtype;
    static_assert(a5_has<D>, "TMATMUL_MX: only a5 has it");
    static_assert((!(inputs & ~(e4m3 | e5m2)) || !(inputs & ~fp4)) && D::dtype == f32,
                  "TMATMUL_MX: the element types are not supported");
    static_assert(L::Cols % 64 == 0, "TMATMUL_MX: the columns of the left tile are not a multiple of 64");
    static_assert(L::loc == TileType::Left && R::loc == TileType::Right && D::is_acc,
                  "TMATMUL_MX: the tiles are not in left, right and acc");
    static_assert(L::format == NZ && R::format == ZN && D::format == NZ,
                  "TMATMUL_MX: the layouts are not NZ, ZN and NZ");
    static_assert(D::Rows * D::Cols * D::size <= 256 * 1024, "TMATMUL_MX: the accumulator exceeds its space");
    PTO_NEEDS_VALID("TMATMUL_MX", L::has_valid && R::has_valid);
    return true;
}

template <AccPhase Phase, class D, class L, class R>
PTO_INLINE void issue_scaled_product(const char* op, D& dst, L& lhs, R& rhs, const TileRef* start,
                                     bool is_vector) {
    static_assert(scaled_product_rules<D, L, R>());
    if constexpr (Phase != AccPhase::Unspecified) trace_phase();
    scaled_product(op, dst, lhs, rhs, start, is_vector);
}

// The boxes of a matrix of scales, as the axes of a window: blocks of 16 lines, then pairs of groups.
template <int64_t Rows, int64_t Cols, Layout L> struct ScaleBoxes {
    static_assert(L == Layout::MX_A_ZZ || L == Layout::MX_B_NN,
                  "TileShape2D: the layout is not one of scales");
    static constexpr int64_t lines = L == Layout::MX_A_ZZ ? Rows : Cols,
                             groups = L == Layout::MX_A_ZZ ? Cols : Rows;
    static_assert(groups == DYNAMIC || groups % 2 == 0, "TileShape2D: the number of groups is odd");

    using Sizes =
        Shape<1, lines == DYNAMIC ? DYNAMIC : lines / 16, groups == DYNAMIC ? DYNAMIC : groups / 2, 16, 2>;
    using Steps = Stride<lines == DYNAMIC || groups == DYNAMIC ? DYNAMIC : lines * groups,
                         groups == DYNAMIC ? DYNAMIC : 16 * groups, 32, 2, 1>;
};

}  // namespace pto::shim

// The unit finds the scales beside its operands, so the ISA ignores the tiles that name them. With six tiles,
// the call accumulates if the first two have one type, and otherwise ends in a bias.
#define PTO_SCALED_PRODUCTS(NAME, IS_VECTOR)                                                                 \
    template <AccPhase Phase = AccPhase::Unspecified, class D, class L, class R>                             \
    PTO_INLINE void NAME(D& dst, L& lhs, TileRef&, R& rhs, TileRef&) {                                       \
        issue_scaled_product<Phase>(#NAME, dst, lhs, rhs, nullptr, IS_VECTOR);                               \
    }                                                                                                        \
    template <AccPhase Phase = AccPhase::Unspecified, class D, class A, class B, class C, class E, class F>  \
    PTO_INLINE void NAME(D& dst, A& second, B& third, C& fourth, E& fifth, F& last) {                        \
        if constexpr (same_type<D, A>) {                                                                     \
            issue_scaled_product<Phase>(#NAME, dst, third, fifth, &dst, IS_VECTOR);                          \
        } else {                                                                                             \
            static_assert(!A::is_acc, #NAME ": the two accumulators differ in type");                        \
            static_assert(F::dtype == f32 && F::loc == TileType::Bias && F::Rows == 1,                       \
                          #NAME ": the bias is not one row of f32 in the bias space");                       \
            issue_scaled_product<Phase>(#NAME, dst, second, fourth, &last, IS_VECTOR);                       \
        }                                                                                                    \
    }

namespace pto::shim::ops {

PTO_SCALED_PRODUCTS(TMATMUL_MX, false)
PTO_SCALED_PRODUCTS(TGEMV_MX, true)

template <class T> PTO_INLINE uint64_t GetScaleAddr(T* operand) {
    static_assert(a5_has<T>, "GetScaleAddr: only a5 has it");
    return scale_address(operand);
}

template <class T, int64_t Rows, int64_t Cols, Layout L>
using TileShape2D = typename ScaleBoxes<Rows, Cols, L>::Sizes;
template <class T, int64_t Rows, int64_t Cols, Layout L>
using BaseShape2D = typename ScaleBoxes<Rows, Cols, L>::Steps;

}  // namespace pto::shim::ops
