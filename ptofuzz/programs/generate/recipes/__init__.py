"""Recipes, by family. Each writes a few ops that are valid wherever they stand."""

from collections.abc import Callable
from functools import lru_cache

from ptofuzz.programs.generate import weights
from ptofuzz.programs.generate.builder import Builder, DeadEndError
from ptofuzz.programs.generate.profile import Profile
from ptofuzz.programs.generate.recipes import (
    bitwise,
    broadcast,
    compound,
    control,
    conversions,
    cube,
    elements,
    elementwise,
    gemv,
    handed_on,
    hazards,
    launch,
    masks,
    memory,
    padding,
    rearrange,
    reduce,
    scalar,
    sort,
    views,
)
from ptoir.generations import Syntax


def step(b: Builder) -> None:
    """Follow one recipe."""
    options = _options(b.profile, b.features, b.core, b.depth, b.syntax)
    if not options:
        raise DeadEndError
    RECIPES[b.choices.weighted(options)](b)


@lru_cache(maxsize=8)
def _options(
    profile: Profile, features: frozenset[str], core: str, depth: int, syntax: Syntax
) -> dict[str, int]:
    return {
        name: weight
        for name, row in weights.RECIPES.items()
        if features.issuperset(row.needs) and profile.arch in row.archs and depth <= row.depth
        if row.form is None or syntax.has(row.form)
        if (weight := profile.weight(name, row.cube if core == "cube" else row.vector))
    }


def _fill_region(b: Builder) -> None:
    b.depth += 1
    for _ in range(b.choices.between(1, 3 if b.core == "vector" and b.depth == 1 else 1)):
        step(b)
    b.depth -= 1


RECIPES: dict[str, Callable[[Builder], object]] = {
    **views.RECIPES,
    **memory.RECIPES,
    **elementwise.RECIPES,
    **conversions.RECIPES,
    **reduce.RECIPES,
    **broadcast.RECIPES,
    **bitwise.RECIPES,
    **compound.RECIPES,
    **masks.RECIPES,
    **rearrange.RECIPES,
    **sort.RECIPES,
    **padding.RECIPES,
    **elements.RECIPES,
    **launch.RECIPES,
    **cube.RECIPES,
    **gemv.RECIPES,
    **scalar.RECIPES,
    **handed_on.RECIPES,
    **hazards.RECIPES,
    **control.recipes(_fill_region),
}
