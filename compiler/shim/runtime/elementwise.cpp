// Elementwise ops. Each reads all of its sources before it writes, so operands may share bytes.
#include "arithmetic.hpp"
#include "seams.hpp"
#include "tiles.hpp"

namespace pto::shim {
namespace {

Matrix read_alike(const TileRef& src, const TileRef& dst) {
    require_equal(valid(src), valid(dst), "the valid shapes differ");
    return region(src, valid(dst)).read();
}

Matrix read_beside_scalar(const TileRef& src, const TileRef& dst, Match match) {
    if (!machine.is_a5) require_not_empty(valid(dst));
    const bool may_differ = machine.is_a5 && match == Match::columns && src.valid_cols == dst.valid_cols;
    return may_differ ? region(src, valid(dst)).read() : read_alike(src, dst);
}

// The mode that the hardware uses, where it lacks the one asked for.
RoundMode effective_mode(RoundMode mode, Dtype to, Dtype from) {
    if (to == hif8) return RoundMode::CAST_ROUND;
    if (to == e4m3 || (from == i32 && to == f16)) return RoundMode::CAST_RINT;
    if (mode == RoundMode::CAST_ODD && from == f32 && to == f16) return mode;
    if (mode != RoundMode::CAST_ODD && mode != RoundMode::CAST_NONE) return mode;
    return is_float(to) ? RoundMode::CAST_RINT : RoundMode::CAST_TRUNC;
}

Bits convert_element(Dtype to, Dtype from, Bits bits, const Rounding& rounding) {
    Number x = decode(from, bits);
    if (!is_float(to)) {
        const Wide value = round_to_integer(x, rounding);
        const bool wraps = rounding.saturation == Saturation::nosat && x.kind != Number::infinite;
        return wraps ? value : clamp(value, lowest(to), highest(to));
    }
    // f32 to f32 rounds to an integral value.
    if (to == from && x.kind == Number::finite && x.exponent < 0) {
        x = {x.kind, x.negative, rounding.round(x.significand, -x.exponent, x.negative, rounding.mode), 0};
    }
    return encode_float(to, x, rounding);
}

}  // namespace

void binary(const char* op, Arithmetic how, const TileRef& dst, const TileRef& lhs, const TileRef& rhs) {
    machine.op = op;
    Matrix values = read_alike(lhs, dst);
    const Matrix others = read_alike(rhs, dst);
    for (size_t i = 0; i < values.elements.size(); i++) {
        values.elements[i] = apply(how, dst.form.dtype, values.elements[i], others.elements[i]);
    }
    region(dst, valid(dst)).write(values);
}

void with_scalar(const char* op, Arithmetic how, Match match, const TileRef& dst, const TileRef& src,
                 const void* scalar) {
    machine.op = op;
    const Bits operand = bits_at(dst.form.dtype, scalar);
    Matrix values = read_beside_scalar(src, dst, match);
    for (Bits& value : values.elements) value = apply(how, dst.form.dtype, value, operand);
    region(dst, valid(dst)).write(values);
}

void divide_scalar(const char* op, const TileRef& dst, const void* scalar, const TileRef& src) {
    machine.op = op;
    const Bits dividend = bits_at(dst.form.dtype, scalar);
    Matrix values = read_beside_scalar(src, dst, Match::shape);
    for (Bits& value : values.elements) value = apply(Arithmetic::div, dst.form.dtype, dividend, value);
    region(dst, valid(dst)).write(values);
}

void unary(const char* op, Function how, const TileRef& dst, const TileRef& src) {
    machine.op = op;
    Matrix values = read_alike(src, dst);
    for (Bits& value : values.elements) value = apply(how, dst.form.dtype, value);
    region(dst, valid(dst)).write(values);
}

void convert(const TileRef& dst, const TileRef& src, RoundMode mode, SaturationMode saturation) {
    machine.op = "TCVT";
    const Dtype to = dst.form.dtype, from = src.form.dtype;
    const Rounding rounding{effective_mode(mode, to, from),
                            saturation == SaturationMode::ON ? Saturation::sat : Saturation::nosat, seams.round};
    Matrix values = region(src, valid(dst)).read();
    for (Bits& value : values.elements) value = convert_element(to, from, value, rounding);
    region(dst, valid(dst)).write(values);
}

void expand_scalar(const TileRef& dst, const void* scalar) {
    machine.op = "TEXPANDS";
    const Grid target = region(dst, dst.form.loc == TileType::Mat ? physical(dst) : valid(dst));
    target.write(Matrix(target.extent(), bits_at(dst.form.dtype, scalar)));
}

void count_from(const TileRef& dst, int64_t start, bool descending) {
    machine.op = "TCI";
    const Grid target = region(dst, {1, valid(dst).cols});
    Matrix values(target.extent());
    for (Bits& value : values.elements) value = descending ? start-- : start++;
    target.write(values);
}

}  // namespace pto::shim
