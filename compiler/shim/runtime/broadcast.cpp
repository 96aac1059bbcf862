// Broadcasts. As on the NPU, either operand of a binary one may be the narrow one.
#include "../pto/broadcast.hpp"
#include "arithmetic.hpp"
#include "tiles.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

// The corner `pattern` of a tile, repeated along both axes until it fills `extent`.
Matrix read_repeated(const TileRef& src, Extent pattern, Extent extent) {
    if (pattern == extent) return region(src, extent).read();
    Matrix values(extent);
    if (extent.is_empty()) return values;
    const Matrix corner = region(src, pattern).read();
    for (int64_t row = 0; row < extent.rows; row++) {
        const int64_t line = row % pattern.rows;
        for (int64_t col = 0, from = 0; col < extent.cols; col++) {
            values.at(row, col) = corner.at(line, from);
            if (++from == pattern.cols) from = 0;
        }
    }
    return values;
}

void combine(Arithmetic how, const TileRef& dst, const TileRef& lhs, const TileRef& rhs, bool lhs_is_full,
             Extent pattern, Reading of_narrow) {
    const Grid target = region(dst, valid(dst));
    const Extent extent = target.extent();
    const auto read = [&](const TileRef& src, bool is_full) {
        set_reading(is_full ? Reading::in_step : of_narrow);
        return read_repeated(src, is_full ? extent : pattern, extent);
    };
    Matrix values = read(lhs, lhs_is_full);
    const Matrix others = read(rhs, !lhs_is_full);
    target.write(apply(how, dst.form.dtype, std::move(values), others));
}

int64_t row_stride(const TileRef& tile) { return is_row_major(tile) ? tile.cols : 1; }

}  // namespace

void expand_rows(const TileRef& dst, const TileRef& src) {
    issue_vector("TROWEXPAND", on_a3_only(Inner::flags));
    const Extent column{valid(src).rows, 1};
    require_equal(column, {valid(dst).rows, 1}, "the valid rows differ");
    require_not_empty(valid(src));
    if (!machine.is_a5) require_not_empty(valid(dst));
    const Grid target = region(dst, valid(dst));
    set_reading(Reading::corner);
    target.write(read_repeated(src, column, target.extent()));
}

// Model kernels give it a source with fewer valid columns, which only a5's debug build asserts against.
void expand_cols(const TileRef& dst, const TileRef& src) {
    issue("TCOLEXPAND", PIPE_V);
    const Extent row{1, valid(dst).cols};
    if (machine.is_a5) require_not_empty(valid(src));
    if (valid(src).is_empty()) return;
    const Grid target = region(dst, valid(dst));
    // A row that is copied onto itself stays as it is, yet ptoas keeps the two apart.
    set_reading(dst.address == src.address ? Reading::unsettled : Reading::in_step);
    target.write(read_repeated(src, row, target.extent()));
}

void combine_rows(const char* op, Arithmetic how, const TileRef& dst, const TileRef& lhs, const TileRef& rhs,
                  const TileRef* tmp) {
    issue(op, PIPE_V);
    if (is_idle(valid(dst))) return;
    const bool needs_column = tmp && !machine.is_a5;
    const bool prefers_rhs = !machine.is_a5 && !tmp && row_stride(lhs) < row_stride(rhs);
    const bool lhs_is_full = valid(lhs) == valid(dst) && !(prefers_rhs && valid(rhs) == valid(dst));
    const TileRef &full = lhs_is_full ? lhs : rhs, &narrow = lhs_is_full ? rhs : lhs;
    require_equal(valid(full), valid(dst), "no source has the destination's valid shape");
    if (!is_row_major(full)) trap("the full source is not row-major", "%ldx%ld", full.rows, full.cols);
    if (needs_column && is_row_major(narrow)) {
        trap("with tmp, the narrow source is not column-major", "%ldx%ld", narrow.rows, narrow.cols);
    }
    const Extent pattern{valid(dst).rows, is_row_major(narrow) ? 32 / size_of(dst.form.dtype) : 1};
    require_equal(valid(narrow), pattern, "the narrow source is not one column or one block wide");
    if (needs_column && !valid(dst).is_empty()) trace_scratch(*tmp);
    // a3 first spreads a column over blocks elsewhere, yet ptoas keeps the destination apart from it.
    const bool is_spread = !machine.is_a5 && !is_row_major(narrow);
    combine(how, dst, lhs, rhs, lhs_is_full, pattern, is_spread ? Reading::unsettled : Reading::in_step);
}

void combine_cols(const char* op, Arithmetic how, const TileRef& dst, const TileRef& lhs,
                  const TileRef& rhs) {
    issue(op, PIPE_V);
    combine(how, dst, lhs, rhs, valid(lhs) == valid(dst), {1, valid(dst).cols}, Reading::in_step);
}

}  // namespace pto::shim
