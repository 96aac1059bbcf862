"""Rules on joining, gathering, scattering and sorting."""

from compiler.flow import Flow
from compiler.verify.operands import COLUMN_LOCATORS, ROW_LOCATORS
from compiler.verify.rule import AXES, Rules, elements, mismatch, pto, valid_differs
from compiler.windows import differ, exceeds
from ptoir.ir import Op
from ptoir.types import I16, Vector

RULES = Rules()

_PERIODS = {"P0101": 2, "P1010": 2, "P1111": 1}
_HALVES, _WORDS = elements("16"), elements("32")
_MERGED_BLOCKS, _BLOCK_UNIT, _MOST_REPEATS = 4, 64, 255


@RULES.add("concat-valid", "pto.tconcat")
def _concat(flow: Flow, op: Op) -> str | None:
    for role in ("src0", "src1"):
        if valid_differs(op[role], op["dst"], (0,)):
            return mismatch(op, role, "dst", "valid rows")
    target, left, right = op["dst"].tile, op["src0"].tile.valid[1], op["src1"].tile.valid[1]
    total = None if left is None or right is None else left + right
    if exceeds(total, target.shape[1]) or (flow.arch == "a5" and differ(total, target.valid[1])):
        return f"cannot put {left} and {right} columns side by side in {target} on {flow.arch}"
    return None


@RULES.add("gather-operands", *pto("tgather tscatter"))
def _form(flow: Flow, op: Op) -> str | None:
    has_pattern, compares = "maskPattern" in op.attrs, "scalar" in op.roles
    if ("indices" in op.roles) + has_pattern + compares != 1 or compares != ("count" in op.roles):
        return "expects exactly one of indices, a maskPattern, and a scalar with a count"
    return "takes no tmp with a maskPattern" if has_pattern and "tmp" in op.roles else None


@RULES.add("index-dtype", *pto("tgather tscatter tsort32"), *ROW_LOCATORS, *COLUMN_LOCATORS)
def _index_type(flow: Flow, op: Op) -> str | None:
    if "maskPattern" in op.attrs:
        return None
    role, size = "indices" if "indices" in op.roles else "dst", op["src"].tile.element.size
    allowed = _WORDS
    if op.name == "pto.tscatter" and size < 4:
        allowed = _HALVES
    elif op.name == "pto.tgather" and role == "indices" and flow.arch == "a5" and size < 8:
        allowed = _WORDS | _HALVES
    element = op[role].tile.element
    return (
        None if element in allowed else f"cannot index {op['src'].tile.element} with {element} on {flow.arch}"
    )


@RULES.add("pattern-valid", *pto("tgather tscatter"))
def _pattern(flow: Flow, op: Op) -> str | None:
    if "maskPattern" not in op.attrs:
        return None
    source, target, along = op["src"].tile, op["dst"].tile, 0 if "axis" in op.attrs else 1
    if op.name == "pto.tgather":
        is_ragged = flow.arch == "a3" and along == 1 and differ(target.valid[1], target.shape[1])
        return f"expects every column of dst to be valid on a3, but got {target}" if is_ragged else None
    for axis, (size, spread) in enumerate(zip(source.valid, target.valid, strict=True)):
        period = _PERIODS.get(op.attrs["maskPattern"], 4) if axis == along else 1
        if size is not None and differ(size * period, spread):
            return f"expects dst to have {size * period} valid {AXES[axis]}, but got {target}"
    return None


@RULES.add("merge-operands", "pto.tmrgsort")
def _merge_form(flow: Flow, op: Op) -> str | None:
    lists = op.all("src")
    merges_blocks = len(lists) == 1 and set(op.roles) == {"src", "block_len", "dst"}
    has_counts = [value.type for value in op.all("executed")] == [Vector(_MERGED_BLOCKS, I16)]
    merges_lists = 2 <= len(lists) <= _MERGED_BLOCKS and has_counts and "block_len" not in op.roles
    if not (merges_blocks or merges_lists):
        return "expects one list and a block length, or two to four lists and their counts"
    if any(value.tile.element != op["dst"].tile.element for value in lists):
        return "expects every list to have the element type of dst"
    # The ISA does not look at the rows of a fourth list.
    for value in (*lists[:3], *op.all("tmp"), op["dst"]):
        if value.tile.shape[0] != 1:
            return f"expects tiles of one row, but got {value.type}"
    return None


@RULES.add("merge-block", "pto.tmrgsort")
def _merge_block(flow: Flow, op: Op) -> str | None:
    length = flow.constant(op["block_len"]) if "block_len" in op.roles else None
    if length is None:
        return None
    if length < 1 or length % _BLOCK_UNIT:
        return f"expects a block length that is a positive multiple of {_BLOCK_UNIT}, but got {length}"
    cols, group = op["src"].tile.valid[1], _MERGED_BLOCKS * length
    if flow.arch == "a3" and cols is not None and (cols % group or not 1 <= cols // group <= _MOST_REPEATS):
        return f"expects 1 to {_MOST_REPEATS} times {group} valid columns on a3, but got {cols}"
    return None
