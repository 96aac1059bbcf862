"""Casts, loops and caches."""

from dataclasses import replace

from ptofuzz.programs.near_misses.site import Site, breaks
from ptoir.dialect import CASTS
from ptoir.types import LOCS

_CASTS = tuple(f"arith.{name}" for name in CASTS)


@breaks("arith-cast", _CASTS)
def cast_by_other_op(site: Site) -> None:
    site.op = replace(site.op, name=site.other_than(site.op.name, _CASTS))


@breaks("loop-step", ["scf.for"])
def step_backwards_or_not_at_all(site: Site) -> None:
    site.put(step=site.constant(site.pick((0, -1)), site.op["step"].scalar))


@breaks("cache-space", ["pto.cmo.cacheinvalid"])
def invalidate_other_space(site: Site) -> None:
    site.set(space=site.pick(LOCS))
