"""Pointers, tensor views and windows."""

from collections.abc import Sequence
from dataclasses import replace

from ptofuzz.programs.near_misses import edits
from ptofuzz.programs.near_misses.site import Site, breaks
from ptoir.ir import Op, Value
from ptoir.types import Scalar
from reference.rules.facts import Facts
from reference.rules.rule import exceeds, pto


@breaks("view-operands", pto("make_tensor_view partition_view"))
def miscount_operands(site: Site) -> None:
    role = "strides" if site.op.name == "pto.make_tensor_view" else "offsets"
    given = site.op.all(role)
    site.put(**{role: given[1:] if len(given) > 1 and site.choices.chance(50) else (given[0], *given)})


def _other_pointer(site: Site, element: Scalar) -> Value:
    return site.pointer(edits.other_than(site.choices, edits.ELEMENTS, element))


@breaks("pointer-type", pto("load_scalar store_scalar addptr"))
def point_at_other_type(site: Site) -> None:
    role = "src" if site.op.results else "dst"
    site.put(**{role: _other_pointer(site, site.op[role].pointer.element)})


@breaks(
    "pointer-type",
    pto("partition_view"),
    lambda op, facts: bool(facts.made_by(op["src"], "pto.make_tensor_view")),
)
def partition_other_type(site: Site) -> None:
    maker = site.facts.definitions[site.op["src"]]
    pointer = _other_pointer(site, maker.result.view.element)
    view = replace(maker.result.view, element=pointer.pointer.element)
    lists = {role: maker.all(role) for role in ("shape", "strides")}
    site.put(src=site.define(maker.name, view, dict(maker.attrs), src=pointer, **lists))


def _known_axes(op: Op, facts: Facts) -> list[tuple[int, int, int]]:
    """Return the number, the window's size and the view's extent of each axis on which both are known."""
    pairs = enumerate(zip(facts.constants(op, "sizes"), facts.view_shape(op["src"]), strict=False))
    return [(axis, size, extent) for axis, (size, extent) in pairs if size and extent]


def _replaced(values: Sequence[Value], axis: int, value: Value) -> tuple[Value, ...]:
    return (*values[:axis], value, *values[axis + 1 :])


@breaks("window-range", pto("partition_view"), lambda op, facts: bool(_known_axes(op, facts)))
def shift_past_view(site: Site) -> None:
    axis, size, extent = site.pick(_known_axes(site.op, site.facts))
    offset = site.constant(site.pick((extent - size + 1, extent - size + 1, extent, -1)))
    site.put(offsets=_replaced(site.op.all("offsets"), axis, offset))


def _can_shrink(op: Op, facts: Facts) -> bool:
    is_made_here = facts.made_by(op["src"], "pto.make_tensor_view") is not None
    return is_made_here and any(exceeds(size, 1) for size in facts.constants(op, "sizes"))


@breaks("window-range", pto("partition_view"), _can_shrink)
def shrink_view_below_window(site: Site) -> None:
    """Make the view too short for the window at any offset, with or without saying so in its type."""
    maker, sizes = site.facts.definitions[site.op["src"]], site.facts.constants(site.op, "sizes")
    axis, extent = site.pick([(axis, size - 1) for axis, size in enumerate(sizes) if size and size > 1])
    typed = list(maker.result.view.shape)
    typed[axis] = site.pick((None, extent))
    view = site.define(
        maker.name,
        replace(maker.result.view, shape=tuple(typed)),
        dict(maker.attrs),
        src=maker["src"],
        shape=_replaced(maker.all("shape"), axis, site.constant(extent)),
        strides=maker.all("strides"),
    )
    site.put(src=view)
