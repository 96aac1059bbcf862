"""How each op addresses the left, right and acc tiles of the matrix unit (ruling 15).

Such a tile is stored as lines of boxes. Its *pitch* is the length of a line in elements: the rows of a
col_major tile, the columns of a row_major one. The matrix unit takes no stride, so it packs the lines of
M, K and N together, whereas most moves and stores step by the tile's shape.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from ptoir.ir import Op
from ptoir.types import Arch, Extent, Tile
from reference.geometry.tiles import box, is_boxed, is_left_vector, layout

Extents = tuple[Extent, Extent]
Size = TypeVar("Size", int, Extent)

_FORMS = {"right": ("ZN", 512), "acc": ("NZ", 1024)}
_MOVES = ("pto.tmov", "pto.textract", "pto.tinsert")
_PUSHES = ("pto.tpush", "pto.tpush_to_aiv")
_TRANSPOSED_SQUARE = 16


class Access(NamedTuple):
    """An op's read or write of one matrix tile."""

    role: str
    extent: Extents
    """How far it reaches from the tile's corner."""
    step: int = 0
    """If not 0, the op packs the lines: its pitch is `length` rounded up to this."""
    length: Extent = None

    @property
    def is_write(self) -> bool:
        return self.role == "dst"

    def pitch(self, owner: Tile) -> Extent:
        """The pitch by which the op steps. `owner` is the type of the tile that owns the storage."""
        if not self.step:
            return own_pitch(owner)
        return None if self.length is None else -(-self.length // self.step) * self.step


def inner_axis(tile: Tile) -> int:
    """The axis along which a line of boxes runs."""
    return int(tile.blayout == "row_major")


def own_pitch(tile: Tile) -> int:
    """The pitch that a tile's shape gives it."""
    return tile.shape[inner_axis(tile)]


def is_matrix_tile(tile: Tile, arch: Arch) -> bool:
    """Whether a tile has the form in which the matrix unit takes boxes from its space."""
    form = ("ZZ" if arch == "a3" else "NZ", 512) if tile.loc == "left" else _FORMS.get(tile.loc)
    return form == (layout(tile), tile.fractal) and not is_left_vector(tile)


def product_extents(op: Op, valid: Callable[[str], tuple[Size, Size]]) -> dict[str, tuple[Size, Size]]:
    """What a product takes of each operand, given their valid shapes by role."""
    (m, k), (rhs_rows, n) = valid("lhs"), valid("rhs")
    if op.name.startswith("pto.tgemv"):
        m, k = 1, rhs_rows
    return {"lhs": (m, k), "rhs": (k, n), "acc": (m, n), "bias": (1, n), "dst": (m, n)}


def accesses(op: Op, arch: Arch, valid: Callable[[str], Extents], corner: tuple[int, int]) -> list[Access]:
    """The reads of matrix tiles that a data op makes, and then its write.

    `valid` gives an operand's valid shape by its role, and `corner` is where a `textract` starts.
    """
    if "lhs" in op.roles:
        extents = product_extents(op, valid)
        roles = ("rhs", "acc", "dst") if op.name.startswith("pto.tgemv") else ("lhs", "rhs", "acc", "dst")
        return [
            _packed(op, role, extents[role])
            for role in roles
            if role in op.roles and is_matrix_tile(op[role].tile, arch)
        ]
    if op.name in _PUSHES:
        return _pushed(op, arch, valid)
    if op.name != "pto.tstore" and op.name not in _MOVES:
        return []
    source = op["src"].tile
    if source.loc == "acc" and is_matrix_tile(source, arch):
        return [_out_of_acc(op, valid, corner)]
    if op.name in ("pto.tmov", "pto.textract") and source.loc == "mat" and is_boxed(source):
        target = op["dst"].tile
        if target.loc != "acc" and is_matrix_tile(target, arch):
            return [_into_operand(op, arch, valid("dst"))]
    return []


def _packed(op: Op, role: str, extent: Extents) -> Access:
    tile = op[role].tile
    axis = inner_axis(tile)
    return Access(role, extent, box(tile)[axis], extent[axis])


def _into_operand(op: Op, arch: Arch, valid: Extents) -> Access:
    source, target = op["src"].tile, op["dst"].tile
    transposes, is_a3_left = source.slayout != target.slayout, (arch, target.loc) == ("a3", "left")
    # pto-isa sends transposed bytes down its compact path whatever the tile says, but for one route.
    is_forced = transposes and target.element.size == 1 and not (is_a3_left and op.name == "pto.textract")
    if target.compact != 1 and not is_forced:
        return Access("dst", target.shape)
    if transposes and is_a3_left and target.element.size == 4:
        # A transposition fills squares of two boxes, and ptoas never tells the unit that K is so aligned.
        return Access("dst", valid, _TRANSPOSED_SQUARE, valid[1])
    return _packed(op, "dst", valid)


def _pushed(op: Op, arch: Arch, valid: Callable[[str], Extents]) -> list[Access]:
    """A push reads an accumulator as a store does on a3, and as a move to vec does on a5."""
    source = op["src"].type
    if not isinstance(source, Tile) or source.loc != "acc" or not is_matrix_tile(source, arch):
        return []
    packs, extent = source.compact == 1 if arch == "a3" else source.valid[0] is None, valid("src")
    return [Access("src", extent, box(source)[0], extent[0]) if packs else Access("src", extent)]


def _out_of_acc(op: Op, valid: Callable[[str], Extents], corner: tuple[int, int]) -> Access:
    source, extent = op["src"].tile, valid("src")
    length = extent[0]
    if op.name == "pto.textract":
        rows, cols = (
            None if size is None else start + size for start, size in zip(corner, valid("dst"), strict=True)
        )
        extent = rows, cols
    if op.name != "pto.tstore" and (op["dst"].tile.loc != "vec" or is_boxed(op["dst"].tile)):
        packs = False
    elif op.name == "pto.tmov":
        packs = source.valid[0] is None
    else:
        packs = op.name == "pto.tinsert" or source.compact == 1
    return Access("src", extent, box(source)[0], length) if packs else Access("src", extent)
