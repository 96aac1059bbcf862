// TMOV, TEXTRACT, TINSERT and TFILLPAD: copies between tiles, element by element across layouts.
#include <algorithm>

#include "../pto/move_modes.hpp"
#include "fixpipe.hpp"
#include "nibbles.hpp"
#include "scales.hpp"
#include "seams.hpp"
#include "tiles.hpp"
#include "trace.hpp"
#include "transfer.hpp"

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

void copy(const TileRef& dst, Corner to, const TileRef& src, Corner from, Extent extent) {
    region(dst, extent, to.row, to.col).write(region(src, extent, from.row, from.col).read());
}

void deposit(const TileRef& dst, Corner to, const Footprint& footprint, const Matrix& values) {
    const auto [pitch, copied, written] = footprint;
    if (written != copied) pitched_region(dst, pitch, written, to.row, to.col).write(Matrix(written, poison));
    pitched_region(dst, pitch, copied, to.row, to.col).write(values);
}

Corner in_bytes(Corner corner, const TileRef& tile) {
    if (!(tile.form.dtype & fp4)) return corner;
    return pairs_columns(tile) ? Corner{corner.row, corner.col / 2} : Corner{corner.row / 2, corner.col};
}

// Only between boxed tiles does the ISA count fp4 in nibbles. Elsewhere it takes each for a byte.
void copy_part(const TileRef& dst, Corner to, const TileRef& src, Corner from, const TileRef& part) {
    if (!(src.form.format & (NZ | ZN))) return copy(dst, to, src, from, valid(part));
    copy(as_bytes(dst), in_bytes(to, dst), as_bytes(src), in_bytes(from, src), valid(as_bytes(part)));
}

// Where the boxes are transposed, so are the pairs.
void copy_fp4_from_mat(const TileRef& dst, const TileRef& src, Corner from, Route route) {
    TileRef target = as_bytes(dst);
    const Footprint footprint = footprint_from_mat(target, as_bytes(src), route);
    const auto [rows, cols] = footprint.copied;
    const Extent extent = pairs_columns(dst) ? Extent{rows, 2 * cols} : Extent{2 * rows, cols};
    const Matrix values = read_nibbles(src, extent, from.row, from.col);
    if (is_vector_move(dst, src)) target.form.format = ND;
    deposit(target, {}, footprint, paired(dst, extent, values));
}

void copy_from_mat(TileRef dst, const TileRef& src, Corner from, Route route) {
    if (holds_scales(dst.form.loc)) return move_scales(dst, src, from.row, from.col);
    if (src.form.dtype & fp4) return copy_fp4_from_mat(dst, src, from, route);
    const Footprint footprint = footprint_from_mat(dst, src, route);
    if (is_vector_move(dst, src)) dst.form.format = ND;
    Matrix values = region(src, footprint.copied, from.row, from.col).read();
    if (dst.form.loc == TileType::Bias && src.form.dtype != dst.form.dtype) {
        for (Bits& value : values.elements) value = encode_float(f32, decode(src.form.dtype, value));
    }
    deposit(dst, {}, footprint, values);
}

// What one lane gets of an accumulator, and where that starts in it.
struct LaneShare {
    Footprint footprint;
    Corner from;
};

// A dual mode gives each lane one half of the source, whatever the destination's valid shape.
LaneShare half_for(int lane, LaneShare whole, const TileRef& src, Route route, AccToVecMode cores) {
    auto& [pitch, copied, written] = whole.footprint;
    if (route == Route::extract) copied = written = valid(src);
    const bool splits_rows = cores == AccToVecMode::DualModeSplitM;
    const auto axis = splits_rows ? &Extent::rows : &Extent::cols;
    const int64_t half = written.*axis /= 2;
    copied.*axis = std::clamp<int64_t>(copied.*axis - lane * half, 0, half);
    (splits_rows ? whole.from.row : whole.from.col) += lane * half;
    return whole;
}

void copy_share(const TileRef& dst, Corner to, const TileRef& src, LaneShare share, Route route, const Fixpipe& fixpipe) {
    const auto [footprint, from] = share;
    require_inside(src, footprint.copied, from.row, from.col);
    require_inside(dst, footprint.copied, to.row, to.col);
    const int64_t pitch = seams.source_pitch(dst, src, route);
    Matrix sums = pitched_region(src, pitch, footprint.copied, from.row, from.col).read();
    deposit(dst, to, footprint,
            leave_accumulator(std::move(sums), src.form.dtype, dst.form.dtype, fixpipe, from.col));
}

// Where the second lane does not run, nothing sees what goes to it.
void copy_from_accumulator(const TileRef& dst, Corner to, const TileRef& src, Corner from, Route route,
                           const Fixpipe& fixpipe) {
    const LaneShare whole{footprint_from_accumulator(dst, src, route), from};
    const AccToVecMode cores = fixpipe.cores;
    if (cores == AccToVecMode::SingleModeVec0) return copy_share(dst, to, src, whole, route, fixpipe);
    const bool is_dual = cores != AccToVecMode::SingleModeVec1;
    if (is_dual) copy_share(dst, to, src, half_for(0, whole, src, route, cores), route, fixpipe);
    if (machine.has(Part::second_lane)) {
        aim_cube_at_lane(1);
        copy_share(dst, to, src, is_dual ? half_for(1, whole, src, route, cores) : whole, route, fixpipe);
        aim_cube_at_lane(0);
    } else if (!is_dual) {
        pitched_region(src, moved_pitch(dst, src, route), whole.footprint.copied, from.row, from.col).read();
    }
}

// a5 boxes the source's valid rows, as far as the destination's valid columns go. It packs the columns of
// boxes for the destination's valid rows, though every reader steps by the rows of its shape.
void box_in_vec(const TileRef& dst, const TileRef& src) {
    const Extent extent{valid(src).rows, valid(dst).cols};
    if (extent.cols == 0) return;
    // Its count of the rows after the first would wrap.
    require_not_empty(extent);
    const int64_t pitch = round_up(dst.valid_rows, 16) + (dst.form.compact == CompactMode::RowPlusOne);
    pitched_region(dst, pitch, extent).write(pitched_region(src, pitch_of(src), extent).read());
}

// The part of a source in vec that TFILLPAD keeps. Where both tiles have one pad value, a3 relies on TLOAD
// to have padded the last valid block of each row, and keeps that block whole.
Extent kept_in_vec(const TileRef& dst, const TileRef& src) {
    Extent kept = seams.unpadded(src);
    if (!machine.is_a5 && src.form.pad == dst.form.pad && src.form.format == ND) {
        kept.cols = round_up(kept.cols, 32 / size_of(src.form.dtype));
    }
    return kept;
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
    if (src.form.loc == TileType::Mat) return copy_from_mat(dst, src, {}, Route::move);
    if (src.form.loc == TileType::Acc) return copy_from_accumulator(dst, {}, src, {}, Route::move, fixpipe);
    if (machine.is_a5 && dst.form.loc == TileType::Vec && src.form.format == ND && dst.form.format == NZ) {
        return box_in_vec(dst, src);
    }
    const Extent to = valid(dst), from = valid(src);
    const Extent shared{to.rows < from.rows ? to.rows : from.rows, to.cols < from.cols ? to.cols : from.cols};
    if (!machine.is_a5) require_not_empty(shared);
    copy(dst, {}, src, {}, shared);
}

void move_accumulator(const char* op, const TileRef& dst, const TileRef& src, const Fixpipe& fixpipe) {
    issue(op, PIPE_FIX);
    copy_from_accumulator(dst, {}, src, {}, Route::move, fixpipe);
}

void insert_unconverted(const char* op, TileRef dst, const TileRef& src, int64_t row, int64_t col) {
    issue(op, PIPE_MTE3);
    dst.form.format = src.form.format;
    dst.form.box_rows = src.form.box_rows;
    dst.form.box_cols = src.form.box_cols;
    copy_part(dst, {row, col}, src, {}, src);
}

void extract(const TileRef& dst, const TileRef& src, uint16_t row, uint16_t col, const Fixpipe& fixpipe) {
    if (const pipe_t pipe = pipe_between(src, dst); pipe != PIPE_V) issue_move("TEXTRACT", pipe);
    else issue_vector("TEXTRACT", within_slice(dst));
    if (!machine.is_a5) require_a3_slice(dst, src, {row, col});
    if (src.form.loc == TileType::Mat) {
        require_cube_offset(as_bytes(dst), as_bytes(src), in_bytes({row, col}, src));
        copy_from_mat(dst, src, {row, col}, Route::extract);
    } else if (src.form.loc == TileType::Acc) {
        copy_from_accumulator(dst, {}, src, {row, col}, Route::extract, fixpipe);
    } else {
        copy_part(dst, {}, src, {row, col}, dst);
    }
}

void insert(const TileRef& dst, const TileRef& src, uint16_t row, uint16_t col, const Fixpipe& fixpipe) {
    if (const pipe_t pipe = pipe_between(src, dst); pipe != PIPE_V) issue("TINSERT", pipe);
    else issue_vector("TINSERT", within_slice(src));
    if (!machine.is_a5) require_a3_slice(src, dst, {row, col});
    if (src.form.loc != TileType::Acc) return copy_part(dst, {row, col}, src, {}, src);
    copy_from_accumulator(dst, {row, col}, src, {}, Route::insert, fixpipe);
}

// The split into two or four transfers changes nothing, but each takes whole boxes.
void insert_boxes(const TileRef& dst, const TileRef& src, uint16_t row, uint16_t col) {
    issue("TINSERT", PIPE_MTE3);
    require_inside(dst, valid(src), row, col);
    TileRef target = as_bytes(dst), source = as_bytes(src);
    target.form.format = NZ;
    target.form.box_rows = 16;
    target.form.box_cols = source.form.box_cols;
    const Extent boxes{round_up(source.valid_rows, 16), round_up(source.valid_cols, source.form.box_cols)};
    const Matrix values = pitched_region(source, source.rows, boxes).read();
    pitched_region(target, target.rows, boxes, row, in_bytes({row, col}, src).col).write(values);
}

// In vec, every column is filled, but only down to the destination's last valid row. In mat, the whole
// destination is padded where it lies.
void fill_pad(const TileRef& dst, const TileRef& src, TFillPadMode mode) {
    const bool is_mat = dst.form.loc == TileType::Mat;
    if (is_mat) issue_on_either("TFILLPAD", PIPE_MTE2, PIPE_MTE1);
    else issue_vector("TFILLPAD", size_of(dst.form.dtype) == 1 ? on_a3_only(Inner::flags) : Inner::none);
    if (!is_mat && !machine.is_a5 && valid(dst).is_empty()) return;
    const Extent kept = is_mat ? seams.unpadded(dst) : kept_in_vec(dst, src);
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
