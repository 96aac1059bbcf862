#include "../pto/partial.hpp"
#include "arithmetic.hpp"
#include "tiles.hpp"
#include "trace.hpp"

namespace pto::shim {

void partial(const char* op, Arithmetic how, const TileRef& dst, const TileRef& lhs, const TileRef& rhs) {
    issue(op, PIPE_V);
    const Extent extent = valid(dst);
    if (!machine.is_a5 && extent.is_empty()) return;
    const TileRef &full = valid(lhs) == extent ? lhs : rhs, &part = valid(lhs) == extent ? rhs : lhs;
    require_equal(valid(full), extent, "no source has the destination's valid shape");
    const Extent corner = valid(part);
    if (corner.rows > extent.rows || corner.cols > extent.cols) {
        require_equal(corner, extent, "a source is larger than the destination");
    }
    Matrix values = region(full, extent).read();
    // a3 copies the full source to the destination first, if the other has fewer columns.
    set_reading(!machine.is_a5 && corner.cols < extent.cols ? Reading::again : Reading::corner);
    set_fed_corner(corner);
    const Matrix others = region(part, corner).read();
    for (int64_t row = 0; row < corner.rows; row++) {
        for (int64_t col = 0; col < corner.cols; col++) {
            values.at(row, col) = apply(how, dst.form.dtype, values.at(row, col), others.at(row, col));
        }
    }
    region(dst, extent).write(values);
}

}  // namespace pto::shim
