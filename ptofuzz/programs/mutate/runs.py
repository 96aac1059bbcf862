"""The launches of a mutant, from those of its parent."""

from collections.abc import Sequence

from ptofuzz.programs.choices import Choices
from ptoir.ir import Module
from ptoir.types import INDEX
from reference.inputs import Suggestion

_PAST_ANY_LIMIT = 1 << 20
_MOST_RUNS = 12


def mutant_suggestions(
    parent: Module, suggestions: Sequence[Suggestion], mutant: Module, choices: Choices
) -> Sequence[Suggestion]:
    """Return the parent's launches, with a number for each index that the mutation added.

    Such an index is clamped in the program. The parent's launches take it to its top, where a new region
    runs, and some of them are repeated with it at its bottom and in between. No search is needed.
    """
    old = {arg.name for kernel in parent.kernels for arg in kernel.args}
    args = (arg for kernel in mutant.kernels for arg in kernel.args)
    added = [arg.name for arg in args if arg.type == INDEX and arg.name not in old]
    if not added or not suggestions:
        return suggestions
    lows = [{name: 0} for name in added] + [dict.fromkeys(added, choices.pick((1, 1, choices.between(2, 8))))]
    # A generated program's first launch is the one that enters most regions.
    repeated = [suggestions[0]] * len(added) + [choices.pick(suggestions)]
    top = dict.fromkeys(added, _PAST_ANY_LIMIT)
    kept = suggestions[: max(_MOST_RUNS - len(lows), 1)]
    return [{**top, **each} for each in kept] + [
        {**top, **low, **each} for low, each in zip(lows, repeated, strict=True)
    ]
