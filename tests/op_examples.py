"""For each op, a generated program that runs it."""

from functools import cache

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, generate, weights
from ptoir.dialect import OPS
from ptoir.types import ARCHS
from reference.judge import judge

_MOST_PROGRAMS = 4000


@cache
def examples():
    """Each recipe is favoured in turn, which keeps the programs small and the search short."""
    found, names = {}, list(weights.RECIPES)
    for seed in range(_MOST_PROGRAMS):
        turn, name = divmod(seed, len(names))
        row = weights.RECIPES[names[name]]
        favoured = dict.fromkeys((names[name], *row.needs, "half-scalars"), 5000)
        profile = Profile(ARCHS[turn % 2], weights={**favoured, "cube": 0 if row.vector else 5000})
        sample = generate(Choices.seeded(seed), profile)
        if any(op.name not in found for op in sample.module.walk()):
            runs = judge(sample.module, suggestions=sample.suggestions).expectations
            found = dict.fromkeys((op.name for run in runs for op in run.executed), sample) | found
        if found.keys() == OPS.keys():
            break
    return found
