"""Recipes, by family. Each writes a few ops that are valid wherever they stand."""

import pkgutil
from collections.abc import Callable
from functools import cache, lru_cache

from ptofuzz.programs.generate.builder import Builder, DeadEndError
from ptofuzz.programs.generate.profile import Due, Profile
from ptofuzz.programs.generate.weights import RECIPES
from ptoir.generations import Syntax


def step(b: Builder) -> None:
    """Follow one recipe."""
    options = _options_of(b)
    if not options:
        raise DeadEndError
    due = b.due and [each for each in b.due if each.recipe in options]
    if due and b.chance("due-recipe-here"):
        _follow(b, due[0])
    else:
        functions()[b.choices.weighted(options)](b)


def follow_due(b: Builder) -> None:
    """Follow the recipes that are still due, as far as this core can."""
    while due := [each for each in b.due if each.recipe in _options_of(b)]:
        _follow(b, due[0])


def _follow(b: Builder, due: Due) -> None:
    b.due.remove(due)
    outer, b.sought = b.sought, due.op
    functions()[due.recipe](b)
    b.sought = outer


def _options_of(b: Builder) -> dict[str, int]:
    return _options(b.profile, b.toggles, b.core, b.depth, b.syntax)


def fill_region(b: Builder) -> None:
    """Follow the recipes of a loop's body or a branch's arm."""
    b.depth += 1
    for _ in range(b.choices.between(1, 3 if b.core == "vector" and b.depth == 1 else 1)):
        step(b)
    b.depth -= 1


@cache
def functions() -> dict[str, Callable[[Builder], object]]:
    """Return the function that each row of the table names."""
    return {name: pkgutil.resolve_name(f"{__name__}.{row.function}") for name, row in RECIPES.items()}


@lru_cache(maxsize=8)
def _options(
    profile: Profile, toggles: frozenset[str], core: str, depth: int, syntax: Syntax
) -> dict[str, int]:
    possible = _possible(profile, core, depth, syntax)
    return {name: weight for name, needs, weight in possible if toggles.issuperset(needs)}


@lru_cache(maxsize=32)
def _possible(
    profile: Profile, core: str, depth: int, syntax: Syntax
) -> list[tuple[str, tuple[str, ...], int]]:
    """Return the recipes that toggles can allow here, each with those toggles and its weight."""
    return [
        (name, row.needs, weight)
        for name, row in RECIPES.items()
        if profile.arch in row.archs and depth <= row.depth and (row.form is None or syntax.has(row.form))
        if (weight := profile.weight(name, row.cube if core == "cube" else row.vector))
    ]
