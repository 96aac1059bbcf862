"""Rings, in the form that `lower_rings` gives them. A pop or an alloc moves its entry to a slot."""

from compiler.emit.control import address_in
from compiler.emit.cpp import Quantity, camel, dot, element_type, literal, text, value_type
from compiler.emit.tiles import for_each_pitch, name_of, type_of
from compiler.emit.views import global_tensor
from compiler.emit.writer import Emitter, ViewRef, Writer
from compiler.passes.lower_rings import POPPED_ELEMENT
from compiler.windows import RANK, padded
from ptoir.ir import Op, Value
from ptoir.rings import consumer_buffer, directions, entry_of
from ptoir.types import Pointer, Tile, View

_SPLITS = ("NO_SPLIT", "UP_DOWN", "LEFT_RIGHT", "UP_DOWN_ODD", "LEFT_RIGHT_ODD")
_CASTS = {"no_convert": "NoQuant", "f32_f16": "F322F16", "f32_bf16": "F322BF16"}


def _reserve(writer: Writer, op: Op) -> None:
    writer.expressions[op.result] = literal(op.attrs["base"], op.result.scalar)


def ring_type(writer: Writer, init: Op) -> str:
    through_gm, ways = "gm" in init.roles, directions(init)
    suffix = "_GM" if through_gm and writer.flow.arch == "a5" else ""
    way = "BOTH" if len(ways) == 2 else ways[0].upper() + suffix
    flags, size, slots = (init.attrs[key] for key in ("flag_base", "slot_size", "slot_num"))
    # A direct ring has no local slots, and ptoas gives it the ISA's default.
    local_slots = init.attrs["local_slot_num"] if through_gm else 2
    is_whole = "true" if init.attrs["nosplit"] else "false"
    return writer.alias(f"TPipe<{flags}, Direction::DIR_{way}, {size}, {slots}, {local_slots}, {is_whole}>")


def _initialize(writer: Writer, op: Op) -> None:
    area = text(address_in(writer, op["gm"])) if "gm" in op.roles else "nullptr"
    buffers = (
        f"uint32_t(uint64_t({text(address_in(writer, buffer))}))" if buffer else "0"
        for buffer in (consumer_buffer(op, "c2v"), consumer_buffer(op, "v2c"))
    )
    made = f"{ring_type(writer, op)}((__gm__ void*){area}, {', '.join(buffers)})"
    writer.expressions[op.result] = writer.variable("auto", made)


def _declare_global(writer: Writer, op: Op) -> None:
    """An entry has the strides of its ring's slot tensor. One that the text declares is dense."""
    view = op.result.view
    slot = writer.views[op["src"]] if "src" in op.roles else None
    sizes: list[Quantity] = [
        (slot.sizes[axis] if slot else 1) if size is None else size
        for axis, size in enumerate(padded(view.shape, 1))
    ]
    dense: list[Quantity] = [1]
    for size in reversed(sizes[1:RANK]):
        dense.insert(0, dot((size, dense[0])))
    pointer = writer.variable(value_type(Pointer(view.element)))
    writer.views[op.result] = ViewRef(pointer, tuple(sizes), slot.strides if slot else tuple(dense))


def _entry(writer: Writer, entry: Value) -> tuple[str, str]:
    """Return the C++ type and the name of a tile or a global entry."""
    if isinstance(entry.type, Tile):
        return type_of(writer, entry), name_of(writer, entry)
    return global_tensor(writer, entry, "nd")


def _split(op: Op) -> str:
    return f"TileSplitAxis::TILE_{_SPLITS[op.attrs['split']]}"


def _call(writer: Writer, op: Op, entry: Value, how: str) -> str:
    """Emit the ISA's call for a step on an entry, and return the entry's name."""
    ring, (type, name) = op["ring"], _entry(writer, entry)
    lane = (f"int32_t({writer[each]})" for each in op.all("lane"))
    template = [ring_type(writer, writer.flow.definitions[ring]), type, how]
    writer.call(op.name.removeprefix("pto.").upper(), (writer[ring], name, *lane), template)
    return name


def _epilogue(writer: Writer, init: Op) -> str:
    layout, quant, relu = (init.attrs[key] for key in ("layout", "quant", "relu"))
    stem, _, payload = quant.rpartition("_")
    mode = _CASTS.get(quant) or ("V" if payload == "vec" else "") + stem.upper()
    parts = f"LayoutMode_t::{layout.upper()}, QuantMode_t::{mode}, ReluPreMode::{camel(relu)}"
    return writer.alias(f"FixpipeParams<{parts}>")


def _push(writer: Writer, op: Op) -> None:
    init = writer.flow.definitions[op["ring"]]
    # The core has one register for the payload, so each push sets its own.
    if "quant" in op.roles:
        element = element_type(init.attrs[POPPED_ELEMENT] or op["src"].tile.element)
        writer.call("SET_QUANT_SCALAR", (writer[op["quant"]],), [element])
    elif "fp" in op.roles:
        writer.call("SET_QUANT_VECTOR", (name_of(writer, op["fp"]),))
    _call(writer, op, op["src"], _epilogue(writer, init) if "quant" in init.attrs else _split(op))


def _take_slot(writer: Writer, op: Op) -> None:
    entry = op["dst"]
    slot = f"{_call(writer, op, entry, _split(op))}.data()"
    place = text(address_in(writer, entry))
    writer.line(
        f"{place} = {slot if isinstance(entry.type, View) else f'reinterpret_cast<int64_t>({slot})'};"
    )


def _free(writer: Writer, op: Op) -> None:
    entry, ring = entry_of(op), op["ring"]
    if entry and isinstance(entry.type, View):
        _call(writer, op, entry, _split(op))
    else:
        writer.call("TFREE", (writer[ring],), [ring_type(writer, writer.flow.definitions[ring]), _split(op)])


EMITTERS: dict[str, Emitter] = {
    "pto.reserve_buffer": _reserve,
    "pto.initialize_l2g2l_pipe": _initialize,
    "pto.initialize_l2l_pipe": _initialize,
    "pto.declare_global": _declare_global,
    "pto.talloc": _take_slot,
    "pto.tpush": for_each_pitch(_push),
    "pto.tpop": for_each_pitch(_take_slot),
    "pto.tfree": _free,
}
