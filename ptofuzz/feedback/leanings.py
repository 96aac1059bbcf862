"""How the search leans for each kind of finding."""

from collections.abc import Mapping
from typing import NamedTuple

from oracles.kinds import Kind


class Leaning(NamedTuple):
    """Each number is a percentage of the usual."""

    near_misses: int = 0
    weights: Mapping[str, int] = {}
    """Of the generator's toggles and recipes."""
    options: Mapping[str, int] = {}
    """Of the shares of the compiler's options."""
    repeats: bool = False
    """Whether every program is compiled twice."""


def _scaled(percent: int, names: str) -> dict[str, int]:
    return dict.fromkeys(names.split(), percent)


_CONTENTION = {
    **_scaled(200, "contention hazards slots shared-windows changing-carries tiles-from-regions"),
    "contention": 180,
    **_scaled(170, "scf.for scf.if scf.while yielded-tiles selected-tiles subtiles aliases overwrites"),
    # A program with flags of its own gets no sync pass, and scalars need no order.
    **_scaled(30, "own-flags arithmetic"),
}
_SOLVERS = {**_scaled(170, "graph-sync bufid-sync one-event-id two-event-ids"), "barrier-sync": 20}
_PLANNERS = _scaled(170, "modern-planner largest-first")
_EDGES_OF_DATA = {
    **_scaled(
        150, "conversions subtiles moves slack tails runtime-valid runtime-offsets padded-strides ranks"
    ),
    **_scaled(
        150, "column-major in-place aliases pto.set_validshape arithmetic carried-scalars strided-loops"
    ),
    "far-offsets": 200,
}
_FEW_SCENES = {"contention": 30}
"""A scene has only the commonest ops."""
_RARE_OPS = _FEW_SCENES | _scaled(
    200,
    "bitwise compound masks other-rows-and-columns rearranging quantizing sorting elements launch "
    "tile-helpers tile-arguments pointer-casts queries tables indexed powers printing event-arrays",
)
_RARE_TYPES = _scaled(170, "bf16 int64 unsigned signed half-scalars f64-scalars fp8-products")
_RARE_STRUCTURE = _scaled(200, "blocks scf.while yielded-tiles yielded-views func.call mixed sections")
_ANY_PASS = {**_SOLVERS, **_PLANNERS, "fusion": 170}

LEANINGS: dict[Kind, Leaning] = {
    "divergence": Leaning(weights=_EDGES_OF_DATA, options=_PLANNERS | {"fusion": 170}),
    "race": Leaning(weights=_CONTENTION, options=_SOLVERS | _PLANNERS),
    "fault": Leaning(weights=_EDGES_OF_DATA | _scaled(200, "slots hazards scf.while"), options=_ANY_PASS),
    "nondeterminism": Leaning(weights=_CONTENTION, options=_ANY_PASS, repeats=True),
    "crash": Leaning(150, _RARE_OPS | _RARE_STRUCTURE, _ANY_PASS),
    "hang": Leaning(weights=_CONTENTION | _RARE_STRUCTURE, options=_ANY_PASS),
    "bad-cpp": Leaning(weights=_RARE_OPS | _RARE_TYPES | _RARE_STRUCTURE),
    "false-rejection": Leaning(weights=_RARE_OPS | _RARE_TYPES | _RARE_STRUCTURE, options=_ANY_PASS),
    "verifier-escape": Leaning(700, _RARE_OPS),
}
