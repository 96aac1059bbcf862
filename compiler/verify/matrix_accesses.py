"""How each op lays out or expects a left, right or acc tile, as far as constants show it."""

from collections.abc import Iterator
from typing import NamedTuple

from compiler.flow import DATA_OPS, Flow
from compiler.storage import box, is_boxed, pitch_axis, round_up, tile_format
from compiler.verify.cube import PRODUCTS
from compiler.verify.rule import pto
from compiler.verify.tiles import VALID_ROLES
from ptoir.ir import Op, Value
from ptoir.types import Extent, Tile

MOVES = pto("tmov textract tinsert")
_SUBTILES = pto("subset subview")
_FORMS = {
    "left": {"a3": "zz", "a5": "nz"},
    "right": {"a3": "zn", "a5": "zn"},
    "acc": {"a3": "nz", "a5": "nz"},
}


class Access(NamedTuple):
    """An access to several lines of boxes, so that the pitch between them matters."""

    tile: Value
    pitch: int


def allocation(flow: Flow, value: Value) -> Op | None:
    """The alloc_tile that a tile is, or is a sub-tile of."""
    op = flow.definitions.get(value)
    while op is not None and op.name in _SUBTILES:
        op = flow.definitions.get(op["src"])
    return op if op is not None and op.name == "pto.alloc_tile" else None


def constant_valid(flow: Flow, value: Value) -> tuple[Extent, ...]:
    """The valid shape from the type, or from the constants of an allocation that nothing can resize."""
    valid, op = value.tile.valid, flow.definitions.get(value)
    if None not in valid or op is None or op.name != "pto.alloc_tile":
        return valid
    if any(user.name not in DATA_OPS and user.name not in _SUBTILES for user in flow.users[value]):
        return valid
    return tuple(
        flow.constant(op[role]) if size is None and role in op.roles else size
        for size, role in zip(valid, VALID_ROLES, strict=True)
    )


def _is_matrix(flow: Flow, tile: Tile) -> bool:
    if tile.loc not in _FORMS or (tile.loc == "left" and tile.shape[0] == 1):
        return False
    fractal = 1024 if tile.loc == "acc" else 512
    return (tile_format(tile), tile.fractal) == (_FORMS[tile.loc][flow.arch], fractal)


def _access(flow: Flow, value: Value, extent: tuple[Extent, ...], unit: int | None) -> Iterator[Access]:
    """The pitch is the extent's, rounded up to boxes and to `unit`; without a unit, the allocation's."""
    tile = value.tile
    owner = allocation(flow, value)
    if owner is None or not _is_matrix(flow, tile):
        return
    inner = pitch_axis(tile)
    size, reach = (extent if unit else owner.result.tile.shape)[inner], extent[1 - inner]
    if size is not None and reach is not None and reach > box(tile)[1 - inner]:
        yield Access(value, round_up(size, max(unit, box(tile)[inner])) if unit else size)


def _sides(flow: Flow, op: Op) -> tuple[Extent, Extent, Extent]:
    depth, n = constant_valid(flow, op["rhs"])
    m, k = (1, depth) if op.name.startswith("pto.tgemv") else constant_valid(flow, op["lhs"])
    return m, k, n


def _accumulator_read(flow: Flow, op: Op) -> Iterator[Access]:
    source, target = op["src"], op["dst"].type
    rows, cols = constant_valid(flow, source)
    if isinstance(target, Tile) and (target.loc != "vec" or is_boxed(target)):
        packs = False
    elif op.name == "pto.tmov":
        packs = source.tile.valid[0] is None
    else:
        packs = op.name == "pto.tinsert" or source.tile.compact == 1
    if op.name == "pto.textract":
        width = constant_valid(flow, op["dst"])[1]
        cols = None if width is None else (flow.constant(op["col"]) or 0) + width
    return _access(flow, source, (rows, cols), 1 if packs else None)


def reads(flow: Flow, op: Op) -> Iterator[Access]:
    """What a product, a move or a store expects of the matrix tiles that it reads."""
    if op.name in PRODUCTS:
        m, k, n = _sides(flow, op)
        if op.name.startswith("pto.tmatmul"):
            yield from _access(flow, op["lhs"], (m, k), 1)
        yield from _access(flow, op["rhs"], (k, n), 1)
        if "acc" in op.roles:
            yield from _access(flow, op["acc"], (m, n), 1)
    elif op["src"].tile.loc == "acc":
        yield from _accumulator_read(flow, op)


def written(flow: Flow, op: Op) -> Access | None:
    """How a product or a move from mat lays out its destination."""
    if op.name in PRODUCTS:
        m, _, n = _sides(flow, op)
        return next(_access(flow, op["dst"], (m, n), 1), None)
    if op.name not in ("pto.tmov", "pto.textract"):
        return None
    source, target = op["src"].tile, op["dst"].tile
    if source.loc != "mat" or not is_boxed(source) or target.loc == "acc":
        return None
    transposes, is_a3_left = source.slayout != target.slayout, (flow.arch, target.loc) == ("a3", "left")
    packs_bytes = transposes and target.element.size == 1 and not (is_a3_left and op.name == "pto.textract")
    if target.compact != 1 and not packs_bytes:
        return next(_access(flow, op["dst"], target.shape, None), None)
    unit = 16 if is_a3_left and transposes else 1
    return next(_access(flow, op["dst"], constant_valid(flow, op["dst"]), unit), None)
