"""The traits of a race. Which ops and pipes a lost flag hits is chance, so they are the last resort."""

from oracles.finding import Finding
from oracles.races.circumstances import HAZARDS, NO_EVENT_ID, NO_TRIP, OF_GM, SHIFTED, WITH_FP, WITHIN_V
from ptofuzz.programs.traits import STRUCTURE, detail_traits, op_traits
from ptoir.ir import Module
from ptoir.op_table import ops_tied_by
from ptoir.query import places_own_flags

_OWN_FLAGS = "own flags"
_CAUSES = frozenset({_OWN_FLAGS, NO_EVENT_ID, NO_TRIP, SHIFTED})
_SLICING = frozenset({*ops_tied_by("part"), "pto.tfillpad"})
_PLAINEST = frozenset(f"pto.{name}" for name in ("tload", "tstore", "tadd", "texpands", "tmov", "tmatmul"))
"""A race cannot do without some op on each of its pipes."""
_ALIASING = frozenset({"shared address", "run-time addr"})


def race_traits(finding: Finding, module: Module) -> tuple[str, ...]:
    """The first of these that the reduced program has, since each is rarer there than those after it."""
    present = _present(finding, module)
    ops = {name for name in op_traits(module) if name.startswith("pto.")} - _PLAINEST - {"pto.barrier"}
    hazard = finding.circumstances - _CAUSES
    candidates = (
        *(present & {trait} for trait in (_OWN_FLAGS, NO_EVENT_ID, NO_TRIP, SHIFTED, route_of(finding))),
        present & STRUCTURE,
        present & _ALIASING,
        present & {WITHIN_V},
        ops,
    )
    return tuple(sorted(next(filter(None, candidates), hazard)))


def could_cause(traits: tuple[str, ...], finding: Finding, module: Module) -> bool:
    """Most programs have a loop or a branch, so those explain only a race that points to nothing rarer."""
    present = _present(finding, module)
    if route := route_of(finding):
        return traits == (route,)
    rare = present & _CAUSES
    return present.issuperset(traits) and (not rare or rare.issuperset(traits))


def common_cause(traits: tuple[str, ...]) -> tuple[str, ...]:
    """A compiler that overlooks a memory or an operand does so for reads and writes, and in any op."""
    if traits and all(trait.removesuffix(OF_GM) in HAZARDS for trait in traits):
        return ("GM",) if traits[0].endswith(OF_GM) else ("a tile",)
    return tuple(WITH_FP if trait.endswith(WITH_FP) else trait for trait in traits)


def route_of(finding: Finding) -> str:
    """Return the unusual op of a race with its pipe, such as `TCI on V`; empty if it has none."""
    return finding.key.partition(": ")[2]


def _present(finding: Finding, module: Module) -> set[str]:
    """All that might matter, in a program of any size."""
    ops, details = op_traits(module).keys(), detail_traits(module).keys()
    present = {*ops, *details, *finding.circumstances, route_of(finding)} - {""}
    if ops & _SLICING and "shared address" not in details:
        present.discard(SHIFTED)  # The two may well be parts of one tile.
    return present | {_OWN_FLAGS} if places_own_flags(module) else present
