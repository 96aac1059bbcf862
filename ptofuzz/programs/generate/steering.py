"""Generating a program that has the ops which its profile wants or favours."""

from collections.abc import Sequence
from functools import lru_cache

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import cores, weights
from ptofuzz.programs.generate.builder import DeadEndError
from ptofuzz.programs.generate.origins import QUICK, THOROUGH, Origin, origins
from ptofuzz.programs.generate.profile import Due, Profile
from ptofuzz.programs.generate.program import Outline, Sample, begin, draw_core, sample_of, unaimed, write
from ptoir.dialect import DATA_FAMILIES, OPS
from ptoir.generations import Syntax
from ptoir.op_table import USAGE
from ptoir.types import Arch

_ATTEMPTS = 80
_ATTEMPTS_PER_STEP, _MOST_LENDERS = 3, 8
_RIVALS = 3

_Pick = tuple[str, Origin]


def generate(choices: Choices, profile: Profile) -> Sample:
    """Return a valid program. It lacks a wanted op only if the profile leaves no way to write that.

    Its kernel is empty if the profile leaves too little to write one with.
    """
    wanted = profile.wanted
    if (wanted in cores.OPS or (profile.spans_cores and not wanted)) and (
        sample := cores.spanning(choices, profile)
    ):
        return sample
    known = (
        origins(wanted, profile.arch, profile.syntax, THOROUGH) if wanted and wanted not in cores.OPS else ()
    )
    can_aim = wanted not in profile.excluded and (known or profile.favoured)
    for attempt in range(_ATTEMPTS if can_aim else 0):
        picks = [(wanted, choices.pick(known))] * choices.pick(weights.WANTED_TIMES) if known else []
        lent = _lent_toggles(choices, picks[0][1], known, attempt) if known else frozenset()
        if not (picks := _with_favoured(choices, profile, picks)):
            break
        b = begin(choices, profile, _outline(choices, picks, lent))
        try:
            module = write(b)
        except DeadEndError:
            continue
        # A scene follows no due recipe, so it serves only if it happens to have the data ops.
        needed = {op for op, _ in picks if "contention" in b.toggles and OPS[op].family in DATA_FAMILIES}
        if known or attempt < _ATTEMPTS_PER_STEP:
            needed.add(picks[0][0])
        # Only the kernel's own ops count as executed, and not those of a function that it calls.
        if needed.issubset(op.name for kernel in module.kernels for op in kernel.body.walk()):
            return sample_of(b, module)
    return unaimed(choices, profile)


def can_write(op: str, arch: Arch, syntax: Syntax) -> bool:
    """Return whether some programs for this arch and syntax have an op."""
    return cores.can_write(op, arch, syntax) if op in cores.OPS else bool(origins(op, arch, syntax, THOROUGH))


def _lent_toggles(choices: Choices, origin: Origin, known: Sequence[Origin], attempt: int) -> frozenset[str]:
    """Return toggles that the op may need besides those of its recipe.

    What it needs is in all of its origins, and little else is. So the first attempts take nothing, the next
    take what many origins share, and the last take all of one.
    """
    if not (step := attempt // _ATTEMPTS_PER_STEP):
        return frozenset()
    return origin.toggles.intersection(*(choices.pick(known).toggles for _ in range(_MOST_LENDERS - step)))


@lru_cache(maxsize=16)
def _favoured(profile: Profile) -> dict[str, tuple[Origin, ...]]:
    """Return the favoured ops that the generator can write, with their origins."""
    names = sorted(profile.favoured - profile.excluded - cores.OPS)
    return {op: found for op in names if (found := origins(op, profile.arch, profile.syntax, QUICK))}


def _with_favoured(choices: Choices, profile: Profile, picks: list[_Pick]) -> list[_Pick]:
    """Add a few favoured ops that go with those picked, the rarest first: the others come by themselves."""
    core = picks[0][1].core if picks else draw_core(choices, profile)
    left = {op: found for op, found in _favoured(profile).items() if any(it.core == core for it in found)}
    for _ in range(choices.pick(weights.FAVOURED_AT_ONCE) if left else 0):
        if not left:
            break
        op = choices.weighted({op: _claim(op, found) for op, found in left.items()})
        syntax = picks[0][1].syntax if picks else profile.syntax
        fitting = [each for each in left.pop(op) if each.core == core and _is_read(each, syntax)]
        if _is_control(op):  # Its own recipe leaves room for the others inside.
            fitting = [each for each in fitting if each.recipe == op] or fitting
        if fitting:
            rivals = [choices.pick(fitting) for _ in range(_RIVALS)]
            picks = [*picks, (op, max(rivals, key=lambda each: _likeness(each.ops, profile.favoured)))]
    return picks


def _claim(op: str, found: Sequence[Origin]) -> int:
    """Return a weight that is alike for the ops of a few recipes, and falls for those of many."""
    worth = weights.WORTH_OF_A_SCALAR_OP if OPS[op].family == "scalar" else 100
    return 1 + 100 * worth // max(len(found), 4 * QUICK)


def _is_read(origin: Origin, syntax: Syntax) -> bool:
    form = weights.RECIPES[origin.recipe].form
    return form is None or syntax.has(form)


def _is_control(op: str) -> bool:
    return USAGE[op].effect in ("loops", "branches")


def _likeness(ops: frozenset[str], favoured: frozenset[str]) -> float:
    return len(ops & favoured) / len(ops | favoured)


def _outline(choices: Choices, picks: Sequence[_Pick], lent: frozenset[str]) -> Outline:
    first = picks[0][1]
    needs = [weights.RECIPES[origin.recipe].needs for _, origin in picks]
    toggles = lent.union(*needs, (op for op, _ in picks if op in weights.TOGGLES))
    due = [Due(origin.recipe, op) for op, origin in choices.shuffled(picks)]
    # Loops and branches come first, so that the other recipes can land inside them.
    due.sort(key=lambda each: not _is_control(each.op))
    return Outline(first.syntax, toggles, first.core, tuple(due))
