"""Build kernels in one batch and run each on NumPy arrays."""

import numpy as np

from compiler.runner import Runner, Unit
from ptoir.launch import Buffer, Launch
from tests.compiler.builtin.shorthand import cpp


def _argument(given):
    return (
        Buffer.dense(np.ascontiguousarray(given).view(np.uint8).ravel())
        if isinstance(given, np.ndarray)
        else given
    )


def unit(module, *launches, faults=()):
    """Each launch is the kernel's arguments: arrays for its pointers, and numbers."""
    name = module.kernels[0].name
    return Unit(
        cpp(module, *faults), module, tuple(Launch(name, tuple(map(_argument, args))) for args in launches)
    )


def execute(units):
    """The executions of some named units, by name."""
    return dict(zip(units, Runner().execute(list(units.values())), strict=True))


def outputs(execution, dtype=np.float32, index=1):
    """One pointer argument after each run, as a flat array."""
    assert not execution.build_error
    assert [run.diagnostic for run in execution.runs if run.status != "finished"] == []
    return [run.buffers[index].read(0, run.buffers[index].size).view(dtype) for run in execution.runs]
