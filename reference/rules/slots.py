"""Multi-tiles, and tiles that are selected, declared or rebound."""

from ptoir.dialect import TILE_SELECT
from ptoir.ir import Op
from ptoir.types import BF16, F16, F32, F64, MultiTile
from reference.rules.facts import Facts
from reference.rules.rule import DATA_OPS, Breach, function_rule, op_rule, pto

FEWEST_SLOTS, MOST_SLOTS = 2, 16
_ALLOC, _GET = pto("alloc_multi_tile"), pto("multi_tile_get")


@op_rule("slot-count", "hard", "A multi-tile has 2 to 16 slots", _ALLOC)
def slot_count(op: Op, facts: Facts) -> str | None:
    count = op.result.slots.count
    return (
        None
        if FEWEST_SLOTS <= count <= MOST_SLOTS
        else f"{count} slots are not {FEWEST_SLOTS} to {MOST_SLOTS}"
    )


@op_rule("slot-type", "hard", "A slot has the type that its multi-tile states", _GET)
def slot_type(op: Op, facts: Facts) -> str | None:
    slot = op["src"].slots.slot
    return None if op.result.type == slot else f"the result is {slot}, not {op.result.type}"


@op_rule("slot-range", "hard", "A constant slot exists", _GET)
def slot_range(op: Op, facts: Facts) -> str | None:
    number, count = facts.constant(op["slot"]), op["src"].slots.count
    return None if number is None or 0 <= number < count else f"there is no slot {number} among {count}"


@op_rule("slot-dtype", "policy", "Slots hold no 8-bit or 4-bit floats", _ALLOC)
def slot_dtype(op: Op, facts: Facts) -> str | None:
    element = op.result.slots.element
    is_narrow = element.is_float and element not in (F64, F32, F16, BF16)
    return f"ptoas does not yet take slots of {element}" if is_narrow else None


@function_rule("slot-source", "policy", "A multi-tile goes straight to `multi_tile_get`")
def slot_source(facts: Facts) -> Breach | None:
    if any(isinstance(arg.type, MultiTile) for arg in facts.function.args):
        return f"@{facts.function.name} takes a multi-tile", None
    for value, uses in facts.uses.items():
        if isinstance(value.type, MultiTile) and (other := [op for op in uses if op.name not in _GET]):
            return f"{other[0].name}: it hands on a multi-tile", other[0]
    return None


@op_rule("tile-unassigned", "open", "A declared tile gets an address before it is used", pto("declare_tile"))
def tile_unassigned(op: Op, facts: Facts) -> str | None:
    user = next((use for use in facts.uses[op.result] if use.name in DATA_OPS), None)
    if user and any(use.name == "pto.tpop" for use in facts.uses[op.result]):
        return None
    return f"{user.name} uses the tile itself, and only a tassign's result has an address" if user else None


@op_rule(
    "handle-resized", "open", "A tile is not resized once it has a second name", (TILE_SELECT, "pto.tassign")
)
def handle_resized(op: Op, facts: Facts) -> str | None:
    for value in op.operands:
        for use in facts.uses[value]:
            if (
                use.name == "pto.set_validshape"
                and use["src"] is value
                and facts.ops.index(use) > facts.ops.index(op)
            ):
                return f"the result may or may not follow the later set_validshape of %{value.name}"
    return None
