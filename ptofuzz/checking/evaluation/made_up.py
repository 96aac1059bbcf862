"""An account of the inputs that nobody gave."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ptoir.ir import Module
from ptoir.launch import Argument, Buffer, launch_args
from reference.explain import Outcome
from reference.results import ExpectedBuffer, Knowledge


class MadeUp(NamedTuple):
    inputs: Mapping[str, Argument]
    """The numbers, and the buffers that the run reads."""
    leftovers: tuple[str, ...]
    """The other buffers in which some of the first contents outlast the run."""

    @property
    def names(self) -> tuple[str, ...]:
        return *self.inputs, *self.leftovers

    def sentences(self) -> list[str]:
        found = []
        if self.inputs:
            listed = (
                f"%{name}" if isinstance(it, Buffer) else f"%{name} = {it}"
                for name, it in self.inputs.items()
            )
            found.append(f"these inputs were not given, and were made up: {', '.join(listed)}")
        if self.leftovers:
            names = ", ".join(f"%{name}" for name in self.leftovers)
            found.append(
                f"these were not given, so what the kernel does not write of them is filler: {names}"
            )
        return found


class MadeUpInputsWarning(UserWarning):
    """`ptofuzz.evaluate` has chosen inputs that were left out. `names` lists them."""

    def __init__(self, message: str, names: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.names = names


def made_up(module: Module, outcome: Outcome, absent: set[str]) -> MadeUp:
    """Return what a run has of the `absent` parameters. A wholly written output has nothing."""
    assert outcome.expectation
    launch, buffers = outcome.expectation.launch, outcome.expectation.buffers
    chosen = {name: given for name, given in launch.by_name(module).items() if name in absent}
    inputs = {
        name: it for name, it in chosen.items() if not isinstance(it, Buffer) or name in outcome.consulted
    }
    args = enumerate(zip(launch_args(module.function(launch.kernel)), launch.args, strict=True))
    leftovers = (
        arg.name
        for index, (arg, given) in args
        if isinstance(given, Buffer) and arg.name in chosen.keys() - inputs.keys()
        if _written_bytes(buffers[index]) < given.size
    )
    return MadeUp(inputs, tuple(leftovers))


def _written_bytes(buffer: ExpectedBuffer) -> int:
    written = (np.count_nonzero(each.knowledge != Knowledge.UNTOUCHED) for each in buffer.ranges)
    return int(sum(written)) * buffer.element.size
