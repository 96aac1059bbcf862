// Ops whose sources each come with a second tile: of lengths for TCONCAT, and of indices for TPARTARG*.
#pragma once

#include "elementwise.hpp"

namespace pto::shim {

struct Paired {
    const TileRef &values, &indices;
};

void concatenate_by_lengths(const TileRef& dst, Paired lhs, Paired rhs);
// `mode` is GT for the larger, and LT for the smaller.
void choose_with_indices(const char* op, CmpMode mode, Paired dst, Paired lhs, Paired rhs);

}  // namespace pto::shim

#define PTO_PARTIAL_ARG(NAME, MODE)                                                                          \
    template <class D, class A, class B, class I, class J, class K>                                          \
    PTO_INLINE void NAME(Operand<D>& dst, Operand<A>& lhs, Operand<B>& rhs, Operand<I>& dst_indices,         \
                         Operand<J>& lhs_indices, Operand<K>& rhs_indices) {                                 \
        PTO_NEEDS_TYPES_IN(#NAME, f16 | f32, D::dtype == A::dtype && D::dtype == B::dtype);                  \
        static_assert(I::dtype == J::dtype && I::dtype == K::dtype, #NAME ": the index types differ");       \
        static_assert(I::dtype & (int32s | (D::dtype == f16 ? int16s : 0)),                                  \
                      #NAME ": the indices are of the wrong type");                                          \
        PTO_NEEDS_VALID(#NAME, D::has_valid&& A::has_valid&& B::has_valid);                                  \
        PTO_NEEDS_VALID(#NAME, on_a5 || (I::has_valid && J::has_valid && K::has_valid));                     \
        choose_with_indices(#NAME, CmpMode::MODE, {dst, dst_indices}, {lhs, lhs_indices},                    \
                            {rhs, rhs_indices});                                                             \
    }

namespace pto::shim::ops {

PTO_PARTIAL_ARG(TPARTARGMAX, GT)
PTO_PARTIAL_ARG(TPARTARGMIN, LT)

template <class D, class A, class B, class I, class J>
PTO_INLINE void TCONCAT(Operand<D>& dst, Operand<A>& lhs, Operand<B>& rhs, Operand<I>& lhs_lengths,
                        Operand<J>& rhs_lengths) {
    PTO_NEEDS_TYPES_IN("TCONCAT", a5_arithmetic & ~int64s, D::dtype == A::dtype && D::dtype == B::dtype);
    static_assert(I::dtype == J::dtype && I::dtype & integers & ~int64s,
                  "TCONCAT: the lengths are not of one integer type");
    PTO_NEEDS_VEC("TCONCAT", D::is_vec && A::is_vec && B::is_vec);
    PTO_NEEDS_VALID("TCONCAT", D::has_valid);
    concatenate_by_lengths(dst, {lhs, lhs_lengths}, {rhs, rhs_lengths});
}

}  // namespace pto::shim::ops
