"""Programs that are hard on sync insertion and planners. docs/internals/generator.md describes them."""

import pkgutil

from ptofuzz.programs.generate.builder import Builder, DeadEndError
from ptofuzz.programs.generate.weights.contention import SCENES


def write(b: Builder) -> None:
    """Write the ops of one scene."""
    weights = {
        name: b.profile.weight(name, row.cube if b.core == "cube" else row.vector)
        for name, row in SCENES.items()
        if row.form is None or b.syntax.has(row.form)
    }
    if not any(weights.values()):
        raise DeadEndError
    pkgutil.resolve_name(f"{__name__}.{SCENES[b.choices.weighted(weights)].function}")(b)
