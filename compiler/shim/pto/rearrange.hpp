// Ops that only change where elements lie: transposing, joining, gathering and scattering.
#pragma once

#include "elementwise.hpp"

namespace pto::shim {

void transpose(const TileRef& dst, const TileRef& src, const TileRef& tmp);
void concatenate(const TileRef& dst, const TileRef& lhs, const TileRef& rhs);
void gather(const TileRef& dst, const TileRef& src, const TileRef& indices, const TileRef* tmp);
void gather_pattern(const TileRef& dst, const TileRef& src, MaskPattern pattern, bool picks_rows);
void gather_matches(const TileRef& dst, const TileRef& counts, const TileRef& src, CmpMode mode, double bound,
                    int64_t first_index, const TileRef& tmp);
void gather_blocks(const TileRef& dst, const TileRef& src, const TileRef& offsets);
void scatter(const TileRef& dst, const TileRef& src, const TileRef& indices);
void scatter_pattern(const TileRef& dst, const TileRef& src, MaskPattern pattern, bool picks_rows);

template <class D, class S, class I> constexpr bool gather_rules() {
    PTO_NEEDS_TYPES("TGATHER", int16s | int32s | floats, ~0, D::dtype == S::dtype);
    static_assert(I::size == 4 || (on_a5 && I::size == 2 && D::size < 8),
                  "TGATHER: the indices are of the wrong width");
    PTO_NEEDS_VALID("TGATHER", D::has_valid);
    return true;
}

template <class D, class S, CmpMode Mode> constexpr bool match_rules() {
    static_assert(D::dtype & int32s, "TGATHER: the destination does not hold 32-bit indices");
    static_assert(S::dtype & (f16 | f32 |
                              (on_a5                 ? integers & ~int64s
                               : Mode == CmpMode::EQ ? i32
                                                     : 0)),
                  "TGATHER: the element type cannot be compared");
    static_assert(Mode == CmpMode::EQ || Mode == CmpMode::GT, "TGATHER: the comparison is not EQ or GT");
    PTO_NEEDS_VEC("TGATHER", on_a5 || (D::is_vec && S::is_vec));
    return true;
}

}  // namespace pto::shim

namespace pto::shim::ops {

template <class D, class S> PTO_INLINE void TTRANS(Operand<D>& dst, Operand<S>& src, TileRef& tmp) {
    PTO_NEEDS_TYPES("TTRANS", up_to_32_bits, up_to_32_bits, D::size == S::size);
    PTO_NEEDS_ROW_MAJOR("TTRANS", S::is_row_major);
    PTO_NEEDS_VALID("TTRANS", S::has_valid);
    transpose(dst, src, tmp);
}

template <class D, class A, class B>
PTO_INLINE void TCONCAT(Operand<D>& dst, Operand<A>& lhs, Operand<B>& rhs) {
    PTO_NEEDS_TYPES("TCONCAT", a5_arithmetic & ~int64s, a5_arithmetic & ~int64s,
                    D::dtype == A::dtype && D::dtype == B::dtype);
    PTO_NEEDS_VEC("TCONCAT", on_a5 || (D::is_vec && A::is_vec && B::is_vec));
    PTO_NEEDS_ROW_MAJOR("TCONCAT", on_a3 || (D::is_row_major && A::is_row_major && B::is_row_major));
    PTO_NEEDS_VALID("TCONCAT", D::has_valid && A::has_valid && B::has_valid);
    concatenate(dst, lhs, rhs);
}

// ptoas 0.60 leaves out tmp where the IR does.
template <class D, class S, class I>
PTO_INLINE void TGATHER(Operand<D>& dst, Operand<S>& src, Operand<I>& indices) {
    static_assert(gather_rules<D, S, I>());
    gather(dst, src, indices, nullptr);
}

template <class D, class S, class I, class T>
PTO_INLINE void TGATHER(Operand<D>& dst, Operand<S>& src, Operand<I>& indices, Operand<T>& tmp) {
    static_assert(gather_rules<D, S, I>());
    static_assert(on_a5 || T::dtype == I::dtype, "TGATHER: tmp is not of the indices' element type");
    gather(dst, src, indices, &tmp);
}

template <class D, class S, MaskPattern Pattern = MaskPattern::P1111,
          GatherAxis Axis = GatherAxis::GATHER_ROW>
PTO_INLINE void TGATHER(D& dst, S& src) {
    PTO_NEEDS_TYPES("TGATHER", int16s | int32s | floats, a5_arithmetic | fp8, D::size == S::size);
    PTO_NEEDS_VEC("TGATHER", D::is_vec && S::is_vec);
    PTO_NEEDS_ROW_MAJOR("TGATHER", D::is_row_major && S::is_row_major);
    PTO_NEEDS_VALID("TGATHER", S::has_valid);
    gather_pattern(dst, src, Pattern, Axis == GatherAxis::GATHER_COL);
}

// By comparison, as ptoas 0.27 and as 0.60 call it. pto-isa has since made the bound a tile.
template <class D, class S, class C, class T, CmpMode Mode, int FirstIndex>
PTO_INLINE void TGATHER(D& dst, S& src, double bound, C& counts, T& tmp) {
    static_assert(match_rules<D, S, Mode>());
    gather_matches(dst, counts, src, Mode, bound, FirstIndex, tmp);
}

template <class D, class S, class T, class C, CmpMode Mode>
PTO_INLINE void TGATHER(D& dst, S& src, double bound, T& tmp, C& counts, int first_index) {
    static_assert(match_rules<D, S, Mode>());
    gather_matches(dst, counts, src, Mode, bound, first_index, tmp);
}

template <class D> PTO_INLINE void TGATHERB(Operand<D>& dst, TileRef& src, TileRef& offsets) {
    PTO_NEEDS_TYPES("TGATHERB", up_to_32_bits, up_to_32_bits, true);
    PTO_NEEDS_ROW_MAJOR("TGATHERB", on_a5 || D::is_row_major);
    PTO_NEEDS_VALID("TGATHERB", D::has_valid);
    gather_blocks(dst, src, offsets);
}

template <class D, class S, class I>
PTO_INLINE void TSCATTER(Operand<D>& dst, Operand<S>& src, Operand<I>& indices) {
    PTO_NEEDS_TYPES("TSCATTER", a5_arithmetic & ~int64s, a5_arithmetic, D::dtype == S::dtype);
    static_assert(I::dtype & (D::size < 4 ? int16s : int32s), "TSCATTER: the indices are of the wrong type");
    PTO_NEEDS_VEC("TSCATTER", D::is_vec && S::is_vec && I::is_vec);
    PTO_NEEDS_VALID("TSCATTER", I::has_valid);
    scatter(dst, src, indices);
}

template <MaskPattern Pattern = MaskPattern::P1111, ScatterAxis Axis = ScatterAxis::SCATTER_ROW, class D,
          class S>
PTO_INLINE void TSCATTER(Operand<D>& dst, Operand<S>& src) {
    PTO_NEEDS_TYPES("TSCATTER", a5_arithmetic & ~int64s, a5_arithmetic, D::dtype == S::dtype);
    PTO_NEEDS_VEC("TSCATTER", D::is_vec && S::is_vec);
    PTO_NEEDS_VALID("TSCATTER", D::has_valid && S::has_valid);
    scatter_pattern(dst, src, Pattern, Axis == ScatterAxis::SCATTER_COL);
}

}  // namespace pto::shim::ops
