"""Pointers, tensor views and windows."""

from ptoir.ir import Op
from ptoir.types import Pointer, Scalar, Type
from reference.geometry.windows import EXPLICIT, RANK, fitting_layouts, right_aligned
from reference.rules.facts import Facts
from reference.rules.rule import differ, exceeds, is_below, op_rule, pto, spelled

_VIEW = pto("make_tensor_view")
_WINDOW = pto("partition_view")
_LISTS = {"pto.make_tensor_view": ("shape", "strides"), "pto.partition_view": ("offsets", "sizes")}


@op_rule("view-rank", "hard", "A view has one to five axes", _VIEW)
def view_rank(op: Op, facts: Facts) -> str | None:
    rank = len(op.result.view.shape)
    return None if 1 <= rank <= RANK else f"rank {rank} is outside 1..{RANK}"


@op_rule("view-operands", "hard", "Each list has one operand per axis", _LISTS)
def view_operands(op: Op, facts: Facts) -> str | None:
    view = (op.result if op.name == "pto.make_tensor_view" else op["src"]).view
    for role in _LISTS[op.name]:
        if (count := op.roles.count(role)) != len(view.shape):
            return f"{role} has {count} entries for the {len(view.shape)} axes of {view}"
    return None


def _element(of: Type) -> Scalar:
    return of if isinstance(of, Scalar) else of.element


@op_rule(
    "pointer-type",
    "hard",
    "A pointer's element type carries through",
    pto("make_tensor_view partition_view addptr load_scalar store_scalar"),
)
def pointer_type(op: Op, facts: Facts) -> str | None:
    first, second = (op["src"].type, op.result.type) if op.results else (op["dst"].type, op["value"].type)
    agree = first == second if op.name == "pto.addptr" else _element(first) == _element(second)
    return None if agree else f"{second} does not match {first}"


@op_rule(
    "pointer-space",
    "open",
    "Views and scalar accesses are of gm, and made-up addresses are not",
    pto("make_tensor_view load_scalar store_scalar castptr"),
)
def pointer_space(op: Op, facts: Facts) -> str | None:
    if op.name == "pto.castptr":
        maker = facts.definitions.get(op["src"])
        is_made_up = isinstance(op["src"].type, Scalar) and (maker is None or maker.name == "arith.constant")
        is_global = isinstance(op.result.type, Pointer) and op.result.type.space == "gm"
        return "an address in gm is not established" if is_made_up and is_global else None
    pointer = (op.get("src") or op["dst"]).pointer
    if op.name != "pto.make_tensor_view" and pointer.element.bits == 4:
        return f"a single {pointer.element} has no address"
    return None if pointer.space == "gm" else f"{pointer} does not point into gm"


@op_rule("view-shape", "open", "A view has the shape of its type", _VIEW)
def view_shape(op: Op, facts: Facts) -> str | None:
    shape = facts.constants(op, "shape")
    if any(map(differ, shape, op.result.view.shape)):
        return f"the shape {spelled(shape)} is not one that {op.result.type} can have"
    return None


@op_rule("view-empty", "optional", "A view has a positive shape and forward strides", _VIEW)
def view_empty(op: Op, facts: Facts) -> str | None:
    shape, strides = facts.constants(op, "shape"), facts.constants(op, "strides")
    if any(is_below(extent, 1) for extent in shape):
        return f"the shape {spelled(shape)} holds no element"
    return "a stride is negative" if any(is_below(stride, 0) for stride in strides) else None


@op_rule("view-layout-conflict", "policy", "An explicit layout agrees with constant strides", _VIEW)
def view_layout_conflict(op: Op, facts: Facts) -> str | None:
    if op.attrs.get("layout") not in ("nd", "dn"):
        return None
    shape, strides = facts.view_axes(op)
    if None in shape or None in strides or not 1 <= len(shape) == len(strides) <= RANK:
        return None
    named = EXPLICIT[op.attrs["layout"]]
    if named in fitting_layouts(right_aligned(shape, strides)):
        return None
    return f"a {spelled(shape)} view with strides {list(strides)} is not {named}"


@op_rule("window-range", "ruling", "A window lies within its view", _WINDOW)
def window_range(op: Op, facts: Facts) -> str | None:
    offsets, sizes = facts.constants(op, "offsets"), facts.constants(op, "sizes")
    for offset, size, extent in zip(offsets, sizes, facts.view_shape(op["src"]), strict=False):
        if is_below(offset, 0) or (extent is not None and exceeds(size, extent - (offset or 0))):
            part = f"size {spelled([size])} at offset {spelled([offset])}"
            return f"{part} does not lie within an axis of {spelled([extent])}"
    return None


@op_rule("window-bounds", "policy", "A window's sizes are positive, and those of its type", _WINDOW)
def window_bounds(op: Op, facts: Facts) -> str | None:
    sizes, typed = facts.constants(op, "sizes"), op.result.view.shape
    if len(typed) == len(sizes) and any(map(differ, sizes, typed)):
        return f"the sizes {spelled(sizes)} are not those of {op.result.type}"
    return f"the sizes {spelled(sizes)} hold no element" if any(is_below(size, 1) for size in sizes) else None
