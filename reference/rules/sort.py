"""Sorts and merges, whose lists are pairs of a key and a position."""

from ptoir.ir import Op
from ptoir.types import I16, UI32, Vector
from reference.rules.facts import Facts
from reference.rules.rule import (
    differ,
    exceeds,
    is_below,
    is_off_grid,
    op_rule,
    overhangs,
    pto,
    rounded_up,
    types_of,
)

PAIR = 8
"""The bytes of a key, its padding and its position."""
GROUP = 32
"""The keys that `tsort32` sorts together."""
WAYS = 4
"""The lists that the first format of `tmrgsort` merges into one."""
_BLOCK_STEP = 64
_MAX_MERGES = 255
_MERGE = pto("tmrgsort")


@op_rule("sort-form", "open", "`tsort32` has whole groups, and room for their pairs", pto("tsort32"))
def sort_form(op: Op, facts: Facts) -> str | None:
    src, indices, dst = (op[role].tile for role in ("src", "indices", "dst"))
    rows, cols = src.valid
    if indices.element != UI32:
        return f"only ui32 is established: {types_of(op, 'indices')}"
    if is_off_grid(cols, GROUP) and "tmp" not in op.roles:
        return f"without tmp it sorts only whole groups of {GROUP}: {types_of(op, 'src')}"
    if differ(rows, dst.valid[0]) or exceeds(
        rounded_up(cols or 0, GROUP) * PAIR, dst.shape[1] * dst.element.size
    ):
        return f"dst is not {PAIR} bytes for each key: {types_of(op, 'src', 'dst')}"
    if overhangs((None if indices.valid[0] in (1, None) else rows, cols), indices.shape):
        return f"there is not one index for each key: {types_of(op, 'src', 'indices')}"
    return None


@op_rule("merge-operands", "hard", "A merge has one of its two formats, on single rows", _MERGE)
def merge_operands(op: Op, facts: Facts) -> str | None:
    lists = op.all("src")
    if "block_len" in op.roles:
        is_formed = len(lists) == 1 and "executed" not in op.roles and "tmp" not in op.roles
    else:
        is_formed = (
            2 <= len(lists) <= WAYS and "executed" in op.roles and op["executed"].type == Vector(WAYS, I16)
        )
    if not is_formed:
        return "it takes one source and a block length, or two to four sources and a vector<4xi16>"
    # pto-isa forgets to check the fourth source.
    tall = (value.tile for value in (*lists[:3], *op.all("tmp"), op["dst"]) if value.tile.shape[0] != 1)
    return next((f"a list must be one row, and is {tile}" for tile in tall), None)


def block_fault(length: int | None, cols: int | None) -> str | None:
    """Why a row does not fall into lists of a length, four at a time."""
    if is_below(length, 1) or is_off_grid(length, _BLOCK_STEP):
        return f"the block length {length} is no positive multiple of {_BLOCK_STEP}"
    if length and (is_off_grid(cols, WAYS * length) or exceeds(cols, _MAX_MERGES * WAYS * length)):
        return f"{cols} valid columns are not 1 to {_MAX_MERGES} times {WAYS} blocks of {length}"
    return None


@op_rule("merge-block", "hard-rt", "A row is made of blocks, four at a time", _MERGE)
def merge_block(op: Op, facts: Facts) -> str | None:
    if "block_len" not in op.roles or "src" not in op.roles:
        return None
    return block_fault(
        facts.constant(op["block_len"]), op["src"].tile.valid[1] if facts.arch == "a3" else None
    )


@op_rule("merge-shape", "policy", "ptoas merges between tiles of one shape", _MERGE)
def merge_shape(op: Op, facts: Facts) -> str | None:
    role = "src" if "block_len" in op.roles else "tmp"
    if role in op.roles and op[role].tile.shape != op["dst"].tile.shape:
        return f"the shapes differ: {types_of(op, role, 'dst')}"
    return None


@op_rule("merge-form", "open", "A merge has whole pairs, and room for them", _MERGE)
def merge_form(op: Op, facts: Facts) -> str | None:
    for tile in (value.tile for value in (*op.all("src"), op["dst"])):
        if tile.shape[0] != 1 or is_off_grid(tile.valid[1], PAIR // tile.element.size):
            return f"{tile} is not one row of whole pairs"
    if "block_len" not in op.roles or "src" not in op.roles:
        return None
    cols = op["src"].tile.valid[1]
    if exceeds(cols, op["dst"].tile.shape[1]):
        return f"dst is shorter than src: {types_of(op, 'src', 'dst')}"
    return block_fault(facts.constant(op["block_len"]), cols)
