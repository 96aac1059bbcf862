"""Loading, storing and moving tiles. Every window has a pointer argument of its own."""

from collections.abc import Iterator
from contextlib import contextmanager

from ptofuzz.programs.generate import tiles, windows
from ptofuzz.programs.generate.builder import Builder, Live, Scope
from ptofuzz.programs.generate.data import RUNS, Data
from ptofuzz.programs.generate.windows import Plan
from ptoir.ir import Value
from ptoir.types import Scalar
from reference.geometry import tiles as geometry
from reference.geometry.windows import preferred_layout


def is_whole_boxes(tile: Live) -> bool:
    return all(
        size.static is not None and size.static % unit == 0
        for size, unit in zip(tile.valid, geometry.box(tile.value.tile), strict=True)
    )


def plan_for(b: Builder, tile: Live, element: Scalar) -> Plan:
    """A window that the tile can be loaded from, or if it is no mat tile, stored to."""
    loc, layout = tile.storage.loc, geometry.layout(tile.value.tile)
    if layout == "NZ" and (loc == "vec" or (_suits_nz(tile, element) and b.uses("nz-views", "transfer"))):
        return windows.plan(b, tile.valid, element, "NZ", "dense" if loc == "acc" else "split")
    gm = preferred_layout(tile.value.tile)
    if loc == "vec":
        return windows.plan(b, tile.valid, element, gm, "split")
    is_reboxed = loc == "mat" and layout in ("NZ", "ZN")
    if is_reboxed and b.arch == "a5" and b.uses("column-major", "mat_view"):
        gm = "DN"
    ranks: windows.Ranks = "units" if is_reboxed and b.uses("singleton-axes") else "leading"
    return windows.plan(b, tile.valid, element, gm, ranks)


def _suits_nz(tile: Live, element: Scalar) -> bool:
    if tile.storage.loc == "acc":
        return element.is_float and element.size > 1 and is_whole_boxes(tile)
    return is_whole_boxes(tile)


def view(b: Builder, tile: Live, planned: Plan, element: Scalar, data: Data | None, hint: str) -> Value:
    pointer = b.pointer(element, [data.contents] * RUNS if data else None, hint)
    return windows.make_view(b, pointer, planned, tile.value.tile)


def window(
    b: Builder, tile: Live, element: Scalar, data: Data | None, hint: str, planned: Plan | None = None
) -> Value:
    """Write a window for the tile onto a new buffer, by a plan of its own unless one is given."""
    planned = planned or plan_for(b, tile, element)
    return windows.partition(b, view(b, tile, planned, element, data, hint), planned)


def load(b: Builder, tile: Live, data: Data, planned: Plan | None = None) -> Live:
    source = window(b, tile, tile.element, data, "in", planned)
    b.emit("pto.tload", src=source, dst=tiles.write(b, tile, data.estimate))
    return tile


def store(b: Builder, tile: Live) -> Value:
    """Store a tile to a buffer of its own, and return the window."""
    target = window(b, tile, tile.element, None, "out")
    b.emit("pto.tstore", src=tiles.read(b, tile), dst=target)
    return target


def move(b: Builder, source: Live, target: Live) -> Live:
    b.emit("pto.tmov", src=tiles.read(b, source), dst=tiles.write(b, target, source.estimate))
    return target


def flush(b: Builder) -> None:
    """Store the results that would otherwise end with the scope, unseen."""
    for tile in b.scope.tiles:
        if tile.is_unread and tile.storage.loc == "vec":
            store(b, tile)


@contextmanager
def episode(b: Builder) -> Iterator[None]:
    """A scope that is no region: its tiles end with it, and others take their space."""
    with b.entering(Scope(b.scope.ops, b.scope.slot)):
        yield
        flush(b)
