"""`tmov`, `textract` and `tinsert`."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ptoir.ir import Op
from ptoir.types import FP4_PAIRS, Arch, Extent, Tile
from reference.geometry.tiles import BLOCK, TileLayout, box, is_boxed, is_left_vector, is_scale_tile, layout
from reference.results import Grade
from reference.rules.dtypes import CODED, F8, WORDS, Elements, elements, listed
from reference.rules.facts import Facts
from reference.rules.rule import AXES, OpRule, is_below, is_off_grid, op_rule, pto, shapes_differ, types_of

MOVES = pto("tmov textract tinsert")
_FRACTAL = 512
_CUBE_INPUTS = ("left", "right")


class Route(NamedTuple):
    tmov: str
    """The archs that have it; likewise the next two."""
    textract: str
    tinsert: str
    sources: tuple[TileLayout, ...]
    destination: TileLayout


ROUTES = {
    ("vec", "vec"): Route("a3 a5", "a3 a5", "a3 a5", ("ND",), "ND"),
    ("mat", "left"): Route("a3 a5", "a3 a5", "", ("NZ", "ZN"), "NZ"),
    ("mat", "right"): Route("a3 a5", "a3 a5", "", ("NZ", "ZN"), "ZN"),
    ("mat", "bias"): Route("a3 a5", "", "", ("ND",), "ND"),
    ("mat", "scaling"): Route("a3 a5", "a5", "", ("ND",), "ND"),
    ("acc", "mat"): Route("a3 a5", "a3 a5", "a3 a5", ("NZ",), "NZ"),
    ("acc", "vec"): Route("a5", "a5", "a5", ("NZ",), "ND"),
    ("vec", "mat"): Route("a5", "a5", "a5", ("ND", "NZ"), "NZ"),
}
CUBE_ELEMENTS: dict[Arch, Elements] = {
    "a3": elements("i8 f16 bf16 f32"),
    "a5": elements("i8 f16 bf16 f32 f8"),
}
_A3_VECTOR_ELEMENTS = elements("8 16 32 f16 bf16 f32")
_BOXABLE = elements("8 i32 f8 f16 bf16 f32")
_MX_ELEMENTS = elements("e8m0 e2m1x2 e1m2x2")
_I32 = elements("i32")
_BIAS_SOURCES: dict[Arch, Elements] = {"a3": elements("f16 f32"), "a5": elements("f16 bf16 f32")}


class Move(NamedTuple):
    kind: str
    """tmov, textract or tinsert."""
    arch: Arch
    src: Tile
    dst: Tile
    offsets: tuple[Extent, Extent]

    @property
    def locs(self) -> tuple[str, str]:
        return self.src.loc, self.dst.loc

    @property
    def exists(self) -> bool:
        return self.locs in ROUTES and self.arch in getattr(ROUTES[self.locs], self.kind)

    @property
    def part(self) -> Tile:
        """The tile that is moved whole."""
        return self.dst if self.kind == "textract" else self.src

    @property
    def has_source_layout(self) -> bool:
        return layout(self.src) in ROUTES[self.locs].sources

    @property
    def has_destination_layout(self) -> bool:
        is_a3_left = self.arch == "a3" and self.dst.loc == "left"
        return layout(self.dst) == ("ZZ" if is_a3_left else ROUTES[self.locs].destination)

    @property
    def is_vector(self) -> bool:
        """Whether it copies one row into left as it lies."""
        return self.dst.loc == "left" and self.src.blayout == "row_major" and self.src.shape[0] == 1

    @property
    def transposes(self) -> bool:
        """Whether each box is transposed on its way into the cube."""
        slayouts = {self.src.slayout, self.dst.slayout}
        return self.dst.loc in _CUBE_INPUTS and slayouts == {"row_major", "col_major"}


MoveTest = Callable[[Move], str | None]


def as_move(op: Op, facts: Facts) -> Move:
    offsets = facts.offsets(op) if "row" in op.roles else (0, 0)
    return Move(op.name.removeprefix("pto."), facts.arch, op["src"].tile, op["dst"].tile, offsets)


def _move_rule(
    name: str, grade: Grade, summary: str, ops: Iterable[str] = MOVES
) -> Callable[[MoveTest], OpRule]:
    """A rule for moves along a route that exists."""

    def declare(test: MoveTest) -> OpRule:
        @op_rule(name, grade, summary, ops)
        def rule(op: Op, facts: Facts) -> str | None:
            move = as_move(op, facts)
            fault = test(move) if move.exists else None
            return fault and f"{fault}: {types_of(op, 'src', 'dst')}"

        return rule

    return declare


@op_rule("move-route", "hard", "The arch has a path between the two spaces", MOVES)
def move_route(op: Op, facts: Facts) -> str | None:
    move = as_move(op, facts)
    return None if move.exists else f"{facts.arch} has no such move from {move.src.loc} to {move.dst.loc}"


@op_rule("move-route-policy", "policy", "ptoas 0.27 knows the route", pto("textract tinsert"))
def move_route_policy(op: Op, facts: Facts) -> str | None:
    move = as_move(op, facts)
    is_later = {
        ("vec", "vec"): facts.arch == "a3",
        ("acc", "mat"): move.kind == "textract" and "fp" not in op.roles,
        ("acc", "vec"): facts.arch == "a5",
    }.get(move.locs)
    return f"ptoas 0.27 lacks this move from {move.src.loc} to {move.dst.loc}" if is_later else None


@_move_rule("move-layout", "hard", "Both tiles have the layouts of their route")
def move_layout(move: Move) -> str | None:
    src, dst = move.src, move.dst
    if dst.loc in _CUBE_INPUTS:
        if move.kind == "textract" and not (move.has_source_layout or move.is_vector):
            return f"{layout(src)} cannot be cut into the cube"
        if (move.kind == "textract" or move.arch == "a5") and not move.has_destination_layout:
            return f"{dst.loc} does not take {layout(dst)} on {move.arch}"
    if src.loc == "acc" and layout(src) != "NZ":
        return "an accumulator is NZ"
    if src.loc == "acc" and move.arch == "a3" and (layout(dst), dst.fractal) != ("NZ", 512):
        return "on a3 an accumulator goes to NZ with fractal 512"
    return None


@_move_rule("move-shape", "hard", "`tmov` keeps the shape", pto("tmov"))
def move_shape(move: Move) -> str | None:
    must_match = move.arch == "a3" or move.src.loc == "mat"
    return "the shapes differ" if must_match and move.src.shape != move.dst.shape else None


def _movable(move: Move) -> Elements:
    if move.locs == ("vec", "vec") and move.arch == "a3":
        return _A3_VECTOR_ELEMENTS
    takes_i32 = move.locs == ("vec", "vec") or move.kind == "tinsert"
    carried = CUBE_ELEMENTS[move.arch] | _MX_ELEMENTS if move.arch == "a5" else CUBE_ELEMENTS[move.arch]
    return carried | _I32 if takes_i32 else carried


@_move_rule("move-dtype", "hard", "A plain move has one element type, which its route carries")
def move_dtype(move: Move) -> str | None:
    src, dst = move.src, move.dst
    if src.loc == "acc" or dst.loc in ("bias", "scaling"):
        return None
    if move.kind == "tmov" and (move.arch == "a3" or "mat" not in move.locs):
        resizes = move.arch == "a3" and src.loc == "vec" and src.element.size != dst.element.size
        return "the element sizes differ" if resizes else None
    if src.element != dst.element:
        return "the element types differ"
    return None if src.element in _movable(move) else f"this move takes {listed(_movable(move))}"


@_move_rule("move-dtype-policy", "policy", "ptoas moves the element type", pto("tmov textract"))
def move_dtype_policy(move: Move) -> str | None:
    if move.kind == "tmov":
        return "a3 has no such type" if move.arch == "a3" and move.src.element in F8 | CODED else None
    return "ptoas does not extract i32" if move.src.loc == "vec" and move.src.element in _I32 else None


def _overrun(move: Move, extents: tuple[Extent, Extent]) -> str | None:
    whole = move.src if move.kind == "textract" else move.dst
    for axis, offset, extent, limit in zip(AXES, move.offsets, extents, whole.shape, strict=True):
        if is_below(offset, 0) or (offset or 0) + (extent or 0) > limit:
            return (
                f"the {axis} from {offset or 0} to {(offset or 0) + (extent or 0)} do not lie within {limit}"
            )
    return None


@_move_rule("move-bounds", "hard-rt", "The part lies within the whole", pto("textract tinsert"))
def move_bounds(move: Move) -> str | None:
    by_shape = move.kind == "textract" or (move.arch == "a3" and move.src.loc == "acc")
    return _overrun(move, move.part.shape if by_shape else move.part.valid)


def _transposed_box(move: Move) -> int:
    return 32 if move.src.element.size == 1 else 16


def _splits_cube_boxes(move: Move) -> bool:
    if move.dst.loc not in _CUBE_INPUTS or not is_boxed(move.src):
        return False
    grid = (_transposed_box(move),) * 2 if move.transposes else box(move.dst)
    return any(map(is_off_grid, move.offsets, grid))


@_move_rule("move-offset", "hard-rt", "On a3 a part starts on a box or a block", pto("textract tinsert"))
def move_offset(move: Move) -> str | None:
    if move.arch != "a3":
        return None
    if _splits_cube_boxes(move):
        return "the offsets split a box"
    is_block_copy = move.locs == ("vec", "vec") and move.part.valid != (1, 1)
    if is_block_copy and is_off_grid(move.offsets[1], BLOCK // move.src.element.size):
        return f"the column offset is no multiple of {BLOCK} bytes"
    return None


def _has_partial_squares(move: Move) -> bool:
    return move.transposes and any(size % _transposed_box(move) for size in move.src.shape + move.dst.shape)


@_move_rule("move-transpose", "hard", "Boxes are transposed in whole squares")
def move_transpose(move: Move) -> str | None:
    is_broken = move.src.element.size == 4 and not move.dst.compact and _has_partial_squares(move)
    return "a transposing move needs shapes that are multiples of 16" if is_broken else None


@_move_rule("move-table", "hard", "A bias or scaling table is one row of whole bursts", pto("tmov"))
def move_table(move: Move) -> str | None:
    src, dst = move.src, move.dst
    if dst.loc not in ("bias", "scaling") or dst.fractal == 32:
        return None
    if src.shape[0] != 1:
        return f"a {dst.loc} table has one row"
    if dst.loc == "scaling":
        is_whole = {src.element, dst.element} <= WORDS and src.shape[1] % 16 == 0
        return None if is_whole or dst.element.is_float else "a scaling table is 64-bit words, 16 at a time"
    is_float_pair = dst.element.name == "f32" and src.element in _BIAS_SOURCES[move.arch]
    if not (is_float_pair or {src.element, dst.element} <= _I32):
        return f"{move.arch} has no bias move from {src.element} to {dst.element}"
    element = src.element if move.arch == "a3" else dst.element
    return "a bias table is a multiple of 64 bytes" if src.shape[1] * element.size % 64 else None


@_move_rule("move-vector", "hard", "A row enters left in whole fractals")
def move_vector(move: Move) -> str | None:
    columns = move.src.shape[1], move.dst.shape[1], move.offsets[1]
    if move.is_vector and any(is_off_grid(each, _FRACTAL // move.src.element.size) for each in columns):
        return f"the rows and the column offset must be multiples of {_FRACTAL} bytes"
    return None


def _has_known_layouts(move: Move) -> bool:
    if 32 in (move.src.fractal, move.dst.fractal):
        return is_scale_tile(move.src) and is_scale_tile(move.dst) and layout(move.src) == layout(move.dst)
    if move.is_vector or is_left_vector(move.dst):
        return move.is_vector and is_left_vector(move.dst) and move.has_destination_layout
    if move.kind == "tmov" and move.locs == ("vec", "vec"):
        layouts = layout(move.src), layout(move.dst)
        if layouts == ("DN", "DN"):
            # pto-isa copies rows. Only for a5 does ptoas hand it the columns as rows.
            return move.arch == "a5" or move.src.shape[1] == move.dst.shape[1] == 1
        if move.arch == "a5" and layouts == ("ND", "NZ") and move.src.element in _BOXABLE:
            return True
    return move.has_source_layout and move.has_destination_layout


def _unestablished(move: Move) -> str | None:
    src, dst = move.src, move.dst
    if not _has_known_layouts(move):
        return f"from {layout(src)} to {layout(dst)}"
    if src.element != dst.element and src.loc != "acc" and dst.loc != "bias":
        return "between two element types"
    if src.element in FP4_PAIRS:
        return "of fp4 pairs, which pto-isa counts as a byte for each number,"
    if src.element.kind == "coded" and (move.kind != "tmov" or (dst.loc != "vec" and dst.fractal != 32)):
        return f"of {src.element} along this route"
    if dst.loc in _CUBE_INPUTS and src.element not in CUBE_ELEMENTS[move.arch]:
        return f"of {src.element} into the cube"
    if _has_partial_squares(move):
        return "that transposes partial squares"
    if move.kind == "tmov" and dst.loc == "scaling" and dst.fractal != 32 and dst.element.is_float:
        return "of floats into a scaling table"
    if move.kind == "tmov":
        return "between two valid shapes" if shapes_differ(src.valid, dst.valid) else None
    if dst.loc == "scaling" or _overrun(move, move.part.shape):
        return "of this part"
    if _splits_cube_boxes(move) or any(map(is_off_grid, move.offsets * 2, box(src) + box(dst))):
        return "that splits a box"
    has_odd_rows = src.element.size == 1 and is_off_grid(move.part.valid[1], 2)
    return "of an odd number of bytes" if move.arch == "a3" and src.loc == "vec" and has_odd_rows else None


@_move_rule("move-form", "open", "The move is one that the sources describe")
def move_form(move: Move) -> str | None:
    what = _unestablished(move)
    return what and f"a move {what} is not established"
