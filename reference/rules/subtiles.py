"""`subset` and `subview` (rulings 2 to 4)."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from ptoir.ir import Op, Value
from ptoir.types import Extent
from reference.geometry.tiles import BLOCK, box, is_aligned, is_boxed, subset_valid
from reference.rules.facts import Facts
from reference.rules.rule import (
    AXES,
    DATA_OPS,
    family,
    is_below,
    is_off_grid,
    op_rule,
    pto,
    spelled,
    tile_operands,
    types_of,
)
from reference.rules.tiles import VALID_ROLES

_BOTH = pto("subset subview")


class _Cut(NamedTuple):
    """A sub-tile along one axis."""

    axis: str
    offset: Extent
    size: int
    parent_size: int
    parent_valid: Extent
    valid: Extent
    box: int

    @property
    def is_past_valid(self) -> bool:
        return self.offset is not None and self.parent_valid is not None and self.offset >= self.parent_valid


def _cuts(op: Op, facts: Facts) -> list[_Cut]:
    parent = op["src"].tile
    columns = (
        facts.offsets(op),
        op.attrs["sizes"],
        parent.shape,
        parent.valid,
        op.result.tile.valid,
        box(parent),
    )
    return list(map(_Cut, AXES, *columns))


@op_rule("subtile-bounds", "ruling", "A sub-tile lies within its parent", _BOTH)
def subtile_bounds(op: Op, facts: Facts) -> str | None:
    for cut in _cuts(op, facts):
        if cut.size < 1 or is_below(cut.offset, 0) or (cut.offset or 0) + cut.size > cut.parent_size:
            return (
                f"{cut.size} {cut.axis} at offset {spelled([cut.offset])} do not lie within {op['src'].type}"
            )
    return None


@op_rule("subtile-type", "ruling", "A sub-tile has its sizes and its parent's form", _BOTH)
def subtile_type(op: Op, facts: Facts) -> str | None:
    result = op.result.tile
    expected = replace(op["src"].tile, shape=tuple(op.attrs["sizes"]), valid=result.valid)
    return None if result == expected else f"the result is {expected}, not {result}"


@op_rule("subset-valid", "ruling", "A subset's valid shape is its parent's, clipped", pto("subset"))
def subset_valid_shape(op: Op, facts: Facts) -> str | None:
    for cut in _cuts(op, facts) if facts.uses[op.result] else ():
        inferred = subset_valid(cut.parent_valid, cut.offset, cut.size)
        is_exempt = (cut.offset is None and cut.valid is None) or (facts.external and cut.is_past_valid)
        if cut.valid != inferred and not is_exempt:
            return f"the result has {spelled([inferred])} valid {cut.axis}, but is used as {op.result.type}"
    return None


@op_rule("subview-valid", "ruling", "A subview's valid shape follows its operands", pto("subview"))
def subview_valid_shape(op: Op, facts: Facts) -> str | None:
    return _misstated_valid(op, facts) if facts.uses[op.result] else None


@op_rule("subview-unused", "policy", "An unused subview's valid shape follows its operands", pto("subview"))
def unused_subview(op: Op, facts: Facts) -> str | None:
    return None if facts.uses[op.result] else _misstated_valid(op, facts)


def _misstated_valid(op: Op, facts: Facts) -> str | None:
    for cut, role in zip(_cuts(op, facts), VALID_ROLES, strict=True):
        given = facts.constant(op.get(role))
        if role not in op.roles:
            if cut.valid is None or not 0 <= cut.valid <= cut.size:
                return f"the valid {cut.axis} must be a number in 0..{cut.size}, in {op.result.type}"
        elif cut.valid != given and (given is None or 0 <= given <= cut.size):
            return (
                f"the operand gives {spelled([given])} valid {cut.axis}, but the result is {op.result.type}"
            )
    return None


@op_rule("subtile-box", "ruling", "A sub-tile is made of whole boxes", _BOTH)
def subtile_box(op: Op, facts: Facts) -> str | None:
    for cut in _cuts(op, facts):
        if cut.size % cut.box or is_off_grid(cut.offset, cut.box):
            return (
                f"{cut.size} {cut.axis} at offset {spelled([cut.offset])} split boxes of {cut.box} {cut.axis}"
            )
    return None


@op_rule("subset-partial-box", "policy", "A boxed subset is contiguous", pto("subset"))
def subset_partial_box(op: Op, facts: Facts) -> str | None:
    parent = op["src"].tile
    cut = _cuts(op, facts)[parent.blayout == "row_major"]
    if is_boxed(parent) and (cut.offset, cut.size) != (0, cut.parent_size):
        return f"a subset of a boxed {parent.blayout} tile keeps all {cut.axis}"
    return None


@op_rule("subset-past-valid", "open", "A subset starts within the valid region", pto("subset"))
def subset_past_valid(op: Op, facts: Facts) -> str | None:
    for cut in _cuts(op, facts) if facts.external else ():
        if cut.is_past_valid:
            return f"offset {cut.offset} is past the {cut.parent_valid} valid {cut.axis}, where ptoas wraps"
    return None


@op_rule("subset-alignment", "open", "A subset could be a tile of its own", pto("subset"))
def subset_alignment(op: Op, facts: Facts) -> str | None:
    result = op.result.tile
    if not facts.external or is_boxed(result) or is_aligned(result):
        return None
    return f"{result} is not made of {BLOCK}-byte blocks"


def _is_strided(value: Value, facts: Facts) -> bool:
    """Whether a sub-tile has gaps between its lines, which are rows or columns of elements or of boxes."""
    tile = root = value.tile
    while (maker := facts.definitions.get(value)) and maker.name in (*_BOTH, "pto.bitcast"):
        value = maker["src"]
        root = value.tile
    outer = int(tile.blayout == "col_major")
    return tile.shape[1 - outer] < root.shape[1 - outer] and tile.shape[outer] > box(tile)[outer]


_FLAT_ROLES = {
    **dict.fromkeys(pto("tgetval tgatherb"), ("src",)),
    **dict.fromkeys((*family("partial"), *pto("tsetval tscatter tcmp tcmps")), ("dst",)),
    "pto.tgather": ("src", "dst"),
    **dict.fromkeys(pto("thistogram tprefetch"), ("dst",)),
    **dict.fromkeys(pto("tpartargmax tpartargmin"), ("dst", "dst_indices")),
}
"""Counted through, or written from end to end."""


def _packed_roles(op: Op) -> Iterable[str]:
    """The operands that pto-isa addresses by their own shape, whatever their parent's."""
    if op.name in ("pto.treshape", "pto.bitcast"):
        keeps_size = op.name == "pto.bitcast" and op["src"].tile.element.size == op.result.tile.element.size
        return () if keeps_size else ("src",)
    if op.name in ("pto.tmov", "pto.textract", "pto.tinsert", "pto.texpands"):
        has_boxes = any(is_boxed(tile) for _, tile in tile_operands(op))
        return ("src" if op.name == "pto.tinsert" else "dst",) if has_boxes else ()
    return [role for role in (*_FLAT_ROLES.get(op.name, ()), "tmp") if role in op.roles]


@op_rule(
    "subtile-strided", "open", "Ops that need packed bytes get them", (*DATA_OPS, *pto("treshape bitcast"))
)
def subtile_strided(op: Op, facts: Facts) -> str | None:
    for role in _packed_roles(op):
        if _is_strided(op[role], facts):
            return f"{role} keeps its parent's strides, which this op cannot follow: {types_of(op, role)}"
    return None
