"""The breaches of open rules that put only one op's result in doubt, so that the rest can be checked.

A breach is confined if pto-isa builds the op, asserts nothing against it, and keeps within its operands.
An op may break a rule in several ways, so most tests take away one known cause, and ask the rule again.
"""

from collections.abc import Callable
from dataclasses import replace

from ptoir.ir import Op, Value
from ptoir.types import Tile
from reference.rules.facts import Facts
from reference.rules.rule import OpRule, exceeds, pto, tile_operands
from reference.rules.vector import BITWISE_SCALAR, COMPARISONS, ROW_OPS

_ASSERTS_APART = (*BITWISE_SCALAR, *pto("txor"))


def may_overlap(op: Op) -> bool:
    """Return whether an op whose operands share bytes harms only its result.

    An op that overwrites its own indices could reach anywhere, and pto-isa asserts against some others.
    """
    is_indexed = not {"indices", "indices0", "offsets"}.isdisjoint(op.roles)
    is_in_vec = all(tile.loc == "vec" for _, tile in tile_operands(op))
    return is_in_vec and not is_indexed and op.name not in _ASSERTS_APART


def _with_tiles(op: Op, **tiles: Tile) -> Op:
    """Return the op with new tiles, which no other operand names, in some roles."""
    pairs = zip(op.roles, op.operands, strict=True)
    return replace(op, operands=tuple(Value(tiles[role]) if role in tiles else each for role, each in pairs))


def _plain_comparison(op: Op, facts: Facts) -> Op | None:
    if op.name not in COMPARISONS:
        return None
    if facts.arch == "a3":
        return replace(op, attrs={**op.attrs, "cmpMode": "eq"})
    if op.name != "pto.tcmp":
        return None
    return _with_tiles(op, src1=replace(op["src1"].tile, shape=op["src0"].tile.shape))


def _plain_vector_op(op: Op, facts: Facts) -> Op | None:
    if op.name == "pto.trecip":
        return _with_tiles(op, dst=op["dst"].tile)
    if op.name not in ROW_OPS:
        return None
    column, dst = op["src0"].tile, op["dst"].tile
    # pto-isa takes a src0 with the valid shape of dst for the whole source.
    is_mistaken = None not in dst.valid and column.valid == dst.valid
    return None if is_mistaken else _with_tiles(op, src0=op["src1"].tile, src1=column)


def _plain_move(op: Op, facts: Facts) -> Op | None:
    src, dst = op["src"].tile, op["dst"].tile
    is_alike = (src.shape, src.element.size) == (dst.shape, dst.element.size)
    if op.name != "pto.tmov" or not is_alike or not src.loc == dst.loc == "vec":
        return None
    return _with_tiles(op, src=replace(src, element=dst.element, valid=dst.valid))


def _plain_padding(op: Op, facts: Facts) -> Op:
    return _with_tiles(op, src=replace(op["src"].tile, element=op["dst"].tile.element))


def _own_scratch(op: Op, facts: Facts) -> Op | None:
    return _with_tiles(op, tmp=op["tmp"].tile) if may_overlap(op) else None


_REPAIRS: dict[str, Callable[[Op, Facts], Op | None]] = {
    "mask-form": _plain_comparison,
    "vector-form": _plain_vector_op,
    "move-form": _plain_move,
    "fillpad-form": _plain_padding,
    "tmp-form": _own_scratch,
}
"""By rule: the op without the causes that are confined, or None if it has no such cause."""


def _skips_elements(op: Op, facts: Facts) -> bool:
    """Return whether an inner stride is so long that the window spans all that ignoring it would reach."""
    transfer = facts.transfer(op)
    if transfer is None or transfer.layout == "NZ":
        return False
    return exceeds(transfer.window.strides[transfer.contiguous_axis], 1)


def is_confined(rule: OpRule, op: Op, facts: Facts) -> bool:
    """Return whether an op that breaks a rule puts nothing in doubt but its own result."""
    if rule.name == "transfer-stride":
        return _skips_elements(op, facts)
    repaired = _REPAIRS[rule.name](op, facts) if rule.name in _REPAIRS else None
    return repaired is not None and not rule.test(repaired, facts)
