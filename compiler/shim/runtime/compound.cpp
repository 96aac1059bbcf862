// Elementwise ops that a3 composes of several steps, which use tmp or need their operands apart.
#include "../pto/compound.hpp"
#include "../pto/bitwise.hpp"
#include "arithmetic.hpp"
#include "sites.hpp"
#include "tiles.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

void require_apart(const TileRef& written, const TileRef& other) {
    if (machine.is_a5 || written.address != other.address) return;
    trap("two operands share their bytes", "address %ld", written.address);
}

void use_scratch(const TileRef& tmp, Extent least) {
    if (machine.is_a5) return;
    const bool is_short = valid(tmp).rows < least.rows || valid(tmp).cols < least.cols;
    const bool has_room = tmp.rows >= least.rows && tmp.cols >= least.cols;
    if (is_short && !(has_room && is_excused("tmp is too small"))) {
        trap("tmp is too small", "%ldx%ld against %ldx%ld", tmp.valid_rows, tmp.valid_cols, least.rows,
             least.cols);
    }
    trace_scratch(tmp);
}

// a3 puts the OR of the sources in tmp and their AND in the destination.
void use_scratch_for_xor(const TileRef& dst, const TileRef& src, const TileRef& tmp) {
    if (machine.is_a5) return;
    require_apart(tmp, src);
    require_apart(tmp, dst);
    require_equal(valid(tmp), valid(dst), "the valid shape of tmp differs");
    if (!valid(dst).is_empty()) trace_scratch(tmp);
}

}  // namespace

void bits_with_scalar(const char* op, Arithmetic how, const TileRef& dst, const TileRef& src,
                      const void* scalar, const TileRef* tmp) {
    issue(op, PIPE_V);
    require_apart(dst, src);
    if (!machine.is_a5) set_reading(Reading::again);
    if (tmp) use_scratch_for_xor(dst, src, *tmp);
    const Matrix others(valid(dst), bits_at(dst.form.dtype, scalar));
    region(dst, valid(dst)).write(apply(how, dst.form.dtype, read_alike(src, dst), others));
}

void exclusive_or(const TileRef& dst, const TileRef& lhs, const TileRef& rhs, const TileRef& tmp) {
    binary("TXOR", Arithmetic::bit_xor, dst, lhs, rhs);
    require_apart(dst, lhs);
    require_apart(dst, rhs);
    require_apart(tmp, rhs);
    use_scratch_for_xor(dst, lhs, tmp);
}

void rectify_by_tile(const TileRef& dst, const TileRef& src, const TileRef& slopes, const TileRef& tmp) {
    binary("TPRELU", Arithmetic::prelu, dst, src, slopes);
    if (!valid(dst).is_empty()) use_scratch(tmp, {dst.valid_rows + 1, 0});
}

// On a3, tmp holds a whole row of quotients and then two words of mask for each 64 of them.
void remainder_by_tile(const TileRef& dst, const TileRef& lhs, const TileRef& rhs, const TileRef& tmp) {
    binary("TREM", Arithmetic::rem, dst, lhs, rhs);
    if (!valid(dst).is_empty()) use_scratch(tmp, {0, dst.cols + (dst.cols + 63) / 64 * 2});
}

void remainder_by_scalar(const TileRef& dst, const TileRef& src, const void* scalar, const TileRef& tmp) {
    with_scalar("TREMS", Arithmetic::rem, Match::shape, dst, src, scalar);
    use_scratch(tmp, {1, dst.valid_cols});
}

void add_scaled(const TileRef& dst, const TileRef& src, const void* scalar) {
    issue("TAXPY", PIPE_V);
    if (!machine.is_a5) require_not_empty(valid(dst));
    const Dtype to = dst.form.dtype, from = src.form.dtype;
    const double factor = to_float(from, bits_at(from, scalar));
    const Matrix terms = read_alike(src, dst);
    const Grid target = region(dst, valid(dst));
    Matrix sums = target.read();
    for (size_t i = 0; i < sums.elements.size(); i++) {
        Bits& sum = sums.elements[i];
        sum = from_double(to, to_float(to, sum) + factor * to_float(from, terms.elements[i]));
    }
    target.write(sums);
}

}  // namespace pto::shim
