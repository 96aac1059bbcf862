"""The ways by which an operand of the cube unit reaches its space."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from ptofuzz.programs.generate import sizes, tiles, transfers, weights, windows
from ptofuzz.programs.generate.builder import ZERO, Builder, Live, Size, Valid, whole
from ptofuzz.programs.generate.data import Data
from ptofuzz.programs.generate.recipes import views
from ptofuzz.programs.generate.recipes.memory import corner
from ptofuzz.programs.generate.tiles import Shape, new
from ptofuzz.programs.generate.transfers import move
from ptofuzz.programs.tile_types import side, unit_layout
from ptoir.types import F32, Scalar, Tile
from reference.geometry import tiles as geometry
from reference.geometry.pitches import inner_axis, own_pitch
from reference.geometry.tiles import TileLayout


class Matrix(NamedTuple):
    """The type, size and contents of a matrix, in whichever space it is."""

    element: Scalar
    shape: Shape
    valid: Valid
    numbers: Data

    def resized(self, shape: Shape) -> Self:
        """Return a like matrix of another shape, all of it valid."""
        return self._replace(shape=shape, valid=whole(shape))

    def larger(self, room: Shape) -> Self:
        return self.resized((self.shape[0] + room[0], self.shape[1] + room[1]))

    def load(self, b: Builder, loc: str, layout: TileLayout, planned: windows.Plan | None = None) -> Live:
        tile = new(b, loc, self.element, layout, self.shape, self.valid)
        return transfers.load(b, tile, self.numbers, planned)


def unit_type(b: Builder, loc: str, element: Scalar, shape: Shape, valid: Valid) -> Tile:
    """Return the type of a left, right or acc tile, which is not yet compact."""
    return tiles.typed(b, loc, element, unit_layout(loc, b.arch), shape, valid)


def is_packed(tile: Tile, valid: Valid) -> bool:
    """Whether the matrix unit may lay this valid shape out otherwise than the tile's shape does."""
    inner, box = inner_axis(tile), geometry.box(tile)
    return valid[inner].low <= own_pitch(tile) - box[inner] and valid[1 - inner].high > box[1 - inner]


def allocate(b: Builder, tile: Tile, valid: Valid) -> Live:
    """A left, right or acc tile, which is compact where it has to be, and sometimes where it need not."""
    is_compact = is_packed(tile, valid) or b.uses("compact", "needless")
    return tiles.allocate(b, replace(tile, compact=int(is_compact)), valid)


def _operand_tile(b: Builder, loc: str, element: Scalar, shape: Shape, valid: Valid) -> Live:
    return allocate(b, unit_type(b, loc, element, shape, valid), valid)


def window_of_lines(b: Builder, like: Tile, valid: Valid, make: Callable[[Shape], Live]) -> Live | None:
    """At times, cut a sub-tile of that shape which the matrix unit can address from a parent by `make`.

    It takes whole lines of boxes, or else a part of one line.
    """
    can_state_valid = b.syntax.has("subview") or valid == whole(like.shape)
    if not can_state_valid or is_packed(like, valid) or not b.uses("matrix-subtiles"):
        return None
    outer, unit = 1 - inner_axis(like), side(like.element)
    is_one_line = like.shape[outer] == geometry.box(like)[outer] and b.syntax.has("subview")
    rooms = [
        unit if axis == outer or (is_one_line and b.chance("part-of-one-line")) else 0 for axis in (0, 1)
    ]
    parent = make((like.shape[0] + rooms[0], like.shape[1] + rooms[1]))
    return _cut(b, parent, rooms, like.shape, valid)


def _cut(b: Builder, parent: Live, rooms: Sequence[int], shape: Shape, valid: Valid) -> Live:
    """Cut a sub-tile of that shape from a parent that is larger by `rooms`."""
    rows, cols = (
        views.Cut(corner(b, room, side(parent.element)) if room else ZERO, size, its)
        for room, size, its in zip(rooms, shape, valid, strict=True)
    )
    return views.cut_out(b, parent, rows, cols)


def from_mat(b: Builder, loc: str, mat: Live) -> Live:
    return move(b, mat, _operand_tile(b, loc, mat.element, mat.value.tile.shape, mat.valid))


def operand(b: Builder, loc: str, matrix: Matrix) -> Live:
    """Bring a matrix into a left or right tile, or into a sub-tile of one."""
    like = unit_type(b, loc, matrix.element, matrix.shape, matrix.valid)
    part = window_of_lines(b, like, matrix.valid, lambda outer: _whole_operand(b, loc, matrix.resized(outer)))
    return part or _whole_operand(b, loc, matrix)


def _whole_operand(b: Builder, loc: str, matrix: Matrix) -> Live:
    element, shape, valid, _ = matrix
    can_turn = shape[0] % side(element) == 0
    if (b.arch, loc, element.size) == ("a3", "left", 4) and valid[0].high > 16:
        # This transposition rounds K up to 16, and the product rounds it up to 8.
        can_turn &= sizes.round_up(valid[1].low, 8) == sizes.round_up(valid[1].high, 16)
    layout: TileLayout = "ZN" if can_turn and b.uses("column-major", "operand") else "NZ"
    if b.uses("extracts"):
        return _extracted(b, loc, matrix, layout)
    if b.uses("subtiles", "mat"):
        return from_mat(b, loc, _boxed_part(b, matrix, layout))
    if crosses_cores(b) and valid[0].low > shape[0] - 16:  # A move out of vec packs its valid rows.
        return from_mat(b, loc, _from_vec(b, matrix))
    return from_mat(b, loc, matrix.load(b, "mat", layout))


def crosses_cores(b: Builder) -> bool:
    """Whether to move a tile between vec and the cube's spaces, as only a5 can."""
    return b.arch == "a5" and not b.uses("sections") and b.uses("mixed", "crossing")


def _boxed_in_vec(b: Builder, matrix: Matrix) -> Live:
    """Return an NZ vec tile, since a move to mat does not box its source."""
    rows = matrix.load(b, "vec", "ND")
    return move(b, rows, new(b, "vec", matrix.element, "NZ", matrix.shape, matrix.valid))


def _from_vec(b: Builder, matrix: Matrix) -> Live:
    element, shape, valid, numbers = matrix
    name = b.pick_op(("pto.tmov", "pto.textract", "pto.tinsert")) if valid == whole(shape) else "pto.tmov"
    mat, unit = new(b, "mat", element, "NZ", shape, valid), side(element)
    if name == "pto.tmov":
        return move(b, _boxed_in_vec(b, matrix), mat)
    attrs = {}
    if name == "pto.textract":
        other = shape[0] + 16, shape[1] + unit
    else:
        other = 16, unit
        if b.syntax.has("move-modes") and shape[1] >= 2 * unit and b.uses("move-modes"):
            other = 16, shape[1]
            attrs["tinsertMode"] = "split4" if shape[1] * element.size >= 4 * geometry.BLOCK else "split2"
        transfers.load(b, mat, numbers)
    vec = _boxed_in_vec(b, matrix.resized(other))
    row, col = (b.index(corner(b, abs(shape[at] - other[at]), (16, unit)[at])) for at in (0, 1))
    b.emit(
        name, (), attrs, src=tiles.read(b, vec), row=row, col=col, dst=tiles.write(b, mat, numbers.estimate)
    )
    return mat


def _any_room(b: Builder, element: Scalar) -> Shape:
    return side(element) * b.choices.below(2), side(element) * b.choices.between(0, 2)


def _extracted(b: Builder, loc: str, matrix: Matrix, layout: TileLayout) -> Live:
    room = _any_room(b, matrix.element)
    mat = matrix.larger(room).load(b, "mat", layout)
    row, col = (b.index(corner(b, spare, side(mat.element))) for spare in room)
    src, dst = tiles.read(b, mat), _operand_tile(b, loc, mat.element, matrix.shape, matrix.valid)
    b.emit("pto.textract", src=src, row=row, col=col, dst=tiles.write(b, dst, matrix.numbers.estimate))
    return dst


def _boxed_part(b: Builder, matrix: Matrix, layout: TileLayout) -> Live:
    """Load a part of a mat tile. `subset` cuts only across the blocks' order, and states no valid shape."""
    room = 0, 0
    if b.syntax.has("subview"):
        room = _any_room(b, matrix.element)
    elif matrix.valid == whole(matrix.shape):
        room = (0, side(matrix.element)) if layout == "NZ" else (side(matrix.element), 0)
    if not any(room):
        return matrix.load(b, "mat", layout)
    return _cut(b, matrix.larger(room).load(b, "mat", layout), room, matrix.shape, matrix.valid)


def exact(b: Builder, loc: str, shape: Shape, valid: Shape, numbers: Data) -> Live:
    """Bring f32 data into a left or right tile as it is drawn, row after row."""
    mat = Matrix(F32, shape, whole(valid), numbers).load(b, "mat", "NZ", windows.dense(*valid))
    return from_mat(b, loc, mat)


def table(b: Builder, loc: str, elements: tuple[Scalar, Scalar], cols: int, numbers: Data) -> Live:
    """A bias or scaling tile, which may have another element type than it has in memory."""
    mat = loaded_row(b, elements[0], cols, numbers)
    return move(b, mat, tiles.allocate(b, replace(mat.value.tile, loc=loc, element=elements[1])))


def loaded_row(b: Builder, element: Scalar, cols: int, numbers: Data) -> Live:
    row = tiles.allocate(b, Tile("mat", element, (1, cols), (1, cols)))
    return transfers.load(b, row, numbers, windows.dense(1, cols))


def extent(b: Builder, unit: int, hint: str, box: int, *, may_pack: bool = True) -> tuple[int, Size]:
    """Pick the physical and the valid size of M, K or N.

    The valid size ends in the last `box` elements, unless tiles may be compact.
    """
    size = unit * b.choices.pick(weights.BOXES if unit == 16 else weights.WIDE_BOXES)
    is_compact = may_pack and b.uses("compact")
    spare = unit * (is_compact and size <= 32 and b.uses("slack", "extra"))
    if not b.uses("tails", "extent"):
        return size + spare, Size.of(size)
    if not is_compact:
        return size, sizes.up_to(b, size - box + sizes.edge(b, box), hint, least=size - box + 1)
    tail = b.choices.pick((size - 1, size - unit + 1, size - unit // 2, sizes.edge(b, size)))
    return size + spare, sizes.up_to(b, tail, hint)
