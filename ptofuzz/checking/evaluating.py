"""Running a kernel on the reference alone."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ptofuzz.programs.arrays import Arrays, from_arrays, rank_key, to_arrays
from ptofuzz.support.errors import UsageError
from ptoir.ir import Function, Module
from ptoir.launch import RANK_STRIDE, Buffer, Segment
from ptoir.pairs import pair_of
from reference.judge import judge
from reference.results import Expectation, ExpectedBuffer, Knowledge
from reference.tally import writes_only_undefined


def evaluate_module(module: Module, inputs: Mapping[str, Any], function: str | None = None) -> Arrays:
    kernel = chosen_kernel(module, function)
    launched = pair_of(module, kernel) or (kernel,)
    functions = (each if each in launched else replace(each, is_private=True) for each in module.functions)
    judgement = judge(replace(module, functions=tuple(functions)), fixed=from_arrays(module, kernel, inputs))
    if judgement.verdict != "valid":
        raise UsageError(f"the program is {judgement.verdict}: {judgement.reason}")
    if writes_only_undefined(judgement.expectations):
        raise UsageError(
            " ".join((f"@{kernel.name} leaves none of its outputs defined.", *judgement.unchecked))
        )
    outputs = _outputs(module, kernel, max(judgement.expectations, key=lambda run: len(run.executed)))
    for name, given in inputs.items():
        for key in {name, f"{name}@undefined"} & outputs.keys():
            outputs[key] = outputs[key].reshape(np.shape(given))
    return outputs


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


def _outputs(module: Module, kernel: Function, run: Expectation) -> Arrays:
    args = tuple(
        _afterwards(given, run.buffers[index]) if isinstance(given, Buffer) else given
        for index, given in enumerate(run.launch.args)
    )
    arrays = to_arrays(module, replace(run.launch, args=args))
    for index, expected in run.buffers.items():
        for known in expected.ranges:
            rank, start = divmod(known.offset, RANK_STRIDE) if run.launch.ranks > 1 else (0, known.offset)
            name = rank_key(kernel.args[index].name, rank)
            undefined = np.flatnonzero(known.knowledge == Knowledge.UNDEFINED)
            if undefined.size and name in arrays:
                mask = arrays.setdefault(f"{name}@undefined", np.zeros(arrays[name].size, bool))
                places = start // expected.element.size + undefined
                mask[places[places < mask.size]] = True
    return arrays


def _afterwards(before: Buffer, expected: ExpectedBuffer) -> Buffer:
    return before.overwritten(
        Buffer(before.size, tuple(Segment(each.offset, each.data) for each in expected.ranges))
    )
