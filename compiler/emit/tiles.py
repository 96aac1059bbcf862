"""Tiles in C++. The type of a sub-tile is as wide as its parent, so that it keeps the parent's strides."""

from functools import lru_cache, partial
from itertools import product

from compiler.emit.cpp import Quantity, camel, dot, element_type, text
from compiler.emit.writer import Emitter, TileRef, Writer
from compiler.flow import Flow
from compiler.scales import side_of
from compiler.storage import BLOCK, box, dense_pitch, is_one_line, pitch_axis
from ptoir.ir import Op, Value
from ptoir.types import Tile

NOWHERE = -BLOCK
"""The address of a tile that has none yet, so that a use of it traps."""

_COMPACT = ("Null", "Normal", "RowPlusOne")


def keeps_pitch(op: Op) -> bool:
    """Whether the result of an op lies in memory with the strides of its source."""
    if op.name == "pto.bitcast":
        same_size = op["src"].tile.element.size == op.result.tile.element.size
        return same_size and op["src"].tile.shape == op.result.tile.shape
    return op.name in ("pto.subset", "pto.subview", "pto.tassign") and not is_one_line(op.result.tile)


def _pitches(flow: Flow, value: Value) -> list[int]:
    found = set()
    seen = {value}
    pending = [value]
    while pending:
        for origin in flow.origins(pending.pop()):
            op = flow.definitions[origin]
            if not keeps_pitch(op):
                found.add(dense_pitch(origin.tile))
            elif op["src"] not in seen:
                seen.add(op["src"])
                pending.append(op["src"])
    return sorted(found)


def frame(tile: Tile, pitch: Quantity) -> tuple[int, int]:
    """The Rows and Cols of the C++ type."""
    assert isinstance(pitch, int)
    return (tile.shape[0], pitch) if pitch_axis(tile) == 1 else (pitch, tile.shape[1])


@lru_cache(maxsize=1024)
def spelling(tile: Tile, pitch: Quantity) -> str:
    rows, cols = frame(tile, pitch)
    # The ISA has no static valid size of 0, but takes one at run time.
    valid_rows, valid_cols = (extent or -1 for extent in tile.valid)
    side = side_of(tile) if tile.loc == "scaling" else None
    loc = f"scale_{side}" if side else tile.loc
    return (
        f"Tile<TileType::{camel(loc)}, {element_type(tile.element)}, {rows}, {cols}, "
        f"BLayout::{camel(tile.blayout)}, {valid_rows}, {valid_cols}, SLayout::{camel(tile.slayout)}, "
        f"{tile.fractal}, PadValue::{camel(tile.pad)}, CompactMode::{_COMPACT[tile.compact]}>"
    )


def declare(writer: Writer, ref: TileRef) -> str:
    """A new C++ tile, for a reference whose pitch is known."""
    name = writer.fresh()
    given = ", ".join(
        text(size) for size, static in zip(ref.valid, ref.type.valid, strict=True) if not static
    )
    type = writer.alias(spelling(ref.type, ref.pitch))
    arguments = writer.surface.construction.format(type=type, arguments=given) if given else ""
    writer.line(f"{type} {name}{arguments};")
    if ref.address != NOWHERE:  # pto-isa's simulator pops into whatever address a tile has.
        writer.call("TASSIGN", (name, writer.surface.address.format(text(ref.address))))
    return name


def bind(writer: Writer, value: Value, ref: TileRef) -> None:
    """Make a value stand for a tile. Its type overrides `ref.valid` on the static axes."""
    hold = partial(writer.variable, "int64_t") if writer.is_resizable(value) else writer.settle
    rows, cols = (
        hold(size) if static is None else static
        for size, static in zip(ref.valid, ref.type.valid, strict=True)
    )
    pitches = [ref.pitch] if isinstance(ref.pitch, int) else _pitches(writer.flow, value)
    objects = {
        pitch: declare(writer, TileRef(ref.type, ref.address, (rows, cols), pitch))
        for pitch in pitches
        if value in writer.data_operands
    }
    pitch = pitches[0] if len(pitches) == 1 else ref.pitch
    address = writer.variable("int64_t", ref.address) if value in writer.flow.rebound else ref.address
    writer.tiles[value] = TileRef(ref.type, address, (rows, cols), pitch, ref.identity, objects)


def address_of(ref: TileRef, row: Quantity, col: Quantity) -> Quantity:
    """Of an element, which in a boxed tile is the first of its box."""
    along = pitch_axis(ref.type)
    offsets, size = (row, col), ref.type.element.size
    return dot(
        (ref.address, 1),
        (offsets[1 - along], dot((ref.pitch, size))),
        (offsets[along], box(ref.type)[1 - along] * size),
    )


def name_of(writer: Writer, value: Value) -> str:
    ref = writer.tiles[value]
    assert isinstance(ref.pitch, int)
    return ref.objects[ref.pitch]


def type_of(writer: Writer, value: Value) -> str:
    ref = writer.tiles[value]
    return writer.alias(spelling(ref.type, ref.pitch))


def for_each_pitch(emitter: Emitter) -> Emitter:
    """Control flow may merge tiles of different pitches, which differ in C++ type: emit the op for each."""

    def emit(writer: Writer, op: Op) -> None:
        tiles = dict.fromkeys(value for value in op.operands if isinstance(value.type, Tile))
        undecided = [value for value in tiles if not isinstance(writer.tiles[value].pitch, int)]
        if not undecided:
            emitter(writer, op)
            return
        refs = [writer.tiles[value] for value in undecided]
        for pitches in product(*(ref.objects for ref in refs)):
            tests = (f"{ref.pitch} == {pitch}" for ref, pitch in zip(refs, pitches, strict=True))
            with writer.scope(f"if ({' && '.join(tests)})"):
                for value, ref, pitch in zip(undecided, refs, pitches, strict=True):
                    writer.tiles[value] = ref._replace(pitch=pitch)
                emitter(writer, op)
        writer.tiles.update(zip(undecided, refs, strict=True))

    return emit
