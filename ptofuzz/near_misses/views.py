"""Pointers, tensor views and windows."""

from dataclasses import replace

from ptofuzz.near_misses import edits
from ptofuzz.near_misses.site import Site, breaks
from ptoir.ir import Value
from ptoir.types import Scalar
from reference.rules.rule import pto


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
