"""Kernels that get their block's number as an argument, as PyPTO's do from its runtime."""

from dataclasses import replace

import numpy as np

from ptofuzz.board.inputs import Inputs
from ptofuzz.board.names import BLOCK_COUNT, BLOCK_NUMBER
from ptoir.ir import Module
from ptoir.launch import BLOCKS
from ptoir.rewrite import map_functions


def over_blocks(inputs: Inputs) -> Inputs:
    """If the inputs say how many blocks ran, and name none, each gets its own number and their count."""
    names = [arg.name for arg in inputs.kernel.args]
    if BLOCKS not in inputs.arrays or BLOCK_NUMBER not in names or BLOCK_NUMBER in inputs.arrays:
        return inputs
    module = with_block_arg(inputs.module, inputs.kernel.name, names.index(BLOCK_NUMBER))
    implied = {BLOCK_NUMBER: 0} | ({BLOCK_COUNT: inputs.arrays[BLOCKS]} if BLOCK_COUNT in names else {})
    return replace(
        inputs,
        module=module,
        kernel=module.function(inputs.kernel.name),
        arrays=implied | inputs.arrays,
        origins=dict.fromkeys(implied, BLOCKS) | inputs.origins,
    )


def with_block_arg(module: Module, kernel: str, position: int | None) -> Module:
    if position is None:
        return module
    return map_functions(
        module, lambda each: replace(each, block_arg=position) if each.name == kernel else each
    )


def block_notes(inputs: Inputs, *, has_strays: bool) -> list[str]:
    """Say so where one block's number may have been given for a whole launch."""
    if BLOCK_NUMBER not in inputs.arrays or inputs.kernel.block_arg is not None:
        return []
    if not has_strays and np.all(np.equal(inputs.arrays.get(BLOCKS, 1), 1)):
        return []
    return [
        f"Only one block's work was expected, since {inputs.origins[BLOCK_NUMBER]} gives %{BLOCK_NUMBER}. "
        f"For a whole launch, give {BLOCKS} in its place."
    ]
