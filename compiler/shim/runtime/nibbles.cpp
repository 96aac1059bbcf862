#include "nibbles.hpp"

namespace pto::shim {
namespace {

Extent byte_extent(const TileRef& tile, Extent nibbles) {
    const auto [rows, cols] = nibbles;
    return pairs_columns(tile) ? Extent{rows, bytes_for(cols)} : Extent{bytes_for(rows), cols};
}

}  // namespace

TileRef as_bytes(const TileRef& tile) {
    if (!(tile.form.dtype & fp4)) return tile;
    TileRef bytes = tile;
    int64_t& size = pairs_columns(tile) ? bytes.cols : bytes.rows;
    int64_t& valid_size = pairs_columns(tile) ? bytes.valid_cols : bytes.valid_rows;
    size = bytes_for(size);
    if (valid_size > 0) valid_size = bytes_for(valid_size);
    return bytes;
}

Matrix paired(const TileRef& tile, Extent extent, const Matrix& nibbles) {
    const bool across = pairs_columns(tile);
    Matrix bytes(byte_extent(tile, extent));
    for (int64_t row = 0; row < extent.rows; row++) {
        for (int64_t col = 0; col < extent.cols; col++) {
            set_nibble(bytes.at(row >> !across, col >> across), across ? col : row, nibbles.at(row, col));
        }
    }
    return bytes;
}

Matrix unpaired(const TileRef& tile, Extent extent, const Matrix& bytes) {
    const bool across = pairs_columns(tile);
    Matrix nibbles(extent);
    for (int64_t row = 0; row < extent.rows; row++) {
        for (int64_t col = 0; col < extent.cols; col++) {
            nibbles.at(row, col) = nibble_of(bytes.at(row >> !across, col >> across), across ? col : row);
        }
    }
    return nibbles;
}

Matrix read_nibbles(const TileRef& tile, Extent extent, int64_t row, int64_t col) {
    if (extent.is_empty()) return Matrix(extent);
    const Extent corner = byte_extent(tile, {row, col});
    return unpaired(tile, extent,
                    region(as_bytes(tile), byte_extent(tile, extent), corner.rows, corner.cols).read());
}

void write_nibbles(const TileRef& tile, Extent extent, const Matrix& nibbles) {
    region(as_bytes(tile), byte_extent(tile, extent)).write(paired(tile, extent, nibbles));
}

}  // namespace pto::shim
