"""Recipes for single elements of tiles and of local arrays."""

from itertools import product

from ptofuzz.programs.generate import data, operands, scalars, sizes, tiles
from ptofuzz.programs.generate.builder import Builder, Live
from ptofuzz.programs.generate.data import RUNS
from ptofuzz.programs.generate.recipes.rearrange import valid_places
from ptoir.ir import Value
from ptoir.types import F16, F32, I8, I16, I32, I64, LocalArray

_ELEMENTS = [each for each in operands.ELEMENTS if each.kind in ("float", "signless")]
_EXPANDED = (F32, F16, I32, I16)


def _some_index(b: Builder, options: list[int]) -> Value:
    if b.uses("runtime-corners"):
        return sizes.at_run_time(b, [b.choices.pick(options) for _ in range(RUNS)], "at")
    return b.constant(options[-1] if b.chance("last-element") else b.choices.pick(options))


def _get(b: Builder, tile: Live) -> Value:
    offset = _some_index(b, valid_places(tile))
    return b.define("pto.tgetval", tile.element, "x", src=tiles.read(b, tile), offset=offset)


def tgetval(b: Builder) -> None:
    """Read one element, and send it to memory or back to the vector unit."""
    tile = operands.owner(b, _ELEMENTS)
    was_unread, value = tile.is_unread, _get(b, tile)
    tile.is_unread = was_unread and b.chance("stored-after-tgetval")
    if tile.element in _EXPANDED and b.chance("expanded-element"):
        dst = operands.destination(b, tile.element, operands.pick_valid(b), tile.estimate, apart=(tile,))
        b.emit("pto.texpands", scalar=value, dst=tiles.write(b, dst, tile.estimate))
    else:
        scalars.store(b, value)


def tsetval(b: Builder) -> None:
    tile = operands.owner(b, _ELEMENTS)
    span = operands.pick_range(b, tile.element)
    if not tiles.can_write(b, tile, span):
        tile = operands.fill(b, tiles.new_like(b, tile))
    for _ in range(b.choices.between(1, 2)):
        value = _get(b, tile) if b.chance("copied-element") else scalars.within(b, tile.element, span)
        offset = _some_index(b, valid_places(tile))
        b.emit("pto.tsetval", offset=offset, value=value, dst=tiles.write(b, tile, tile.estimate.join(span)))


def local_array(b: Builder) -> None:
    """Every element is set, one of them again, and then one is read."""
    element = b.choices.pick((I32, F32, I64, I16, I8, F16))
    shape = b.choices.pick(((3,), (1,), (2, 2), (2, 3)))
    array = b.define("pto.declare_local_array", LocalArray(shape, element), "array")

    def somewhere() -> list[Value]:
        return [_some_index(b, list(range(extent))) for extent in shape]

    for number, indices in enumerate(product(*map(range, shape)), 20):
        value = b.constant(float(number) if element.is_float else number, element)
        b.emit("pto.local_array_set", dst=array, indices=[b.constant(at) for at in indices], value=value)
    b.emit("pto.local_array_set", dst=array, indices=somewhere(), value=scalars.within(b, element, data.MILD))
    scalars.store(b, b.define("pto.local_array_get", element, "x", src=array, indices=somewhere()))
