"""The recipe for products of one row and a matrix."""

from ptofuzz.programs.generate import data, operands, sizes, tiles, transfers
from ptofuzz.programs.generate.builder import ONE, Builder, Size
from ptofuzz.programs.generate.estimates import Estimate
from ptofuzz.programs.generate.recipes import matrices
from ptofuzz.programs.tile_types import accumulator, side
from ptoir.ir import Value
from ptoir.types import BF16, F16, F32, I8, Scalar, Tile

_ROW_BYTES = 512
_NUMBERS = data.uniform(Estimate(-7, 7, is_integral=True))


def _factors(b: Builder, element: Scalar, depth: int, cols: tuple[int, Size]) -> dict[str, Value]:
    width, valid = _ROW_BYTES // element.size, (ONE, Size.of(depth))
    mat = matrices.loaded_row(b, element, width, _NUMBERS)
    row = tiles.allocate(b, Tile("left", element, (1, width), (1, depth), "row_major", "row_major"), valid)
    shape = sizes.round_up(depth, side(element)), cols[0]
    rhs = matrices.operand(b, "right", matrices.Matrix(element, shape, (valid[1], cols[1]), _NUMBERS))
    if depth == width and b.chance("gemv-row-by-tmov"):
        transfers.move(b, mat, row)
    else:
        b.emit("pto.textract", src=mat.value, row=b.constant(0), col=b.constant(0), dst=row.value)
    return {"lhs": row.value, "rhs": rhs.value}


def gemv(b: Builder) -> None:
    element = operands.pick_element(b, (F32, F16, BF16, I8))
    total, width = accumulator(element), _ROW_BYTES // element.size
    depth = sizes.edge(b, 65) if b.uses("tails") or element == I8 else width
    with transfers.episode(b):
        cols = matrices.extent(b, side(element), "n", 16)
        factors = _factors(b, element, depth, cols)
        acc = tiles.new(b, "acc", total, "NZ", (16, cols[0]), (ONE, cols[1]))
        name = b.pick_op(("pto.tgemv", "pto.tgemv.bias"))
        if name == "pto.tgemv.bias":
            factors["bias"] = matrices.table(b, "bias", (total, total), cols[0], _NUMBERS).value
        b.emit(name, **factors, dst=acc.value)
        if b.chance("gemv-accumulates"):
            b.emit("pto.tgemv.acc", acc=acc.value, lhs=factors["lhs"], rhs=factors["rhs"], dst=acc.value)
        transfers.store(b, acc)
