"""A whole program: its toggles, its frame and its suggested runs."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import branches, contention, flags, lanes, recipes, runs, transfers, weights
from ptofuzz.programs.generate.builder import Builder, DeadEndError, Scope
from ptofuzz.programs.generate.profile import Due, Profile
from ptofuzz.programs.generate.recipes import powers
from ptoir.generations import (
    APRIL,
    AUGUST,
    Syntax,
    unreadable_part,
)
from ptoir.ir import Block, Function, Module, make_op
from ptoir.op_table import ops_that
from reference.inputs import Suggestion

Core = Literal["vector", "cube"]

_ATTEMPTS = 30
_SYNC_OPS = ops_that("synchronizes")


@dataclass(frozen=True, slots=True)
class Sample:
    module: Module
    """One kernel, and the functions that it calls. It is named `kernel`, or as a pair `kernel_aic`."""
    syntax: Syntax
    toggles: frozenset[str]
    suggestions: tuple[Suggestion, ...]
    """Arguments that keep the run defined, and between them take every loop and branch each way."""


class Outline(NamedTuple):
    """What is settled before a program is written."""

    syntax: Syntax
    toggles: frozenset[str] = frozenset()
    """Those that are on whatever is drawn."""
    core: Core | None = None
    """One that the program has."""
    due: tuple[Due, ...] = ()


def syntaxes(syntax: Syntax) -> tuple[Syntax, ...]:
    """Return the sets of forms that programs have in turn, so that a build's old and new forms are used."""
    if syntax.has("subset") and syntax.has("subview"):
        return tuple(Syntax(syntax.forms & each.forms) for each in (APRIL, AUGUST))
    return (syntax,)


def unaimed(choices: Choices, profile: Profile) -> Sample:
    """Return a program by the profile's weights alone. It is empty if they leave too little to write one."""
    turns = syntaxes(profile.syntax)
    outline = Outline(choices.pick(turns) if turns[1:] else turns[0])
    for _ in range(_ATTEMPTS):
        try:
            b = begin(choices, profile, outline)
            return sample_of(b, write(b))
        except DeadEndError:
            continue
    b = Builder(choices, profile, outline.syntax, frozenset())
    return sample_of(b, _module(b, None))


def draw_core(choices: Choices, profile: Profile) -> Core:
    return "cube" if choices.chance(dict(_shares(profile))["cube"]) else "vector"


def begin(choices: Choices, profile: Profile, outline: Outline) -> Builder:
    """Draw a program's toggles, and return its builder."""
    b = Builder(choices, profile, outline.syntax, draw_toggles(choices, profile, outline))
    b.due += outline.due
    return b


def write(b: Builder, budget: int | None = None) -> Module:
    """Write a program of about `budget` data ops, besides those of due recipes. Raises DeadEndError."""
    module = _module(b, _write_body(b, budget))
    # Recipes see to this for the releases. Another build may lack a form that no recipe can do without.
    if b.syntax not in (APRIL, AUGUST) and unreadable_part(module, b.syntax):
        raise DeadEndError
    return module


def sample_of(b: Builder, module: Module) -> Sample:
    return Sample(module, b.syntax, b.toggles, runs.suggestions(b, module))


@lru_cache(maxsize=8)
def _shares(profile: Profile) -> list[tuple[str, int]]:
    damped = weights.DAMPED_FOR_APRIL if profile.syntax.generation == "april" else {}
    shares = {name: row.programs for name, row in weights.TOGGLES.items()} | damped
    return [(name, profile.weight(name, share) // 100) for name, share in shares.items()]


def draw_toggles(choices: Choices, profile: Profile, outline: Outline) -> frozenset[str]:
    syntax = outline.syntax
    on = {name for name, share in _shares(profile) if choices.chance(share)} | outline.toggles
    if "contention" in on:  # A scene is there for the compiler's own flags and addresses.
        on -= {"own-flags", "pto.tassign", "mixed", "micro-ops", "blocks", "hazards"}
        on -= set() if choices.chance(weights.CHANCES["contention-on-cube"]) else {"cube"}
    if outline.core:
        on = on | {"cube"} if outline.core == "cube" else on - {"cube"}
    if profile.excluded.intersection(_SYNC_OPS):
        on -= {"own-flags", "pto.tassign"}
    if "pto.tassign" in on:
        on |= {"slots", "addresses", "own-flags"}  # ptoas neither plans nor inserts sync for such a program.
    elif not syntax.has("multi-tiles"):
        on.discard("slots")
    if profile.arch != "a5" or "mixed" in on:
        on.discard("buffer-ids")
    if not syntax.has("unsigned-quant"):
        on.discard("unsigned-quant")
    if on & {"scf.while", "blocks"} and not syntax.has("while-in-section"):
        on.discard("sections")
    # ptoas 0.60 cannot infer the core from flags alone, and a refusal spoils a shared call.
    if "own-flags" in on and not choices.chance(weights.CHANCES["core-left-to-be-refused"]):
        on.add("kernel-kind")
    if "mixed" in on:
        on -= {"cube", "kernel-kind"}
    if "cube" in on and "micro-ops" in on and profile.arch == "a5" and syntax.has("mixed-micro-ops"):
        on.add("addresses")  # The micro-op finds its tiles by address.
    else:
        on.discard("micro-ops")
    return frozenset(on)


def _write_body(b: Builder, budget: int | None) -> Core | None:
    """Write the kernel's body, and return its kind if it states one."""
    cores: list[Core] = ["cube", "vector"] if b.uses("mixed") else ["cube" if b.uses("cube") else "vector"]
    budget = (b.choices.between(*weights.DATA_OPS) if budget is None else budget) // len(cores)
    for core in b.choices.shuffled(cores):
        scope = Scope([])
        with b.entering(scope):
            _spend(b, core, budget)
        if b.uses("sections"):
            b.emit(f"pto.section.{core}", (), {}, (Block(tuple(scope.ops)),))
        else:
            b.scope.ops += scope.ops
    return cores[0] if b.uses("kernel-kind") and not b.uses("sections") else None


def _spend(b: Builder, core: Core, budget: int) -> None:
    b.core, goal = core, b.data_ops + budget
    if b.uses("contention"):
        b.due.clear()  # A scene is whole as it is. The caller sees whether it has the ops.
        contention.write(b)
        budget = 0
    # Some recipes write no data op, so the steps are limited too.
    for _ in range(budget):
        if b.data_ops < goal:
            recipes.step(b)
    recipes.follow_due(b)
    transfers.flush(b)


def _module(b: Builder, kind: Core | None) -> Module:
    ops = flags.synchronized(b, b.scope.ops) if b.uses("own-flags") else b.scope.ops
    ops = lanes.on_one_lane_if_racy(b, ops)
    body = Block((*b.constants.values(), *ops, make_op("func.return")), tuple(b.arguments))
    if b.syntax.has("precision") and b.uses("high-precision"):
        body = powers.made_precise(b, body)
    kernel = Function("kernel", branches.with_blocks(b, body), is_entry=True, kernel_kind=kind)
    return Module((*b.callees, kernel), b.arch)
