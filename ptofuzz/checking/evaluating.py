"""Running a kernel on the reference alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ptofuzz.board.blocks import over_blocks
from ptofuzz.board.reading import Inputs, Source, read_inputs
from ptofuzz.checking.evaluation.made_up import MadeUp, made_up
from ptofuzz.checking.evaluation.outputs import arrays_after
from ptofuzz.checking.evaluation.tiles import describe, tile_arrays, watches_for
from ptofuzz.programs.arrays import Arrays, from_arrays, without_mark
from ptofuzz.support.errors import UsageError
from ptoir.ir import Function, Module
from ptoir.launch import Argument, Buffer, launch_args, parameters
from ptoir.pairs import pair_of
from ptoir.types import Pointer
from reference.explain import Outcome, run_launch
from reference.explain.tiles import TileWatch
from reference.inputs.teams import open_queries
from reference.judge import judge, judge_by_rules
from reference.results import Expectation
from reference.tally import writes_only_undefined


class Evaluation(NamedTuple):
    arrays: Arrays
    made_up: MadeUp
    doubts: tuple[str, ...]
    """Sentences on inputs or results that may not be what the user takes them for."""
    tiles: tuple[str, ...]
    """A sentence on the write that each tile was taken from."""


def evaluate_module(
    module: Module,
    source: Source | None,
    function: str | None = None,
    *,
    numbers: Mapping[str, Any] | None = None,
    bounds: bool = False,
    tiles: Sequence[str] = (),
) -> Evaluation:
    kernel = chosen_kernel(module, function)
    launched = pair_of(module, kernel) or (kernel,)
    functions = (each if each in launched else replace(each, is_private=True) for each in module.functions)
    module = replace(module, functions=tuple(functions))
    if (by_rules := judge_by_rules(module)).verdict != "valid":
        raise UsageError(f"the program is {by_rules.verdict}: {by_rules.reason}")
    inputs = over_blocks(read_inputs(module, kernel, source, numbers))
    module, kernel, watches = inputs.module, inputs.kernel, watches_for(inputs.module, tiles)
    given = from_arrays(module, kernel, inputs.arrays)
    outcome = _outcome(module, kernel, given, list(watches.values()))
    run = _expectation(outcome, inputs)
    if writes_only_undefined([run]) and not watches:
        raise UsageError(" ".join((f"@{kernel.name} leaves none of its outputs defined.", *run.unchecked)))
    arrays = _arrays(inputs, run, watches, with_bounds=bounds)
    widened = (
        _widen_for_a_device(arrays, inputs, {**run.launch.by_name(module), **given}, tiles) if bounds else []
    )
    absent = {arg.name for arg in launch_args(kernel) if arg.name not in given}
    stale = (
        f"{inputs.origins[name]} may hold a device's result and no longer the input, and the kernel reads it"
        for name in sorted(inputs.overwritten & outcome.consulted)
    )
    return Evaluation(
        arrays,
        made_up(module, outcome, absent.union(open_queries(module, kernel, given, run.launch.blocks))),
        (*inputs.notes, *stale, *widened),
        tuple(describe(*each) for each in watches.items()),
    )


def chosen_kernel(module: Module, name: str | None) -> Function:
    """A pair is chosen by the name of either function."""
    chosen = [
        kernel
        for kernel in module.kernels
        if name in (None, *(each.name for each in pair_of(module, kernel) or (kernel,)))
    ]
    if len(chosen) != 1:
        names = ", ".join(kernel.name for kernel in module.kernels)
        raise UsageError(f"choose a kernel with --function: {names}" if names else "the file has no kernel")
    return chosen[0]


def _outcome(
    module: Module, kernel: Function, given: Mapping[str, Argument], watches: Sequence[TileWatch]
) -> Outcome:
    """Run the launch as it was given, or if that lacks an input, one that a search has completed."""
    scalars = {arg.name for arg in launch_args(kernel) if not isinstance(arg.type, Pointer)}
    if scalars <= given.keys() and not open_queries(module, kernel, given):
        outcome = run_launch(module, kernel, given, external=False, watches=watches)
        if outcome.consulted.isdisjoint(outcome.missing):
            return outcome
    names = {arg.name for arg in parameters(module, kernel)}
    judgement = judge(module, fixed={name: each for name, each in given.items() if name in names})
    if judgement.verdict != "valid":
        absent = ", ".join(f"%{arg.name}" for arg in launch_args(kernel) if arg.name not in given)
        tried = f" (with made-up values for {absent})" if absent else ""
        raise UsageError(f"the program is {judgement.verdict}: {judgement.reason}{tried}")
    chosen = max(judgement.expectations, key=lambda run: len(run.executed)).launch.by_name(module)
    return run_launch(module, kernel, {**chosen, **given}, external=False, watches=watches)


def _expectation(outcome: Outcome, inputs: Inputs) -> Expectation:
    if outcome.expectation:
        return outcome.expectation
    problem, kernel = outcome.problem, inputs.kernel
    assert problem
    if problem.needed_bytes and problem.argument in inputs.origins:
        size = next(arg.pointer.element.size for arg in launch_args(kernel) if arg.name == problem.argument)
        raise UsageError(
            f"an array is too small: {inputs.too_short(problem.argument, problem.needed_bytes // size)}"
        )
    raise UsageError(f"the program is unspecified: this run of @{kernel.name} is undefined: {problem}")


def _arrays(
    inputs: Inputs, run: Expectation, watches: Mapping[str, TileWatch], *, with_bounds: bool
) -> Arrays:
    arrays = _outputs(inputs.module, run, inputs.arrays, with_bounds=with_bounds)
    for key, watch in watches.items():
        arrays |= tile_arrays(key, watch, with_bounds=with_bounds)
    return arrays


def _widen_for_a_device(
    arrays: Arrays, inputs: Inputs, given: Mapping[str, Argument], tiles: Sequence[str]
) -> list[str]:
    """Put in the bounds of `compare`, which rest on none of our own choices, and say where they differ."""
    watches = watches_for(inputs.module, tiles)
    outcome = run_launch(inputs.module, inputs.kernel, given, watches=list(watches.values()))
    if not outcome.expectation:
        return [f"the result is ptofuzz's own reading, which a device need not share: {outcome.problem}"]
    theirs = _arrays(inputs, outcome.expectation, watches, with_bounds=True)
    bounds = {key: array for key, array in theirs.items() if key.endswith(("@low", "@high"))}
    wider = {
        without_mark(key): None
        for key, array in bounds.items()
        if not np.array_equal(array, arrays.get(key, ()), equal_nan=True)
    }
    arrays |= bounds
    return [
        f"some values of {key} are ptofuzz's own choice: a device is held only to their bounds"
        for key in wider
    ]


def _outputs(module: Module, run: Expectation, inputs: Mapping[str, Any], *, with_bounds: bool) -> Arrays:
    """Return every argument. An array has the shape that it was given in, and so have its mask and bounds."""
    launch, arrays = run.launch, Arrays()
    for index, (arg, given) in enumerate(
        zip(launch_args(module.function(launch.kernel)), launch.args, strict=True)
    ):
        if isinstance(given, Buffer):
            arrays |= arrays_after(arg.name, given, run.buffers[index], launch.ranks, with_bounds=with_bounds)
        else:
            arrays[arg.name] = np.array(given)
    arrays |= {name: np.array(number) for name, number in launch.block.items()}
    for key, array in arrays.items():
        if (model := inputs.get(without_mark(key))) is not None and np.size(model) == array.size:
            arrays[key] = array.reshape(np.shape(model))
    return arrays
