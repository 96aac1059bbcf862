"""For each op, a generated program that runs it."""

from functools import cache

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, generate, weights
from ptoir.dialect import OPS
from ptoir.generations import AUGUST, EVERY_FORM
from reference.judge import judge

_MOST_PROGRAMS = 4000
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
    found, unweighted = {}, OPS.keys() - weights.RECIPES.keys() - weights.TOGGLES.keys()
    for seed in range(_MOST_PROGRAMS):
        missing = OPS.keys() - found.keys()
        # A recipe may pick a product first, and only then its `.acc` or `.bias` form.
        sample = favouring(seed, unweighted & {*missing, *(name.rpartition(".")[0] for name in missing)})
        if any(op.name not in found for op in sample.module.walk()):
            runs = judge(sample.module, suggestions=sample.suggestions).expectations
            found = dict.fromkeys((op.name for run in runs for op in run.executed), sample) | found
        if found.keys() == OPS.keys():
            break
    return found
