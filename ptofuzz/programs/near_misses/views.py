"""Pointers, tensor views and windows."""

from collections.abc import Sequence
from dataclasses import replace

from ptofuzz.programs import tile_types
from ptofuzz.programs.edit.editor import with_operands
from ptofuzz.programs.edit.tensors import with_item
from ptofuzz.programs.near_misses.site import Site, breaks
from ptoir.ir import Op, Value
from ptoir.types import Scalar, View
from reference.rules.facts import Facts
from reference.rules.rule import exceeds, pto


@breaks("view-operands", pto("make_tensor_view partition_view"))
def miscount_operands(site: Site) -> None:
    role = "strides" if site.op.name == "pto.make_tensor_view" else "offsets"
    given = site.op.all(role)
    site.put(**{role: given[1:] if len(given) > 1 and site.choices.chance(50) else (given[0], *given)})


def _other_pointer(site: Site, element: Scalar) -> Value:
    return site.pointer(site.other_than(element, tile_types.ELEMENTS))


@breaks("pointer-type", pto("load_scalar store_scalar addptr"))
def point_at_other_type(site: Site) -> None:
    role = "src" if site.op.results else "dst"
    site.put(**{role: _other_pointer(site, site.op[role].pointer.element)})


def _view_again(site: Site, maker: Op, view: View, **operands: Value | Sequence[Value]) -> None:
    """Take the window from a copy of its view, with another type and some other operands."""
    site.insert(replace(with_operands(maker, **operands), results=(copy := Value(view),), position=None))
    site.put(src=copy)


def _has_own_view(op: Op, facts: Facts) -> bool:
    return facts.made_by(op["src"], "pto.make_tensor_view") is not None


@breaks("pointer-type", pto("partition_view"), _has_own_view)
def partition_other_type(site: Site) -> None:
    maker = site.facts.definitions[site.op["src"]]
    pointer = _other_pointer(site, maker.result.view.element)
    view = replace(maker.result.view, element=pointer.pointer.element)
    _view_again(site, maker, view, src=pointer)


def _known_axes(op: Op, facts: Facts) -> list[tuple[int, int, int]]:
    """Return the number, the window's size and the view's extent of each axis on which both are known."""
    pairs = enumerate(zip(facts.constants(op, "sizes"), facts.view_shape(op["src"]), strict=False))
    return [(axis, size, extent) for axis, (size, extent) in pairs if size and extent]


@breaks("window-range", pto("partition_view"), lambda op, facts: bool(_known_axes(op, facts)))
def shift_past_view(site: Site) -> None:
    axis, size, extent = site.pick(_known_axes(site.op, site.facts))
    offset = site.constant(site.pick((extent - size + 1, extent - size + 1, extent, -1)))
    site.put(offsets=with_item(site.op.all("offsets"), axis, offset))


def _can_shrink(op: Op, facts: Facts) -> bool:
    return _has_own_view(op, facts) and any(exceeds(size, 1) for size in facts.constants(op, "sizes"))


@breaks("window-range", pto("partition_view"), _can_shrink)
def shrink_view_below_window(site: Site) -> None:
    """Make the view too short for the window at any offset, with or without saying so in its type."""
    maker, sizes = site.facts.definitions[site.op["src"]], site.facts.constants(site.op, "sizes")
    axis, extent = site.pick([(axis, size - 1) for axis, size in enumerate(sizes) if size and size > 1])
    view = maker.result.view
    typed = replace(view, shape=with_item(view.shape, axis, site.pick((None, extent))))
    _view_again(site, maker, typed, shape=with_item(maker.all("shape"), axis, site.constant(extent)))
