"""Recipes that move vec tiles without computing."""

from ptofuzz.programs.generate import data, operands, sizes, tiles, transfers
from ptofuzz.programs.generate.builder import Builder, Live, Size, Valid
from ptofuzz.programs.generate.estimates import whole_range
from ptofuzz.programs.generate.recipes.elementwise import FORMULAS
from ptofuzz.programs.tile_types import granules
from ptoir.types import BF16, F16, F32, I8, I16, I32, I64, UI64
from reference.inputs import Edges


def tload(b: Builder) -> None:
    element = operands.pick_element(b)
    valid, span = operands.pick_valid(b, element), operands.pick_range(b, element)
    transfers.load(b, operands.destination(b, element, valid, span), data.uniform(span))


def tstore(b: Builder) -> None:
    transfers.store(b, operands.source(b))


def copy(b: Builder) -> None:
    """Load any bit patterns, in any layout that a vec tile has."""
    element = operands.pick_element(b, (*operands.ELEMENTS, I64, UI64))
    if element.size < 8 and b.uses("nz-views", "transfer"):
        shape = 16 * b.choices.between(1, 3), 32 // element.size * b.choices.between(1, 4)
        tile = tiles.new(b, "vec", element, "NZ", shape)
    else:
        valid = operands.pick_valid(b, element)
        tile = tiles.new_vec(b, element, valid, "DN" if b.uses("column-major", "copy") else "ND")
    transfers.load(b, tile, data.Data(whole_range(element), Edges()))


def reload(b: Builder) -> None:
    """Pass a tile through global memory, and then perhaps store over it."""
    tile = operands.source(b)
    window = transfers.store(b, tile)
    again = operands.destination(b, tile.element, tile.valid, tile.estimate, apart=(tile,))
    b.emit("pto.tload", src=window, dst=tiles.write(b, again, tile.estimate))
    if b.chance("store-after-reload"):
        b.emit("pto.tstore", src=tiles.read(b, operands.partner(b, tile, tile.valid)), dst=window)


def atomic_add(b: Builder) -> None:
    tile = operands.source(b, (F32, F16, BF16, I32, I16, I8), FORMULAS["pto.tadd"].accepts_first)
    before = data.uniform(operands.pick_range(b, tile.element, FORMULAS["pto.tadd"].accepts_second(tile)))
    target = transfers.window(b, tile, tile.element, before, "total")
    b.emit("pto.tstore", (), {"atomicType": "atomic_add"}, src=tiles.read(b, tile), dst=target)


def tmov(b: Builder) -> None:
    tile = operands.source(b)
    # Only a5 moves between different shapes.
    like = tiles.vec_type(b, tile.element, tile.valid) if b.arch == "a5" else tile.value.tile
    transfers.move(b, tile, tiles.allocate(b, like, tile.valid))


def corner(b: Builder, room: int, unit: int) -> Size:
    """An offset from 0 to `room` that is a multiple of `unit`."""
    last = room // unit * unit
    if b.uses("runtime-corners", "move"):
        return sizes.varying(b, 0, last, "corner", unit)
    return Size.of(last if b.chance("last-corner") else unit * b.choices.between(0, room // unit))


def _piece(b: Builder, whole: Live) -> tuple[Live, Valid]:
    """A new tile, and a corner at which its valid region lies in that of a larger tile."""
    tile = whole.value.tile
    valid, shape, at = [], [], []
    for available, extent, unit in zip(whole.valid, tile.shape, granules(tile), strict=True):
        valid.append(Size.of(sizes.edge(b, available.low)))
        shape.append(sizes.round_up(valid[-1].high, unit))
        at.append(corner(b, min(available.low - valid[-1].high, extent - shape[-1]), unit))
    return tiles.new_exact(b, tile.element, (shape[0], shape[1]), (valid[0], valid[1])), (at[0], at[1])


def textract(b: Builder) -> None:
    whole = operands.source(b, (F32, F16, BF16, I8))
    part, (row, col) = _piece(b, whole)
    src, dst = tiles.read(b, whole), tiles.write(b, part, whole.estimate)
    b.emit("pto.textract", src=src, row=b.index(row), col=b.index(col), dst=dst)


def tinsert(b: Builder) -> None:
    element = operands.pick_element(b, (F32, F16, BF16, I32, I8))
    whole = operands.fill(b, tiles.new_vec(b, element, operands.pick_valid(b, element)))
    part, (row, col) = _piece(b, whole)
    src = tiles.read(b, operands.fill(b, part))
    dst = tiles.write(b, whole, whole.estimate.join(part.estimate))
    b.emit("pto.tinsert", src=src, row=b.index(row), col=b.index(col), dst=dst)
