// Matrix products. Sums run in the accumulator's type, from k = 0.
#include "../pto/cube.hpp"
#include "../pto/scaled.hpp"
#include "arithmetic.hpp"
#include "pitches.hpp"
#include "scales.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

constexpr int64_t longest_side = 4095;

// `Sum` is float, or uint32_t, which wraps as i32 does.
template <class Sum> std::vector<Sum> read_as(const Grid& grid, Dtype dtype) {
    const Matrix matrix = grid.read();
    std::vector<Sum> values(matrix.elements.size());
    for (size_t i = 0; i < values.size(); i++) {
        if constexpr (same_type<Sum, float>) values[i] = to_float(dtype, matrix.elements[i]);
        else values[i] = integer_value(dtype, matrix.elements[i]);
    }
    return values;
}

template <class Sum, class Factor>
void add_multiple(Sum* __restrict sums, Factor factor, const Factor* __restrict row, int64_t n) {
    for (int64_t col = 0; col < n; col++) sums[col] += factor * row[col];
}

// Whole boxes are written, and what lies in them beyond M and N is of no use.
template <class Sum, class Factor>
void write_sums(const TileRef& dst, const std::vector<Factor>& left, const std::vector<Factor>& right,
                const TileRef* start, Sides sides) {
    const auto [m, k, n] = sides;
    const Extent boxes{round_up(m, product_box), round_up(n, product_box)};
    const Grid target = product(dst, boxes);
    const std::vector<Sum> first =
        !start ? std::vector<Sum>(n)
               : read_as<Sum>(start == &dst ? product(dst, {m, n}) : region(*start, {1, n}), dst.form.dtype);
    Matrix result(boxes, poison);
    for (int64_t row = 0; row < m; row++) {
        const Sum* initial = &first[start == &dst ? row * n : 0];
        std::vector<Sum> sums(initial, initial + n);
        for (int64_t i = 0; i < k; i++) add_multiple(sums.data(), left[row * k + i], &right[i * n], n);
        for (int64_t col = 0; col < n; col++) result.at(row, col) = __builtin_bit_cast(uint32_t, sums[col]);
    }
    target.write(result);
}

template <class Sum>
void multiply_tiles(const TileRef& dst, const TileRef& lhs, const TileRef& rhs, const TileRef* start,
                    Sides sides, bool is_vector) {
    const std::vector<Sum> left = read_as<Sum>(left_operand(lhs, sides, is_vector), lhs.form.dtype);
    write_sums<Sum>(dst, left, read_as<Sum>(right_operand(rhs, sides), rhs.form.dtype), start, sides);
}

void require_sides(Sides sides) {
    const auto [m, k, n] = sides;
    for (int64_t side : {m, k, n}) {
        if (side < 1 || side > longest_side) trap("a side is out of range", "m %ld, k %ld, n %ld", m, k, n);
    }
}

void multiply(const TileRef& dst, const TileRef& lhs, const TileRef& rhs, const TileRef* start, Sides sides,
              bool is_vector) {
    require_sides(sides);
    const auto in_type = dst.form.dtype == f32 ? multiply_tiles<float> : multiply_tiles<uint32_t>;
    in_type(dst, lhs, rhs, start, sides, is_vector);
}

}  // namespace

void matmul(const char* op, const TileRef& dst, const TileRef& lhs, const TileRef& rhs,
            const TileRef* start) {
    issue(op, PIPE_M);
    multiply(dst, lhs, rhs, start, {valid(lhs).rows, valid(lhs).cols, valid(rhs).cols}, false);
}

void gemv(const char* op, const TileRef& dst, const TileRef& lhs, const TileRef& rhs, const TileRef* start) {
    issue(op, PIPE_M);
    multiply(dst, lhs, rhs, start, {1, valid(rhs).rows, valid(rhs).cols}, true);
}

void scaled_product(const char* op, const TileRef& dst, const TileRef& lhs, const TileRef& rhs,
                    const TileRef* start, bool is_vector) {
    issue(op, PIPE_M);
    const Sides sides{is_vector ? 1 : valid(lhs).rows, valid(lhs).cols, valid(rhs).cols};
    require_sides(sides);
    const std::vector<double> left = scaled_left(lhs, sides, is_vector);
    write_sums<float>(dst, left, scaled_right(rhs, sides), start, sides);
}

}  // namespace pto::shim
