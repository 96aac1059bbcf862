"""Pointers, views of global memory, allocations and the aliases of tiles."""

from compiler.emit.cpp import Quantity, clamp, dot, element_type, text
from compiler.emit.tiles import address_of, bind, keeps_pitch
from compiler.emit.writer import Emitter, TileRef, ViewRef, Writer
from compiler.scales import LINES, WINDOW_LAYOUTS
from compiler.storage import dense_pitch, footprint, slot_of
from compiler.windows import RANK, extents, moved, padded, window_axes
from ptoir.ir import Op, Value
from ptoir.types import Scalar


def advanced(pointer: str, element: Scalar, offset: Quantity) -> str:
    # A 4-bit element is half of what its pointer counts.
    return f"{pointer} + {text(offset)}{' / 2' if element.bits == 4 else ''}"


def _addptr(writer: Writer, op: Op) -> None:
    writer.define(
        op.result, advanced(writer[op["src"]], op.result.pointer.element, writer.quantity(op["offset"]))
    )


def _sizes(writer: Writer, op: Op, role: str) -> tuple[Quantity, ...]:
    known = extents(writer.flow, op)
    return tuple(
        writer[value] if size is None else size for value, size in zip(op.all(role), known, strict=True)
    )


def _make_tensor_view(writer: Writer, op: Op) -> None:
    shape, strides = _sizes(writer, op, "shape"), writer.quantities(op.all("strides"))
    outer = writer.settle(dot((shape[0], strides[0]))) if len(shape) < RANK else 0
    pointer = writer[op["src"]]
    if op.result in writer.flow.rebound:
        pointer = writer.variable("auto", pointer)
    writer.views[op.result] = ViewRef(pointer, padded(shape, 1), padded(strides, outer))


def _partition_view(writer: Writer, op: Op) -> None:
    view = writer.views[op["src"]]
    offset = dot(*zip(padded(writer.quantities(op.all("offsets")), 0), view.strides, strict=True))
    pointer = view.pointer
    if offset != 0 or op["src"] in writer.flow.rebound:
        pointer = writer.variable("auto", advanced(pointer, op.result.view.element, offset))
    sizes = padded(_sizes(writer, op, "sizes"), 1)
    writer.views[op.result] = ViewRef(pointer, moved(sizes, op), moved(view.strides, op))


def _five(template: str, entries: tuple[Quantity, ...]) -> tuple[str, str]:
    """A Shape or Stride type, and the arguments for its run-time entries."""
    static = [entry if isinstance(entry, int) and entry >= 0 else -1 for entry in entries]
    given = (text(entry) for entry, fixed in zip(entries, static, strict=True) if fixed == -1)
    return f"pto::{template}<{', '.join(map(str, static))}>", ", ".join(given)


def _known_sizes(writer: Writer, window: Value) -> tuple[Quantity, ...]:
    """A merged window carries every size in a variable, but the ISA wants to see those that are fixed."""
    sizes = writer.views[window].sizes
    if window not in writer.flow.incoming:
        return sizes
    options = zip(*(window_axes(writer.flow, origin) for origin in writer.flow.origins(window)), strict=True)
    return tuple(
        seen[0] if seen[0] is not None and len(set(seen)) == 1 else size
        for size, seen in zip(sizes, options, strict=True)
    )


def _boxed_axes(
    sizes: tuple[Quantity, ...], layout: str
) -> tuple[tuple[Quantity, ...], tuple[Quantity, ...]]:
    """Return the sizes and strides of a matrix of scales whose bytes are boxes, without gaps."""
    lines, groups = sizes[3:] if layout == WINDOW_LAYOUTS["left"] else reversed(sizes[3:])
    blocks, pairs = (
        -(-size // unit) if isinstance(size, int) else f"({size} + {unit - 1}) / {unit}"
        for size, unit in ((lines, LINES), (groups, 2))
    )
    return (1, blocks, pairs, LINES, 2), (0, dot((pairs, 2 * LINES)), 2 * LINES, 2, 1)


def global_tensor(writer: Writer, window: Value, layout: str) -> tuple[str, str]:
    """Declare a GlobalTensor; give its type and its name."""
    view = writer.views[window]
    axes, steps = _known_sizes(writer, window), view.strides
    if layout in WINDOW_LAYOUTS.values() and len(window.view.shape) == 2:
        axes, steps = _boxed_axes(axes, layout)
    shape, sizes = _five("Shape", axes)
    stride, strides = _five("Stride", steps)
    element = element_type(window.view.element)
    type = writer.alias(f"GlobalTensor<{element}, {shape}, {stride}, pto::Layout::{layout.upper()}>")
    name = writer.fresh()
    dynamic = f", {{{sizes}}}, {{{strides}}}" if sizes or strides else ""
    writer.line(f"{type} {name}{{{view.pointer}{dynamic}}};")
    return type, name


def new_tile(writer: Writer, op: Op, address: Quantity, valid: tuple[Quantity, Quantity]) -> None:
    tile = op.result.tile
    pitch = writer.tiles[op["src"]].pitch if keeps_pitch(op) else dense_pitch(tile)
    identity = (
        writer.settle(f"++{writer.identities}") if writer.identities and tile.valid == (None, None) else 0
    )
    bind(writer, op.result, TileRef(tile, writer.settle(address), valid, pitch, identity))


def valid_operands(writer: Writer, op: Op) -> tuple[Quantity, Quantity]:
    rows, cols = (
        writer.quantity(op[role]) if role in op.roles else extent
        for role, extent in zip(("valid_row", "valid_col"), slot_of(op.result).shape, strict=True)
    )
    return rows, cols


def free_address(writer: Writer, op: Op) -> Quantity:
    """Return the first address of an allocation at which no loop still holds one of its earlier tiles."""
    address, *spares = writer.quantities(op.all("addr"))
    for spare in spares:
        offsets = (f"uint64_t({writer.tiles[holder].address} - {address})" for holder in op.all("holder"))
        held = " || ".join(f"{offset} < {footprint(op.result)}" for offset in offsets)
        address = writer.settle(f"{held} ? {spare} : {address}")
    return address


def _alloc_tile(writer: Writer, op: Op) -> None:
    new_tile(writer, op, free_address(writer, op), valid_operands(writer, op))


def _subset(writer: Writer, op: Op) -> None:
    parent, offsets = writer.tiles[op["src"]], writer.quantities((op["row"], op["col"]))
    rows, cols = (
        clamp(dot((valid, 1), (offset, -1)), size)
        for valid, offset, size in zip(parent.valid, offsets, op.result.tile.shape, strict=True)
    )
    new_tile(writer, op, address_of(parent, *offsets), (rows, cols))


def _subview(writer: Writer, op: Op) -> None:
    address = address_of(writer.tiles[op["src"]], *writer.quantities((op["row"], op["col"])))
    new_tile(writer, op, address, valid_operands(writer, op))


def _reinterpret(writer: Writer, op: Op) -> None:
    source = writer.tiles[op["src"]]
    new_tile(writer, op, source.address, source.valid)


def _resize(writer: Writer, ref: TileRef, valid: tuple[Quantity, ...]) -> None:
    for variable, static, size in zip(ref.valid, ref.type.valid, valid, strict=True):
        if static is None:
            writer.line(f"{variable} = {text(size)};")
    # The ISA resizes only a tile whose sizes are both dynamic.
    for name in ref.objects.values() if ref.type.valid == (None, None) else ():
        writer.call(f"{name}.SetValidShape", valid)


def resize(writer: Writer, target: Value, valid: tuple[Quantity, ...]) -> None:
    """Give a tile, and the copies that control flow has made of it, another valid shape."""
    _resize(writer, writer.tiles[target], valid)
    if not writer.identities:
        return
    origins = set(writer.flow.origins(target))
    for value, ref in list(writer.tiles.items()):
        if value is not target and not origins.isdisjoint(writer.flow.origins(value)):
            with writer.scope(f"if ({ref.identity} == {writer.tiles[target].identity})"):
                _resize(writer, ref, valid)


def _set_validshape(writer: Writer, op: Op) -> None:
    resize(writer, op["src"], writer.quantities((op["valid_row"], op["valid_col"])))


EMITTERS: dict[str, Emitter] = {
    "pto.addptr": _addptr,
    "pto.make_tensor_view": _make_tensor_view,
    "pto.partition_view": _partition_view,
    "pto.alloc_tile": _alloc_tile,
    "pto.set_validshape": _set_validshape,
    "pto.subset": _subset,
    "pto.subview": _subview,
    "pto.treshape": _reinterpret,
    "pto.bitcast": _reinterpret,
}
