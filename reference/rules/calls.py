"""Casts of pointers, structs and queries."""

from ptoir.ir import Op
from ptoir.types import Pointer, Scalar, Struct
from reference.rules.facts import Facts
from reference.rules.rule import Breach, function_rule, op_rule, pto


def _is_storable(scalar: Scalar) -> bool:
    return scalar.bits >= (16 if scalar.is_float else 8) and scalar.kind not in ("index", "coded")


@op_rule("cast-types", "hard", "A cast keeps a pointer's space", pto("castptr inttoptr tile_buf_addr"))
def cast_types(op: Op, facts: Facts) -> str | None:
    old, new = op["src"].type, op.result.type
    if op.name == "pto.tile_buf_addr":
        suits = new == Pointer(op["src"].tile.element, op["src"].tile.loc)
    elif isinstance(old, Pointer) and isinstance(new, Pointer):
        suits = old.space == new.space
    else:
        integers = [each for each in (old, new) if isinstance(each, Scalar)]
        suits = len(integers) == 1 and integers[0].kind != "index"
        if op.name == "pto.inttoptr":
            element = op.result.pointer.element
            is_element = element.bits >= 8 and element.name not in ("index", "e8m0", "hif8x2", "bf16x2")
            suits = suits and integers[0].bits == 64 and is_element
    return None if suits else f"it cannot make {new} of {old}"


@op_rule("cast-use", "hard", "Only a scalar access takes the result of `inttoptr`", pto("inttoptr"))
def cast_use(op: Op, facts: Facts) -> str | None:
    for use in facts.uses[op.result]:
        if use.name not in pto("load_scalar store_scalar"):
            return f"its result is used by {use.name}, and only a scalar load or store may take it"
    return None


@op_rule("struct-fields", "hard", "A field is a struct or a scalar of C++", pto("declare_struct"))
def struct_fields(op: Op, facts: Facts) -> str | None:
    leaves = op.result.struct.leaves.values()
    return next((f"a field cannot be {leaf}" for leaf in leaves if not _is_storable(leaf)), None)


@op_rule("struct-access", "hard", "A path ends at a scalar of the value's type", pto("struct_get struct_set"))
def struct_access(op: Op, facts: Facts) -> str | None:
    struct, scalar = op.operands[0].struct, (op.result if op.results else op["value"]).scalar
    if struct.leaves.get(op.attrs["path"]) is not scalar:
        return f"{struct} has no {scalar} at {list(op.attrs['path'])}"
    return None


@function_rule("struct-escape", "hard", "A struct stays in the scope that declares it")
def struct_escape(facts: Facts) -> Breach | None:
    function = facts.function
    if any(
        isinstance(each, Struct) for each in (*(arg.type for arg in function.args), *function.result_types)
    ):
        return f"@{function.name} takes or returns a struct", None
    for op in facts.ops:
        if op.name == "pto.declare_struct":
            for use in facts.uses[op.result]:
                if use.name not in pto("struct_get struct_set"):
                    return f"{use.name}: it hands on the struct %{op.result.name}", use
    return None


@op_rule("subview-argument", "policy", "A subview's parent has a known address", pto("subview"))
def subview_argument(op: Op, facts: Facts) -> str | None:
    return "ptoas lowers no subview of a tile argument" if op["src"] in facts.function.args else None


@op_rule("helper-query", "optional", "A kernel asks `get_validshape`", pto("tile_valid_rows tile_valid_cols"))
def helper_query(op: Op, facts: Facts) -> str | None:
    return "ptoas lowers it only in a helper of micro-ops, and elsewhere has pto.get_validshape"


@op_rule(
    "query-axis",
    "open",
    "A query names an axis of its view",
    pto("get_tensor_view_dim get_tensor_view_stride"),
)
def query_axis(op: Op, facts: Facts) -> str | None:
    axis = facts.constant(op["axis"])
    return (
        None if axis in (None, *range(len(op["src"].view.shape))) else f"{op['src'].type} has no axis {axis}"
    )


@op_rule("argument-layout", "open", "A view that a kernel is given is ND", pto("tload tstore"))
def argument_layout(op: Op, facts: Facts) -> str | None:
    window = op["src" if op.name == "pto.tload" else "dst"]
    partition = facts.made_by(window, "pto.partition_view")
    view = partition["src"] if partition else window
    if facts.function.is_private or view not in facts.function.args:
        return None
    transfer = facts.transfer(op)
    if transfer and transfer.layout != "ND":
        return f"%{view.name} would have to be {transfer.layout}, which the type of an argument cannot say"
    return None
