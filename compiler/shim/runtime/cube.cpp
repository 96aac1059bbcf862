// Matrix products. Sums run in the accumulator's type, from k = 0.
#include "../pto/cube.hpp"
#include "arithmetic.hpp"
#include "tiles.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

constexpr int64_t longest_side = 4095;

// `Sum` is float, or uint32_t, which wraps as i32 does.
template <class Sum> std::vector<Sum> read_as(const TileRef& tile, Extent extent) {
    const Matrix matrix = region(tile, extent).read();
    const Dtype dtype = tile.form.dtype;
    std::vector<Sum> values(matrix.elements.size());
    for (size_t i = 0; i < values.size(); i++) {
        if constexpr (same_type<Sum, float>) values[i] = to_float(dtype, matrix.elements[i]);
        else values[i] = integer_value(dtype, matrix.elements[i]);
    }
    return values;
}

template <class Sum>
void add_multiple(Sum* __restrict sums, Sum factor, const Sum* __restrict row, int64_t n) {
    for (int64_t col = 0; col < n; col++) sums[col] += factor * row[col];
}

template <class Sum>
void multiply_tiles(const TileRef& dst, const TileRef& lhs, const TileRef& rhs, const TileRef* start) {
    const int64_t m = valid(lhs).rows, k = valid(lhs).cols, n = valid(rhs).cols;
    for (int64_t side : {m, k, n}) {
        if (side < 1 || side > longest_side) trap("a side is out of range", "m %ld, k %ld, n %ld", m, k, n);
    }
    const Grid target = region(dst, {m, n});
    const std::vector<Sum> left = read_as<Sum>(lhs, {m, k}), right = read_as<Sum>(rhs, {k, n});
    const std::vector<Sum> first =
        start ? read_as<Sum>(*start, {start == &dst ? m : 1, n}) : std::vector<Sum>(n);
    Matrix result({m, n});
    for (int64_t row = 0; row < m; row++) {
        const Sum* initial = &first[start == &dst ? row * n : 0];
        std::vector<Sum> sums(initial, initial + n);
        for (int64_t i = 0; i < k; i++) add_multiple(sums.data(), left[row * k + i], &right[i * n], n);
        for (int64_t col = 0; col < n; col++) result.at(row, col) = __builtin_bit_cast(uint32_t, sums[col]);
    }
    target.write(result);
}

}  // namespace

void matmul(const char* op, const TileRef& dst, const TileRef& lhs, const TileRef& rhs,
            const TileRef* start) {
    issue(op, PIPE_M);
    (dst.form.dtype == f32 ? multiply_tiles<float> : multiply_tiles<uint32_t>)(dst, lhs, rhs, start);
}

void gemv(const char* op, const TileRef& dst, const TileRef& lhs, const TileRef& rhs, const TileRef* start) {
    TileRef row = lhs;
    row.valid_rows = 1;
    row.valid_cols = rhs.valid_rows;
    matmul(op, dst, row, rhs, start);
}

}  // namespace pto::shim
