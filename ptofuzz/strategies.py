"""Hypothesis strategies for PTO programs, over the generator that campaigns use.

@given(programs(syntax="0.60"))
def test_every_valid_program_compiles(program):
    subprocess.run(["ptoas", *program.flags, "-"], input=program, text=True, check=True)
"""

from collections import deque
from dataclasses import replace

from hypothesis import assume, reject
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.edit.dead_code import has_effect, is_output, needed_by, sliced, without_unused_arguments
from ptofuzz.programs.edit.flow import SYNC, Flow
from ptofuzz.programs.edit.written_out import with_tmps
from ptofuzz.programs.generate import Profile, Sample, generate
from ptofuzz.programs.mutate import mutate
from ptofuzz.programs.near_misses import near_miss
from ptofuzz.targets.configuration import configure
from ptoir.cores import placement
from ptoir.generations import EVERY_FORM, Syntax, syntax_named
from ptoir.ir import Function, Module
from ptoir.printer import print_module
from ptoir.query import uses_addresses
from ptoir.rewrite import map_functions
from ptoir.types import ARCHS, Arch
from reference import rules
from reference.inputs import Suggestion

__all__ = ["Program", "mutants", "near_misses", "programs"]

_PTO_OPS = (10, 127)
_STARTS = 16
_FIRST_SEED = 3
"""Hypothesis begins with the least draw and returns to it often, so that one gives a small program."""
_MICRO_OPS = frozenset({"pto.mte_l0c_gm"})
"""ptoas takes these only in a back end of their own, and never beside tiles."""
_INVITES_REFUSAL = frozenset({"tmp-left-to-be-refused"})


class Program(str):
    """A program's text, so that it goes wherever text does, with its IR beside it."""

    module: Module
    syntax: str
    """The `syntax` that was asked for, or else the one that it drew: `april` or `august`."""
    suggestions: tuple[Suggestion, ...]
    """Inputs by argument name, on which the generated program is defined."""

    @property
    def text(self) -> str:
        return str(self)

    @property
    def arch(self) -> Arch:
        return self.module.arch

    @property
    def flags(self) -> list[str]:
        """What ptoas needs for it: its arch, level3 if it has addresses, and sync unless it has its own."""
        return configure(self.module).words

    def __repr__(self) -> str:
        return f'"""\\\n{self}"""'


def programs(arch: Arch | None = None, syntax: str | None = None) -> st.SearchStrategy[Program]:
    """Programs that a compiler must accept. Without `arch` or `syntax`, each program draws its own.

    `syntax` is `"april"`, `"august"` or a release of ptoas, such as `"0.60"`.
    """
    return _samples(arch, syntax).map(lambda sample: _program(sample, syntax, sample.module))


@st.composite
def near_misses(draw: st.DrawFn, arch: Arch | None = None, syntax: str | None = None) -> Program:
    """Invalid programs, each of which breaks exactly one rule."""
    sample = draw(_samples(arch, syntax))
    return _program(sample, syntax, near_miss(sample.module, _choices(draw), sample.syntax) or reject())


@st.composite
def mutants(draw: st.DrawFn, arch: Arch | None = None, syntax: str | None = None) -> Program:
    """Valid programs after one to three mutations. They break no rule, but may have no defined run."""
    sample = draw(_samples(arch, syntax))
    mutant = mutate(sample.module, _choices(draw), sample.syntax) or reject()
    if uses_addresses(mutant):  # ptoas plans no memory then, and so has no place for a tmp of its own.
        mutant = with_tmps(mutant) or mutant
    assume(_must_be_accepted(mutant, sample.syntax))
    return _program(sample, syntax, mutant)


@st.composite
def _samples(draw: st.DrawFn, arch: Arch | None, syntax: str | None) -> Sample:
    if arch not in (None, *ARCHS):
        raise InvalidArgument(f"arch must be 'a3' or 'a5', not {arch!r}")
    try:
        forms = EVERY_FORM if syntax is None else syntax_named(syntax)
    except ValueError as error:
        raise InvalidArgument(f"syntax {error}") from None
    # Hypothesis shrinks earlier draws first, so with the limit here a simpler seed cannot undo a gain.
    limit = draw(st.integers(*_PTO_OPS))
    choices = _choices(draw)
    sample = generate(
        choices, Profile(arch or choices.pick(ARCHS), forms, _MICRO_OPS, shunned=_INVITES_REFUSAL)
    )
    first = draw(st.integers(0, _STARTS - 1))
    module = map_functions(sample.module, lambda kernel: _cut(kernel, first, limit))
    assume(_must_be_accepted(module, sample.syntax))
    return replace(sample, module=module)


def _must_be_accepted(module: Module, syntax: Syntax) -> bool:
    """Return whether no rule, and no restriction that ptoas intends, lets a compiler refuse a program."""
    if rules.check(module, external=True):
        return False
    # Since August, ptoas wants to be told the core of each op where a kernel has ops of both.
    return syntax.generation == "april" or not any(placement(module, it).is_unplaced for it in module.kernels)


def _choices(draw: st.DrawFn) -> Choices:
    """One draw seeds all decisions. With a draw for each of the hundreds, shrinking takes minutes."""
    return Choices.seeded(_FIRST_SEED + draw(st.integers(0, (1 << 32) - 1)))


def _cut(kernel: Function, first: int, limit: int) -> Function:
    """As many outputs as fit in `limit` ops with all that they need, trying them in turn from `first`."""
    flow = Flow(kernel)
    outputs = deque(filter(is_output, flow.ops))
    outputs.rotate(-first)
    kept = needed_by(flow, (op for op in flow.ops if has_effect(op) and not is_output(op)))
    for output in outputs:
        wider = kept | needed_by(flow, [output])
        if sum(op.name.startswith("pto.") and op.name not in SYNC for op in wider) <= limit:
            kept = wider
    assume(not kept.isdisjoint(outputs))
    return without_unused_arguments(sliced(flow, kept))


def _program(sample: Sample, asked: str | None, module: Module) -> Program:
    program = Program(print_module(module, sample.syntax))
    program.module, program.syntax = module, asked or str(sample.syntax.generation)
    names = [arg.name for arg in module.kernels[0].args]
    program.suggestions = tuple(
        {name: each[name] for name in names if name in each} for each in sample.suggestions
    )
    return program
