"""Near misses: a valid program changed a little, so that it breaks exactly one rule."""

from collections import Counter, defaultdict
from collections.abc import Collection

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.edit.well_formed import calls_agree
from ptofuzz.programs.near_misses import (
    calls,
    control,
    cube,
    elements,
    entries,
    indexed,
    moves,
    quantize,
    rearrange,
    rings,
    signals,
    slots,
    tiles,
    transfers,
    vector,
    views,
)
from ptofuzz.programs.near_misses.site import Mutation, Site
from ptoir.dialect import OPS
from ptoir.generations import APRIL, Syntax, unreadable_part
from ptoir.ir import Module, Op
from reference.rules import INVALIDATING, check
from reference.rules.facts import Facts

__all__ = ["MUTATIONS", "WAYS", "Breaker", "near_miss"]

_FAMILIES = (
    tiles,
    views,
    transfers,
    moves,
    vector,
    rearrange,
    elements,
    indexed,
    cube,
    quantize,
    control,
    calls,
    slots,
    rings,
    entries,
    signals,
)
_DECLARED = [each for family in _FAMILIES for each in vars(family).values() if isinstance(each, Mutation)]
MUTATIONS = {one.rule: [each for each in _DECLARED if each.rule == one.rule] for one in _DECLARED}
"""By the name of the rule that they aim at."""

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
_ATTEMPTS = 4
_HIDING_PERCENT = 35

WAYS = {
    f"near miss {rule} {number}": mutation
    for rule, mutations in MUTATIONS.items()
    for number, mutation in enumerate(mutations)
}
"""Each mutation by the feature that counts it. A rule's common mutations must not starve its rare ones."""
_SHARES = {way: 3 if mutation.rule in _FAVOURED else 1 for way, mutation in WAYS.items()}
_WAYS_OF_OP = {name: [way for way, mutation in WAYS.items() if name in mutation.ops] for name in OPS}


def near_miss(module: Module, choices: Choices, syntax: Syntax = APRIL) -> Module | None:
    """Break one of the rules that the module's ops can break; None if there is none.

    The result has a form that `syntax` lacks only if the module has one.
    """
    found = Breaker(module, choices, syntax).choose(Counter())
    return found[1] if found else None


class Breaker:
    """Makes near misses of one module."""

    def __init__(
        self, module: Module, choices: Choices, syntax: Syntax, aimed_at: Collection[str] = ()
    ) -> None:
        """A near miss keeps one of the ops `aimed_at`, and if those can break a rule, it is they that do."""
        self._module, self._aimed_at = module, aimed_at
        self._choices = choices
        self._syntax = syntax
        self._ops: dict[str, list[tuple[Op, Facts]]] = defaultdict(list)
        for function in module.functions:
            facts = Facts(function, module)
            for op in facts.ops:
                self._ops[op.name].append((op, facts))
        aimed = {name: self._ops[name] for name in aimed_at if name in self._ops and _WAYS_OF_OP[name]}
        self._ops = aimed or self._ops
        self._ways = dict.fromkeys(way for name in self._ops for way in _WAYS_OF_OP[name])

    def choose(self, times: Counter[str], *, only_rare: bool = False) -> tuple[str, Module] | None:
        """A way and its near miss, the less used the likelier. Rare is under half of its share of `times`."""
        rare_below = times.total() / sum(_SHARES.values()) / 2
        weights = {
            way: 1 + 10**6 * _SHARES[way] ** 3 // (_SHARES[way] + times[way]) ** 2
            for way in self._ways
            if not only_rare or times[way] < rare_below * _SHARES[way]
        }
        while weights:
            way = self._choices.weighted(weights)
            if mutant := self.attempt(WAYS[way]):
                return way, mutant
            del weights[way], self._ways[way]
        return None

    def attempt(self, mutation: Mutation) -> Module | None:
        places = [
            (op, facts)
            for name in mutation.ops
            for op, facts in self._ops.get(name, ())
            if mutation.applies(op, facts)
        ]
        for number in range(_ATTEMPTS if places else 0):
            op, facts = self._choices.pick(places)
            site = Site(op, facts, self._choices)
            mutation.change(site)
            if number < 2 and self._choices.chance(_HIDING_PERCENT):
                site.hide_a_size()
            if (mutant := site.module()) is None:
                continue
            # A change within a helper may have given it an argument that its callers do not pass.
            is_whole = all(calls_agree(function, mutant) for function in mutant.functions)
            is_aimed = not self._aimed_at or any(op.name in self._aimed_at for op in mutant.walk())
            # The printer leaves out an attribute that an op does not have, and with it the breach.
            is_printed = all(op.attrs.keys() <= OPS[op.name].attrs.keys() for op in mutant.walk())
            if is_whole and is_aimed and is_printed and self._breaks_only(mutant, mutation.rule):
                return mutant
        return None

    def _breaks_only(self, mutant: Module, rule: str) -> bool:
        """A change can disturb a neighbouring rule, so the reference has the last word."""
        if {violation.rule for violation in check(mutant) if violation.grade in INVALIDATING} != {rule}:
            return False
        return not unreadable_part(mutant, self._syntax) or bool(unreadable_part(self._module, self._syntax))
