"""For each op, a generated program that runs it."""

from functools import cache
from itertools import product

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, cores, generate, weights
from ptoir.dialect import OPS
from ptoir.generations import AUGUST, EVERY_FORM
from ptoir.types import ARCHS
from reference.judge import judge

_MOST_PROGRAMS, _TRIES_FOR_AN_OP = 4000, 20
_ON_ONE_CORE = OPS.keys() - cores.OPS
_RARE_TOGGLES = ("helper-queries", "own-flags", "buffer-ids", "bias", "k-loops")
"""They alone give some ops, whatever the recipe."""


def favouring(seed, ops=()):
    """Return a program that favours those ops, and the recipe whose turn the seed is."""
    turn, place = divmod(seed, len(weights.RECIPES))
    name, row = list(weights.RECIPES.items())[place]
    favoured = dict.fromkeys((name, *row.needs, *ops, *_RARE_TOGGLES * (turn >= 2), "half-scalars"), 5000)
    favoured |= {"cube": 0 if row.vector else 5000, "mixed": 0, "contention": 0}
    syntax = AUGUST if turn % 4 >= 2 or row.form in AUGUST.forms else EVERY_FORM
    return generate(Choices.seeded(seed), Profile(row.archs[turn % len(row.archs)], syntax, weights=favoured))


@cache
def examples():
    """Favouring the ops that are still missing keeps the programs small and the search short."""
    found, unweighted = {}, _ON_ONE_CORE - weights.RECIPES.keys() - weights.TOGGLES.keys()
    for seed in range(_MOST_PROGRAMS):
        missing = _ON_ONE_CORE - found.keys()
        # A recipe may pick a product first, and only then its `.acc` or `.bias` form.
        sample = favouring(seed, unweighted & {*missing, *(name.rpartition(".")[0] for name in missing)})
        found = _with_ops_of(sample, found)
        if found.keys() >= _ON_ONE_CORE:
            break
    return found


@cache
def spanning_examples():
    """The same for the ops that span cores, each of which the generator can be asked for."""
    found = {}
    for name, seed in product(cores.OPS, range(_TRIES_FOR_AN_OP)):
        if name not in found:
            profile = Profile(ARCHS[seed % 2], AUGUST, wanted=name)
            found = _with_ops_of(generate(Choices.seeded(seed), profile), found)
    return {name: sample for name, sample in found.items() if name in cores.OPS}


def _with_ops_of(sample, found):
    if all(op.name in found for op in sample.module.walk()):
        return found
    runs = judge(sample.module, suggestions=sample.suggestions).expectations
    return dict.fromkeys((op.name for run in runs for op in run.executed), sample) | found
