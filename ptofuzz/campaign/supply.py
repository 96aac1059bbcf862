"""Where a campaign's programs come from. Each is a pure function of a recipe and its number."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ptofuzz.choices import Choices
from ptofuzz.coverage.corpus import novelty
from ptofuzz.coverage.features import program_features, rule_features
from ptofuzz.generate import Profile, generate
from ptofuzz.harness import Case
from ptofuzz.mutate import mutate
from ptofuzz.near_misses import near_miss
from ptoir.generations import oldest_syntax
from ptoir.ir import Syntax
from ptoir.types import Arch
from reference import rules

_NEAR_MISS_PERCENT = 35
_MUTANT_PERCENT = 25
# Not always, or a second bug in the same ops would stay hidden for good.
_STEER_PERCENT = 75
# Making a program costs a small part of building it, so guidance makes several and builds the most novel.
_CANDIDATES = 3
_FIXED_COST_IN_OPS = 40


@dataclass(frozen=True)
class Recipe:
    seed: int
    archs: tuple[Arch, ...]
    syntax: Syntax | None
    seen: Mapping[str, int] | None = None
    """How many programs have shown each feature; None for no guidance."""
    parents: tuple[Case, ...] = ()
    suspects: frozenset[str] = frozenset()
    """The ops of known bugs, which most programs leave out."""


def make_case(recipe: Recipe, number: int) -> Case:
    choices = Choices.seeded(f"{recipe.seed}/{number}")
    if choices.chance(_NEAR_MISS_PERCENT):
        return _near_miss(recipe, choices)
    if recipe.parents and choices.chance(_MUTANT_PERCENT) and (mutant := _mutant(recipe, choices)):
        return mutant
    if (seen := recipe.seen) is None:
        return _valid(recipe, choices)

    def novelty_for_cost(case: Case) -> float:
        return novelty(program_features(case.module), seen) / (
            _FIXED_COST_IN_OPS + len([*case.module.walk()])
        )

    return max((_valid(recipe, choices) for _ in range(_CANDIDATES)), key=novelty_for_cost)


def _mutant(recipe: Recipe, choices: Choices) -> Case | None:
    parent = choices.pick(recipe.parents)
    module = mutate(parent.module, choices, recipe.syntax)
    return module and Case(module, parent.suggestions, seed=choices.below(1 << 30))


def _valid(recipe: Recipe, choices: Choices) -> Case:
    excluded = frozenset(name for name in sorted(recipe.suspects) if choices.chance(_STEER_PERCENT))
    sample = generate(choices, Profile(choices.pick(recipe.archs), recipe.syntax, excluded))
    return Case(sample.module, sample.suggestions, seed=choices.below(1 << 30))


def _near_miss(recipe: Recipe, choices: Choices) -> Case:
    case = _valid(recipe, choices)
    syntax = recipe.syntax or oldest_syntax(case.module)
    if (seen := recipe.seen) is None:
        return replace(case, module=near_miss(case.module, choices, syntax) or case.module)
    broken = [near_miss(case.module, choices, syntax) or case.module for _ in range(_CANDIDATES)]
    return replace(
        case, module=max(broken, key=lambda each: novelty(rule_features(rules.check(each)[:1]), seen))
    )
