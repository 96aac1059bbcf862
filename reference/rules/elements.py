"""Single elements of tiles and of local arrays."""

from ptoir.ir import Op
from reference.geometry.tiles import is_boxed
from reference.rules.dtypes import CODED, F8
from reference.rules.facts import Facts
from reference.rules.rule import op_rule, pto, tile_operands, types_of

_ACCESSES = pto("tgetval tsetval")


@op_rule("element-loc", "hard", "The scalar unit reaches only vec", _ACCESSES)
def element_loc(op: Op, facts: Facts) -> str | None:
    ((role, tile),) = tile_operands(op)
    return None if tile.loc == "vec" else f"{role} must be in vec, and is {tile}"


@op_rule("element-dtype", "hard", "`tgetval` gives the tile's element type", pto("tgetval"))
def element_dtype(op: Op, facts: Facts) -> str | None:
    if op.result.type != op["src"].tile.element:
        return f"it gives {op.result.type}: {types_of(op, 'src')}"
    return None


@op_rule(
    "element-signed", "policy", "ptoas takes only signless integers out of a tile, or into it", _ACCESSES
)
def element_signed(op: Op, facts: Facts) -> str | None:
    scalar = (op.result if op.results else op["value"]).scalar
    return f"ptoas does not accept a scalar of {scalar}" if scalar.kind not in ("float", "signless") else None


@op_rule("element-form", "open", "The scalar unit has the element's type", _ACCESSES)
def element_form(op: Op, facts: Facts) -> str | None:
    ((role, tile),) = tile_operands(op)
    if tile.element in F8 | CODED:
        return f"it is not established for this tile: {types_of(op, role)}"
    return None


@op_rule("element-box", "optional", "An element lies in an unboxed tile", _ACCESSES)
def element_box(op: Op, facts: Facts) -> str | None:
    ((role, tile),) = tile_operands(op)
    return f"the offset counts through boxes: {types_of(op, role)}" if is_boxed(tile) else None


@op_rule(
    "array-access", "hard", "An array takes an index for each axis", pto("local_array_get local_array_set")
)
def array_access(op: Op, facts: Facts) -> str | None:
    array, scalar = op.operands[0].array, (op.result if op.results else op["value"]).scalar
    if len(op.all("indices")) != len(array.shape) or scalar != array.element:
        return f"{len(op.all('indices'))} indices and {scalar} do not suit {array}"
    return None
