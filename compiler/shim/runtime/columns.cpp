// Column reductions. As on the NPU, every step rounds to the element type.
#include "../pto/columns.hpp"
#include "arithmetic.hpp"
#include "tiles.hpp"
#include "trace.hpp"

namespace pto::shim {

void reduce_cols(const char* op, Arithmetic how, const TileRef& dst, const TileRef& src, const TileRef* tmp) {
    issue(op, PIPE_V);
    const Extent extent = valid(src);
    if (extent.is_empty() && how == Arithmetic::mul) return;
    require_equal({1, valid(dst).cols}, {1, extent.cols}, "the valid columns differ");
    if (extent.is_empty()) return;
    if (tmp && !machine.is_a5 && extent.rows > 1) trace_scratch(*tmp, Scratch::staged);
    Matrix values = region(src, extent).read();
    auto fold = [&](int64_t into, int64_t first, int64_t second) {
        for (int64_t col = 0; col < extent.cols; col++) {
            values.at(into, col) = apply(how, src.form.dtype, values.at(first, col), values.at(second, col));
        }
    };
    for (int64_t count = extent.rows; tmp && count > 1; count /= 2) {
        for (int64_t row = 0; row < count / 2; row++) fold(row, 2 * row, 2 * row + 1);
        if (count % 2) fold(0, 0, count - 1);
    }
    for (int64_t row = 1; !tmp && row < extent.rows; row++) fold(0, 0, row);
    region(dst, {1, extent.cols}).write(values);
}

}  // namespace pto::shim
