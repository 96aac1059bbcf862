"""The steps of a walk on the cube core, whose tiles all hold one box of valid numbers."""

from collections.abc import Callable

import numpy as np

from ptofuzz.programs.generate import windows
from ptofuzz.programs.generate.contention.pool import Fits, Name
from ptofuzz.programs.generate.contention.walk import Walk
from ptofuzz.programs.generate.data import RUNS
from ptofuzz.programs.tile_types import whole
from ptoir.ir import Value
from ptoir.types import F16, F32, I8, UI64, Tile

SIDE = 16
BIAS, SCALING = whole("bias", F32, (1, SIDE)), whole("scaling", UI64, (1, SIDE))
_TIMES_ONE = np.full(SIDE, np.float32(1).view(np.uint32), np.uint64)
"""The words of a table that scales each column by 1."""


def _in(*locs: str) -> Fits:
    return lambda tile: tile.loc in locs


def _is_matrix(tile: Tile) -> bool:
    return tile.loc == "mat" and tile.element == F16


class CubeWalk(Walk):
    """A step that lacks an operand first takes the steps that bring one."""

    def fill(self, name: Name) -> None:
        if name.tile.loc == "mat":
            super().fill(name)
        elif name.tile.loc == "acc":
            self._multiply(name)
        elif name.tile.loc in ("left", "right"):
            self._feed(name)
        else:
            self._fill_table(name)

    def drain(self, name: Name) -> None:
        """Only an accumulator can be stored on both archs. Most factors have reached one by now."""
        if name.tile.loc == "acc":
            super().drain(name)

    def _operand(self, fits: Fits) -> Name | None:
        if found := self.pool.readable(fits):
            return self.pool.pick(found)
        target = self.pool.target(fits)
        if target:
            self.fill(target)
        return target if target and self.pool.is_defined(target) else None

    def _written(self, fits: Fits, write: Callable[[Name], object]) -> bool:
        if target := self.pool.target(fits):
            write(target)
        return bool(target)

    def load(self) -> bool:
        return self._written(_is_matrix, self.fill)

    def feed(self) -> bool:
        return self._written(_in(self.b.choices.pick(("left", "right"))), self._feed)

    def multiply(self) -> bool:
        return self._written(_in("acc"), self._multiply)

    def fill_table(self) -> bool:
        return self._written(_in("bias", "scaling"), self._fill_table)

    def _feed(self, target: Name) -> None:
        if not (mat := self._operand(_is_matrix)):
            return
        b, src, dst = self.b, self.pool.read(mat), self.pool.write(target)
        if mat.tile.shape == target.tile.shape and not b.uses("extracts"):
            b.emit("pto.tmov", src=src, dst=dst)
        else:
            b.emit("pto.textract", src=src, row=b.constant(0), col=b.constant(0), dst=dst)

    def _multiply(self, target: Name) -> None:
        lhs, rhs = self._operand(_in("left")), self._operand(_in("right"))
        if not lhs or not rhs:
            return
        b, pool, biases = self.b, self.pool, self.pool.readable(_in("bias"))
        factors = {"lhs": pool.read(lhs), "rhs": pool.read(rhs)}
        if pool.is_defined(target) and (target.bits & pool.unread or b.chance("accumulated")):
            b.emit("pto.tmatmul.acc", acc=target.value, **factors, dst=pool.write(target))
        elif biases:
            b.emit("pto.tmatmul.bias", **factors, bias=pool.read(pool.pick(biases)), dst=pool.write(target))
        else:
            b.emit("pto.tmatmul", **factors, dst=pool.write(target))

    def _fill_table(self, target: Name) -> None:
        """Load a row of mat, which other steps may then overwrite, and move it into the table."""
        row = whole("mat", target.tile.element, (1, SIDE))
        source = self.pool.target(row.__eq__) or self.pool.allocate(row)
        if not self.pool.is_defined(source) or self.b.chance("table-reloaded"):
            self.b.emit("pto.tload", src=self._row_window(source.value), dst=self.pool.write(source))
        self.b.emit("pto.tmov", src=self.pool.read(source), dst=self.pool.write(target))

    def _row_window(self, row: Value) -> Value:
        if row.tile.element != UI64:
            return self.buffers.window(row.tile, "in")
        planned = windows.dense(1, SIDE)
        pointer = self.b.pointer(UI64, [_TIMES_ONE] * RUNS, "words")
        return windows.partition(self.b, windows.make_view(self.b, pointer, planned, row.tile), planned)

    def store(self) -> bool:
        if not (acc := self._operand(_in("acc"))):
            return False
        tables = self.pool.readable(_in("scaling"))
        table = self.pool.read(self.pool.pick(tables)) if tables else None
        window = self.buffers.window(acc.tile, "out", I8 if table else None)
        self.b.emit("pto.tstore", src=self.pool.read(acc), fp=table, dst=window)
        return True

    def feed_back(self) -> bool:
        """Move a product into mat. Inside a loop its numbers would soon pass what f16 holds."""
        found = self.pool.readable(_in("acc"))
        if not found or len(self.b.loops) > 1:
            return False
        acc = self.pool.pick(found)
        if target := self.pool.target(lambda tile: _is_matrix(tile) and tile.shape == acc.tile.shape):
            self.b.emit("pto.tmov", src=self.pool.read(acc), dst=self.pool.write(target))
        return bool(target)
