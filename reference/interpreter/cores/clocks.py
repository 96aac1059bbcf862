"""Vector clocks, which tell what must have happened before an op under every schedule.

Only accesses to global memory are counted, so a clock has one entry for each pipe of each core that makes
them. An order that is left out here can only make a run look racy, never the reverse.
"""

from collections.abc import Iterable
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from ptoir.dialect import OPS
from ptoir.ir import Op
from reference.interpreter.cells import Cells
from reference.interpreter.handles import TileRef
from reference.rules.rule import pto

Clock = NDArray[np.int32]
"""Never changed once made."""

S, V, M, MTE1, MTE2, MTE3, FIX = (f"PIPE_{name}" for name in ("S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX"))
UNKNOWN = "an unknown pipe"
"""No flag names it, so only a full barrier or the tiles of its ops order them."""
COUNTED = (S, MTE2, MTE3, FIX, UNKNOWN)

_PIPE_OF_OP = {
    **dict.fromkeys(pto("load_scalar store_scalar tgetval tsetval"), S),
    **dict.fromkeys(pto("tload tprefetch"), MTE2),
    **dict.fromkeys(pto("mgather mscatter tci tprint"), UNKNOWN),
}
_MOVES = pto("tstore tmov textract tinsert")


def pipe_of(op: Op) -> str:
    """Return the pipe of a data op that stays within its core."""
    if op.name in _PIPE_OF_OP:
        return _PIPE_OF_OP[op.name]
    if op.name not in _MOVES:
        if OPS[op.name].family == "cube":
            return M
        return V if "dst" in op.roles and getattr(op["dst"].type, "loc", "") == "vec" else UNKNOWN
    source, target = op["src"].tile.loc, getattr(op["dst"].type, "loc", "gm")
    if source == "acc" or target == "scaling":
        return FIX
    return V if source == target == "vec" else MTE3 if target in ("gm", "mat") else MTE1


def joined(clocks: Iterable[Clock]) -> Clock:
    return reduce(np.maximum, clocks)


class Pipes:
    """What each pipe of one core knows to be complete. S issues every op, so all know what it does."""

    def __init__(self, number: int, cores: int) -> None:
        self._first = number * len(COUNTED)
        self._clocks: dict[str, Clock] = {S: np.zeros(cores * len(COUNTED), np.int32)}
        self._tiles: dict[Cells, dict[int, Clock]] = {}
        """Of the last op that wrote the tile at each address."""
        self._flags: dict[tuple[str, str, object], Clock] = {}

    def entry(self, pipe: str) -> int:
        """Return the position in a clock that counts a pipe's accesses."""
        return self._first + COUNTED.index(pipe)

    def now(self, pipe: str) -> Clock:
        issued = self._clocks[S]
        return np.maximum(self._clocks[pipe], issued) if pipe != S and pipe in self._clocks else issued

    def acquire(self, pipe: str, clock: Clock) -> None:
        self._clocks[pipe] = np.maximum(self.now(pipe), clock)

    def tick(self, pipe: str) -> Clock:
        """Count one more access on a pipe, and return its clock."""
        clock = self._clocks[pipe] = self.now(pipe).copy()
        clock[self.entry(pipe)] += 1
        return clock

    def drain(self) -> None:
        self._clocks = {S: joined(self._clocks.values())}

    def follow(self, pipe: str, tiles: Iterable[TileRef]) -> None:
        """Put an op after the last writers of its tiles, as correct sync within a core does."""
        for tile in tiles:
            if (written := self._tiles.get(tile.cells, {}).get(tile.address)) is not None:
                self.acquire(pipe, written)

    def wrote(self, pipe: str, tile: TileRef) -> None:
        self._tiles.setdefault(tile.cells, {})[tile.address] = self.now(pipe)

    def drop(self, cells: Cells) -> None:
        self._tiles.pop(cells, None)

    def set_flag(self, source: str, target: str, event: object) -> None:
        self._flags[source, target, event] = self.now(source)

    def wait_flag(self, source: str, target: str, event: object) -> None:
        if (clock := self._flags.pop((source, target, event), None)) is not None:
            self.acquire(target, clock)
