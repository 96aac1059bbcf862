"""Loads, stores and the moves between tiles."""

from dataclasses import replace

from compiler.emit import lines
from compiler.emit.cpp import camel
from compiler.emit.tiles import declare, frame, name_of, type_of
from compiler.emit.views import global_tensor
from compiler.emit.writer import Emitter, TileRef, Writer
from compiler.storage import tile_format
from compiler.windows import LAYOUT
from ptoir.ir import Op, Value


def _load_scalar(writer: Writer, op: Op) -> None:
    writer.define(op.result, f"{writer[op['src']]}[{writer[op['offset']]}]")


def _store_scalar(writer: Writer, op: Op) -> None:
    writer.line(f"{writer[op['dst']]}[{writer[op['offset']]}] = {writer[op['value']]};")


def _get_value(writer: Writer, op: Op) -> None:
    writer.define(op.result, f"{name_of(writer, op['src'])}.GetValue({writer[op['offset']]})")


def _set_value(writer: Writer, op: Op) -> None:
    writer.call(f"{name_of(writer, op['dst'])}.SetValue", (writer[op["offset"]], writer[op["value"]]))


def _load(writer: Writer, op: Op) -> None:
    _, tensor = global_tensor(writer, op["src"], op.attrs[LAYOUT])
    writer.call("TLOAD", (name_of(writer, op["dst"]), tensor))


def _payload(writer: Writer, op: Op) -> tuple[str, list[str], list[str]]:
    """What a payload adds to the name of a call, to its template arguments and to its arguments."""
    if "fp" in op.roles:
        return "_FP", [type_of(writer, op["fp"])], [name_of(writer, op["fp"])]
    return "", [], [f"uint64_t({writer[word]})" for word in op.all("quant")]


def _relu(op: Op) -> list[str]:
    return ["ReluPreMode::NormalRelu"] if op.attrs.get("reluPreMode") == "normal_relu" else []


def _store(writer: Writer, op: Op) -> None:
    tensor_type, tensor = global_tensor(writer, op["dst"], op.attrs[LAYOUT])
    suffix, payload_types, payload = _payload(writer, op)
    phase, atomic = op.attrs.get("stPhase", "unspecified"), op.attrs.get("atomicType", "atomic_none")
    # TSTORE_FP has no form with a phase.
    phases = [] if phase == "unspecified" or suffix else [f"STPhase::{camel(phase)}"]
    relu = _relu(op)
    if writer.surface.is_explicit and ("quant" in op.roles or (suffix and atomic != "atomic_none")):
        relu = relu or ["ReluPreMode::NoRelu"]
    template = phases
    if atomic != "atomic_none" or relu:
        types = [type_of(writer, op["src"]), tensor_type, *payload_types]
        template = [*phases, *types, f"AtomicType::{camel(atomic)}", *relu]
    writer.call(f"TSTORE{suffix}", (tensor, name_of(writer, op["src"]), *payload), template)


def _call_move(writer: Writer, op: Op, callee: str, *offsets: str | int) -> None:
    suffix, payload_types, payload = _payload(writer, op)
    tiles = op["dst"], op["src"]
    template, relu = [], _relu(op)
    # Only the overloads of TEXTRACT that name a ReLU mode copy i32 out of acc.
    element = op["dst"].tile.element
    if callee == "TEXTRACT" and op["src"].tile.loc == "acc" and element.bits == 32 and not element.is_float:
        relu = relu or ["ReluPreMode::NoRelu"]
    if "tinsertMode" in op.attrs:
        template = [f"pto::TInsertMode::{op.attrs['tinsertMode'].upper()}"]
    elif "accToVecMode" in op.attrs:
        # These overloads tell an fp tile by its type, and not by their name.
        suffix, cores = "", f"pto::AccToVecMode::{camel(op.attrs['accToVecMode'])}"
        template = [*(type_of(writer, tile) for tile in tiles), *payload_types, cores, *relu]
    elif relu or (writer.surface.is_explicit and callee == "TMOV" and payload):
        template = [*(type_of(writer, tile) for tile in tiles), *payload_types, *relu]
    writer.call(callee + suffix, (*(name_of(writer, tile) for tile in tiles), *payload, *offsets), template)


def _frame(writer: Writer, value: Value) -> tuple[int, int]:
    return frame(value.tile, writer.tiles[value].pitch)


def _is_widened(writer: Writer, value: Value) -> bool:
    return _frame(writer, value) != value.tile.shape


def _has_rows(op: Op) -> bool:
    return all(op[role].tile.loc == "vec" and tile_format(op[role].tile) == "nd" for role in ("src", "dst"))


def _transposed(writer: Writer, value: Value) -> str:
    """Declare the row_major tile whose rows are the columns of a col_major one."""
    ref, tile = writer.tiles[value], value.tile
    flipped = replace(tile, shape=tile.shape[::-1], valid=tile.valid[::-1], blayout="row_major")
    return declare(writer, TileRef(flipped, ref.address, ref.valid[::-1], ref.pitch))


def _move(writer: Writer, op: Op) -> None:
    tiles = op["dst"], op["src"]
    has_columns = all(each.tile.loc == "vec" and tile_format(each.tile) == "dn" for each in tiles)
    if has_columns and writer.flow.arch == "a5":
        # TMOV copies rows, whatever the layout.
        writer.call("TMOV", [_transposed(writer, each) for each in tiles])
        return
    source, target = _frame(writer, op["src"]), _frame(writer, op["dst"])
    src, dst = op["src"].tile, op["dst"].tile
    # A sub-tile's Rows and Cols may differ though its shape does not. TMOV wants them equal on a3 and from
    # mat, and from acc into mat it would copy all of the source's Rows.
    takes_any_frames = writer.flow.arch == "a5" and src.loc != "mat"
    copies_too_much = (src.loc, dst.loc) == ("acc", "mat") and _is_widened(writer, op["src"])
    if source == target or (takes_any_frames and not copies_too_much):
        _call_move(writer, op, "TMOV")
    elif _has_rows(op):
        lines.move(writer, op)
    elif dst.loc == "left" and dst.element.size == 1 and src.slayout != dst.slayout:
        # TMOV packs the bytes that it transposes; TEXTRACT does so on a3 only for a compact tile.
        packed = declare(writer, writer.tiles[op["dst"]]._replace(type=replace(dst, compact=1)))
        writer.call("TEXTRACT", (packed, name_of(writer, op["src"]), 0, 0))
    else:
        _call_move(writer, op, "TEXTRACT" if source > target else "TINSERT", 0, 0)


def _move_part(writer: Writer, op: Op) -> None:
    extracts = op.name == "pto.textract"
    if _has_rows(op) and _is_widened(writer, op["dst" if extracts else "src"]):
        lines.move_part(writer, op)
    else:
        _call_move(writer, op, "TEXTRACT" if extracts else "TINSERT", writer[op["row"]], writer[op["col"]])


def _pad_mode(writer: Writer, op: Op) -> list[str]:
    source, target = writer.tiles[op["src"]], writer.tiles[op["dst"]]
    if source.type.shape != target.type.shape:
        return ["Expand"]
    is_in_place = target.type.loc == "vec" and source.address == target.address
    return ["InPlace"] if is_in_place and writer.surface.is_explicit else []


def _fill_pad(writer: Writer, op: Op) -> None:
    if _has_rows(op) and (_is_widened(writer, op["src"]) or _is_widened(writer, op["dst"])):
        lines.fill_pad(writer, op)
    else:
        template = [f"{writer.surface.scope}TFillPadMode::{mode}" for mode in _pad_mode(writer, op)]
        writer.call("TFILLPAD", (name_of(writer, op["dst"]), name_of(writer, op["src"])), template)


EMITTERS: dict[str, Emitter] = {
    "pto.load_scalar": _load_scalar,
    "pto.store_scalar": _store_scalar,
    "pto.tload": _load,
    "pto.tstore": _store,
    "pto.tmov": _move,
    "pto.textract": _move_part,
    "pto.tinsert": _move_part,
    "pto.tfillpad": _fill_pad,
    "pto.tfillpad_expand": _fill_pad,
    "pto.tfillpad_inplace": _fill_pad,
    "pto.tgetval": _get_value,
    "pto.tsetval": _set_value,
}
