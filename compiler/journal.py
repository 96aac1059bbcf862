"""What each line of a marked kernel did in one launch. compiler/shim/runtime/journal.cpp writes it."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from compiler.results import Run
from compiler.trace import Core, core_of_block

Positions = NDArray[np.int64]

FULL = "journal: it is full"
"""The trap with which a launch ends that has done more than a journal holds."""
STORE = "store_scalar"
"""The name of a call that is an assignment to global memory."""

_ENTRY = np.dtype(
    [("kind", "i2"), ("core", "i2"), ("line", "i4"), ("turn", "i8"), ("words", "i8", 3), ("payload", "i8")]
)
Noted = IntEnum("Noted", "READ WRITE POISON OP SYNC TILE INTEGER REAL POINTER END", start=0)


@dataclass(frozen=True, eq=False)
class Touch:
    """Elements of `size` bytes, one for each sum of a row's and a column's offset."""

    memory: int
    """The number of a pointer argument, or below zero for a tile space of some core: see `space_of`."""
    origin: int
    size: int
    rows: Positions
    cols: Positions
    data: NDArray[np.uint8] | None
    """What a write left there, unless the journal had no more room for that."""
    is_poison: bool
    """Whether a `last_use` mark gave these bytes up."""

    @cached_property
    def span(self) -> tuple[int, int]:
        low, high = int(self.rows.min() + self.cols.min()), int(self.rows.max() + self.cols.max())
        return self.origin + low * self.size, self.origin + (high + 1) * self.size

    def positions(self) -> Positions:
        """Return the address of each byte, in the order of `data`."""
        starts = self.origin + np.add.outer(self.rows, self.cols) * self.size
        return np.ravel(np.add.outer(starts, np.arange(self.size)))

    def is_near(self, other: "Touch") -> bool:
        """Whether their spans overlap."""
        return self.memory == other.memory and self.span[0] < other.span[1] and other.span[0] < self.span[1]


class TileArgument(NamedTuple):
    memory: int
    address: int
    element_size: int


@dataclass(slots=True, eq=False)
class Call:
    """One execution of a line that issued an op, or stored a scalar."""

    line: int
    turn: int
    """How many lines had begun by then. A line on which a core waits for another begins again afterwards."""
    core: Core = field(default_factory=Core)
    name: str = ""
    tiles: list[TileArgument] = field(default_factory=list)
    reads: list[Touch] = field(default_factory=list)
    writes: list[Touch] = field(default_factory=list)


class Number(NamedTuple):
    """What a line gave its variable: a scalar, a pointer's offset, or a digest of a tile or a shape."""

    line: int
    turn: int
    value: tuple[int, int | float, int]
    """Its kind, the number, and what else tells it from others."""
    core: Core = Core()


def space_of(memory: int) -> int:
    """Return the shim's number of a tile space. The bits above it tell the cores that own one apart."""
    return ~memory & 15


@cache
def _core(code: int) -> Core:
    return core_of_block(code >> 10, code >> 2 & 255, code & 3)


class Journal:
    def __init__(self, run: Run, most_calls: int) -> None:
        """Read a run's journal, as far as so many calls: one that hangs has far more than are of use."""
        self._entries, self._payloads = np.frombuffer(run.journal[0], _ENTRY), run.journal[1]
        self.last_line, self.last_turn = (int(self._entries[key][-1]) for key in ("line", "turn"))
        self.calls: list[Call] = []
        self.idle: list[Call] = []
        """The executions of lines that named tiles and issued no op."""
        self.is_whole = not run.diagnostic.startswith(FULL)
        kinds = self._entries["kind"]
        call = Call(0, 0)
        for position in np.flatnonzero((kinds <= Noted.TILE) & (kinds != Noted.SYNC)):
            kind, core, line, turn, words, payload = self._entries[position].item()
            if turn != call.turn:
                if len(self.calls) >= most_calls:
                    self._entries, self.is_whole = self._entries[:position], False
                    break
                call = Call(line, turn, _core(core))
            if kind == Noted.TILE:
                self.idle += [call] * (not call.tiles and not call.name)
                call.tiles.append(TileArgument(*words.tolist()))
                continue
            if not call.name:
                call.name = words.tobytes().rstrip(b"\0").decode() if kind == Noted.OP else STORE
                self.calls.append(call)
                if call.tiles:
                    self.idle.pop()
            if kind != Noted.OP:
                memory, origin, size = words.tolist()
                touch = self._touch(memory, origin, size, payload, is_poison=kind == Noted.POISON)
                (call.reads if kind == Noted.READ else call.writes).append(touch)

    def event(self, position: int) -> tuple[int, int] | None:
        """Return the line and the turn of an event of the trace."""
        return self.events[position] if position < len(self.events) else None

    @cached_property
    def events(self) -> list[tuple[int, int]]:
        events = self._entries[np.isin(self._entries["kind"], (Noted.OP, Noted.SYNC))]
        return [*zip(events["line"].tolist(), events["turn"].tolist(), strict=True)]

    @cached_property
    def numbers(self) -> list[Number]:
        kinds = self._entries["kind"]
        noted = self._entries[(kinds >= Noted.INTEGER) & (kinds <= Noted.POINTER)]
        first, second = (np.ascontiguousarray(noted["words"][:, column]) for column in (0, 1))
        columns = (
            *(noted[key] for key in ("kind", "core", "line", "turn")),
            first,
            first.view(np.float64),
            second,
        )
        return [
            Number(line, turn, (kind, real if kind == Noted.REAL else integer, other), _core(core))
            for kind, core, line, turn, integer, real, other in zip(
                *(c.tolist() for c in columns), strict=True
            )
        ]

    @cached_property
    def series(self) -> dict[int, list[Number]]:
        """The numbers of each line."""
        found = defaultdict(list)
        for number in self.numbers:
            found[number.line].append(number)
        return dict(found)

    def _touch(self, memory: int, origin: int, size: int, start: int, *, is_poison: bool) -> Touch:
        rows, cols, has_data = np.frombuffer(self._payloads, np.int64, 3, start).tolist()
        offsets = np.frombuffer(self._payloads, np.int64, rows + cols, start + 24)
        start += 24 + offsets.nbytes
        data = np.frombuffer(self._payloads, np.uint8, rows * cols * size, start) if has_data else None
        return Touch(memory, origin, size, offsets[:rows], offsets[rows:], data, is_poison)
