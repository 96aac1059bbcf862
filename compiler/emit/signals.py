"""Flags and barriers between cores, and the transfers and signals between ranks."""

from compiler.emit.cpp import Quantity, camel, text
from compiler.emit.tiles import for_each_pitch, name_of
from compiler.emit.views import global_tensor, resize
from compiler.emit.writer import Emitter, ViewRef, Writer
from compiler.flow import STAGES
from compiler.verify.signals import WORKSPACE_WORDS
from compiler.windows import LAYOUT, padded
from ptoir.ir import Op, Value
from ptoir.pairs import CROSS_SETS, CROSS_WAITS
from ptoir.types import Pointer, View

_BETWEEN_KINDS = 2
"""The mode of a flag between a cube and its lanes. Mode 0 joins all cores of one kind."""
_CORE_TYPES = {"aiv_only": "AIVOnly", "aic_only": "AICOnly", "mix": "Mix"}


def _set_ffts(writer: Writer, op: Op) -> None:
    writer.call("set_ffts_base_addr", (f"reinterpret_cast<uint64_t>({writer[op['src']]})",))


def _flag(writer: Writer, op: Op) -> None:
    pipe, sets = op.attrs["pipe"], op.name in CROSS_SETS
    flag: Quantity = f"int32_t({writer[op['flag']]})" if "flag" in op.roles else op.attrs["flag_id"]
    if op.name.endswith("_intra_block") and writer.flow.arch == "a5":
        writer.call(f"__builtin_cce_{op.name.removeprefix('pto.')}", (pipe, flag))
    elif sets:
        mode = 0 if op.name == "pto.set_cross_block" else op.attrs.get("ffts_mode", _BETWEEN_KINDS)
        is_named = mode == _BETWEEN_KINDS and writer.flow.arch == "a3"  # a5's headers lack the macro.
        message = f"getFFTSMsg({'FFTS_MODE_VAL' if is_named else mode}, {text(flag)})"
        writer.call("__builtin_cce_ffts_cross_core_sync", (pipe, message))
    else:
        writer.call("__builtin_cce_wait_flag_dev", (flag,))


def _workspace(writer: Writer, given: Value) -> str:
    if isinstance(given.type, Pointer):
        pointer, given = writer[given], Value(View((WORKSPACE_WORDS,), given.type.element))
        writer.views[given] = ViewRef(pointer, padded((WORKSPACE_WORDS,), 1), padded((1,), WORKSPACE_WORDS))
    return global_tensor(writer, given, "nd")[1]


def _syncall(writer: Writer, op: Op) -> None:
    cores = f"SyncCoreType::{_CORE_TYPES[op.attrs['core_type']]}"
    if op.attrs["mode"] == "hard":
        writer.call("SYNCALL", (), [cores])
    else:
        used = writer[op["used_cores"]] if "used_cores" in op.roles else "int32_t(0)"
        writer.call("SYNCALL", (_workspace(writer, op["workspace"]), used), ["SyncAllMode::Soft", cores])


def _copy(writer: Writer, op: Op) -> None:
    windows = [global_tensor(writer, op[role], op.attrs[LAYOUT])[1] for role in ("dst", "src")]
    stages = [(op[role], name_of(writer, op[role])) for role in STAGES if role in op.roles]
    template = ["pto::AtomicType::AtomicAdd"] if op.attrs.get("atomicType") == "atomic_add" else []
    callee = f"pto::comm::{op.name.removeprefix('pto.comm.').upper()}"
    writer.call(callee, (*windows, *(name for _, name in stages)), template)
    for tile, name in stages:
        if None in tile.tile.valid:
            resize(writer, tile, tuple(writer.settle(f"{name}.GetValid{axis}()") for axis in ("Row", "Col")))


def _notify(writer: Writer, op: Op) -> None:
    how = f"pto::comm::NotifyOp::{camel(op.attrs['notifyOp'])}"
    writer.call("pto::comm::TNOTIFY", (global_tensor(writer, op["dst"], "nd")[1], writer[op["value"]], how))


def _compare_signal(writer: Writer, op: Op) -> None:
    how = f"pto::comm::WaitCmp::{op.attrs['cmp'].upper()}"
    arguments = global_tensor(writer, op["src"], "nd")[1], writer[op["value"]], how
    if op.results:
        writer.define(op.result, f"pto::comm::TTEST({', '.join(arguments)})")
    else:
        writer.call("pto::comm::TWAIT", arguments)


EMITTERS: dict[str, Emitter] = {
    "pto.set_ffts": _set_ffts,
    **dict.fromkeys((*CROSS_SETS, *CROSS_WAITS), _flag),
    "pto.syncall": _syncall,
    "pto.comm.tput": for_each_pitch(_copy),
    "pto.comm.tget": for_each_pitch(_copy),
    "pto.comm.tnotify": _notify,
    "pto.comm.twait": _compare_signal,
    "pto.comm.ttest": _compare_signal,
}
