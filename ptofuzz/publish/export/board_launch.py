"""A finding's launch as one that a single device can make."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ptofuzz.support.errors import UsageError
from ptoir.cores import placement
from ptoir.ir import Module, Op, Value, make_op
from ptoir.launch import BLOCKS, DEFAULTS, FIRST_BLOCK, RANKS, Launch, block_queries, launch_args
from ptoir.rewrite import rewrite


def board_launch(module: Module, given: Mapping[str, Any]) -> tuple[Module, Launch, list[str]]:
    """Return the program, its launch, and a sentence for each change or choice that was made.

    A finding may run block 5 of 8 alone, but a device starts at block 0. So the difference is added to what
    the op gives, which keeps the op and keeps its value unknown to the compiler.
    """
    fitting = [each for each in module.kernels if all(arg.name in given for arg in launch_args(each))]
    if not fitting:
        raise UsageError(
            "the finding has no run, since its inputs.npz lacks its kernel's arguments, so a board has "
            "nothing to confirm: export it as a lit test, without --board"
        )
    kernel = max(fitting, key=lambda each: len(each.args))
    block = {each.name: int(given.get(each.name, DEFAULTS[each.name])) for each in block_queries(module)}
    if block.get(RANKS, 1) > 1:
        raise UsageError(f"the finding runs on {block[RANKS]} ranks, and the flow launches on one device")
    is_answered = {"block": block.get(BLOCKS, 1) > 1, "subblock": placement(module, kernel).has_both_lanes}
    shifts = {
        name: block[name] - first
        for name, first in FIRST_BLOCK.items()
        if block.get(name, first) != first and not is_answered[name.split("_")[1]]
    }
    notes = [
        f"The finding has {block[name]} for pto.{name}, where this launch has {FIRST_BLOCK[name]}, "
        f"so the kernel adds {shift} to it."
        for name, shift in shifts.items()
    ]
    if sum(len(each.args) == len(kernel.args) for each in fitting) > 1:
        notes.append(f"The finding's inputs suit several of its kernels, of which this runs @{kernel.name}.")
    if shifts:
        functions = (rewrite(each, lambda op: _shifted(op, shifts)) for each in module.functions)
        module = replace(module, functions=tuple(functions))
    block |= {name: first for name, first in FIRST_BLOCK.items() if name in block}
    return module, Launch(kernel.name, tuple(given[arg.name] for arg in launch_args(kernel)), block), notes


def _shifted(op: Op, shifts: Mapping[str, int]) -> list[Op]:
    if (shift := shifts.get(op.name.removeprefix("pto."))) is None:
        return [op]
    answer, constant = Value(op.result.type), Value(op.result.type)
    return [
        replace(op, results=(answer,)),
        make_op("arith.constant", [constant], {"value": shift}),
        make_op("arith.addi", [op.result], lhs=answer, rhs=constant),
    ]
