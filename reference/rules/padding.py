"""`tfillpad` in its three spellings."""

from ptoir.ir import Op
from reference.geometry.tiles import layout
from reference.rules.facts import Facts
from reference.rules.rule import op_rule, pto, types_of

FILLPADS = pto("tfillpad tfillpad_expand tfillpad_inplace")


@op_rule("fillpad-pad", "hard", "`tfillpad` has a value to pad with", FILLPADS)
def fillpad_pad(op: Op, facts: Facts) -> str | None:
    dst = op["dst"].tile
    return f"dst has no pad value, in {dst}" if (dst.loc, dst.pad) == ("vec", "null") else None


@op_rule("fillpad-mismatch", "hard", "`tfillpad` copies its source whole", FILLPADS)
def fillpad_mismatch(op: Op, facts: Facts) -> str | None:
    src, dst = op["src"].tile, op["dst"].tile
    if src.element.size != dst.element.size or src.element.size == 8:
        return f"the elements must have one size, of at most 4 bytes: {types_of(op, 'src', 'dst')}"
    if dst.shape[0] < src.shape[0] or dst.shape[1] < src.shape[1]:
        return f"dst is smaller than src: {types_of(op, 'src', 'dst')}"
    if op.name == "pto.tfillpad_inplace" and dst.shape != src.shape:
        return f"the shapes differ: {types_of(op, 'src', 'dst')}"
    return None


@op_rule("fillpad-expands", "policy", "`tfillpad` keeps the shape in ptoas 0.27", pto("tfillpad"))
def fillpad_expands(op: Op, facts: Facts) -> str | None:
    src, dst = op["src"].tile, op["dst"].tile
    if dst.shape[0] > src.shape[0] or dst.shape[1] > src.shape[1]:
        return f"dst is larger than src: {types_of(op, 'src', 'dst')}"
    return None


@op_rule("fillpad-form", "open", "`tfillpad` pads ND vec tiles of one type", FILLPADS)
def fillpad_form(op: Op, facts: Facts) -> str | None:
    src, dst = op["src"].tile, op["dst"].tile
    is_number = dst.element.kind != "coded"
    if (
        src.element != dst.element
        or not is_number
        or any((tile.loc, layout(tile)) != ("vec", "ND") for tile in (src, dst))
    ):
        return f"padding these tiles is not established: {types_of(op, 'src', 'dst')}"
    return None
