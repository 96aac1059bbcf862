"""Where a campaign's programs come from: a pure function of a spec and a seed."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from ptofuzz.execute.trial import Case
from ptofuzz.feedback.aim import NO_AIM, Aim
from ptofuzz.feedback.corpus import novelty
from ptofuzz.feedback.edges.selection import Selection
from ptofuzz.feedback.edges.steering import Steering
from ptofuzz.feedback.edges.yields import GENERATED, MUTANT
from ptofuzz.feedback.features import program_features
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.edit.meetings import spans_cores
from ptofuzz.programs.generate import Profile, Sample, generate, suited_weights
from ptofuzz.programs.micro_ops import conversions
from ptofuzz.programs.mutate import MUTATORS, Mutator, mutant_suggestions, mutate
from ptofuzz.programs.near_misses import WAYS, Breaker
from ptofuzz.programs.variants import Variants
from ptofuzz.programs.variants.rings import ring_variant
from ptoir.generations import EVERY_FORM, Syntax
from ptoir.query import op_names
from ptoir.types import Arch

_NEAR_MISSES_EARNED, _SAVED_NEAR_MISSES = 0.45, 4.0
_MUTANT_PERCENT, _CONVERSION_PERCENT = 20, 4
_VARIANT_PERCENT = 50
"""Variants for a hundred programs. The builtin compiler, which alone reads every form, gets none."""
# Not always, or a second bug in the same ops would stay hidden for good.
_STEER_PERCENT = 75
_RIVAL_PERCENT, _IMITATION_PERCENT = 40, 50
_SPANNING_PERCENT = 18
_FIXED_COST_IN_OPS = 10


@dataclass(frozen=True)
class SupplySpec:
    seed: str
    arch: Arch
    """One for a batch, since g++ is called once for each arch."""
    syntax: Syntax
    seen: Mapping[str, int] | None = None
    """How many programs have shown each feature; None for no guidance."""
    parents: tuple[Case, ...] = ()
    suspects: frozenset[str] = frozenset()
    """Ops that are known to fail by themselves, which most programs leave out."""
    aim: Aim = NO_AIM
    """Its ops are those that this arch can have."""
    likenesses: tuple[Profile, ...] = ()
    """The profiles of kernels to imitate, by which half of the new programs are generated."""
    steering: Steering | None = None
    """None unless the edges of an instrumented compiler guide the campaign."""
    coming_options: Callable[[], frozenset[str]] = frozenset
    """Gives the options under which the next program will be compiled, so that it can suit them."""
    spans_cores: bool = False
    """Whether every program is to run on several cores."""


def supply(spec: SupplySpec) -> Iterator[Case]:
    choices = Choices.seeded(spec.seed)
    made = _made(spec, choices)
    if spec.syntax.has("rings") and not spec.aim.ops:
        made = _with_spanning(spec, made)
    if spec.steering is None:
        return made
    selection = Selection(spec.steering, spec.seen or {}, choices, partial(mutant_of, spec, choices))
    return selection.of(made, spec.aim)


def _with_spanning(spec: SupplySpec, others: Iterator[Case]) -> Iterator[Case]:
    """Mix in programs that span cores. Their choices are their own, so the others stay as they are."""
    choices = Choices.seeded(f"{spec.seed}/cores")
    parents = tuple(each for each in spec.parents if spans_cores(each.module))
    spanning = _made(replace(spec, parents=parents, spans_cores=True), choices)
    while True:
        yield next(spanning if choices.chance(_SPANNING_PERCENT) else others)


def _made(spec: SupplySpec, choices: Choices) -> Iterator[Case]:
    near_misses = _NearMisses(spec, choices)
    variants = Variants(choices, spec.syntax, spec.seen or {}, spec.aim.ops)
    variant_percent = round(_VARIANT_PERCENT * spec.aim.near_miss_scale) * (spec.syntax != EVERY_FORM)
    while True:
        is_mutant = spec.parents and choices.chance(_MUTANT_PERCENT)
        case = mutant_of(spec, choices, choices.pick(spec.parents)) if is_mutant else None
        case = case if case and spec.aim.admits(case.module) else _generated(spec, choices)
        yield case
        yield from near_misses.after(case)
        if variant_percent and spans_cores(case.module):
            if choices.chance(variant_percent // 2) and (variant := ring_variant(case.module, choices)):
                yield replace(case, module=variant[1], way=variant[0])
        elif variant_percent and not spec.spans_cores:
            variants.note(case.module)
            if choices.chance(variant_percent) and (variant := variants.make()):
                yield Case(variant[1], seed=choices.below(1 << 30), way=variant[0])
        if (
            spec.arch == "a5"
            and spec.syntax.only_verifies_micro_ops
            and not spec.spans_cores
            and choices.chance(_CONVERSION_PERCENT)
        ):
            kernel = choices.pick(conversions(most_misfits=1)).kernel()
            yield from [Case(kernel)] * spec.aim.admits(kernel)


class _NearMisses:
    """Each valid program earns part of a near miss. Some are saved for one that can take rare ways."""

    def __init__(self, spec: SupplySpec, choices: Choices) -> None:
        self._spec, self._choices = spec, choices
        self._times = Counter({way: (spec.seen or {}).get(way, 0) for way in WAYS})
        self._earns = _NEAR_MISSES_EARNED * spec.aim.near_miss_scale
        self._earned = _SAVED_NEAR_MISSES if self._earns else 0

    def after(self, case: Case) -> Iterator[Case]:
        self._earned = min(self._earned + self._earns, 2 * _SAVED_NEAR_MISSES)
        if self._earned < 1:
            return
        syntax = self._spec.syntax.suited_to(case.module)
        breaker = Breaker(case.module, self._choices, syntax, self._spec.aim.ops)
        while self._earned >= 1:
            found = breaker.choose(self._times, only_rare=self._earned < 1 + _SAVED_NEAR_MISSES)
            if found is None:
                return
            way, broken = found
            self._earned -= 1
            self._times[way] += self._spec.seen is not None
            yield replace(case, module=broken, way=way)


def mutant_of(
    spec: SupplySpec, choices: Choices, parent: Case, mutators: Mapping[Mutator, int] = MUTATORS
) -> Case | None:
    module = mutate(parent.module, choices, spec.syntax, mutators)
    if module is None:
        return None
    suggestions = mutant_suggestions(parent.module, parent.suggestions, module, choices)
    return Case(module, suggestions, seed=choices.below(1 << 30), origin=(MUTANT,))


def _generated(spec: SupplySpec, choices: Choices) -> Case:
    """Making a program costs far less than building it, so guidance may make two and keep the more novel."""
    sample = _draw(spec, choices)
    # What a scene of contention has that is new lies in the order of its ops, which no feature shows.
    if (
        (seen := spec.seen) is not None
        and "contention" not in sample.toggles
        and choices.chance(_RIVAL_PERCENT)
    ):
        sample = max(sample, _draw(spec, choices), key=partial(_novelty_for_cost, seen))
    origin = (GENERATED, *sorted(sample.toggles)) if spec.steering else ()
    return Case(sample.module, sample.suggestions, seed=choices.below(1 << 30), origin=origin)


def _novelty_for_cost(seen: Mapping[str, int], sample: Sample) -> float:
    size = sum(1 for _ in sample.module.walk())
    return novelty(program_features(sample.module), seen) / (_FIXED_COST_IN_OPS + size)


def _draw(spec: SupplySpec, choices: Choices) -> Sample:
    excluded = frozenset(name for name in sorted(spec.suspects) if choices.chance(_STEER_PERCENT))
    weights = {**(spec.steering.weights if spec.steering else {}), **suited_weights(spec.coming_options())}
    imitates = spec.likenesses and choices.chance(_IMITATION_PERCENT)
    plain = choices.pick(spec.likenesses) if imitates else Profile(spec.arch, spec.syntax, weights=weights)
    plain = replace(plain, excluded=excluded, spans_cores=plain.spans_cores or spec.spans_cores)
    profile = spec.aim.applied_to(plain, choices)
    sample = generate(choices, profile)
    if profile.wanted and profile.wanted not in op_names(sample.module):  # It cannot do without a suspect.
        return generate(choices, replace(profile, excluded=frozenset()))
    return sample
