"""Recipes for casts between pointers and integers, which give one buffer several names."""

from ptofuzz.programs.generate import data, operands, scalars, tiles, windows
from ptofuzz.programs.generate.builder import Builder, Size
from ptofuzz.programs.generate.data import RUNS
from ptofuzz.programs.generate.estimates import whole_range
from ptoir.ir import Value
from ptoir.types import F16, F32, I8, I16, I32, I64, Pointer, Scalar

_INTEGERS = (I32, I16, I8, I64)


def _address(b: Builder, pointer: Value) -> Value:
    return b.define(b.pick_op(("pto.ptrtoint", "pto.castptr")), I64, "address", src=pointer)


def _pointer_at(b: Builder, pointer: Value, element: Scalar, position: int) -> Value:
    """A pointer to `element` that is `position` of those further on, by way of an integer."""
    own = pointer.pointer.element.size
    skipped = b.choices.between(0, 3)
    if skipped:
        pointer = b.define("pto.addptr", pointer.type, "base", src=pointer, offset=b.constant(skipped))
    address, distance = _address(b, pointer), position * element.size - skipped * own
    if distance:
        name = "addi" if distance > 0 else "subi"
        address = b.arith(name, address, scalars.among(b, I64, [abs(distance)] * RUNS), "address")
    return b.define(b.pick_op(("pto.inttoptr", "pto.castptr")), Pointer(element), "cast", src=address)


def through_an_integer(b: Builder) -> None:
    """Read or write a buffer as another type, at an address that is worked out in bytes."""
    own, seen = b.choices.pick(_INTEGERS), b.choices.pick(_INTEGERS)
    numbers = data.uniform(whole_range(I32 if own == I64 else own))
    buffer = b.pointer(own, [numbers.contents] * RUNS, "bytes")
    cast, offset = _pointer_at(b, buffer, seen, b.choices.between(0, 5)), b.constant(b.choices.between(0, 2))
    if b.chance("store-through-cast"):
        b.emit("pto.store_scalar", dst=cast, offset=offset, value=scalars.within(b, seen, data.MILD))
    else:
        scalars.store(b, b.define("pto.load_scalar", seen, "x", src=cast, offset=offset))


def aliased_buffer(b: Builder) -> None:
    """Store a tile through one name of a buffer and read it back through another, which needs a flag."""
    rows, cols = (size.high for size in operands.pick_valid(b))
    element, valid = b.choices.pick((F32, I32, F16, I16)), (Size.of(rows), Size.of(cols))
    tile, planned = operands.fill(b, tiles.new_vec(b, element, valid)), windows.dense(rows, cols)
    buffer = b.pointer(element, None, "out")

    def window(pointer: Value) -> Value:
        return windows.partition(b, windows.make_view(b, pointer, planned, tile.value.tile), planned)

    b.emit("pto.tstore", src=tiles.read(b, tile), dst=window(buffer))
    if b.chance("scalar-through-alias"):
        cast = _pointer_at(b, buffer, element, b.choices.below(rows * cols))
        scalars.store(b, b.define("pto.load_scalar", element, "x", src=cast, offset=b.constant(0)))
        return
    between = (
        _address(b, buffer)
        if b.chance("alias-by-integer")
        else b.define("pto.castptr", Pointer(I8), "bytes", src=buffer)
    )
    alias, copy = b.define("pto.castptr", buffer.type, "alias", src=between), tiles.new_like(b, tile)
    b.emit("pto.tload", src=window(alias), dst=tiles.write(b, copy, tile.estimate))


def tile_address(b: Builder) -> None:
    """Only a program that places its tiles knows their addresses."""
    tile = operands.source(b)
    pointer = b.define("pto.tile_buf_addr", Pointer(tile.element, "vec"), "start", src=tile.value)
    if skipped := b.choices.between(0, 2):
        pointer = b.define("pto.addptr", pointer.type, "start", src=pointer, offset=b.constant(skipped))
    scalars.store(b, _address(b, pointer))
