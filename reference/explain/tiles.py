"""Copies of a named tile as a run writes it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ptoir.cores import Core
from ptoir.dialect import DATA_FAMILIES, OPS, outs_of
from ptoir.ir import Module, Op, Value
from ptoir.rings import STEP
from ptoir.types import Tile
from reference.arithmetic.values import Values
from reference.interpreter.cores.sharing import differing
from reference.interpreter.errors import Exhausted
from reference.interpreter.handles import TileRef
from reference.interpreter.machine import Handler, Machine
from reference.interpreter.program import Program

MOST_COPIES = 4096
"""Of one tile on one core, where every write is wanted."""


class Write(NamedTuple):
    """The valid region of a tile after one write."""

    number: int
    """From 1, on its core."""
    op: Op
    is_direct: bool
    """Otherwise the op only reads the tile, and finds what was written through another name."""
    values: Values


@dataclass(eq=False)
class TileWatch:
    """Which writes of a tile are wanted, and what a run then gave. Only those of one core are kept."""

    name: str
    line: int | None = None
    number: int | None = None
    """Of the write. Without it, the last one is kept, or with `keeps_all` every one."""
    keeps_all: bool = False
    place: Mapping[str, int] = field(default_factory=dict)
    """What the core's `rank`, `block` and `lane` must be."""

    core: Core | None = None
    """The first of those that write it."""
    writes: list[Write] = field(default_factory=list)
    counts: defaultdict[Core, int] = field(default_factory=lambda: defaultdict(int))
    """How often each core wrote it, at `line` if that is given."""
    lines: set[int] = field(default_factory=set)
    """Of all the ops that wrote it."""

    def clear(self) -> None:
        self.core, self.writes, self.counts, self.lines = None, [], defaultdict(int), set()

    def note(self, core: Core, op: Op, is_direct: bool, values: Values) -> None:
        line = op.position.line if op.position else 0
        self.lines.add(line)
        if self.line not in (None, line):
            return
        self.counts[core] += 1
        is_elsewhere = any(getattr(core, key) != number for key, number in self.place.items())
        if is_elsewhere or ("lane" in self.place and core.kind == "cube") or (self.core or core) < core:
            return
        if core != self.core:
            self.core, self.writes = core, []
        write = Write(self.counts[core], op, is_direct, values)
        if self.keeps_all:
            if len(self.writes) == MOST_COPIES:
                raise Exhausted(f"%{self.name} is written over {MOST_COPIES:,} times, too often to keep all")
            self.writes.append(write)
        elif self.number in (None, write.number):
            self.writes = [write]


def tile_names(module: Module) -> list[str]:
    """Return the names of the tiles that some op reads or writes, in the order of the text."""
    values = (value for op in module.walk() if _moves_data(op.name) for value in (*op.operands, *op.results))
    return list(dict.fromkeys(value.name for value in values if isinstance(value.type, Tile)))


def _moves_data(name: str) -> bool:
    return OPS[name].family in DATA_FAMILIES and STEP.get(name) != "free"


def watching(watches: Sequence[TileWatch]) -> type[Machine]:
    """Return a kind of machine that fills in these watches, starting afresh."""
    by_name: defaultdict[str, list[TileWatch]] = defaultdict(list)
    for watch in watches:
        watch.clear()
        by_name[watch.name].append(watch)

    class WatchingMachine(Machine):
        def __init__(self, program: Program, handlers: Mapping[str, Handler], **options: Any) -> None:
            own = {
                name: self._watched(each) if _moves_data(name) else each for name, each in handlers.items()
            }
            super().__init__(program, own, **options)
            self._last: dict[Value, tuple[TileRef, Values]] = {}

        def _watched(self, handler: Handler) -> Handler:
            def handle(machine: Machine, op: Op) -> None:
                named = [
                    (value, role in outs_of(op.name))
                    for role, value in zip(op.roles, op.operands, strict=True)
                    if value.name in by_name
                ]
                for value in (value for value, is_written in named if not is_written):
                    self._copy(op, value, is_direct=False)
                handler(machine, op)
                written = [value for value, is_written in named if is_written]
                for value in dict.fromkeys(
                    [*written, *(each for each in op.results if each.name in by_name)]
                ):
                    self._copy(op, value, is_direct=True)

            return handle

        def _copy(self, op: Op, value: Value, *, is_direct: bool) -> None:
            if not isinstance(tile := self.env[value], TileRef):
                return
            values, last = tile.read(), self._last.get(value)
            if not is_direct and last and last[0] is tile and _holds_still(last[1], values):
                return
            self._last[value] = tile, values
            core = self.member.core if hasattr(self, "member") else Core(0, 0, "vector", 0)
            for watch in by_name[value.name]:
                watch.note(core, op, is_direct, values)

    return WatchingMachine


def _holds_still(old: Values, new: Values) -> bool:
    return old.data.shape == new.data.shape and not np.any(differing(old, new))
