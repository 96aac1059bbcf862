// Elementwise ops.
#include <algorithm>
#include <string_view>

#include "arithmetic.hpp"
#include "tiles.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

bool is_shift(Arithmetic how) { return how == Arithmetic::shl || how == Arithmetic::shr; }

// The scalar unit divides integers. For floats, a3 first spreads the scalar over the destination.
Inner within_division(const TileRef& dst) { return is_float(dst.form.dtype) ? on_a3_only(Inner::barrier) : Inner::flags; }

// a3 makes these of several instructions, of which an early one writes the destination.
// They go by name, since TLRELU has the arithmetic of TPRELU and is one instruction.
bool is_built_in_dst(std::string_view op) {
    constexpr std::string_view names[] = {"TFMOD", "TFMODS", "TREM", "TREMS", "TPRELU", "TXOR"};
    return !machine.is_a5 && std::ranges::count(names, op);
}

Matrix read_beside_scalar(const TileRef& src, const TileRef& dst, Match match) {
    if (!machine.is_a5) require_not_empty(valid(dst));
    const bool may_differ = machine.is_a5 && match == Match::columns && src.valid_cols == dst.valid_cols;
    return may_differ ? region(src, valid(dst)).read() : read_alike(src, dst);
}

}  // namespace

void binary(const char* op, Arithmetic how, const TileRef& dst, const TileRef& lhs, const TileRef& rhs) {
    issue_vector(op, is_shift(how) ? on_a3_only(Inner::flags) : Inner::none);
    if (is_built_in_dst(op)) set_reading(Reading::again);
    const Matrix values = apply(how, dst.form.dtype, read_alike(lhs, dst), read_alike(rhs, dst));
    region(dst, valid(dst)).write(values);
}

void with_scalar(const char* op, Arithmetic how, Match match, const TileRef& dst, const TileRef& src,
                 const void* scalar) {
    issue_vector(op, how == Arithmetic::div ? within_division(dst) : Inner::none);
    if (is_built_in_dst(op)) set_reading(Reading::again);
    const Matrix others(valid(dst), bits_at(dst.form.dtype, scalar));
    const Matrix values = apply(how, dst.form.dtype, read_beside_scalar(src, dst, match), others);
    region(dst, valid(dst)).write(values);
}

void divide_scalar(const char* op, const TileRef& dst, const void* scalar, const TileRef& src) {
    issue_vector(op, within_division(dst));
    // The manual forbids it in place, where the header of TDIVS has a path for that.
    if (!machine.is_a5 && std::string_view(op) == "TRECIP") set_reading(Reading::again);
    const Bits dividend = bits_at(dst.form.dtype, scalar);
    Matrix values = read_beside_scalar(src, dst, Match::shape);
    for (Bits& value : values.elements) value = apply(Arithmetic::div, dst.form.dtype, dividend, value);
    region(dst, valid(dst)).write(values);
}

void unary(const char* op, Arithmetic how, const TileRef& dst, const TileRef& src) {
    issue(op, PIPE_V);
    Matrix values = read_alike(src, dst);
    for (Bits& value : values.elements) value = apply(how, dst.form.dtype, value);
    region(dst, valid(dst)).write(values);
}

void expand_scalar(const TileRef& dst, const void* scalar) {
    issue("TEXPANDS", dst.form.loc == TileType::Mat ? PIPE_MTE2 : PIPE_V);
    const Grid target = region(dst, dst.form.loc == TileType::Mat ? physical(dst) : valid(dst));
    target.write(Matrix(target.extent(), bits_at(dst.form.dtype, scalar)));
}

void count_from(const TileRef& dst, int64_t start, bool descending, bool has_tmp) {
    // On every path of a3, barriers come before the first write, and only a negation after the last one.
    if (has_tmp && !machine.is_a5) pipe_barrier(PIPE_V);
    if (has_tmp) issue_vector("TCI", descending ? Inner::none : on_a3_only(Inner::last_barrier));
    else issue("TCI", PIPE_S);
    const Grid target = region(dst, {1, valid(dst).cols});
    Matrix values(target.extent());
    for (Bits& value : values.elements) value = descending ? start-- : start++;
    target.write(values);
}

}  // namespace pto::shim
