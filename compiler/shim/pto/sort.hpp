// Sorting, largest first. A sorted list holds 8-byte records: a key in one word, and its index in the next.
#pragma once

#include "elementwise.hpp"

namespace pto {

// How many records a merge took from each list.
struct MrgSortExecutedNumList {
    uint16_t mrgSortList0, mrgSortList1, mrgSortList2, mrgSortList3;
};

}  // namespace pto

namespace pto::shim {

void sort_groups(const TileRef& dst, const TileRef& src, const TileRef& indices, const TileRef* tmp);
void merge_blocks(const TileRef& dst, const TileRef& src, uint32_t block_length);
// With `taken`, it stops as soon as one list runs out. The last two lists may be null.
void merge_lists(const TileRef& dst, const TileRef& tmp, MrgSortExecutedNumList* taken, const TileRef* first,
                 const TileRef* second, const TileRef* third = nullptr, const TileRef* fourth = nullptr);

template <class D, class S, class I> constexpr bool sort_rules() {
    PTO_NEEDS_TYPES("TSORT32", f16 | f32, f16 | f32, D::dtype == S::dtype);
    static_assert(I::dtype == u32, "TSORT32: the indices are not uint32_t");
    PTO_NEEDS_VEC("TSORT32", D::is_vec && S::is_vec && I::is_vec);
    PTO_NEEDS_ROW_MAJOR("TSORT32", D::is_row_major && S::is_row_major && I::is_row_major);
    PTO_NEEDS_VALID("TSORT32", D::has_valid && S::has_valid && I::has_valid);
    return true;
}

template <class D, class... Rest> constexpr bool merge_rules() {
    PTO_NEEDS_TYPES("TMRGSORT", f16 | f32, f16 | f32, ((D::dtype == Rest::dtype) && ...));
    PTO_NEEDS_VEC("TMRGSORT", (D::is_vec && ... && Rest::is_vec));
    PTO_NEEDS_ROW_MAJOR("TMRGSORT", (D::is_row_major && ... && Rest::is_row_major));
    static_assert(((D::Rows == 1) && ... && (Rest::Rows == 1)), "TMRGSORT: a tile has more than one row");
    return true;
}

}  // namespace pto::shim

namespace pto::shim::ops {

template <class D, class S, class I>
PTO_INLINE void TSORT32(Operand<D>& dst, Operand<S>& src, Operand<I>& indices) {
    static_assert(sort_rules<D, S, I>());
    sort_groups(dst, src, indices, nullptr);
}

template <class D, class S, class I>
PTO_INLINE void TSORT32(Operand<D>& dst, Operand<S>& src, Operand<I>& indices, TileRef& tmp) {
    static_assert(sort_rules<D, S, I>());
    sort_groups(dst, src, indices, &tmp);
}

template <class D, class S> PTO_INLINE void TMRGSORT(D& dst, S& src, uint32_t block_length) {
    static_assert(merge_rules<D, S>());
    merge_blocks(dst, src, block_length);
}

template <class D, class T, class A, class B, bool Stops>
PTO_INLINE void TMRGSORT(D& dst, MrgSortExecutedNumList& taken, T& tmp, A& a, B& b) {
    static_assert(merge_rules<D, T, A, B>());
    merge_lists(dst, tmp, Stops ? &taken : nullptr, &a, &b);
}

template <class D, class T, class A, class B, class C, bool Stops>
PTO_INLINE void TMRGSORT(D& dst, MrgSortExecutedNumList& taken, T& tmp, A& a, B& b, C& c) {
    static_assert(merge_rules<D, T, A, B, C>());
    merge_lists(dst, tmp, Stops ? &taken : nullptr, &a, &b, &c);
}

template <class D, class T, class A, class B, class C, class E, bool Stops>
PTO_INLINE void TMRGSORT(D& dst, MrgSortExecutedNumList& taken, T& tmp, A& a, B& b, C& c, E& e) {
    static_assert(merge_rules<D, T, A, B, C, E>());
    merge_lists(dst, tmp, Stops ? &taken : nullptr, &a, &b, &c, &e);
}

}  // namespace pto::shim::ops
