"""Which recipes and toggles give an op, learnt by following each recipe alone and looking at the result."""

from collections import defaultdict
from functools import cache, lru_cache
from typing import NamedTuple

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate.builder import DeadEndError
from ptofuzz.programs.generate.profile import Due, Profile
from ptofuzz.programs.generate.program import Core, Outline, begin, syntaxes, write
from ptofuzz.programs.generate.weights import RECIPES, TOGGLES
from ptoir.generations import Syntax
from ptoir.query import op_names
from ptoir.types import Arch

QUICK, THOROUGH = 4, 40
"""Numbers of rounds: enough for an op that its recipe mostly writes, and for the rarest."""
_ENOUGH = 4


class Origin(NamedTuple):
    """How a program of one recipe came about."""

    recipe: str
    core: Core
    syntax: Syntax
    toggles: frozenset[str]
    ops: frozenset[str]
    """Those that it has, and those that the recipe could have picked in their place."""


@lru_cache(maxsize=2048)
def origins(op: str, arch: Arch, syntax: Syntax, rounds: int) -> tuple[Origin, ...]:
    """Return the origins of some programs with an op; none if so many rounds show no way to write it."""
    found: list[Origin] = []
    for number in range(rounds):
        found += _round(arch, syntax, number).get(op, ())
        if number + 1 >= QUICK and len(found) >= _ENOUGH:
            break
    return tuple(found)


@cache
def _round(arch: Arch, syntax: Syntax, number: int) -> dict[str, list[Origin]]:
    """Follow each recipe once, with half of the toggles on, and return the origins by op."""
    profile, turns = Profile(arch, syntax, weights={"contention": 0}), syntaxes(syntax)
    by_op = defaultdict(list)
    for name, row in RECIPES.items():
        readable = [each for each in turns if row.form is None or each.has(row.form)]
        if arch not in row.archs or not readable:
            continue
        choices = Choices.seeded(f"{name}/{number}")
        core: Core = "cube" if row.cube and (not row.vector or number // 2 % 2) else "vector"
        toggles = frozenset(each for each in TOGGLES if choices.below(2)).union(row.needs)
        outline = Outline(
            readable[number % len(readable)], toggles - {"mixed", "contention"}, core, (Due(name),)
        )
        b = begin(choices, profile, outline)
        try:
            ops = op_names(write(b, budget=0)) | b.offered
        except DeadEndError:
            continue
        origin = Origin(name, core, b.syntax, b.toggles, ops)
        for op in () if b.due else ops:
            by_op[op].append(origin)
    return by_op
