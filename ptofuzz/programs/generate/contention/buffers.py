"""Global memory for a scene: one buffer for each kind of window, so that a transfer costs few ops."""

from dataclasses import dataclass
from typing import Literal

from ptofuzz.programs.generate import windows
from ptofuzz.programs.generate.builder import ONE, ZERO, Builder, Scope, Size
from ptofuzz.programs.generate.data import RUNS
from ptoir.ir import Value
from ptoir.types import Scalar, Tile, View
from reference.geometry.windows import LAYOUT_WORDS, GmLayout, preferred_layout
from reference.inputs import Integers, Style, Uniform

Role = Literal["in", "out", "io"]


@dataclass
class _Buffer:
    views: list[Value]
    """All start at the pointer, but the second, which starts one line further on."""
    pointer: Value
    lines: int = 0
    """How many rows the windows reach, or for DN how many columns."""


def _contents(tile: Tile) -> Style:
    """Return data that stays exact in a product, and that is a finite float under any other name."""
    if tile.loc != "vec":
        return Integers(-2, 2)
    return Uniform(-100, 100) if tile.element.is_float else Integers(1 << 28, 1 << 30)


class Buffers:
    """Windows of `in` and `out` lie apart. Those of `io` are loaded and stored, and overlap in any way."""

    def __init__(self, b: Builder) -> None:
        self.b = b
        self._buffers: dict[tuple[Role, Scalar, GmLayout, int], _Buffer] = {}

    def load(self, tile: Value) -> None:
        self.b.emit("pto.tload", src=self.window(tile.tile, self._role("in", tile)), dst=tile)

    def store(self, tile: Value, *, is_final: bool = False) -> None:
        self.b.emit(
            "pto.tstore", src=tile, dst=self.window(tile.tile, "out" if is_final else self._role("out", tile))
        )

    def _role(self, usual: Role, tile: Value) -> Role:
        return "io" if tile.tile.loc == "vec" and self.b.uses("shared-windows") else usual

    def window(self, tile: Tile, role: Role, element: Scalar | None = None) -> Value:
        """Return a window of the tile's valid shape, and by default of its element type."""
        b, layout, element = self.b, preferred_layout(tile), element or tile.element
        rows, cols = (size or 0 for size in tile.valid)
        lines, length = (rows, cols) if layout == "ND" else (cols, rows)
        key = role, element, layout, length + (role == "io")
        if key not in self._buffers:
            pointer = b.pointer(element, None if role == "out" else [_contents(tile)] * RUNS, role)
            count = 2 if role == "io" and b.chance("second-view") else 1
            self._buffers[key] = _Buffer(
                [b.value(View((None, None), element), "view") for _ in range(count)], pointer
            )
        buffer = self._buffers[key]
        line = self._line(buffer, role, lines)
        buffer.lines = max(buffer.lines, line.high + lines)
        along = Size.of(b.choices.below(2)) if role == "io" else ZERO
        axes = [windows.Axis(Size.of(size), at, ZERO, ZERO) for size, at in ((lines, line), (length, along))]
        planned = windows.Plan(layout, tuple(axes if layout == "ND" else axes[::-1]))
        return windows.partition(b, b.choices.pick(buffer.views), planned)

    def _line(self, buffer: _Buffer, role: Role, lines: int) -> Size:
        b, trip = self.b, self.b.scope.slot
        if role == "io":
            return b.choices.pick((ZERO, Size.of(lines - 1), Size.of(lines), trip))
        if role == "out" and trip.value and b.chance("window-for-each-trip"):
            start = b.arith("addi", b.arith("muli", trip.value, lines), buffer.lines, "start")
            return Size(buffer.lines, buffer.lines + trip.high * lines, start)
        return Size.of(buffer.lines)

    def declare(self) -> None:
        """Put the views in front of the scope's ops, now that their extents are known."""
        b = self.b
        with b.entering(front := Scope([])):
            for (_, _, layout, pitch), buffer in self._buffers.items():
                order = 1 if layout == "ND" else -1
                shape = [b.constant(buffer.lines), b.constant(pitch)][::order]
                strides = [b.constant(pitch), b.index(ONE)][::order]
                attrs = {"layout": LAYOUT_WORDS[layout]} if layout == "DN" or pitch == 1 else {}
                for number, view in enumerate(buffer.views):
                    src = buffer.pointer
                    if number:
                        src = b.define("pto.addptr", src.type, "base", src=src, offset=b.constant(pitch))
                    b.emit("pto.make_tensor_view", (view,), attrs, src=src, shape=shape, strides=strides)
        b.scope.ops[:0] = front.ops
