"""A launch whose arguments may be left out. What is left out is undefined, and never made up."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ptoir.ir import Function, Value
from ptoir.launch import BLOCKS, DEFAULTS, Argument, Buffer, block_queries, launch_args
from ptoir.types import I64, Pointer
from reference.arithmetic.values import Values
from reference.inputs.bindings import checked_buffer, checked_number
from reference.interpreter.buffers import Contents, GlobalBuffer
from reference.interpreter.cells import Index
from reference.interpreter.machine import Machine
from reference.interpreter.program import Program
from reference.interpreter.run import Run
from reference.numerics import dtype_of
from reference.numerics.formats import Array, Mask


class GivenBuffer(GlobalBuffer):
    """A buffer whose first contents may be unknown."""

    missing: frozenset[str] = frozenset()
    """The arguments that were left out."""
    is_consulted = False
    """Whether an op has read an element that the run had not written."""
    reach = 0
    """How many elements it must have for the accesses so far."""

    def claim(self, first: int, last: int) -> None:
        self.reach = max(self.reach, last + 1)
        super().claim(first, last)

    def read(self, index: Index) -> Values:
        values = super().read(index)
        is_missing = self.name in self.missing
        if self.is_consulted and not is_missing:
            return values
        places = self.places(index)
        is_input = ~self._is_written[places]
        self.is_consulted |= bool(is_input.any())
        return self.unknown_input(values, is_input) if is_missing else values

    def unknown_input(self, values: Values, where: Mask) -> Values:
        return values.masked(where)


@dataclass(frozen=True)
class Setup:
    """All that the runs of one launch share."""

    program: Program
    kernel: Function
    given: Mapping[str, Argument]
    sizes: Mapping[str, int]
    """In bytes, of buffers that were left out. The others are as long as the run needs."""
    growing: str | None = None
    """A given buffer that goes on with zeros."""

    @property
    def missing(self) -> tuple[str, ...]:
        return tuple(arg.name for arg in launch_args(self.kernel) if arg.name not in self.given)

    def run(self, machine_type: type[Machine] = Machine, buffer_type: type[GivenBuffer] = GivenBuffer) -> Run:
        module = self.program.module
        args = [self._argument(arg) for arg in (*launch_args(self.kernel), *block_queries(module))]
        blocks = checked_number(Value(I64, BLOCKS), self.given.get(BLOCKS, 1))
        aware = type(buffer_type.__name__, (buffer_type,), {"missing": frozenset(self.missing)})
        return Run(
            self.program, self.kernel, args, blocks=int(blocks), machine_type=machine_type, buffer_type=aware
        )

    def _argument(self, arg: Value) -> Any:
        """A scalar that was left out is None, as any undefined one is."""
        given = self.given.get(arg.name)
        if not isinstance(arg.type, Pointer):
            default = DEFAULTS[arg.name] if arg in block_queries(self.program.module) else None
            return default if given is None else checked_number(arg, given)
        zeros = partial(_zeros, dtype_of(arg.type.element))
        if given is not None:
            return Contents(checked_buffer(arg, given), zeros if arg.name == self.growing else None)
        if arg.name in self.sizes and arg.name != self.growing:
            return Contents(checked_buffer(arg, Buffer(self.sizes[arg.name], ())))
        return Contents(fill=zeros)


def _zeros(dtype: np.dtype[Any], positions: Index) -> Array:
    return np.zeros(positions.size, dtype)
