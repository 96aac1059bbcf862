"""The inputs of candidates. The first suggestion of a case is always the run that last failed."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from oracles.finding import Finding
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case, Trial
from ptofuzz.programs.edit.meetings import spans_cores
from ptofuzz.reduce.moves import Draft
from ptofuzz.reduce.observe import observe
from ptoir.ir import Module, Value
from ptoir.launch import DEFAULTS, RANK_STRIDE, RANKS, Argument, Buffer, Bytes, Launch, Segment, parameters
from ptoir.types import Scalar, Type
from reference.inputs import Style, Suggestion
from reference.numerics import encode

Pattern = Callable[[Value, Buffer, Segment], Bytes]
"""The bytes to repeat over one segment of an argument."""

_RAMP_LENGTH = 101
"""A prime, so that no row repeats the one before, and within the range of every element type."""


def _launch(trial: Trial) -> Launch | None:
    if trial.finding and trial.finding.launch:
        return trial.finding.launch
    return next((each.launch for each in trial.judgement.expectations), None)


def carried(trial: Trial) -> Case:
    """The case with its failing inputs first, then the styles in which those were drawn."""
    case, launch = trial.case, _launch(trial)
    given = [{**suggestion, **case.fixed} for suggestion in case.suggestions] or [dict(case.fixed)]
    failing = launch.by_name(case.module) if launch else given[0]
    styles = {name: style for each in given for name, style in each.items() if isinstance(style, Style)}
    scalars = {name: value for name, value in failing.items() if isinstance(value, int | float)}
    return Case(case.module, [failing, styles | scalars], seed=case.seed, options=case.options)


def _types(module: Module) -> dict[str, Type]:
    return {arg.name: arg.type for kernel in module.kernels for arg in parameters(module, kernel)}


def case_for(harness: Harness, old: Case, draft: Draft) -> Case:
    """An argument keeps its input while it keeps its type. A new one gets what the code it replaces made."""
    before, after = _types(old.module), _types(draft.module)
    kept = [
        {name: value for name, value in suggestion.items() if name in after and before[name] == after[name]}
        for suggestion in old.suggestions
    ]
    feeds = {name: watch for name, watch in draft.feeds.items() if name in after}
    seen = observe(harness, old, list(feeds.values()))
    kept[0] |= {name: seen[watch] for name, watch in feeds.items() if watch in seen}
    if spans_cores(draft.module):  # A search for a missing number is slow on several cores.
        numbers = {
            name: kept[0].get(name, DEFAULTS.get(name, 1))
            for name, of in after.items()
            if isinstance(of, Scalar)
        }
        kept = [numbers | each for each in kept]
    return Case(draft.module, kept, seed=old.seed, options=old.options)


def renamed(case: Case, module: Module) -> Case:
    """For a module that differs only in its names."""
    names = {
        old.name: new.name
        for before, after in zip(case.module.kernels, module.kernels, strict=True)
        for old, new in zip(parameters(case.module, before), parameters(module, after), strict=True)
    }
    fixed, *suggestions = (
        {names[name]: each[name] for name in each if name in names}
        for each in (case.fixed, *case.suggestions)
    )
    return replace(case, module=module, suggestions=suggestions, fixed=fixed)


def with_fewer(case: Case, count: str) -> Iterator[Case]:
    """The failing run on fewer blocks or ranks, the fewest first."""
    failing = case.suggestions[0] if case.suggestions else {}
    present = given if isinstance(given := failing.get(count), int) else 1
    for fewer in range(1, present):
        spare = (present - fewer) * RANK_STRIDE * (count == RANKS)
        cut = {name: _without_last(it, spare) for name, it in failing.items() if isinstance(it, Buffer)}
        yield replace(case, suggestions=[{**failing, **cut, count: fewer}])


def _without_last(buffer: Buffer, spare: int) -> Buffer:
    size = max(buffer.size - spare, 0)
    return Buffer(size, tuple(Segment(at, data[: size - at]) for at, data in buffer.segments if at < size))


def plainer_inputs(case: Case, finding: Finding | None) -> Iterator[Suggestion]:
    """Counting numbers in every buffer, then only the elements that gave the wrong result."""
    if finding is None or finding.launch is None:
        return
    args = parameters(case.module, case.module.function(finding.launch.kernel))
    given = dict(zip(args, finding.launch.inputs, strict=True))
    yield _refilled(given, _ramp)
    if finding.mismatch:
        index = finding.mismatch.index
        yield _refilled(given, lambda arg, buffer, segment: _element(arg, buffer, index))


def _ramp(arg: Value, buffer: Buffer, segment: Segment) -> Bytes:
    element = arg.pointer.element
    start = segment.offset // element.size
    # Outputs start out with numbers that no input has, so that a missing write shows.
    numbers = np.arange(start, start + _RAMP_LENGTH) % _RAMP_LENGTH + 1.0
    return encode(-numbers if arg.name.startswith("dst") else numbers, element).view(np.uint8)


def _element(arg: Value, buffer: Buffer, index: int) -> Bytes:
    size = arg.pointer.element.size
    return buffer.read(index * size % max(buffer.size, size), size)


def _refilled(given: Mapping[Value, Argument], pattern: Pattern) -> Suggestion:
    inputs: dict[str, Argument] = {}
    for arg, value in given.items():
        if isinstance(value, Buffer):
            segments = (
                Segment(each.offset, np.resize(pattern(arg, value, each), each.data.size))
                for each in value.segments
            )
            value = Buffer(value.size, tuple(segments))
        inputs[arg.name] = value
    return inputs
