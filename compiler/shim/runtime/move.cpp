// TMOV, TEXTRACT, TINSERT and TFILLPAD: copies between tiles, element by element across layouts.
#include "../pto/slice.hpp"
#include "fixpipe.hpp"
#include "seams.hpp"
#include "tiles.hpp"
#include "trace.hpp"

namespace pto::shim {
namespace {

struct Corner {
    int64_t row = 0, col = 0;
};

pipe_t pipe_between(const TileRef& src, const TileRef& dst) {
    const TileType from = src.form.loc, to = dst.form.loc;
    if (from == TileType::Vec) return from == to ? PIPE_V : PIPE_MTE3;
    return from == TileType::Acc || to == TileType::Scaling ? PIPE_FIX : PIPE_MTE1;
}

// From vec to mat the ISA's code uses MTE3, while its table of events gives FIX to TMOV and TEXTRACT.
void issue_move(const char* op, pipe_t pipe) { issue_on_either(op, pipe, pipe == PIPE_MTE3 ? PIPE_FIX : pipe); }

// In vec, the scalar unit copies a single element.
Inner within_slice(const TileRef& part) { return part.valid_rows == 1 && part.valid_cols == 1 ? Inner::flags : Inner::none; }

void copy(const TileRef& dst, Corner to, const TileRef& src, Corner from, Extent extent,
          const Fixpipe& fixpipe) {
    Matrix values = seams.moved_region(src, extent, from.row, from.col).read();
    if (src.form.loc == TileType::Acc) {
        values = leave_accumulator(std::move(values), src.form.dtype, dst.form.dtype, fixpipe, from.col);
    } else if (dst.form.loc == TileType::Bias && src.form.dtype != dst.form.dtype) {
        for (Bits& value : values.elements) value = encode_float(f32, decode(src.form.dtype, value));
    }
    region(dst, extent, to.row, to.col).write(values);
}

// Out of mat the whole destination is written, unless it is compact.
Extent filled_from_mat(const TileRef& dst) {
    return dst.form.compact == CompactMode::Normal ? valid(dst) : physical(dst);
}

void require_multiples(Corner corner, int64_t rows, int64_t cols) {
    if (corner.row % rows == 0 && corner.col % cols == 0) return;
    trap("the offset is not aligned", "(%ld, %ld) against %ldx%ld", corner.row, corner.col, rows, cols);
}

void require_cube_offset(const TileRef& dst, const TileRef& src, Corner corner) {
    const int size = size_of(src.form.dtype), square = size == 1 ? 32 : 16;
    const bool is_transposed = (dst.form.format == ZN) != (src.form.format == ZN);
    if (src.rows == 1 && src.form.format != NZ) return require_multiples(corner, 1, 512 / size);
    if (is_transposed && !machine.is_a5) return require_multiples(corner, square, square);
    require_multiples(corner, src.form.box_rows, src.form.box_cols);
}

// What a3 asserts when `part` is cut from or put into `whole`.
void require_a3_slice(const TileRef& part, const TileRef& whole, Corner corner) {
    if (part.form.loc != TileType::Vec) {
        if (corner.row + part.rows <= whole.rows && corner.col + part.cols <= whole.cols) return;
        trap("the part leaves the tile", "%ldx%ld at (%ld, %ld) of %ldx%ld", part.rows, part.cols, corner.row,
             corner.col, whole.rows, whole.cols);
    }
    if (valid(part) == Extent{1, 1}) return;
    require_multiples(corner, part.form.format == NZ ? 16 : 1, 32 / size_of(part.form.dtype));
}

}  // namespace

void move(const TileRef& dst, const TileRef& src, const Fixpipe& fixpipe) {
    issue_move("TMOV", pipe_between(src, dst));
    if (src.form.loc == TileType::Mat) return copy(dst, {}, src, {}, filled_from_mat(dst), fixpipe);
    if (src.form.loc == TileType::Acc) return copy(dst, {}, src, {}, valid(src), fixpipe);
    const Extent to = valid(dst), from = valid(src);
    const Extent shared{to.rows < from.rows ? to.rows : from.rows, to.cols < from.cols ? to.cols : from.cols};
    if (!machine.is_a5) require_not_empty(shared);
    copy(dst, {}, src, {}, shared, fixpipe);
}

void extract(const TileRef& dst, const TileRef& src, uint16_t row, uint16_t col, const Fixpipe& fixpipe) {
    if (const pipe_t pipe = pipe_between(src, dst); pipe != PIPE_V) issue_move("TEXTRACT", pipe);
    else issue_vector("TEXTRACT", within_slice(dst));
    const bool is_from_mat = src.form.loc == TileType::Mat;
    if (!machine.is_a5) require_a3_slice(dst, src, {row, col});
    if (is_from_mat) require_cube_offset(dst, src, {row, col});
    copy(dst, {}, src, {row, col}, is_from_mat ? filled_from_mat(dst) : valid(dst), fixpipe);
}

void insert(const TileRef& dst, const TileRef& src, uint16_t row, uint16_t col, const Fixpipe& fixpipe) {
    if (const pipe_t pipe = pipe_between(src, dst); pipe != PIPE_V) issue("TINSERT", pipe);
    else issue_vector("TINSERT", within_slice(src));
    if (!machine.is_a5) require_a3_slice(src, dst, {row, col});
    copy(dst, {row, col}, src, {}, valid(src), fixpipe);
}

// In vec, every column is filled, but only down to the destination's last valid row. In mat, the whole
// destination is padded where it lies.
void fill_pad(const TileRef& dst, const TileRef& src, TFillPadMode mode) {
    const bool is_mat = dst.form.loc == TileType::Mat;
    if (is_mat) issue_on_either("TFILLPAD", PIPE_MTE2, PIPE_MTE1);
    else issue_vector("TFILLPAD", size_of(dst.form.dtype) == 1 ? on_a3_only(Inner::flags) : Inner::none);
    if (!is_mat && !machine.is_a5 && valid(dst).is_empty()) return;
    const Extent kept = seams.unpadded(is_mat ? dst : src);
    const int64_t rows = is_mat ? dst.rows : valid(dst).rows > kept.rows ? valid(dst).rows : kept.rows;
    const Grid source = region(is_mat ? dst : src, kept), target = region(dst, kept);
    const bool is_in_place =
        is_mat || (dst.address == src.address && dst.form.format == src.form.format && physical(dst) == physical(src));
    if (!is_in_place && mode != TFillPadMode::InPlace) target.write(source.read());
    for (const Grid& pad : {region(dst, {kept.rows, dst.cols - kept.cols}, 0, kept.cols),
                            region(dst, {rows - kept.rows, dst.cols}, kept.rows, 0)}) {
        pad.write(Matrix(pad.extent(), pad_bits(dst.form.dtype, dst.form.pad)));
    }
}

}  // namespace pto::shim
