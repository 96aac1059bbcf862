"""Running one launch exactly as it was given."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType

from ptoir.ir import Function, Module, Value
from ptoir.launch import BLOCKS, Argument, launch_args, parameters
from ptoir.types import I64, Pointer, Scalar
from reference.explain import problems
from reference.explain.arguments import GivenBuffer, Setup
from reference.explain.causes import Origin
from reference.explain.origins import origins_of, steering_cause, undefined_elements
from reference.explain.problems import Problem
from reference.explain.tiles import TileWatch, watching
from reference.inputs.bindings import check_names
from reference.inputs.teams import open_queries
from reference.interpreter.errors import REAL_LAUNCH, OutOfBuffer, UndefinedOperand
from reference.interpreter.machine import Machine
from reference.interpreter.program import Program
from reference.interpreter.run import Run
from reference.judge import judge_by_rules, placement_doubts
from reference.results import Expectation


@dataclass(frozen=True)
class Outcome:
    """It has either an expectation or a problem."""

    expectation: Expectation | None
    """Its launch has zeros for what was left out."""
    problem: Problem | None
    missing: tuple[str, ...]
    """The arguments that were left out. What the launch does not write of such a buffer is not known."""
    assumed: dict[str, int]
    """What the kernel asks about its launch and was not told, with the answers that it got."""
    consulted: frozenset[str] = frozenset()
    """The buffers of whose first contents the run read anything."""
    reached: Mapping[str, int] = field(default_factory=dict)
    """How far into each buffer the launch goes, in bytes."""
    _setup: Setup | None = field(default=None, repr=False)

    @cached_property
    def origins(self) -> tuple[Origin, ...]:
        """The causes of the undefined outputs, the kernel's own first. To find them takes more runs."""
        if not self.expectation or not self._setup:
            return ()
        return origins_of(self._setup, undefined_elements(self.expectation.buffers))

    @cached_property
    def needed(self) -> tuple[str, ...]:
        """The missing arguments that steer the run, or for want of which an output is undefined."""
        if self.problem:
            return (
                (self.problem.argument,) if self.problem.kind == "missing" and self.problem.argument else ()
            )
        args = launch_args(self._setup.kernel) if self._setup else ()
        used = self.consulted.union(arg.name for arg in args if isinstance(arg.type, Scalar))
        wanted = set() if used.isdisjoint(self.missing) else {origin.argument for origin in self.origins}
        return tuple(name for name in self.missing if name in wanted)


def run_launch(
    module: Module,
    kernel: Function,
    given: Mapping[str, Argument],
    *,
    external: bool = True,
    sizes: Mapping[str, int] = MappingProxyType({}),
    watches: Sequence[TileWatch] = (),
    waived: Set[str] = frozenset(),
) -> Outcome:
    """Run a kernel on arguments given by name. Raises InputError if one of them does not suit it.

    One that is left out is undefined, and so is all that depends on it. `sizes` has the bytes of such
    buffers, where they are known. Any kernel takes `launch_blocks`. The run fills in the `watches`,
    and goes on past a breach of the `waived` rules.
    """
    check_names(given, [*parameters(module, kernel), Value(I64, BLOCKS)])
    missing = tuple(arg.name for arg in launch_args(kernel) if arg.name not in given)
    judgement = judge_by_rules(module, external=external, waived=waived)
    if judgement.verdict != "valid":
        return Outcome(None, problems.of_refusal(judgement), missing, {})
    for name in (name for name in _shaping(kernel) if name in missing):
        return Outcome(None, Problem("missing", f"%{name} was not given", argument=name), missing, {})
    program = Program(module, external=external, is_tolerant=True, limits=REAL_LAUNCH, waived=waived)
    setup = Setup(program, kernel, given, sizes)
    run = setup.run(watching(watches) if watches else Machine)
    assumed = {name: run.machine.block[name] for name in open_queries(module, kernel, given)}
    consulted = frozenset(each.name for each in _buffers(run) if each.is_consulted)
    if run.fault:
        return Outcome(None, _problem(setup, run), missing, assumed, consulted)
    found = run.expectation()
    launch = replace(found.launch, args=tuple(0 if arg is None else arg for arg in found.launch.args))
    unchecked = (*placement_doubts(module, [kernel]), *found.unchecked)
    reached = {each.name: each.reach * each.element.size for each in _buffers(run)}
    return Outcome(
        replace(found, launch=launch, unchecked=unchecked), None, missing, assumed, consulted, reached, setup
    )


def _shaping(kernel: Function) -> list[str]:
    """Return the numbers without which an argument cannot even be named: open sizes, and local addresses."""
    args = launch_args(kernel)
    local = (arg for arg, own in zip(args, kernel.args, strict=False) if isinstance(own.type, Pointer))
    return [arg.name for arg in (*local, *args[len(kernel.args) :]) if isinstance(arg.type, Scalar)]


def _buffers(run: Run) -> list[GivenBuffer]:
    return [each for each in run.buffers.values() if isinstance(each, GivenBuffer)]


def _problem(setup: Setup, run: Run) -> Problem:
    fault = run.fault
    assert fault
    if isinstance(fault, UndefinedOperand):
        return problems.of_steering(fault, steering_cause(setup, run))
    problem = problems.of_fault(fault)
    if not isinstance(fault, OutOfBuffer):
        return problem
    # The first access past the end says little of the length that would do, so the launch runs on.
    name, longer = fault.argument, replace(setup, growing=fault.argument).run()
    buffer = next(each for each in _buffers(longer) if each.name == name)
    held = next(each.before().size for each in run.buffers.values() if each.name == name)
    needed = buffer.reach * buffer.element.size
    message = f"it passes the end of %{name}, which has {held} bytes, where the launch needs {needed}"
    return replace(problem, message=message, needed_bytes=needed, given_bytes=held)
