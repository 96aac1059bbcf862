// Comparisons and selections. Of a mask, only the bytes that hold a valid element's bit are touched.
#include "../pto/mask.hpp"
#include "arithmetic.hpp"
#include "garbage.hpp"
#include "tiles.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

Grid mask_bytes(const TileRef& mask, Extent extent) {
    return region(reinterpreted(mask, u8), {extent.rows, (extent.cols + 7) / 8});
}

// a3 tests 32-bit integers only for equality, and reads 16-bit ones as f16.
void compare_into(const TileRef& dst, Dtype dtype, Matrix lhs, Matrix rhs, CmpMode mode) {
    let_garbage_match(lhs, rhs);
    if (!machine.is_a5 && dtype == i32 && mode != CmpMode::NE) mode = CmpMode::EQ;
    if (!machine.is_a5 && dtype & int16s) dtype = f16;
    const Grid target = mask_bytes(dst, lhs.extent);
    Matrix bytes(target.extent());
    for (int64_t row = 0; row < lhs.extent.rows; row++) {
        for (int64_t col = 0; col < lhs.extent.cols; col++) {
            bytes.at(row, col / 8) |= holds(mode, dtype, lhs.at(row, col), rhs.at(row, col)) << col % 8;
        }
    }
    target.write(bytes);
}

void select_into(const TileRef& dst, const TileRef& mask, const Matrix& chosen, Matrix values,
                 const TileRef& tmp) {
    const Extent extent = valid(dst);
    if (!machine.is_a5 && !extent.is_empty()) trace_scratch(tmp);
    const Matrix bytes = mask_bytes(mask, extent).read();
    for (int64_t row = 0; row < extent.rows; row++) {
        for (int64_t col = 0; col < extent.cols; col++) {
            if (bytes.at(row, col / 8) >> col % 8 & 1) values.at(row, col) = chosen.at(row, col);
        }
    }
    region(dst, extent).write(values);
}

}  // namespace

void compare_tiles(const TileRef& dst, const TileRef& lhs, const TileRef& rhs, CmpMode mode) {
    issue("TCMP", PIPE_V);
    const Extent extent = valid(lhs);
    if (!machine.is_a5) {
        require_equal(valid(rhs), extent, "the valid shapes differ");
        require_equal({valid(dst).rows, extent.cols}, extent, "the valid rows differ");
    }
    compare_into(dst, lhs.form.dtype, region(lhs, extent).read(), region(rhs, extent).read(), mode);
}

void compare_with_scalar(const TileRef& dst, const TileRef& src, const void* scalar, CmpMode mode) {
    issue("TCMPS", PIPE_V);
    const Extent extent = valid(src);
    require_equal({valid(dst).rows, extent.cols}, extent, "the valid rows differ");
    const Dtype dtype = src.form.dtype;
    compare_into(dst, dtype, region(src, extent).read(), Matrix(extent, bits_at(dtype, scalar)), mode);
}

void select_tiles(const TileRef& dst, const TileRef& mask, const TileRef& chosen, const TileRef& other,
                  const TileRef& tmp) {
    issue("TSEL", PIPE_V);
    select_into(dst, mask, region(chosen, valid(dst)).read(), region(other, valid(dst)).read(), tmp);
}

void select_or_scalar(const TileRef& dst, const TileRef& mask, const TileRef& chosen, const void* scalar,
                      const TileRef& tmp) {
    if (!machine.is_a5) trace_handover(PIPE_S, PIPE_V);
    issue_vector("TSELS", on_a3_only(Inner::barrier));
    select_into(dst, mask, read_alike(chosen, dst), Matrix(valid(dst), bits_at(dst.form.dtype, scalar)), tmp);
}

}  // namespace pto::shim
