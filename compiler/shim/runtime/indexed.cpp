// MGATHER and MSCATTER. Each path has the steps and the flags of the NPU's header, in their order.
#include "../pto/indexed.hpp"
#include "arithmetic.hpp"
#include "buffers.hpp"
#include "steps.hpp"

namespace pto::shim {
namespace {

// Where the rows or elements that some indices name lie in a table, and which indices named none.
struct Lookup {
    Offsets starts, columns;
    std::vector<bool> is_found;

    Grid grid(const WindowRef& table) const { return global_grid(table.base, table.dtype, starts, columns); }
};

// The NPU takes a table for dense, except for the stride of ND rows and the boxes of NZ on a3.
// `width` is the length of a row, or 1 for elements.
Lookup look_up(const WindowRef& table, const Matrix& indices, Coalesce unit, Stray stray, int64_t width,
               bool has_dense_rows) {
    const auto [d0, d1, d2, d3, d4] = table.shape;
    const auto [s0, s1, s2, s3, s4] = table.stride;
    const bool by_rows = unit == Coalesce::Row, is_boxed = table.format == NZ && !machine.is_a5;
    const int64_t rows = is_boxed ? d2 * d3 : has_dense_rows ? d3 : d0 * d1 * d2 * d3;
    const uint32_t count = by_rows ? rows : d0 * d1 * d2 * d3 * d4;
    const Offsets boxed_columns =
        is_boxed ? walk({{d0, s0}, {d1, s1}, {d4, by_rows ? 1 : s4}}, d0 * d1 * d4) : Offsets{};
    const auto start_of = [&](uint32_t index) -> int64_t {
        if (!is_boxed)
            return !by_rows ? index : has_dense_rows ? uint32_t(index * width) : index * table.stride[3];
        const int64_t row = by_rows ? index : index / boxed_columns.size();
        const int64_t start = row / 16 * table.stride[2] + row % 16 * table.stride[3];
        return by_rows ? start : start + boxed_columns[index % boxed_columns.size()];
    };
    Lookup lookup{{}, is_boxed && by_rows ? boxed_columns : walk({{width, 1}}, width), {}};
    for (uint32_t index : indices.elements) {
        lookup.is_found.push_back(index < count || stray != Stray::dropped);
        if (!lookup.is_found.back()) continue;
        if (count == 0) trap("the table is empty", "index %u", index);
        if (index >= count && stray != Stray::followed)
            index = stray == Stray::clamped ? count - 1 : index % count;
        lookup.starts.push_back(start_of(index));
    }
    return lookup;
}

Lookup look_up_for_vec(const WindowRef& table, const TileRef& data, const TileRef& indices, Indexing how) {
    const Extent extent = valid(data);
    if (how.unit == Coalesce::Elem) {
        return look_up(table, unboxed_region(indices, extent).read(), how.unit, how.stray, 1, false);
    }
    const Matrix rows = rows_region(indices, {1, extent.rows}).read();
    return look_up(table, rows, how.unit, how.stray, extent.cols, machine.is_a5);
}

// One row for each index: what was found, or zeros.
Matrix with_zeros(const Lookup& lookup, const Matrix& found) {
    const int64_t width = lookup.columns.size();
    Matrix values({int64_t(lookup.is_found.size()), width});
    for (int64_t row = 0, next = 0; row < values.extent.rows; row++) {
        if (!lookup.is_found[row]) continue;
        for (int64_t col = 0; col < width; col++) values.at(row, col) = found.at(next, col);
        next++;
    }
    return values;
}

// a3's transfers move whole rows of an NZ table, and a5's threads know nothing of boxes.
Grid data_region(const TileRef& tile, const Lookup& lookup, Coalesce unit) {
    const Extent extent{valid(tile).rows,
                        unit == Coalesce::Row ? int64_t(lookup.columns.size()) : tile.valid_cols};
    return machine.is_a5 ? unboxed_region(tile, extent) : pitched_region(tile, pitch_of(tile), extent);
}

void write_found_rows(const TileRef& dst, const Lookup& lookup, const Matrix& found) {
    Matrix line({1, found.extent.cols});
    for (int64_t row = 0, next = 0; row < int64_t(lookup.is_found.size()); row++) {
        if (!lookup.is_found[row]) continue;
        for (int64_t col = 0; col < line.extent.cols; col++) line.at(0, col) = found.at(next, col);
        pitched_region(dst, pitch_of(dst), line.extent, row).write(line);
        next++;
    }
}

void gather_rows_on_a3(const TileRef& dst, const WindowRef& table, const TileRef& indices, Indexing how) {
    flags_into(PIPE_S, {PIPE_V, PIPE_MTE3});
    issue("MGATHER", PIPE_S);
    set_reading(Reading::unsettled);
    const Lookup lookup = look_up_for_vec(table, dst, indices, how);
    if (how.stray == Stray::dropped && dst.form.format == NZ) {
        // The header gives the transfers no flag after this, which is no compiler's fault.
        region(dst, physical(dst)).untraced().write(Matrix(physical(dst)));
    }
    const Matrix zeros({1, dst.valid_cols});
    for (int64_t row = 0; row < dst.valid_rows; row++) {
        if (!lookup.is_found[row]) region(dst, zeros.extent, row).write(zeros);
    }
    issue("MGATHER", PIPE_MTE2);
    write_found_rows(dst, lookup, lookup.grid(table).read());
    flags_from(PIPE_S, {PIPE_MTE2});
    flags_from(PIPE_MTE2, {PIPE_V, PIPE_MTE3});
    flags_from(PIPE_S, {PIPE_V, PIPE_MTE3});
}

// Runs an op that has one step: on a5's vector pipe, or else on the scalar unit between its flags.
// Scalar accesses to GM go through a cache, so `work` is told whether its own may be traced.
template <class Work> void in_one_step(const char* op, Indexing how, Work work) {
    if (machine.is_a5 && !how.is_scalar) {
        issue(op, PIPE_V);
        return work(true);
    }
    flags_into(PIPE_S, {PIPE_V});
    if (!machine.is_a5) flags_into(PIPE_S, {PIPE_MTE2, PIPE_MTE3});
    issue(op, PIPE_S);
    work(false);
    flags_from(PIPE_S, {PIPE_V});
    if (!machine.is_a5) flags_from(PIPE_S, {PIPE_MTE2, PIPE_MTE3});
}

// In the order of the indices, so that the last of two equal ones wins.
void place_in_table(const WindowRef& table, const Lookup& lookup, const Matrix& values,
                    ScatterAtomicOp atomic, bool is_traced) {
    const Use use = atomic == ScatterAtomicOp::Add ? Use::atomic_add : Use::write;
    const Arithmetic how = atomic == ScatterAtomicOp::Add   ? Arithmetic::add
                           : atomic == ScatterAtomicOp::Max ? Arithmetic::max
                                                            : Arithmetic::min;
    if (is_traced) lookup.grid(table).read(use);
    Matrix line({1, int64_t(lookup.columns.size())});
    for (size_t i = 0, next = 0; i < lookup.is_found.size(); i++) {
        if (!lookup.is_found[i]) continue;
        const Grid target =
            global_grid(table.base, table.dtype, {lookup.starts[next++]}, lookup.columns).untraced();
        for (int64_t col = 0; col < line.extent.cols; col++) {
            line.at(0, col) = values.elements[i * line.extent.cols + col];
        }
        target.write(atomic == ScatterAtomicOp::None ? line : apply(how, table.dtype, target.read(), line));
    }
}

void scatter_rows_on_a3(const WindowRef& table, const TileRef& src, const TileRef& indices, Indexing how,
                        ScatterAtomicOp atomic) {
    flags_into(PIPE_S, {PIPE_V, PIPE_MTE2});
    // The header reads each index after its flag to MTE3, but before the transfer that needs it.
    issue("MSCATTER", PIPE_S);
    const Lookup lookup = look_up_for_vec(table, src, indices, how);
    flags_from(PIPE_S, {PIPE_MTE3});
    issue("MSCATTER", PIPE_MTE3);
    place_in_table(table, lookup, data_region(src, lookup, how.unit).read(), atomic, true);
    if (atomic == ScatterAtomicOp::Add || !lookup.starts.empty()) flags_from(PIPE_MTE3, {PIPE_S});
    if (atomic == ScatterAtomicOp::Add) flags_from(PIPE_S, {PIPE_V, PIPE_MTE2});
    flags_from(PIPE_MTE3, {PIPE_V, PIPE_MTE2});
}

Matrix read_global_indices(const WindowRef& indices, Extent extent) {
    const Offsets rows = walk({{extent.rows, indices.stride[3]}}, extent.rows);
    return global_grid(indices.base, indices.dtype, rows, walk({{extent.cols, 1}}, extent.cols))
        .untraced()
        .read();
}

}  // namespace

void gather_to_vec(const TileRef& dst, const WindowRef& table, const TileRef& indices, Indexing how) {
    if (!machine.is_a5 && how.unit == Coalesce::Row) return gather_rows_on_a3(dst, table, indices, how);
    in_one_step("MGATHER", how, [&](bool is_traced) {
        set_reading(Reading::unsettled);
        const Lookup lookup = look_up_for_vec(table, dst, indices, how);
        const Grid source = is_traced ? lookup.grid(table) : lookup.grid(table).untraced();
        data_region(dst, lookup, how.unit).write(with_zeros(lookup, source.read()));
    });
}

void gather_rows_to_mat(const TileRef& dst, const WindowRef& table, const WindowRef& indices, Stray stray) {
    issue("MGATHER", PIPE_MTE2);
    const Matrix rows = read_global_indices(indices, {1, valid(dst).rows});
    const Lookup lookup = look_up(table, rows, Coalesce::Row, stray, dst.valid_cols, false);
    if (stray == Stray::dropped) region(dst, physical(dst)).write(Matrix(physical(dst)));
    write_found_rows(dst, lookup, lookup.grid(table).read());
    flags_from(PIPE_S, {PIPE_MTE2});
}

// The scalar unit lays the whole tile out in the scratch and flushes its cache, so that write is traced.
void gather_elements_to_mat(const TileRef& dst, const WindowRef& table, const WindowRef& indices,
                            const WindowRef& scratch, Stray stray) {
    issue("MGATHER", PIPE_S);
    const auto staged = [&](Extent extent) {
        const int64_t width = dst.form.box_cols;
        return global_grid(scratch.base, scratch.dtype, walk({{extent.rows, width}}, extent.rows),
                           walk({{0, dst.rows * width}, {width, 1}}, extent.cols));
    };
    staged(physical(dst)).write(Matrix(physical(dst)));
    const Lookup lookup =
        look_up(table, read_global_indices(indices, valid(dst)), Coalesce::Elem, stray, 1, false);
    staged(valid(dst)).write(with_zeros(lookup, lookup.grid(table).untraced().read()));
    flags_from(PIPE_S, {PIPE_MTE2});
    issue("MGATHER", PIPE_MTE2);
    region(dst, physical(dst)).write(staged(physical(dst)).read());
}

void scatter_from_vec(const WindowRef& table, const TileRef& src, const TileRef& indices, Indexing how,
                      ScatterAtomicOp atomic) {
    if (!machine.is_a5 && how.unit == Coalesce::Row)
        return scatter_rows_on_a3(table, src, indices, how, atomic);
    in_one_step("MSCATTER", how, [&](bool is_traced) {
        const Lookup lookup = look_up_for_vec(table, src, indices, how);
        place_in_table(table, lookup, data_region(src, lookup, how.unit).read(), atomic, is_traced);
    });
}

}  // namespace pto::shim
