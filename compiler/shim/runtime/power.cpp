// TPOW and TPOWS. a3 reads its sources anew in each step, so operands that share bytes give what a board
// would.
#include "../pto/power.hpp"

#include <math.h>

#include "arithmetic.hpp"
#include "steps.hpp"

namespace pto::shim {
namespace {

// What a3's scalar unit makes of exp(y ln x), given exp(y ln |x|) too.
double with_special_cases(double x, double y, double plain, double of_magnitude) {
    if (y == 0 || (x == -1 && isinf(y))) return 1;
    if (x == 0) return y > 0 ? 0 : INFINITY;
    if (!isfinite(y) || y != floor(y)) return plain;
    return x < 0 && fmod(y, 2) != 0 ? -of_magnitude : of_magnitude;
}

template <class ReadExponents>
void power_of_floats_on_a3(const char* op, const TileRef& dst, const TileRef& base, const TileRef& tmp,
                           ReadExponents read_exponents) {
    issue(op, PIPE_V);
    require_equal(valid(tmp), valid(dst), "the valid shape of tmp differs");
    const Extent extent = valid(dst);
    const auto real = [](const Matrix& matrix, size_t i) -> double {
        return to_float(f32, matrix.elements[i]);
    };
    const auto magnitudes = [&] { return rows_region(reinterpreted(tmp, f32), extent); };
    const auto through_logarithms = [&](const Grid& target, bool drops_sign) {
        const Matrix x = read_alike(base, dst);
        const auto logarithm = [&](size_t i) { return log(drops_sign ? fabs(real(x, i)) : real(x, i)); };
        Matrix values(extent);
        for (size_t i = 0; i < x.elements.size(); i++) values.elements[i] = from_double(f32, logarithm(i));
        target.write(values);
        const Matrix y = read_exponents();
        for (size_t i = 0; i < x.elements.size(); i++) {
            values.elements[i] = from_double(f32, exp(logarithm(i) * real(y, i)));
        }
        target.write(values);
    };
    through_logarithms(magnitudes(), true);
    through_logarithms(region(dst, extent), false);

    flags_from(PIPE_V, {PIPE_S});
    issue(op, PIPE_S);
    const Matrix x = read_alike(base, dst), y = read_exponents(), unsigned_powers = magnitudes().read();
    Matrix values = region(dst, extent).untraced().read();
    for (size_t i = 0; i < values.elements.size(); i++) {
        const double value =
            with_special_cases(real(x, i), real(y, i), real(values, i), real(unsigned_powers, i));
        values.elements[i] = from_double(f32, value);
    }
    region(dst, extent).write(values);
    flags_from(PIPE_S, {PIPE_V});
}

}  // namespace

void power(const char* op, const TileRef& dst, const TileRef& base, const TileRef* exponents,
           const void* scalar, const TileRef& tmp) {
    const Dtype dtype = dst.form.dtype;
    const auto read_exponents = [&] {
        return exponents ? read_alike(*exponents, dst) : Matrix(valid(dst), bits_at(dtype, scalar));
    };
    if (!machine.is_a5 && is_float(dtype)) return power_of_floats_on_a3(op, dst, base, tmp, read_exponents);
    if (!machine.is_a5) flags_from(PIPE_V, {PIPE_S});
    issue(op, machine.is_a5 ? PIPE_V : PIPE_S);
    // a3 passes every integer as an int.
    const Dtype read_as = !machine.is_a5 && dtype == u32 ? i32 : dtype;
    region(dst, valid(dst)).write(apply(Arithmetic::pow, read_as, read_alike(base, dst), read_exponents()));
    if (!machine.is_a5) flags_from(PIPE_S, {PIPE_V});
}

}  // namespace pto::shim
