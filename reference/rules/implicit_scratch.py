"""How much of vec a compiler may take for a `tmp` that the program leaves out.

Each size is the larger of what the NPU needs and what ptoas 0.60 makes.
"""

from collections.abc import Callable

from ptoir.ir import Op
from ptoir.types import Tile
from reference.geometry.tiles import BLOCK, REPEAT
from reference.rules.facts import Facts
from reference.rules.precision import POWERS
from reference.rules.rule import pto, rounded_up
from reference.rules.scratch import boxed_bytes, wrapping_bytes
from reference.rules.vector import ROW_OPS, ROW_REDUCTIONS

Size = Callable[[Op, Facts], int]


def _row(tile: Tile) -> int:
    return rounded_up(tile.shape[1] * tile.element.size, BLOCK)


def _like(*roles: str) -> Size:
    return lambda op, facts: sum(
        each.tile.shape[0] * _row(each.tile) for role in roles for each in op.all(role)
    )


def _at_most(tile: Tile) -> Tile:
    """The tile with each `?` as large as it can be."""
    rows, cols = (whole if size is None else size for size, whole in zip(tile.valid, tile.shape, strict=True))
    return Tile(tile.loc, tile.element, tile.shape, (rows, cols))


def _column_args(op: Op, facts: Facts) -> int:
    return max(_like("src")(op, facts), 3 * min(_row(op["src"].tile), REPEAT))


def _transposition(op: Op, facts: Facts) -> int:
    return max(_like("src")(op, facts), boxed_bytes(_at_most(op["src"].tile)))


def _remainders(op: Op, facts: Facts) -> int:
    """Two rows, as far apart as those of the tile that `dst` is a part of."""
    owner = op["dst"]
    while part := facts.made_by(owner, "pto.subset") or facts.made_by(owner, "pto.subview"):
        owner = part["src"]
    return 2 * _row(owner.tile)


def _mask_and_a_row(op: Op, facts: Facts) -> int:
    rows, cols = op["dst"].tile.shape
    return (rows + 1) * rounded_up(cols, 8 * BLOCK) // 8


def _conversion(op: Op, facts: Facts) -> int:
    return 0 if op.attrs.get("sat_mode") == "ON" else wrapping_bytes(op["src"].tile, _at_most(op["dst"].tile))


def _gather(op: Op, facts: Facts) -> int:
    return 0 if "maskPattern" in op.attrs else _like("indices" if "indices" in op.roles else "src")(op, facts)


def _merge(op: Op, facts: Facts) -> int:
    return max(_like("src")(op, facts), _row(op["dst"].tile)) if "executed" in op.roles else 0


_ON_BOTH: dict[str, Size] = {
    "pto.tmrgsort": _merge,
    "pto.tsort32": lambda op, facts: _like("src")(op, facts) * bool((op["src"].tile.valid[1] or 1) % 32),
    "pto.tcolsum": lambda op, facts: _like("src")(op, facts) * bool(op.attrs.get("isBinary")),
    **dict.fromkeys(POWERS, _like("dst")),
    # The NPU makes these in two steps, whose first must spare the last source.
    **dict.fromkeys(pto("taddc tsubc taddsc tsubsc"), _like("dst")),
}
_ON_A3: dict[str, Size] = {
    **dict.fromkeys((*ROW_REDUCTIONS, "pto.tquant"), _like("src")),
    **dict.fromkeys(pto("tcolargmax tcolargmin"), _column_args),
    **dict.fromkeys(pto("txor txors"), _like("dst")),
    **dict.fromkeys(pto("trem trems"), _remainders),
    **dict.fromkeys(ROW_OPS, lambda op, facts: 8192),
    "pto.ttrans": _transposition,
    "pto.tprelu": _mask_and_a_row,
    "pto.tsel": lambda op, facts: 2 * BLOCK,
    "pto.tsels": lambda op, facts: _row(op["dst"].tile),
    "pto.tci": lambda op, facts: 768 if op["dst"].tile.element.size == 4 else 1792,
    "pto.tcvt": _conversion,
    "pto.tgather": _gather,
}


def implicit_bytes(op: Op, facts: Facts) -> int:
    """Return the size of the `tmp` that an op lacks. On a5 most take one only for the call's sake."""
    if "tmp" in op.roles or (op.name not in _ON_BOTH and op.name not in _ON_A3):
        return 0
    if op.name in _ON_BOTH:
        return _ON_BOTH[op.name](op, facts)
    size = _ON_A3[op.name](op, facts)
    return size if facts.arch == "a3" else min(size, BLOCK)
