// Matrix products.
#pragma once

#include "control.hpp"
#include "views.hpp"

namespace pto::shim {

// `start` is what the sums begin with: nothing, the destination itself, or a row of biases.
void matmul(const char* op, const TileRef& dst, const TileRef& lhs, const TileRef& rhs, const TileRef* start);
// The first row of `lhs`, as long as `rhs` has valid rows.
void gemv(const char* op, const TileRef& dst, const TileRef& lhs, const TileRef& rhs, const TileRef* start);

template <class D, class L, class R> constexpr bool matmul_rules() {
    constexpr int inputs = D::dtype == i32 ? i8 : D::dtype == f32 ? floats | (on_a5 ? fp8 : 0) : 0;
    constexpr bool is_pair = L::dtype == R::dtype || (L::dtype | R::dtype) == (e4m3 | e5m2);
    static_assert(is_pair && L::dtype & inputs, "TMATMUL: the element types are not supported");
    static_assert(L::loc == TileType::Left && R::loc == TileType::Right && D::is_acc,
                  "TMATMUL: the tiles are not in left, right and acc");
    static_assert(on_a3 || (L::format == NZ && R::format == ZN && D::format == NZ),
                  "TMATMUL: the layouts are not NZ, ZN and NZ");
    PTO_NEEDS_VALID("TMATMUL", L::has_valid && R::has_valid);
    return true;
}

}  // namespace pto::shim

// The cube adds into the destination. It never reads `acc`, which only has to be of the same type.
#define PTO_PRODUCTS(NAME, RUN)                                                                              \
    template <AccPhase Phase = AccPhase::Unspecified, class D, class L, class R>                             \
    PTO_INLINE void NAME(Operand<D>& dst, Operand<L>& lhs, Operand<R>& rhs) {                                \
        static_assert(matmul_rules<D, L, R>());                                                              \
        if constexpr (Phase != AccPhase::Unspecified) trace_phase();                                         \
        RUN(#NAME, dst, lhs, rhs, nullptr);                                                                  \
    }                                                                                                        \
    template <AccPhase Phase = AccPhase::Unspecified, class D, class Acc, class L, class R>                  \
    PTO_INLINE void NAME##_ACC(D& dst, Acc& /*acc*/, Operand<L>& lhs, Operand<R>& rhs) {                     \
        static_assert(same_type<D, Acc>, #NAME "_ACC: the two accumulators differ in type");                 \
        static_assert(matmul_rules<typename D::Kind, L, R>());                                               \
        if constexpr (Phase != AccPhase::Unspecified) trace_phase();                                         \
        RUN(#NAME "_ACC", dst, lhs, rhs, &dst);                                                              \
    }                                                                                                        \
    template <AccPhase Phase = AccPhase::Unspecified, class D, class L, class R, class B>                    \
    PTO_INLINE void NAME##_BIAS(Operand<D>& dst, Operand<L>& lhs, Operand<R>& rhs, B& bias) {                \
        static_assert(matmul_rules<D, L, R>());                                                              \
        static_assert(B::dtype == D::dtype,                                                                  \
                      #NAME "_BIAS: the bias is not of the accumulator's element type");                     \
        static_assert(B::loc == TileType::Bias && B::Rows == 1 && (on_a3 || B::is_row_major),                \
                      #NAME "_BIAS: the bias is not one row in the bias space");                             \
        if constexpr (Phase != AccPhase::Unspecified) trace_phase();                                         \
        RUN(#NAME "_BIAS", dst, lhs, rhs, &bias);                                                            \
    }

namespace pto::shim::ops {

PTO_PRODUCTS(TMATMUL, matmul)
PTO_PRODUCTS(TGEMV, gemv)

}  // namespace pto::shim::ops
