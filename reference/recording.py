"""One run of the reference, with what each op read, wrote and computed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from ptoir.cores import Core
from ptoir.dialect import DATA_FAMILIES, OPS
from ptoir.ir import Block, Module, Op, Value
from ptoir.launch import Launch
from ptoir.rings import STEP
from ptoir.types import Scalar
from reference.arithmetic.values import Values
from reference.interpreter.buffers import GlobalBuffer, expected_range
from reference.interpreter.cells import Cells, Index
from reference.interpreter.cores.rings import last_entry
from reference.interpreter.cores.team import Member
from reference.interpreter.errors import REAL_LAUNCH
from reference.interpreter.handles import TileRef
from reference.interpreter.machine import Handler, Machine
from reference.interpreter.program import Program
from reference.interpreter.run import Run
from reference.judge import arguments
from reference.numerics.formats import Mask
from reference.results import ExpectedRange

_MOST_KEPT_BYTES = 128 << 20
_ONE_COLUMN = np.zeros(1, np.int64)


@dataclass(eq=False)
class Access:
    """Elements of some cells or of a buffer, one for each sum of a row's and a column's position."""

    memory: Cells | GlobalBuffer
    element: Scalar
    rows: Index
    cols: Index
    undefined: Mask | None = None
    """Of a read."""
    expected: ExpectedRange | None = None
    """What a write left there, unless the run had already written too much to keep."""

    @cached_property
    def span(self) -> tuple[int, int]:
        """In bytes."""
        low, high = int(self.rows.min() + self.cols.min()), int(self.rows.max() + self.cols.max())
        return low * self.element.size, (high + 1) * self.element.size

    def index(self) -> Index:
        return np.add.outer(self.rows, self.cols).ravel()

    def positions(self) -> Index:
        """Return the address of each byte, in a row for each element."""
        return np.add.outer(self.index() * self.element.size, np.arange(self.element.size))


class Frame(NamedTuple):
    """A block that is running."""

    holder: Op
    """The op that has the block in a region, or calls its function."""
    block: Block
    visit: int
    """Tells one execution of the holder from another."""
    trip: int
    """How many back edges that execution has taken."""


class Lineage(NamedTuple):
    """How a value came to name a tile."""

    allocation: Op | Value
    """The op that declared its bytes, or the kernel's argument."""
    visit: int
    through: frozenset[str] = frozenset()
    """The names of the ops that have handed it on."""


class TileOperand(NamedTuple):
    role: str
    cells: Cells
    address: int
    end: int
    element_size: int
    space: str
    lineage: Lineage


@dataclass(slots=True, eq=False)
class Step:
    """One execution of an op on tiles or on global memory."""

    op: Op
    number: int
    moment: int
    """Its position in the history."""
    frames: tuple[Frame, ...]
    tiles: list[TileOperand]
    reads: list[Access] = field(default_factory=list)
    writes: list[Access] = field(default_factory=list)
    core: Core | None = None
    """None if the launch has one core and no op that spans cores."""
    senders: Sequence[Step] = ()
    """Of a pop: the pushes that fed it."""


@dataclass
class _Strand:
    """Where one core is in the program."""

    core: Core | None
    step: Step | None = None
    frames: tuple[Frame, ...] = ()
    holders: list[tuple[Op, int, list[Block], list[int]]] = field(default_factory=list)
    lineages: dict[Value, Lineage] = field(default_factory=dict)


class Recording:
    """It runs when it is made."""

    def __init__(self, module: Module, launch: Launch, *, external: bool) -> None:
        self.steps: list[Step] = []
        self.history: list[tuple[Op | Block, Sequence[Any]]] = []
        """Each block as it begins and each op but a constant as it ends, with their arguments or results."""
        self.skipped_loops: list[int] = []
        """The moments at which a loop ends that made no trip."""
        self.cores: list[Core | None] = []
        """The core of each item of the history."""
        self.strand = _Strand(None)
        """That of the core that is running."""
        self._pushes: defaultdict[Hashable, list[Step]] = defaultdict(list)
        self._visits = count()
        self._by_handle: dict[int, tuple[object, Lineage]] = {}
        self._kept_bytes = 0
        machine_type, buffer_type, cells_type = _watched_types(self)
        program = Program(
            module, external=external, is_tolerant=True, tile_cells=cells_type, limits=REAL_LAUNCH
        )
        kernel, args = module.function(launch.kernel), arguments(module, launch)
        run = Run(
            program, kernel, args, blocks=launch.blocks, machine_type=machine_type, buffer_type=buffer_type
        )
        self.buffers: dict[object, int] = {buffer: index for index, buffer in run.buffers.items()}
        """The number of each buffer's argument."""

    def enter(self, block: Block, args: Sequence[Any]) -> None:
        self._log(block, args)
        holder = None
        if self.strand.holders:
            holder, visit, entered, trips = self.strand.holders[-1]
            if block in entered:
                del entered[entered.index(block) :]
                trips[0] += 1
            entered.append(block)
            self.strand.frames = (
                *self.strand.frames[: len(self.strand.holders) - 1],
                Frame(holder, block, visit, trips[0]),
            )
        for position, (value, handle) in enumerate(zip(block.args, args, strict=False)):
            if (
                holder
                and holder.name == "func.call"
                and (given := self.strand.lineages.get(holder.operands[position]))
            ):
                self.strand.lineages[value] = given
            else:
                self._hand_on(value, handle, holder)

    def execute(self, machine: Machine, op: Op, handler: Handler) -> None:
        if OPS[op.name].family in DATA_FAMILIES:
            self._execute_step(machine, op, handler)
        elif op.regions or op.name == "func.call":
            self._execute_holder(machine, op, handler)
        else:
            handler(machine, op)
        results = [machine.env[value] for value in op.results]
        self._log(op, results)
        for value, handle in zip(op.results, results, strict=True) if op.name not in STEP else ():
            self._hand_on(value, handle, op)

    def note(
        self, memory: Cells | GlobalBuffer, index: Index | slice, values: Values, is_write: bool
    ) -> None:
        if self.strand.step is None or isinstance(index, slice) or not index.size:
            return
        access = Access(memory, values.element, *_separated(index))
        if values.undefined is not None and not is_write:
            access.undefined = np.broadcast_to(values.undefined, index.shape).ravel()
        (self.strand.step.writes if is_write else self.strand.step.reads).append(access)

    def _log(self, place: Op | Block, numbers: Sequence[Any]) -> None:
        self.history.append((place, numbers))
        self.cores.append(self.strand.core)

    def _execute_step(self, machine: Machine, op: Op, handler: Handler) -> None:
        strand, tiles = self.strand, self._tiles(machine, op.roles, op.operands)
        strand.step = step = Step(
            op, len(self.steps), len(self.history), strand.frames, tiles, core=strand.core
        )
        if op.name not in STEP:
            self.steps.append(step)
        handler(machine, op)
        strand.step = None
        if op.name in STEP:
            self._place_ring_step(machine, step)
        # An op may go on to clobber what it wrote, so its result is what is there in the end.
        for write in step.writes if self._kept_bytes < _MOST_KEPT_BYTES else ():
            memory, index = write.memory, write.index()
            values = memory.read(index, write.element) if isinstance(memory, Cells) else memory.read(index)
            write.expected = expected_range(0, values, np.ones(index.size, np.bool_))
            self._kept_bytes += index.size * (1 + write.element.size + 16 * (values.bounded is not None))

    def _tiles(self, machine: Machine, roles: Sequence[str], values: Sequence[Value]) -> list[TileOperand]:
        lineages = self.strand.lineages
        return [
            TileOperand(
                role, tile.cells, tile.address, tile.end, tile.element.size, tile.type.loc, lineages[value]
            )
            for role, value in zip(roles, values, strict=True)
            if isinstance(tile := machine.env[value], TileRef)
        ]

    def _place_ring_step(self, machine: Machine, step: Step) -> None:
        """List a step that may have waited, now that it comes after all that it waited for."""
        op = step.op
        step.number, step.moment = len(self.steps), len(self.history)
        self.steps.append(step)
        if STEP[op.name] == "push":
            self._pushes[last_entry(machine, op)].append(step)
        elif STEP[op.name] == "pop":
            entry = op.result if op.results else op["dst"]
            if op.results:
                self._hand_on(entry, machine.env[entry], op)
            step.tiles = self._tiles(machine, ["dst"], [entry])
            step.senders = self._pushes[last_entry(machine, op)]

    def _execute_holder(self, machine: Machine, op: Op, handler: Handler) -> None:
        outside = self.strand.frames
        entered: list[Block] = []
        trips = [0]
        self.strand.holders.append((op, next(self._visits), entered, trips))
        handler(machine, op)
        self.strand.holders.pop()
        self.strand.frames = outside
        if op.name in ("scf.for", "scf.while") and not trips[0] and op.regions[-1] not in entered:
            self.skipped_loops.append(len(self.history))

    def _hand_on(self, value: Value, handle: object, op: Op | None) -> None:
        if not isinstance(handle, TileRef | list):  # A list holds the slots of a multi-tile.
            return
        known = self._by_handle.get(id(handle))
        source = op.get("src") if op else None
        lineage = known[1] if known else self.strand.lineages.get(source) if source else None
        if lineage is None or op is None:
            lineage = Lineage(op or value, next(self._visits))
        else:
            lineage = lineage._replace(through=lineage.through | {op.name})
        self.strand.lineages[value] = lineage
        self._by_handle.setdefault(id(handle), (handle, lineage))


def _separated(index: Index) -> tuple[Index, Index]:
    """Return rows and columns whose sums are these positions. Two short lists take far less room."""
    if index.ndim == 2:
        rows, cols = index[:, 0].copy(), index[0] - index[0, 0]
        if np.array_equal(rows[:, None] + cols, index):
            return rows, cols
    return index.ravel(), _ONE_COLUMN


def _watched_types(recording: Recording) -> tuple[type[Machine], type[GlobalBuffer], type[Cells]]:
    """Return the parts of a run that report to a recording, so that other runs pay nothing for it."""

    def watched(handler: Handler) -> Handler:
        return lambda machine, op: recording.execute(machine, op, handler)

    class WatchedMachine(Machine):
        def __init__(self, program: Program, handlers: Mapping[str, Handler], **options: Any) -> None:
            super().__init__(program, {name: watched(each) for name, each in handlers.items()}, **options)
            self._strand: _Strand | None = None

        def join(self, launch: Machine, member: Member, block: dict[str, int]) -> None:
            super().join(launch, member, block)
            self._strand = _Strand(member.core)

        def take_over(self, last: Machine) -> None:
            super().take_over(last)
            recording.strand = self._strand or _Strand(None)

        def run(self, block: Block, args: Sequence[Any] = ()) -> list[Any]:
            recording.enter(block, args)
            return super().run(block, args)

    class WatchedBuffer(GlobalBuffer):
        def read(self, index: Index) -> Values:
            recording.note(self, index, values := super().read(index), is_write=False)
            return values

        def write(self, index: Index, values: Values) -> None:
            recording.note(self, index, values.reinterpreted(self.element), is_write=True)
            super().write(index, values)

    class WatchedCells(Cells):
        def read(self, index: Index | slice, element: Scalar) -> Values:
            recording.note(self, index, values := super().read(index, element), is_write=False)
            return values

        def write(self, index: Index | slice, values: Values) -> None:
            recording.note(self, index, values, is_write=True)
            super().write(index, values)

    return WatchedMachine, WatchedBuffer, WatchedCells
