// Row reductions. Floats accumulate in f32, in order, and narrow once.
#include "../pto/reduce.hpp"
#include "arithmetic.hpp"
#include "tiles.hpp"
#include "trace.hpp"

namespace pto::shim {

void reduce_rows(const char* op, Arithmetic how, const TileRef& dst, const TileRef& src, const TileRef& tmp) {
    const bool ends_on_scalar = !is_float(src.form.dtype) || how == Arithmetic::mul;
    issue_vector(op, on_a3_only(ends_on_scalar ? Inner::flags : Inner::last_barrier));
    const Extent extent = valid(src);
    if (is_idle(extent)) return;
    require_not_empty(extent);
    require_equal({valid(dst).rows, 1}, {extent.rows, 1}, "the valid rows differ");

    const Dtype dtype = src.form.dtype, wide = is_float(dtype) ? f32 : dtype;
    // a3 folds a row in tmp if it fills two repeats, and sums integers and multiplies there.
    const bool is_folded = is_float(dtype) ? extent.cols * size_of(dtype) >= 2 * repeat_bytes : how == Arithmetic::add;
    if (!machine.is_a5 && (is_folded || how == Arithmetic::mul)) trace_scratch(tmp, Scratch::staged);
    Matrix values = region(src, extent).read(), totals({extent.rows, 1});
    if (wide != dtype) {
        for (Bits& value : values.elements) value = from_double(wide, to_float(dtype, value));
    }
    for (int64_t row = 0; row < extent.rows; row++) {
        Bits total = values.at(row, 0);
        for (int64_t col = 1; col < extent.cols; col++) total = apply(how, wide, total, values.at(row, col));
        totals.at(row, 0) = wide == dtype ? total : from_double(dtype, to_float(wide, total));
    }
    region(dst, totals.extent).write(totals);
}

}  // namespace pto::shim
