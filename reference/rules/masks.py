"""Comparisons, which pack one bit for each element, and the selections that read those bits."""

from ptoir.ir import Op
from reference.rules.dtypes import elements
from reference.rules.facts import Facts
from reference.rules.rule import differ, family, op_rule, overhangs, shapes_differ, types_of
from reference.rules.vector import COMPARISONS, data_element, data_operands

_BYTES = elements("8")


def _rows_differ(op: Op) -> str | None:
    role, source = data_operands(op)[0]
    if differ(source.valid[0], op["dst"].tile.valid[0]):
        return f"the valid rows differ: {types_of(op, role, 'dst')}"
    return None


@op_rule("mask-valid", "hard-rt", "A comparison gives a row of bits for each row", COMPARISONS)
def mask_valid(op: Op, facts: Facts) -> str | None:
    return None if (op.name, facts.arch) == ("pto.tcmp", "a5") else _rows_differ(op)


def _comparison_doubt(op: Op, facts: Facts) -> str | None:
    is_ordering = op.attrs.get("cmpMode", "eq") not in ("eq", "ne")
    if facts.arch == "a3" and is_ordering and not data_element(op).is_float:
        return "a3 tests integers for equality, whatever the mode"
    if (op.name, facts.arch) == ("pto.tcmp", "a5") and op["src0"].tile.shape[1] != op["src1"].tile.shape[1]:
        return f"a5 may walk one source with the other's stride: {types_of(op, 'src0', 'src1')}"
    return _rows_differ(op)


@op_rule("mask-form", "open", "A mask is bytes, with a bit for each element", family("mask"))
def mask_form(op: Op, facts: Facts) -> str | None:
    mask_role = "dst" if op.name in COMPARISONS else "mask"
    mask, (*others, (role, data)) = op[mask_role].tile, data_operands(op)
    if mask.element not in _BYTES:
        return f"a mask of {mask.element} is not established"
    if overhangs(data.valid, (mask.shape[0], 8 * mask.shape[1])):
        return f"the mask has too few bits: {types_of(op, role, mask_role)}"
    for other_role, other in others:
        if shapes_differ(other.valid, data.valid):
            return f"it is not established for unequal valid shapes: {types_of(op, other_role, role)}"
    return _comparison_doubt(op, facts) if op.name in COMPARISONS else None
