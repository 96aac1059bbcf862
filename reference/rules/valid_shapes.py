"""Ops whose operands differ in valid shape: reductions, broadcasts and partial ops."""

from ptoir.ir import Op
from ptoir.types import Extent
from reference.rules.facts import Facts
from reference.rules.rule import differ, family, is_idle, op_rule, overhangs, shapes_differ, types_of
from reference.rules.vector import ARG_REDUCTIONS, COLUMN_OPS, EXPANSIONS, REDUCTIONS, ROW_REDUCTIONS


@op_rule("reduce-valid", "hard-rt", "A reduction gives one number for each row or column", REDUCTIONS)
def reduce_valid(op: Op, facts: Facts) -> str | None:
    rows, cols = op["src"].tile.valid
    wanted: tuple[Extent, Extent]
    if op.name in ROW_REDUCTIONS:
        wanted, words = (rows, 1), "rows of src and one valid column"
    elif op.name in ARG_REDUCTIONS:
        wanted, words = (1, cols), "columns of src and one valid row"
    else:
        wanted, words = (None, cols), "columns of src"
    if shapes_differ(op["dst"].tile.valid, wanted) and not is_idle(op):
        return f"dst must have the valid {words}: {types_of(op, 'src', 'dst')}"
    return None


@op_rule("expand-valid", "hard-rt", "A broadcast keeps the other axis", (*EXPANSIONS, *COLUMN_OPS))
def expand_valid(op: Op, facts: Facts) -> str | None:
    if is_idle(op):
        return None
    role = "src" if op.name in EXPANSIONS else "src1"
    src, dst = op[role].tile.valid, op["dst"].tile.valid
    if op.name != "pto.trowexpand":
        fault = "the valid columns differ" if differ(src[1], dst[1]) else None
    elif differ(src[0], dst[0]):
        fault = "the valid rows differ"
    else:
        fault = "on a5 src has one valid column" if facts.arch == "a5" and differ(src[1], 1) else None
    return fault and f"{fault}: {types_of(op, role, 'dst')}"


@op_rule("partial-valid", "hard-rt", "One source covers dst, and neither passes it", family("partial"))
def partial_valid(op: Op, facts: Facts) -> str | None:
    sources, dst = (op["src0"].tile.valid, op["src1"].tile.valid), op["dst"].tile.valid
    if any(overhangs(each, dst) for each in sources) or all(shapes_differ(each, dst) for each in sources):
        operands = types_of(op, "src0", "src1", "dst")
        return f"one source must have the valid shape of dst, and the other no more: {operands}"
    return None
