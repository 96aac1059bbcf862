"""Runs in which only chosen causes make anything undefined. The others give ordinary numbers.

With no cause kept, nothing undefined outlives the op that meets it, so each cause is seen by itself. With
some kept, the interpreter's own masks tell which outputs they reach, whatever the ops in between.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Hashable, Mapping, Set
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptoir.ir import Op
from ptoir.launch import Bytes, launch_args
from ptoir.rings import STEP
from ptoir.types import UI8, Scalar
from reference.arithmetic.values import Values
from reference.explain.arguments import GivenBuffer, Setup
from reference.explain.causes import Cause
from reference.interpreter.cells import ORDINARY_BYTE, Cells, Index, grown
from reference.interpreter.conversions import scalar_of
from reference.interpreter.errors import Exhausted
from reference.interpreter.machine import Handler, Machine, Number
from reference.interpreter.program import Program
from reference.numerics.formats import Mask

_UNWRITTEN, _WRITTEN = 0, np.iinfo(np.uint16).max
"""The marks of a tile's byte. Any other is the number of the op that clobbered it."""
_SCALAR_READS = ("pto.tgetval", "pto.load_scalar", "pto.local_array_get")
_ALLOCATIONS = ("pto.alloc_tile", "pto.alloc_multi_tile")


class MendedRun:
    """It runs when it is made, and stops after the work `until`.

    The first run of a launch keeps no cause, and is the `survey` of the later ones.
    """

    machine: Machine
    """That of the core that is running."""

    def __init__(
        self,
        setup: Setup,
        until: float = math.inf,
        survey: MendedRun | None = None,
        kept: Set[Cause] = frozenset(),
    ) -> None:
        self.until, self._survey, self._kept = until, survey, kept
        self.causes: dict[Cause, None] = {}
        """In the order in which they were met."""
        self.doubts: dict[Op | None, str] = {}
        """Why the result of each op was left open."""
        self._clobberers: dict[Op | None, int] = {}
        self._losses: dict[Hashable, tuple[Cause, Bytes]] = {}
        """The elements of each write that are undefined although its op read nothing undefined."""
        self._step, self._writes = (None, 0), 0
        machine_type, buffer_type, cells_type = _mending_types(self)
        program = copy.copy(setup.program)
        program.tile_cells = cells_type
        scalars = (arg.name for arg in launch_args(setup.kernel) if isinstance(arg.type, Scalar))
        mended = {
            name: 1 for name in scalars if name in setup.missing and self.mends(Cause("missing", detail=name))
        }
        self.run = replace(setup, program=program, given={**setup.given, **mended}).run(
            machine_type, buffer_type
        )

    def mends(self, cause: Cause) -> bool:
        self.causes[cause] = None
        return cause not in self._kept

    def mark_of_forgetting(self) -> int:
        op = self.machine.op
        if op and op.name in _ALLOCATIONS:
            return _UNWRITTEN
        return self._clobberers.setdefault(op, len(self._clobberers) + 1)

    def mended_marks(self, marks: NDArray[np.uint16]) -> Mask:
        """Return which of the elements that the current op reads are to count as defined."""
        reader, clobberers = self.machine.op, list(self._clobberers)
        causes = {
            mark: Cause("clobbered", clobberers[mark - 1], reader) if mark else Cause("unwritten", reader)
            for mark in np.unique(marks[marks != _WRITTEN]).tolist()
        }
        return np.isin(marks, [mark for mark, cause in causes.items() if self.mends(cause)])

    def written(self, values: Values, memory: object) -> Values:
        """Return what the current op writes, without what it has itself made undefined."""
        step: Any = self.machine.op, self.machine.work
        self._step, self._writes = step, self._writes + 1 if step == self._step else 0
        if values.undefined is None:
            return values
        shape = values.data.shape
        key, lost = (step, self._writes, shape), np.broadcast_to(values.undefined, shape)
        if not self._survey:
            self._losses[key] = self._own_cause(memory), np.packbits(lost)
        cause, bits = (self._survey or self)._losses.get(key, (None, None))
        if cause is None or bits is None or not self.mends(cause):
            return values
        return _mended(values, lost & np.unpackbits(bits, count=lost.size).view(np.bool_).reshape(shape))

    def _own_cause(self, memory: object) -> Cause:
        op, env = self.machine.op, self.machine.env
        if op is None or (
            "scratch" in op.roles and memory is getattr(env[op["scratch"]], "origin", [None])[0]
        ):
            return Cause("scratch")
        if op in self.doubts:
            return Cause("open", op, detail=self.doubts[op])
        # What a pop copies into its mat tile has gaps where a lane pushed nothing.
        is_gap = STEP.get(op.name) == "pop" and self.machine.member.core.kind == "cube"
        return Cause("unwritten" if is_gap else "values", op)


def _mended(values: Values, where: Mask) -> Values:
    """Floats get a moderate number, and integers 0, which is in range as an index and as an offset."""
    if not where.any():
        return values
    element, word = values.element, f"u{values.element.size}"
    ordinary = np.full(element.size, ORDINARY_BYTE * element.is_float, np.uint8).view(word)[0]
    data = np.where(where, ordinary, values.data.view(word)).view(values.data.dtype)
    undefined, bounded = (
        rest if mask is not None and (rest := mask & ~where).any() else None
        for mask in (values.undefined, values.bounded)
    )
    return Values(element, data, undefined, bounded, values.low, values.high)


def _scalar_loss(machine: Machine, op: Op) -> tuple[Cause, Number | None] | None:
    """Return why a read gave an undefined scalar and a number in its place, unless it inherited that."""
    if op.name == "pto.local_array_get":
        is_set = machine.integers(op, "indices") in machine.env[op["src"]]
        return None if is_set else (Cause("unwritten", op), 1)
    element = machine.intervals[op.result]
    cause = Cause("open", op, detail="it reads a number that is known only within bounds")
    return (cause, scalar_of(Values(element.element, element.data))) if element.undefined is None else None


def _mending_types(run: MendedRun) -> tuple[type[Machine], type[GivenBuffer], type[Cells]]:
    """Return the parts of a run that report to this one, so that other runs pay nothing for it."""

    def reading_a_scalar(handler: Handler) -> Handler:
        def handle(machine: Machine, op: Op) -> None:
            handler(machine, op)
            if machine.env[op.result] is None and (loss := _scalar_loss(machine, op)) and run.mends(loss[0]):
                machine.env[op.result] = loss[1]

        return handle

    class MendingMachine(Machine):
        def __init__(self, program: Program, handlers: Mapping[str, Handler], **options: Any) -> None:
            watched = {name: reading_a_scalar(handlers[name]) for name in _SCALAR_READS}
            super().__init__(program, {**handlers, **watched}, **options)
            run.machine = self

        def take_over(self, last: Machine) -> None:
            super().take_over(last)
            run.machine = self

        def spend(self, work: int, elements: int = 0) -> None:
            super().spend(work, elements)
            if self.work > run.until:
                raise Exhausted("the run has passed the op in question")

        def leave_open(self, cause: str, reason: str, *, miss: int = 1) -> None:
            super().leave_open(cause, reason, miss=miss)
            run.doubts.setdefault(self.op, cause)

    class MendingBuffer(GivenBuffer):
        def unknown_input(self, values: Values, where: Mask) -> Values:
            is_mended = where.any() and run.mends(Cause("missing", detail=self.name))
            return _mended(values, where) if is_mended else values.masked(where)

        def write(self, index: Index, values: Values) -> None:
            super().write(index, run.written(values.reinterpreted(self.element), self))
            if self.shadow and self.shadow.addend:  # The order of atomic additions may have cost more.
                places = self.places(index)
                self._cells.write(places, run.written(self._cells.read(places, self.element), self))

    class MendingCells(Cells):
        def __init__(self, size: int = 0) -> None:
            super().__init__(size)
            self._marks = np.zeros(self._data.size, np.uint16)

        def reserve(self, size: int) -> None:
            super().reserve(size)
            if self._marks.size < self._data.size:
                self._marks = grown(self._marks, self._data.size)

        def read(self, index: Index | slice, element: Scalar) -> Values:
            values = super().read(index, element)
            if values.undefined is None:
                return values
            return _mended(values, run.mended_marks(self._marks_of(element)[index].min(axis=-1)))

        def read_bits(self, index: Index) -> tuple[Mask, Mask]:
            bits, is_known = super().read_bits(index)
            return bits, is_known | run.mended_marks(self._marks[index]).repeat(8, axis=1)

        def write(self, index: Index | slice, values: Values) -> None:
            super().write(index, run.written(values, self))
            self._marks_of(values.element)[index] = _WRITTEN

        def forget(self, index: Index | slice, element: Scalar) -> None:
            super().forget(index, element)
            self._clobber(index, element)

        def keep_low_bits(self, index: Index, count: int) -> None:
            is_exact = self._is_exact_byte(index)
            super().keep_low_bits(index, count)
            self._clobber(index[is_exact], UI8)

        def _is_exact_byte(self, index: Index) -> Mask:
            lost = super().read(index, UI8).undefined
            return np.ones(index.shape, np.bool_) if lost is None else ~lost

        def _clobber(self, index: Index | slice, element: Scalar) -> None:
            """Bytes that were undefined already keep their first cause, unless their tile is a new one."""
            marks, mark = self._marks_of(element), run.mark_of_forgetting()
            marks[index] = np.where(marks[index] == _WRITTEN, mark, marks[index]) if mark else mark

        def _marks_of(self, element: Scalar) -> NDArray[np.uint16]:
            return self._marks.reshape(-1, element.size)

    return MendingMachine, MendingBuffer, MendingCells
