"""Slots of a multi-tile, named by expressions that a compiler may prove equal or apart, rightly or not."""

from ptofuzz.programs.generate import tiles
from ptofuzz.programs.generate.builder import Builder, whole
from ptofuzz.programs.generate.contention.pool import Name, Pool
from ptofuzz.programs.generate.data import RUNS
from ptoir.ir import Value
from ptoir.types import INDEX, MultiTile, Tile
from reference.geometry.slots import slot_pitch


class Turns:
    """A multi-tile, with a bit of the pool for each slot."""

    def __init__(self, b: Builder, pool: Pool, tile: Tile, count: int) -> None:
        self.b, self.count = b, count
        start = tiles.reserve(b, tile.loc, count * slot_pitch(tile)).start
        placing = tiles.placing(b, tile, whole(tile.shape), start)
        self._multi = b.define("pto.alloc_multi_tile", MultiTile(tile, count), "slots", **placing)
        self._first = pool.new_bits(count)
        self._arguments: list[Value] = []

    def _get(self, index: Value) -> Value:
        return self.b.define(
            "pto.multi_tile_get", self._multi.slots.slot, "slot", src=self._multi, slot=index
        )

    def constant(self, number: int) -> Name:
        return Name(self._get(self.b.constant(number)), self._first << number)

    def any(self) -> Name:
        """Name a slot, mostly as an earlier name was but for a constant, so that the two can be compared."""
        b = self.b
        if b.chance("constant-slot"):
            return self.constant(b.choices.below(self.count))
        modulus = b.choices.between(2, self.count) if b.chance("other-modulus") else self.count
        index = b.arith("remui", self._moved(self._base()), modulus, "turn")
        return Name(self._get(index), self._first * ((1 << self.count) - 1), is_certain=False)

    def _base(self) -> Value:
        b = self.b
        if b.loops and b.chance("slot-by-counter"):
            counter = (b.choices.pick(b.loops) if b.chance("turn-by-outer-loop") else b.loops[-1]).counter
            assert counter
            return counter
        if not self._arguments or b.chance("second-base"):
            self._arguments.append(
                b.argument(INDEX, [b.choices.below(self.count) for _ in range(RUNS)], "turn")
            )
        return b.choices.pick(self._arguments)

    def _moved(self, base: Value) -> Value:
        """Add a constant to the base, at times by way of a difference, which never goes below zero."""
        b, ahead = self.b, self.b.choices.between(0, self.count)
        if b.chance("turn-by-difference"):
            back = b.choices.between(1, self.count)
            return b.arith("subi", b.arith("addi", base, ahead + back), back)
        return b.arith("addi", base, ahead) if ahead else base
