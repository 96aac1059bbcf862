"""Rules on tload and tstore. They see a program whose GM layouts and singleton axes are marked."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from compiler.flow import Flow
from compiler.scales import WINDOW_LAYOUTS, scale_layout
from compiler.storage import BLOCK, is_boxed, tile_format
from compiler.verify.rule import Check, Rules, elements, pto, shown
from compiler.windows import (
    LAYOUT,
    Extents,
    differ,
    exceeds,
    product,
    transfer_operands,
    view_of,
    window_axes,
    window_strides,
)
from ptoir.ir import Op, Value
from ptoir.types import Extent, Tile

RULES = Rules()

_TRANSFERS = pto("tload tstore")
_ALIKE = ("nd-nd", "dn-dn", "nz-nz")
_BOXING = ("nd-nz", "dn-zn", "dn-nz")
_PAIRS = {
    ("a3", "pto.tload"): {"vec": _ALIKE, "mat": (*_ALIKE, "nd-nz", "dn-zn")},
    ("a5", "pto.tload"): {"vec": _ALIKE, "mat": (*_ALIKE, *_BOXING)},
    ("a3", "pto.tstore"): {"vec": _ALIKE, "mat": _ALIKE, "acc": ("nd", "nz")},
    ("a5", "pto.tstore"): {"vec": _ALIKE, "acc": ("nd", "nz")},
}
"""By the tile's loc: the GM layout and, except from acc, the tile's."""

_A3_ELEMENTS = elements("8 16 32 64 f16 bf16 f32")
_ATOMIC_ELEMENTS = elements("i8 i16 i32 f16 bf16 f32")


class _Transfer(NamedTuple):
    window: Value
    tile: Tile
    pair: str
    axes: Extents
    loads: bool


@lru_cache(maxsize=1)  # Each rule asks about the same op in turn.
def _transfer(flow: Flow, op: Op) -> _Transfer:
    window, operand = transfer_operands(op)
    tile = operand.tile
    pair = op.attrs[LAYOUT] if tile.loc == "acc" else f"{op.attrs[LAYOUT]}-{tile_format(tile)}"
    return _Transfer(window, tile, pair, window_axes(flow, window), op.name == "pto.tload")


def _on_known_pairs(check: Callable[[Flow, _Transfer], str | None]) -> Check:
    def checked(flow: Flow, op: Op) -> str | None:
        transfer = _transfer(flow, op)
        return (
            check(flow, transfer) if transfer.pair in _PAIRS[flow.arch, op.name][transfer.tile.loc] else None
        )

    return checked


@RULES.add("transfer-loc", *_TRANSFERS)
def _loc(flow: Flow, op: Op) -> str | None:
    loc, allowed = transfer_operands(op)[1].tile.loc, _PAIRS[flow.arch, op.name]
    return (
        None if loc in allowed else f"expects a tile in {' or '.join(allowed)} on {flow.arch}, but got {loc}"
    )


@RULES.add("transfer-dtype", *_TRANSFERS)
def _dtype(flow: Flow, op: Op) -> str | None:
    window, operand = transfer_operands(op)
    tile = operand.tile
    if tile.loc == "acc":
        return None
    if tile.element.size != window.view.element.size:
        return f"expects one element size, but got {tile} and {window.type}"
    pads = flow.arch == "a5" and op.name == "pto.tload" and tile.pad in ("max", "min")
    too_wide = tile.element.size == 8 and (is_boxed(tile) or pads)
    if too_wide or (flow.arch == "a3" and tile.element not in _A3_ELEMENTS):
        return f"does not take the element type of {tile} on {flow.arch}"
    return None


@RULES.add("transfer-layout", *_TRANSFERS)
def _layout(flow: Flow, op: Op) -> str | None:
    _, tile, pair, _, loads = _transfer(flow, op)
    if scale_layout(op) or op.attrs[LAYOUT] in WINDOW_LAYOUTS.values():
        return None
    if pair in _PAIRS[flow.arch, op.name][tile.loc] or (not loads and tile.loc != "acc" and 1 in tile.shape):
        return None
    return f"cannot pair the GM layout {op.attrs[LAYOUT].upper()} with {tile} on {flow.arch}"


@RULES.add("transfer-axes", *_TRANSFERS)
@_on_known_pairs
def _axes(flow: Flow, transfer: _Transfer) -> str | None:
    leading = transfer.axes[:3]
    if transfer.pair in _BOXING and view_of(flow, transfer.window) is not None:
        broken = leading != (1, 1, 1)
    else:
        broken = transfer.pair == "nd" and flow.arch == "a3" and any(differ(axis, 1) for axis in leading)
    return (
        f"expects a two-dimensional window for a boxed tile, but got {shown(transfer.axes)}"
        if broken
        else None
    )


@RULES.add("transfer-fractal", *_TRANSFERS)
@_on_known_pairs
def _fractal(flow: Flow, transfer: _Transfer) -> str | None:
    height, width = transfer.axes[3:]
    wanted = BLOCK // transfer.window.view.element.size
    accumulator_wide = transfer.tile.loc == "acc" and (wanted, width) == (8, 16)
    if transfer.pair.startswith("nz") and (
        differ(height, 16) or (differ(width, wanted) and not accumulator_wide)
    ):
        return f"expects an NZ window to end in 16x{wanted}, but got {shown(transfer.axes)}"
    return None


def _folded(layout: str, axes: Extents) -> tuple[Extent, Extent]:
    d0, d1, d2, d3, d4 = axes
    if layout == "nz":
        return product(d2, d3), product(d0, d1, d4)
    return (d3, product(d0, d1, d2, d4)) if layout == "dn" else (product(d0, d1, d2, d3), d4)


@RULES.add("store-window", "pto.tstore")
@RULES.add("load-window", "pto.tload")
@_on_known_pairs
def _window(flow: Flow, transfer: _Transfer) -> str | None:
    folded = _folded(transfer.pair[:2], transfer.axes)
    if any(map(differ, folded, transfer.tile.valid)):
        return (
            f"expects the window, {shown(folded)} when folded, to equal the valid shape, "
            f"but got {transfer.window.type} and {transfer.tile}"
        )
    return None


def _limits(flow: Flow, transfer: _Transfer) -> list[tuple[str, Extent, int]]:
    """The numbers that the hardware holds in a narrow field."""
    (rows, cols), pair, axes = transfer.tile.shape, transfer.pair, transfer.axes
    if transfer.tile.loc == "acc":
        return [("columns", cols, 4095), ("rows", rows if pair == "nd" else None, 8192)]
    if flow.arch != "a3":
        return []
    if pair in _BOXING:
        return [
            (
                "elements between lines",
                window_strides(flow, transfer.window)[3 if pair == "nd-nz" else 4],
                65535,
            )
        ]
    into_vec = transfer.loads and pair == "nd-nd" and transfer.tile.loc == "vec"
    bursts = axes[{"nd-nd": 3, "dn-dn": 4, "nz-nz": 1}[pair]]
    return [("bursts", bursts, 4095), ("rows", rows if into_vec else None, 4095)]


@RULES.add("transfer-extent", *_TRANSFERS)
@_on_known_pairs
def _extent(flow: Flow, transfer: _Transfer) -> str | None:
    for what, number, limit in _limits(flow, transfer):
        if exceeds(number, limit):
            return f"expects at most {limit} {what}, but got {number}"
    return None


@RULES.add("transfer-burst", *_TRANSFERS)
@_on_known_pairs
def _burst(flow: Flow, transfer: _Transfer) -> str | None:
    tile = transfer.tile
    if flow.arch != "a3" or tile.loc != "mat" or transfer.pair not in ("nd-nd", "dn-dn"):
        return None
    lines, length = (
        (tile.shape[0], transfer.axes[4]) if transfer.pair == "nd-nd" else (tile.shape[1], transfer.axes[3])
    )
    burst = (length or 0) * tile.element.size
    if burst % BLOCK and not (transfer.loads and lines == 1):
        return f"expects bursts of a multiple of {BLOCK} bytes for a mat tile on a3, but got {burst}"
    return None


@RULES.add("atomic-dtype", "pto.tstore")
def _atomic(flow: Flow, op: Op) -> str | None:
    element = op["dst"].view.element
    if op.attrs.get("atomicType") == "atomic_add" and element not in _ATOMIC_ELEMENTS:
        return f"has no atomic_add for {element}"
    return None
