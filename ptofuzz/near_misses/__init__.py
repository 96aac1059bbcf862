"""Near misses: a valid program changed a little, so that it breaks exactly one rule."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from ptofuzz.choices import Choices
from ptofuzz.near_misses import control, cube, elements, moves, rearrange, tiles, transfers, vector, views
from ptofuzz.near_misses.site import Mutation, Site
from ptoir.generations import unreadable_part
from ptoir.ir import Module, Op, Syntax
from reference.rules import INVALIDATING, check
from reference.rules.facts import Facts

__all__ = ["MUTATIONS", "break_rule", "near_miss"]

MUTATIONS: dict[str, list[Mutation]] = defaultdict(list)
"""By the name of the rule that they aim at."""
for _family in (tiles, views, transfers, moves, vector, rearrange, elements, cube, control):
    for _mutation in vars(_family).values():
        if isinstance(_mutation, Mutation):
            MUTATIONS[_mutation.rule].append(_mutation)
MUTATIONS = dict(MUTATIONS)

_FAVOURED = (
    "load-window",
    "store-window",
    "subtile-bounds",
    "subset-valid",
    "operand-dtype",
    "operand-valid",
    "pre-quant-payload",
)
"""Where compilers have gone wrong most often."""
_WEIGHTS = dict.fromkeys(MUTATIONS, 1) | dict.fromkeys(_FAVOURED, 3)
_ATTEMPTS = 4


def near_miss(
    module: Module, choices: Choices, syntax: Syntax = "april", times_broken: Mapping[str, int] | None = None
) -> Module | None:
    """Break one of the rules that the module's ops can break; None if there is none.

    The result has a form that only August reads only if the module has one, or `syntax` allows it.
    With `times_broken`, rules that few programs can break get their turn when one can.
    """
    breaker = _Breaker(module, choices, syntax)
    times = times_broken or {}
    weights = {
        rule: 1 + 10**6 * weight**3 // (weight + times.get(rule, 0)) ** 2 for rule, weight in _WEIGHTS.items()
    }
    while weights:
        rule = choices.weighted(weights)
        if mutant := breaker.attempt(rule):
            return mutant
        del weights[rule]
    return None


def break_rule(module: Module, rule: str, choices: Choices, syntax: Syntax = "april") -> Module | None:
    """A near miss for one rule, if a few attempts find it."""
    return _Breaker(module, choices, syntax).attempt(rule)


class _Breaker:
    def __init__(self, module: Module, choices: Choices, syntax: Syntax) -> None:
        self._module = module
        self._choices = choices
        self._stays_april = syntax == "april" and unreadable_part(module, "april") is None
        self._ops: dict[str, list[tuple[Op, Facts]]] = defaultdict(list)
        for function in module.functions:
            facts = Facts(function, module)
            for op in facts.ops:
                self._ops[op.name].append((op, facts))

    def attempt(self, rule: str) -> Module | None:
        places = [
            (mutation, op, facts)
            for mutation in MUTATIONS[rule]
            for name in mutation.ops
            for op, facts in self._ops.get(name, ())
            if mutation.applies(op, facts)
        ]
        for _ in range(_ATTEMPTS if places else 0):
            mutation, op, facts = self._choices.pick(places)
            site = Site(op, facts, self._choices)
            mutation.change(site)
            functions = [
                site.function() if each is facts.function else each for each in self._module.functions
            ]
            mutant = replace(self._module, functions=tuple(functions))
            if self._breaks_only(mutant, rule):
                return mutant
        return None

    def _breaks_only(self, mutant: Module, rule: str) -> bool:
        """A change can disturb a neighbouring rule, so the reference has the last word."""
        broken = {violation.rule for violation in check(mutant) if violation.grade in INVALIDATING}
        return broken == {rule} and not (self._stays_april and unreadable_part(mutant, "april"))
