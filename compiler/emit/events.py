"""Flags by kinds of op or with run-time ids, arrays of such ids, and buffer ids."""

from compiler.emit.writer import Emitter, Writer
from compiler.events import FLAG_CALLS, flag_pipes, pipe_named
from ptoir.ir import Op
from ptoir.types import EventArray


def _flag(writer: Writer, op: Op) -> None:
    event = f"event_t({writer[op['event']]})" if "event" in op.roles else op.attrs["event_id"]
    writer.call(FLAG_CALLS[op.name], (*flag_pipes(op), event))


def _barrier(writer: Writer, op: Op) -> None:
    writer.call("pipe_barrier", (pipe_named(op.attrs["op_type"]),))


def _token(writer: Writer, op: Op) -> None:
    token = writer[op["id"]] if "id" in op.roles else op.attrs["buf_id"]
    callee = op.name.removeprefix("pto.").removesuffix("_dyn")
    writer.call(callee, (pipe_named(op.attrs["op_type"]), token, op.attrs.get("buf_mode", 0)))


def _wait_for_events(writer: Writer, op: Op) -> None:
    # The operands are tiles and windows, of which none is an event to wait for.
    writer.call("TSYNC", ())


def _declare_ids(writer: Writer, op: Op) -> None:
    array = op.result.type
    assert isinstance(array, EventArray)
    writer.expressions[op.result] = name = writer.fresh()
    writer.line(f"int32_t {name}[{array.size}]{{}};")


def _get_id(writer: Writer, op: Op) -> None:
    writer.define(op.result, f"{writer[op['src']]}[{writer[op['index']]}]")


def _set_id(writer: Writer, op: Op) -> None:
    writer.line(f"{writer[op['dst']]}[{writer[op['index']]}] = {writer[op['value']]};")


EMITTERS: dict[str, Emitter] = {
    **dict.fromkeys(FLAG_CALLS, _flag),
    **dict.fromkeys(("pto.get_buf", "pto.rls_buf", "pto.get_buf_dyn", "pto.rls_buf_dyn"), _token),
    "pto.barrier_sync": _barrier,
    "pto.tsync": _wait_for_events,
    "pto.declare_eventid_array": _declare_ids,
    "pto.eventid_array_get": _get_id,
    "pto.eventid_array_set": _set_id,
}
