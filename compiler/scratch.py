"""The tmp tile that an op needs where the IR gives it none."""

from collections.abc import Callable
from typing import NamedTuple

from compiler.flow import Flow
from compiler.storage import BLOCK, footprint, round_up
from ptoir.ir import Op, Value
from ptoir.types import UI8, Scalar, Tile

SCRATCH_MODEL = "scratch_model"
"""The attribute that carries `Scratch.model` to the emitter."""

TWO_STEPS = {
    "pto.taddc": ("TADD", "src2"),
    "pto.tsubc": ("TSUB", "src2"),
    "pto.taddsc": ("TADDS", "src1"),
    "pto.tsubsc": ("TSUBS", "src1"),
}
"""The NPU has no call for these. Each is a first call, and then a TADD of the last source."""

_REPEAT = 256


class Scratch(NamedTuple):
    tile: Tile
    model: str = ""
    """The role of the operand whose valid shape it must have at run time."""


def _tile(element: Scalar, rows: int = 1, cols: int = 1) -> Tile:
    shape = rows, round_up(cols, BLOCK // element.size)
    return Tile("vec", element, shape, shape)


def _like(op: Op, role: str) -> Scratch:
    return Scratch(_tile(op[role].tile.element, *op[role].tile.shape), role)


def _half_of_each_row(flow: Flow, op: Op) -> Scratch:
    source = op["src"].tile
    return Scratch(_tile(source.element, source.shape[0], -(-source.shape[1] // 2)))


def _three_rows(flow: Flow, op: Op) -> Scratch:
    """The header goes through the columns a repeat at a time, and keeps three rows of that width."""
    source = op["src"].tile
    width = min(round_up(source.shape[1] * source.element.size, BLOCK), _REPEAT)
    return Scratch(_tile(source.element, 1, 3 * width // source.element.size))


def _transposed(flow: Flow, op: Op) -> Scratch:
    """The header turns only the valid region, in squares."""
    source = op["src"].tile
    rows, cols = (valid or whole for valid, whole in zip(source.valid, source.shape, strict=True))
    block = BLOCK // source.element.size
    return Scratch(_tile(source.element, round_up(cols, block), round_up(rows, max(16, block))))


def _mask_and_a_row(flow: Flow, op: Op) -> Scratch:
    rows, cols = op["dst"].tile.shape
    return Scratch(_tile(UI8, rows + 1, -(-cols // 8)))


def _quotients_and_mask(flow: Flow, op: Op) -> Scratch:
    pitch = max(tile.tile.shape[1] for tile in flow.ancestors(op["dst"]))
    return Scratch(_tile(op["dst"].tile.element, 1, pitch + round_up(pitch, 64) // 32))


def _one_block(flow: Flow, op: Op) -> Scratch:
    return Scratch(_tile(op["dst"].tile.element))


_ON_A3: dict[str, Callable[[Flow, Op], Scratch]] = {
    f"pto.{name}": make
    for names, make in (
        ("trowsum trowmax trowmin trowargmax trowargmin", _half_of_each_row),
        ("tcolargmax tcolargmin", _three_rows),
        ("trowprod tsel tsels", _one_block),
        ("ttrans", _transposed),
        ("tquant", lambda flow, op: Scratch(_like(op, "src").tile)),
        ("tprelu", _mask_and_a_row),
        ("trem trems", _quotients_and_mask),
        ("txor txors tpow tpows", lambda flow, op: _like(op, "dst")),
        ("tgather", lambda flow, op: _like(op, "indices" if "indices" in op.roles else "src")),
    )
    for name in names.split()
}


def _may_overlap(flow: Flow, first: Value, second: Value) -> bool:
    def meet(a: Value, b: Value) -> bool:
        ours, theirs = (flow.constants(flow.definitions[root].all("addr")) for root in (a, b))
        return a is b or any(
            x is None or y is None or -footprint(a) < x - y < footprint(b) for x in ours for y in theirs
        )

    return any(meet(a, b) for a in flow.roots(first) for b in flow.roots(second))


def may_lack_scratch(op: Op) -> bool:
    may_need = op.name in _ON_A3 or op.name in TWO_STEPS or "executed" in op.roles
    return may_need and "tmp" not in op.roles and "maskPattern" not in op.attrs


def _needed(flow: Flow, op: Op) -> Scratch | None:
    if op.name in TWO_STEPS:
        return _like(op, "dst") if _may_overlap(flow, op["dst"], op[TWO_STEPS[op.name][1]]) else None
    if op.name == "pto.tmrgsort":
        return Scratch(_tile(op["dst"].tile.element, 1, sum(each.tile.shape[1] for each in op.all("src"))))
    scratch = _ON_A3[op.name](flow, op)
    # a5 works in registers, and takes a tmp only to have the same calls.
    return scratch if flow.arch == "a3" else Scratch(_tile(scratch.tile.element))


def lacking_scratch(flow: Flow) -> dict[Op, Scratch]:
    return {op: scratch for op in flow.ops if may_lack_scratch(op) and (scratch := _needed(flow, op))}
