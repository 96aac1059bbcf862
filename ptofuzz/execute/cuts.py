"""Cuts of a heavy kernel that are valid, cheap to try, and have results that can be compared."""

from collections.abc import Collection, Iterator

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.cutting import cost, cut, with_few_entries, with_small_tiles
from ptoir.ir import Module
from ptoir.query import fingerprint, op_names
from ptoir.rings import rings
from reference.tally import tally

_LIGHT = 50_000
"""A cost that most generated programs stay below."""
_MOST_FOR_A_CUT = 4 * _LIGHT
_MOST_WITH_RINGS = 10 * _LIGHT
"""Tiles that pass through a ring keep their size."""
_SIDES = (32, 64)
_CUTS, _ATTEMPTS = 2, 8
_LEAST_COMPARED = 0.5


def is_light(module: Module) -> bool:
    return cost(module) <= _LIGHT


def cuts_of(case: Case, harness: Harness, choices: Choices, ops: Collection[str] = ()) -> list[Case]:
    """Return up to two different cuts, each with one of the `ops` if any are given."""
    cuts: dict[int, Case] = {}
    if rings(case.module) and not (ops and op_names(case.module).isdisjoint(ops)):
        whole = with_few_entries(case.module, choices)
        if cost(whole) <= _MOST_WITH_RINGS and (found := _proven(Case(whole), harness)):
            cuts[fingerprint(whole)] = found
    for _ in range(_ATTEMPTS):
        piece = cut(case.module, choices, ops)
        if piece is None or (ops and op_names(piece).isdisjoint(ops)):
            continue
        tried = (_proven(Case(each, seed=choices.below(1 << 30)), harness) for each in _sizes(piece, choices))
        if found := next(filter(None, tried), None):
            cuts[fingerprint(found.module)] = found
        if len(cuts) == _CUTS:
            break
    return list(cuts.values())


def _sizes(piece: Module, choices: Choices) -> Iterator[Module]:
    """Return the cut on small tiles if it needs that, and then as it is, as far as these are cheap enough."""
    shrunk = [] if is_light(piece) else [with_small_tiles(piece, choices.pick(_SIDES))]
    return (each for each in (*shrunk, piece) if cost(each) <= _MOST_FOR_A_CUT)


def _proven(case: Case, harness: Harness) -> Case | None:
    """Return the case with the scalars that keep it defined, which spares each mutant the search for them."""
    judgement = harness.judge(case)
    written, compared = tally(judgement.expectations)
    if judgement.verdict != "valid" or not written or compared < _LEAST_COMPARED * written:
        return None
    runs = [each.launch.by_name(case.module) for each in judgement.expectations[:3]]
    scalars = [{name: it for name, it in run.items() if isinstance(it, int | float)} for run in runs]
    return Case(case.module, scalars, seed=case.seed)
