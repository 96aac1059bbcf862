// MGATHER and MSCATTER: rows or elements of a table in global memory, chosen by indices.
#pragma once

#include "elementwise.hpp"

namespace pto {

enum class Coalesce { Row, Elem };
enum class GatherOOB { Undefined, Clamp, Wrap, Zero };
enum class ScatterOOB { Undefined, Skip, Clamp, Wrap };
enum class ScatterAtomicOp { None, Add, Max, Min };
enum class ScatterConflict { Last, Default };

}  // namespace pto

namespace pto::shim {

// What becomes of an index that is beyond the table.
enum class Stray { followed, clamped, wrapped, dropped };

struct Indexing {
    Coalesce unit;
    Stray stray;
    bool is_scalar;  // whether the type fixes one valid element, which a5 leaves to the scalar unit
};

void gather_to_vec(const TileRef& dst, const WindowRef& table, const TileRef& indices, Indexing how);
void gather_rows_to_mat(const TileRef& dst, const WindowRef& table, const WindowRef& indices, Stray stray);
void gather_elements_to_mat(const TileRef& dst, const WindowRef& table, const WindowRef& indices,
                            const WindowRef& scratch, Stray stray);
void scatter_from_vec(const WindowRef& table, const TileRef& src, const TileRef& indices, Indexing how,
                      ScatterAtomicOp atomic);

constexpr Stray stray_of(GatherOOB mode) {
    return mode == GatherOOB::Clamp  ? Stray::clamped
           : mode == GatherOOB::Wrap ? Stray::wrapped
           : mode == GatherOOB::Zero ? Stray::dropped
                                     : Stray::followed;
}

constexpr Stray stray_of(ScatterOOB mode) {
    return mode == ScatterOOB::Clamp  ? Stray::clamped
           : mode == ScatterOOB::Wrap ? Stray::wrapped
           : mode == ScatterOOB::Skip ? Stray::dropped
                                      : Stray::followed;
}

constexpr int table_types = int8s | int16s | int32s | floats | (on_a5 ? fp8 : 0);

constexpr int atomic_types(ScatterAtomicOp atomic) {
    if (atomic == ScatterAtomicOp::None) return table_types;
    if (atomic == ScatterAtomicOp::Add) return floats | (on_a5 ? int32s : i8 | i16 | i32);
    return on_a5 ? int32s | f32 : 0;
}

// a5 compares static sizes as unsigned numbers, so there a dynamic size matches only another dynamic one.
constexpr bool is_compared(int64_t size) { return on_a5 ? size != 0 : size > 0; }
constexpr bool sizes_match(int64_t a, int64_t b) { return !is_compared(a) || !is_compared(b) || a == b; }

template <class D, class I> constexpr bool has_an_index_for_each_row() {
    constexpr int rows = D::ValidRow, down = I::ValidRow, across = I::ValidCol;
    if (!is_compared(rows) || !is_compared(down) || !is_compared(across)) return true;
    return (down == 1 && across == rows) || (on_a5 && down == rows && across == 1);
}

template <Coalesce Unit, class D> constexpr Indexing indexing(Stray stray) {
    return {Unit, stray, Unit == Coalesce::Elem && D::ValidRow == 1 && D::ValidCol == 1};
}

}  // namespace pto::shim

#define PTO_TABLE_RULES(NAME)                                                                                \
    PTO_NEEDS_TYPES_IN(NAME, table_types, D::dtype == G::Kind::element);                                     \
    PTO_NEEDS_VALID(NAME, D::has_valid)

#define PTO_INDEXED_VEC_RULES(NAME)                                                                          \
    PTO_TABLE_RULES(NAME);                                                                                   \
    PTO_NEEDS_VEC(NAME, D::is_vec&& I::is_vec);                                                              \
    static_assert(I::dtype & int32s, NAME ": the indices are not 32-bit integers");                          \
    static_assert(on_a5 || I::format == ND, NAME ": the indices are not ND");                                \
    static_assert(on_a5 || (D::format == G::Kind::layout && D::format != DN),                                \
                  NAME ": the tile and the table are not both ND or both NZ");                               \
    static_assert(on_a5 || D::format != NZ ||                                                                \
                      (D::fractal == 512 && D::Rows % 16 == 0 && G::d3 == 16 && G::d4 * D::size == 32),      \
                  NAME ": an NZ box is not 16 rows of 32 bytes");                                            \
    if constexpr (Unit == Coalesce::Row) {                                                                   \
        static_assert(has_an_index_for_each_row<D, I>(), NAME ": the indices are not one for each row");     \
        static_assert(on_a3 || sizes_match(G::d4, D::ValidCol),                                              \
                      NAME ": the table's rows differ from the valid columns");                              \
    } else {                                                                                                 \
        static_assert(sizes_match(I::ValidRow, D::ValidRow) && sizes_match(I::ValidCol, D::ValidCol),        \
                      NAME ": the indices are not one for each element");                                    \
    }

#define PTO_INDEXED_MAT_RULES                                                                                \
    PTO_TABLE_RULES("MGATHER");                                                                              \
    static_assert(D::is_mat && D::format == NZ && D::fractal == 512 && D::Rows % 16 == 0,                    \
                  "MGATHER: the tile is not whole NZ boxes in mat");                                         \
    static_assert(G::Kind::layout == ND, "MGATHER: the table is not ND");                                    \
    static_assert(I::Kind::element & int32s, "MGATHER: the indices are not 32-bit integers")

namespace pto::shim::ops {

// Into mat, the number of operands chooses between rows and elements, whatever Unit says.
template <Coalesce Unit = Coalesce::Row, GatherOOB Oob = GatherOOB::Undefined, class D, class G, class I>
PTO_INLINE void MGATHER(D& dst, G& table, I& indices) {
    if constexpr (D::is_mat) {
        PTO_INDEXED_MAT_RULES;
        gather_rows_to_mat(dst, window_of(PTO_WINDOW(table)), window_of(PTO_WINDOW(indices)), stray_of(Oob));
    } else {
        PTO_INDEXED_VEC_RULES("MGATHER")
        gather_to_vec(dst, window_of(PTO_WINDOW(table)), indices, indexing<Unit, D>(stray_of(Oob)));
    }
}

template <Coalesce Unit, GatherOOB Oob = GatherOOB::Undefined, class D, class G, class I, class S>
PTO_INLINE void MGATHER(D& dst, G& table, I& indices, S& scratch) {
    PTO_INDEXED_MAT_RULES;
    static_assert(S::Kind::element == D::dtype, "MGATHER: the scratch is not of the tile's element type");
    gather_elements_to_mat(dst, window_of(PTO_WINDOW(table)), window_of(PTO_WINDOW(indices)),
                           window_of(PTO_WINDOW(scratch)), stray_of(Oob));
}

template <Coalesce Unit = Coalesce::Row, ScatterAtomicOp Atomic = ScatterAtomicOp::None,
          ScatterOOB Oob = ScatterOOB::Undefined, ScatterConflict... Conflict, class G, class D, class I>
PTO_INLINE void MSCATTER(G& table, D& src, I& indices) {
    PTO_INDEXED_VEC_RULES("MSCATTER")
    static_assert(D::dtype & atomic_types(Atomic), "MSCATTER: the element type has no such atomic op");
    static_assert(sizeof...(Conflict) <= on_a5, "MSCATTER: only a5 takes a conflict mode");
    constexpr Indexing how = indexing<Unit, D>(stray_of(Oob));
    // To let the last index win, a5 asks of each place in the table who names it, and so follows no stray.
    constexpr bool visits_places = on_a5 && !how.is_scalar && Atomic == ScatterAtomicOp::None &&
                                   ((Conflict == ScatterConflict::Last) && ...);
    constexpr Stray stray = visits_places && how.stray == Stray::followed ? Stray::dropped : how.stray;
    scatter_from_vec(window_of(PTO_WINDOW(table)), src, indices, {Unit, stray, how.is_scalar}, Atomic);
}

}  // namespace pto::shim::ops
