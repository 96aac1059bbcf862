"""Recipes, by family. Each writes a few ops that are valid wherever they stand."""

from collections.abc import Callable

from ptofuzz.generate import weights
from ptofuzz.generate.builder import Builder, DeadEndError
from ptofuzz.generate.recipes import (
    broadcast,
    control,
    conversions,
    cube,
    elementwise,
    memory,
    reduce,
    scalar,
    views,
)


def step(b: Builder) -> None:
    """Follow one recipe."""
    options = {
        name: b.profile.weight(name, row.cube if b.core == "cube" else row.vector)
        for name, row in weights.RECIPES.items()
        if b.features.issuperset(row.needs) and b.arch in row.archs and b.depth <= row.depth
    }
    if not any(options.values()):
        raise DeadEndError
    RECIPES[b.choices.weighted(options)](b)


def _fill_region(b: Builder) -> None:
    b.depth += 1
    for _ in range(b.choices.between(1, 3 if b.core == "vector" and b.depth == 1 else 1)):
        step(b)
    b.depth -= 1


RECIPES: dict[str, Callable[[Builder], None]] = {
    **views.RECIPES,
    **memory.RECIPES,
    **elementwise.RECIPES,
    **conversions.RECIPES,
    **reduce.RECIPES,
    **broadcast.RECIPES,
    **cube.RECIPES,
    **scalar.RECIPES,
    **control.recipes(_fill_region),
}
