#include "../pto/extrema.hpp"
#include "arithmetic.hpp"
#include "tiles.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

Matrix winners_of_rows(CmpMode mode, Dtype dtype, const Matrix& values) {
    Matrix winners({values.extent.rows, 1});
    for (int64_t row = 0; row < values.extent.rows; row++) {
        Bits& best = winners.at(row, 0);
        for (int64_t col = 1; col < values.extent.cols; col++) {
            if (holds(mode, dtype, values.at(row, col), values.at(row, best))) best = col;
        }
    }
    return winners;
}

}  // namespace

void locate_in_rows(const char* op, CmpMode mode, const TileRef& dst, const TileRef& src,
                    const TileRef& tmp) {
    const bool is_long = int64_t(src.valid_cols) * size_of(src.form.dtype) > repeat_bytes;
    issue_vector(op, on_a3_only(is_long ? Inner::flags : Inner::last_barrier));
    const Extent extent = valid(src), column{extent.rows, 1};
    require_not_empty(extent);
    require_equal({valid(dst).rows, 1}, column, "the valid rows differ");
    if (!machine.is_a5 && is_long) trace_scratch(tmp, Scratch::staged);
    region(dst, column).write(winners_of_rows(mode, src.form.dtype, region(src, extent).read()));
}

void locate_in_cols(const char* op, CmpMode mode, const TileRef& dst, const TileRef& src,
                    const TileRef& tmp) {
    issue_vector(op, on_a3_only(Inner::barrier));
    const Extent extent = valid(src), row{1, extent.cols};
    if (is_idle(extent)) return;
    require_not_empty(extent);
    require_equal(valid(dst), row, "the destination is not one row of the source's valid columns");
    if (!machine.is_a5) trace_scratch(tmp, Scratch::staged);
    set_reading(Reading::unsettled);
    region(dst, row).write(winners_of_rows(mode, src.form.dtype, region(src, extent).read().transposed()));
}

}  // namespace pto::shim
