"""The reference's verdict on a program, with the runs that a compiler's output is held to."""

from collections.abc import Iterator, Sequence, Set
from types import MappingProxyType

import numpy as np

from ptoir.cores import placement
from ptoir.ir import Function, Module
from ptoir.launch import DEFAULTS, Launch, block_queries, launch_args, parameters
from ptoir.types import Pointer, Scalar
from reference import rules
from reference.inputs.bindings import (
    InputError,
    Suggestion,
    bind,
    check_names,
    checked_buffer,
    checked_number,
)
from reference.inputs.launches import launches_of
from reference.inputs.runs import Chooser
from reference.interpreter.buffers import Contents
from reference.interpreter.errors import Undefined
from reference.interpreter.machine import Number
from reference.interpreter.program import Program
from reference.interpreter.run import HANDLERS, Run
from reference.results import Expectation, Judgement, Knowledge, Violation
from reference.tally import count

__all__ = ["InputError", "Undefined", "expect", "judge", "judge_by_rules", "suggested_runs"]

_UNPLACED = "Nothing says which core runs the cube and vector ops of @{}, so they run as one core's."
_NOTHING: Suggestion = MappingProxyType({})


def judge(
    module: Module,
    *,
    seed: int = 0,
    external: bool = False,
    suggestions: Sequence[Suggestion] = (),
    fixed: Suggestion = _NOTHING,
) -> Judgement:
    """Each suggestion gives one run of each kernel; without a usable one, the reference finds its own.

    `fixed` holds for every run, and raises InputError if it does not suit. With `external`, only
    what hardware sources establish is expected.
    """
    check_names(fixed, [each for kernel in module.kernels for each in parameters(module, kernel)])
    violations = _violations(module, external)
    if refusal := _refusal(module, violations):
        return refusal
    program, rng = Program(module, external=external), np.random.default_rng(seed % (1 << 64))
    launches = [launches_of(program, kernel, suggestions, fixed, rng) for kernel in module.kernels]
    expectations = tuple(run for each in launches for run in each.expectations)
    refusals = [each.refusal for each in launches if each.refusal]
    # A kernel that writes nothing does not make up for one that could not be run.
    if refusals and not count(expectations, Knowledge.EXACT, Knowledge.BOUNDED, Knowledge.UNDEFINED):
        return Judgement("unspecified", refusals[0], violations)
    unchecked = (
        *placement_doubts(module, module.kernels),
        *(sentence for run in expectations for sentence in run.unchecked),
        *(sentence for each in launches for sentence in each.left_out),
    )
    return Judgement("valid", "", violations, expectations, tuple(dict.fromkeys(unchecked)))


def placement_doubts(module: Module, kernels: Sequence[Function]) -> list[str]:
    """Return a sentence for each of some kernels that runs as one core for want of guards."""
    return [_UNPLACED.format(each.name) for each in kernels if placement(module, each).is_unplaced]


def judge_by_rules(module: Module, *, external: bool = False, waived: Set[str] = frozenset()) -> Judgement:
    """Return what the text alone shows. A program that is valid here may still have no defined run."""
    violations = tuple(each for each in _violations(module, external) if each.rule not in waived)
    return _refusal(module, violations) or Judgement("valid", "", violations)


def suggested_runs(module: Module, suggestion: Suggestion, *, external: bool = False) -> list[Expectation]:
    """Return the run of each kernel on a suggestion, where it has one. No other inputs are looked for."""
    if _refusal(module, _violations(module, external)):
        return []
    program, rng = Program(module, external=external), np.random.default_rng(0)
    bound = ((each, bind(parameters(module, each), suggestion, _NOTHING)) for each in module.kernels)
    return [run for kernel, its in bound for run in Chooser(program, kernel, its, rng).one().expectations]


def expect(module: Module, launch: Launch, *, external: bool = False) -> Expectation:
    """The result of one launch. Raises Undefined if it has none, and InputError if it suits no kernel."""
    violations = _violations(module, external)
    if refusal := _refusal(module, violations):
        raise Undefined(f"the program is {refusal.verdict}: {refusal.reason}")
    kernel = next((each for each in module.kernels if each.name == launch.kernel), None)
    if kernel is None or len(launch_args(kernel)) != len(launch.args):
        raise InputError(f"there is no kernel @{launch.kernel} with {len(launch.args)} arguments")
    program = Program(module, external=external, is_tolerant=True)
    return Run(program, kernel, arguments(module, launch), blocks=launch.blocks).expectation()


def arguments(module: Module, launch: Launch) -> list[Contents | Number]:
    """Return what a `Run` takes to repeat a launch."""
    kernel = module.function(launch.kernel)
    args = [
        Contents(checked_buffer(value, arg))
        if isinstance(value.type, Pointer)
        else checked_number(value, arg)
        for value, arg in zip(launch_args(kernel), launch.args, strict=True)
    ]
    return [
        *args,
        *(launch.block.get(query.name, DEFAULTS[query.name]) for query in block_queries(module)),
    ]


def _violations(module: Module, external: bool) -> tuple[Violation, ...]:
    """None where an op has no meaning here: the rules of its family were not written for it."""
    is_modelled = all(op.name in HANDLERS for op in module.walk())
    return tuple(rules.check(module, external=external)) if is_modelled else ()


def _refusal(module: Module, violations: tuple[Violation, ...]) -> Judgement | None:
    """The verdict on a program that there is no sense in running."""
    for violation in violations:
        if violation.grade in rules.INVALIDATING:
            return Judgement("invalid", violation.message, violations)
    for reason in _unmodelled(module):
        return Judgement("unsupported", reason, violations)
    for violation in violations:
        if violation.grade == "open" and not violation.is_confined:
            return Judgement("unspecified", violation.message, violations)
    return None


def _unmodelled(module: Module) -> Iterator[str]:
    for kernel in module.kernels:
        for arg in launch_args(kernel):
            if not isinstance(arg.type, Scalar | Pointer):
                yield f"@{kernel.name} takes %{arg.name} : {arg.type}, which no launch can supply"
    declared = {function.name for function in module.functions if function.is_declaration}
    for op in module.walk():
        if op.name not in HANDLERS:
            yield f"{op.name} is not modelled"
        is_external_call = op.name == "func.call" and op.attrs["callee"] in declared
        if is_external_call and (
            op.results or not all(isinstance(each.type, Scalar) for each in op.operands)
        ):
            yield f"func.call to @{op.attrs['callee']}, which has no body but takes memory or gives a result"
