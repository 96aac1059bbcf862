"""A whole program: its toggles, its frame and its suggested runs."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import branches, flags, recipes, runs, transfers, weights
from ptofuzz.programs.generate.builder import Builder, DeadEndError, Scope
from ptofuzz.programs.generate.profile import Profile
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
    """One public kernel, named `kernel`, and the functions that it calls."""
    syntax: Syntax
    toggles: frozenset[str]
    suggestions: tuple[Suggestion, ...]
    """Arguments that keep the run defined, and between them take every loop and branch each way."""


def generate(choices: Choices, profile: Profile) -> Sample:
    """A valid program. Its kernel is empty if the profile leaves too little to write one with."""
    syntax = profile.syntax
    if syntax.has("subset") and syntax.has("subview"):  # Old and new forms take turns, so that both are used.
        syntax = Syntax(syntax.forms & choices.pick((APRIL, AUGUST)).forms)
    for _ in range(_ATTEMPTS):
        b = Builder(choices, profile, syntax, _toggles(choices, profile, syntax))
        try:
            return _sample(b, _write(b))
        except DeadEndError:
            continue
    return _sample(Builder(choices, profile, syntax, frozenset()), None)


@lru_cache(maxsize=8)
def _shares(profile: Profile) -> list[tuple[str, int]]:
    damped = weights.DAMPED_FOR_APRIL if profile.syntax.generation == "april" else {}
    shares = {name: row.programs for name, row in weights.TOGGLES.items()} | damped
    return [(name, profile.weight(name, share) // 100) for name, share in shares.items()]


def _toggles(choices: Choices, profile: Profile, syntax: Syntax) -> frozenset[str]:
    on = {name for name, share in _shares(profile) if choices.chance(share)}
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
    if "scf.while" in on and not syntax.has("while-in-section"):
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


def _write(b: Builder) -> Core | None:
    """Write the kernel's body, and return its kind if it states one."""
    cores: list[Core] = ["cube", "vector"] if b.uses("mixed") else ["cube" if b.uses("cube") else "vector"]
    budget = b.choices.between(*weights.DATA_OPS) // len(cores)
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
    # Some recipes write no data op, so the steps are limited too.
    for _ in range(budget):
        if b.data_ops < goal:
            recipes.step(b)
    transfers.flush(b)


def _sample(b: Builder, kind: Core | None) -> Sample:
    ops = flags.synchronized(b, b.scope.ops) if b.uses("own-flags") else b.scope.ops
    body = Block((*b.constants.values(), *ops, make_op("func.return")), tuple(b.arguments))
    if b.syntax.has("precision") and b.uses("high-precision"):
        body = powers.made_precise(b, body)
    kernel = Function("kernel", branches.with_blocks(b, body), is_entry=True, kernel_kind=kind)
    module = Module((*b.callees, kernel), b.arch)
    # Recipes see to this for the releases. Another build may lack a form that no recipe can do without.
    if b.syntax not in (APRIL, AUGUST) and unreadable_part(module, b.syntax):
        raise DeadEndError
    return Sample(module, b.syntax, b.toggles, runs.suggestions(b, module))
