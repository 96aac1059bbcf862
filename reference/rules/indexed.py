"""The vector ops that carry indices beside their numbers, and those that make a pattern from scalars."""

from ptoir.ir import Op
from ptoir.types import F16, UI8, UI32, Scalar
from reference.geometry.tiles import layout
from reference.rules.dtypes import Elements, elements, listed
from reference.rules.facts import Facts
from reference.rules.rule import (
    differ,
    exceeds,
    is_below,
    is_larger,
    op_rule,
    pto,
    shapes_differ,
    tile_operands,
    types_of,
)
from reference.rules.valid_shapes import partial_valid

EXTREMA = pto("tpartargmax tpartargmin")
BINS = 256
PAIRED_ROLES = (("src0", "indices0"), ("src1", "indices1"), ("dst", "dst_indices"))
"""Each tile of numbers with its tile of indices."""

_LANES = 64
_PAIRED = (*EXTREMA, "pto.tconcatidx")
_INDEXED = (*_PAIRED, "pto.thistogram")
_PATTERNS = pto("ttri trandom")


def counted_byte(op: Op) -> int:
    return int(op.attrs.get("byte", 1))


def filter_count(op: Op) -> int:
    """Return how many bytes lie above the one that a `thistogram` counts. Each must match an index."""
    return op["src"].tile.element.size - 1 - counted_byte(op)


def _index_roles(op: Op) -> list[str]:
    return [role for role in op.roles if "indices" in role]


def _index_elements(op: Op) -> Elements:
    if op.name == "pto.thistogram":
        return frozenset({UI8})
    if op.name == "pto.tconcatidx":
        return elements("8 16 32")
    return elements("16 32" if op["dst"].tile.element == F16 else "32")


@op_rule("indexed-dtype", "hard", "Indices and counts have the op's integer type", _INDEXED)
def indexed_dtype(op: Op, facts: Facts) -> str | None:
    roles, allowed = _index_roles(op), _index_elements(op)
    found = {op[role].tile.element for role in roles}
    if not found <= allowed or len({each.name.removeprefix("s") for each in found}) > 1:
        return f"the indices must hold one of {listed(allowed)}: {types_of(op, *roles)}"
    if op.name == "pto.thistogram" and op["dst"].tile.element != UI32:
        return f"dst must hold ui32: {types_of(op, 'dst')}"
    return None


@op_rule("indexed-valid", "hard-rt", "Numbers and their indices have valid shapes that agree", _PAIRED)
def indexed_valid(op: Op, facts: Facts) -> str | None:
    if op.name == "pto.tconcatidx":
        if any(differ(op[role].tile.valid[0], op["dst"].tile.valid[0]) for role in ("src0", "src1")):
            return f"the valid rows differ: {types_of(op, 'src0', 'src1', 'dst')}"
        return None
    for numbers, indices in PAIRED_ROLES:
        if shapes_differ(op[numbers].tile.valid, op[indices].tile.valid):
            return f"the valid shapes differ: {types_of(op, numbers, indices)}"
    return partial_valid.test(op, facts)


@op_rule("histogram-operands", "hard", "The indices suit the byte that is counted", pto("thistogram"))
def histogram_operands(op: Op, facts: Facts) -> str | None:
    src, indices, filters = op["src"].tile, op["indices"].tile, filter_count(op)
    if not 0 <= filters < src.element.size:
        return f"{src.element} has no byte {counted_byte(op)}"
    if src.element.size == 2 and (layout(indices), indices.shape[1]) != ("DN", 1):
        return f"indices must be one col_major column: {types_of(op, 'indices')}"
    wanted = "row_major", (filters, src.shape[1])
    if src.element.size == 4 and filters and (indices.blayout, indices.shape) != wanted:
        return f"indices must be {filters} row_major rows as wide as src: {types_of(op, 'src', 'indices')}"
    return None


@op_rule("pattern-operands", "hard", "A pattern has one of its kinds, and words of 32 bits", _PATTERNS)
def pattern_operands(op: Op, facts: Facts) -> str | None:
    if op.name == "pto.ttri":
        if facts.arch == "a3" and op["dst"].tile.blayout != "row_major":
            return f"on a3 dst must be row_major: {types_of(op, 'dst')}"
        return "upperOrLower must be 0 or 1" if op.attrs.get("upperOrLower", 0) not in (0, 1) else None
    if op.attrs.get("rounds", 10) not in (7, 10):
        return "rounds must be 7 or 10"
    words = [each.type for each in op.operands if isinstance(each.type, Scalar)]
    return next((f"a key or counter of {word} is not 32 bits" for word in words if word.bits != 32), None)


def _is_histogram_refused(op: Op) -> bool:
    src, indices, dst = (op[role].tile for role in ("src", "indices", "dst"))
    by_row = (dst, indices) if src.element.size == 2 else (dst,)
    if any(each.shape[0] != src.shape[0] or differ(each.valid[0], src.valid[0]) for each in by_row):
        return True
    is_filtered = src.element.size == 4 and filter_count(op) > 0
    is_misfit = is_filtered and shapes_differ(indices.valid, (filter_count(op), src.valid[1]))
    return is_misfit or is_below(dst.valid[1], BINS)


def _is_refused(op: Op, facts: Facts) -> bool:
    if op.name == "pto.thistogram":
        return _is_histogram_refused(op)
    if op.name == "pto.trandom":
        return any(op[role].scalar.kind != "signless" for role in op.roles if role != "dst")
    indices = [op[role].tile for role in _index_roles(op)]
    if len({each.element for each in indices}) > 1:
        return True
    if op.name == "pto.tconcatidx":
        return any(
            each.element.kind != "signless"
            or differ(each.valid[0], op["dst"].tile.valid[0])
            or (facts.arch == "a5" and each.blayout != "row_major")
            for each in indices
        )
    return (
        indices[0].element.size != 4
        or len({tile.shape for _, tile in tile_operands(op)}) > 1
        or any(op[numbers].tile.valid != op[role].tile.valid for numbers, role in PAIRED_ROLES)
    )


@op_rule("indexed-policy", "policy", "ptoas accepts the types of the indices", (*_INDEXED, "pto.trandom"))
def indexed_policy(op: Op, facts: Facts) -> str | None:
    if _is_refused(op, facts):
        return f"ptoas does not accept these types together: {types_of(op, *op.roles)}"
    return None


def _may_be_column(op: Op, role: str) -> bool:
    return role.startswith("indices") and op.name not in EXTREMA


@op_rule("indexed-form", "open", "The op keeps within plain vec tiles", (*_INDEXED, *_PATTERNS))
def indexed_form(op: Op, facts: Facts) -> str | None:
    for role, tile in tile_operands(op):
        if tile.loc != "vec" or layout(tile) not in ("ND", "DN")[: 1 + _may_be_column(op, role)]:
            return f"it is not established for this space or layout: {types_of(op, role)}"
    if op.name == "pto.ttri" and op["scalar"].scalar.bits < 8:
        return f"a diagonal of {op['scalar'].type} is not established"
    is_mixed = op.name in EXTREMA and op["dst"].tile.element.size != op["dst_indices"].tile.element.size
    if (
        is_mixed
        and facts.arch == "a3"
        and all(exceeds(op[role].tile.valid[1], _LANES) for role in ("src0", "src1"))
    ):
        return f"a3 compares only {_LANES} numbers of each repeat when the indices are wider than they are"
    if op.name == "pto.thistogram":
        rows, (height, width) = op["src"].tile.valid[0], op["dst"].tile.shape
        if width < BINS or (width > BINS and rows != 1) or is_larger(rows, height):
            return (
                f"pto-isa writes rows of {BINS} bins, whatever the shape of dst: {types_of(op, 'src', 'dst')}"
            )
        is_by_row = op["src"].tile.element.size == 2
        roles = ["indices"] if is_by_row else []
    else:
        rows, roles = op["dst"].tile.valid[0], [] if op.name in EXTREMA else _index_roles(op)
    short = [role for role in roles if is_larger(rows, op[role].tile.shape[0])]
    return f"there is no index for each row: {types_of(op, *short)}" if short else None
