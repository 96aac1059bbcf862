"""Tiles that take turns, and the index expressions that say whose turn it is."""

from collections.abc import Callable
from dataclasses import replace
from itertools import cycle

from ptofuzz.programs.generate import scalars, tiles
from ptofuzz.programs.generate.builder import Builder, Live, Valid, whole
from ptofuzz.programs.generate.data import RUNS
from ptoir.dialect import TILE_SELECT
from ptoir.ir import Value
from ptoir.types import I64, INDEX, MultiTile, Tile
from reference.geometry.slots import slot_pitch

Turn = int | Value
"""Which slot: a number, or an index that is known at run time."""

_HANDLES = 3
"""No op here takes more tiles, so its operands never share a handle."""


class Slots:
    """Tiles of one type, as a multi-tile, as plain tiles to select from, or as addresses to rebind to."""

    def __init__(self, b: Builder, tile: Tile, count: int, valid: Valid | None = None) -> None:
        self.b, self.tile, self.count, self.valid = b, tile, count, valid or whole(tile.shape)
        self.storage = tiles.reserve(b, tile.loc, count * slot_pitch(tile))
        self.storage.is_shared = True
        self._name: Callable[[Turn], Value]
        if count == 1:
            self._name = self._plain()
        elif not b.syntax.has("multi-tiles") or b.uses("pto.tassign"):
            self._name = self._rebound()
        elif b.syntax.has("tile-select") and b.uses("selected-tiles"):
            self._name = self._selected()
        else:
            self._name = self._multi()

    def at(self, turn: Turn) -> Live:
        """Name a slot for the next op. Having a parent keeps it from being offered to other recipes."""
        whole_slot = Live(self._name(turn), self.valid, self.storage)
        return replace(whole_slot, parent=whole_slot)

    def _address(self, number: int) -> int:
        return self.storage.start + number * slot_pitch(self.tile)

    def _allocated(self, number: int) -> Value:
        return tiles.declare(self.b, self.tile, self.valid, self._address(number))

    def _plain(self) -> Callable[[Turn], Value]:
        only = self._allocated(0)
        return lambda _turn: only

    def _multi(self) -> Callable[[Turn], Value]:
        b = self.b
        operands = tiles.placing(b, self.tile, self.valid, self.storage.start)
        multi = b.define("pto.alloc_multi_tile", MultiTile(self.tile, self.count), "slots", **operands)

        def get(turn: Turn) -> Value:
            return b.define("pto.multi_tile_get", self.tile, "slot", src=multi, slot=_index(b, turn))

        early = {number: get(number) for number in range(self.count) if b.uses("early-slots")}
        return lambda turn: early[turn] if isinstance(turn, int) and turn in early else get(turn)

    def _selected(self) -> Callable[[Turn], Value]:
        b, plain = self.b, [self._allocated(number) for number in range(self.count)]

        def select(turn: Turn) -> Value:
            if isinstance(turn, int):
                return plain[turn]
            chosen = plain[0]
            for number, tile in enumerate(plain[1:], 1):
                is_its = scalars.compare(b, "eq", turn, number)
                chosen = b.define(TILE_SELECT, self.tile, "chosen", condition=is_its, lhs=tile, rhs=chosen)
            return chosen

        return select

    def _rebound(self) -> Callable[[Turn], Value]:
        b = self.b
        handles = cycle([self._handle() for _ in range(_HANDLES if b.uses("reused-handles") else 0)])

        def rebind(turn: Turn) -> Value:
            if isinstance(turn, int):
                address = b.constant(self._address(turn), I64)
            else:
                offset = b.arith(
                    "muli", b.define("arith.index_cast", I64, "x", src=turn), slot_pitch(self.tile)
                )
                address = b.arith("addi", offset, self.storage.start, "addr")
            handle = next(handles) if b.uses("reused-handles") else self._handle()
            return b.define("pto.tassign", self.tile, "bound", src=handle, addr=address)

        return rebind

    def _handle(self) -> Value:
        if None in self.tile.valid or self.b.chance("allocated-handle"):
            return self._allocated(0)
        return self.b.define("pto.declare_tile", self.tile, "handle")


def _index(b: Builder, turn: Turn) -> Value:
    return turn if isinstance(turn, Value) else b.constant(turn)


def turn_of(b: Builder, base: Value, ahead: int, count: int, *, is_signed: bool = False) -> Turn:
    """Write (base + ahead) mod count in one of the usual ways. With `is_signed`, the base may be negative."""
    if count == 1:
        return 0
    suits = {"remui": True, "remsi": not is_signed, "andi": count.bit_count() == 1}
    spelling = b.choices.pick([name for name in suits if suits[name]]) if b.uses("odd-turns") else "remui"

    def reduced(number: Value) -> Value:
        return b.arith(spelling, number, count - (spelling == "andi"), "turn")

    if ahead and b.uses("odd-turns", "stepwise"):
        now = reduced(base)
        is_flip = (count, ahead) == (2, 1)
        return (
            b.arith("subi", b.constant(1), now, "turn") if is_flip else reduced(b.arith("addi", now, ahead))
        )
    return reduced(b.arith("addi", base, ahead) if ahead else base)


def any_turn(b: Builder, count: int) -> Turn:
    """Pick a constant slot, one that an argument gives, or one that follows some enclosing loop."""
    if count == 1 or b.chance("constant-turn"):
        return b.choices.below(count)
    if not b.loops or b.chance("turn-as-argument"):
        return b.argument(INDEX, [b.choices.below(count) for _ in range(RUNS)], "turn")
    return turn_of(b, any_base(b), b.choices.below(count + 1), count, is_signed=True)


def any_base(b: Builder) -> Value:
    """Pick a number that moves with the loops, though maybe not by one in each trip, nor from zero."""
    loop = b.choices.pick(b.loops) if b.chance("turn-by-outer-loop") else b.loops[-1]
    assert loop.counter and loop.slot.value
    base = loop.slot.value if b.chance("turn-by-all-loops") else loop.counter
    if b.uses("odd-turns", "scaled"):
        return b.arith(b.choices.pick(("muli", "divui")), base, 2)
    return base
