"""Faults in the guards for kinds of core, in fences, and in the transfers between ranks."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from compiler.emit.control import GUARDS
from compiler.emit.writer import Emitter, Writer
from compiler.faults.fault import Fault, around_emitter, with_pass
from compiler.flow import COPIES
from compiler.passes.inline_calls import inline_calls
from compiler.passes.insert_sync import Synchronizer, insert_sync
from compiler.passes.insert_sync.steps import Access
from ptoir.cores import SECTIONS
from ptoir.ir import Function, Module, Op
from ptoir.rewrite import map_functions, replace_ops

_DRAINED = {"vector": ("PIPE_V", "PIPE_MTE2"), "cube": ("PIPE_M", "PIPE_MTE1", "PIPE_MTE2", "PIPE_FIX")}


def _guard_as_first(module: Module) -> Module:
    def guard(function: Function) -> Function:
        sections = [op for op in function.body.ops if op.name in SECTIONS]
        return replace_ops(function, {op: [replace(op, name=sections[0].name)] for op in sections})

    return map_functions(inline_calls(module), guard)


def _drain_all_but_mte3(emit: Emitter, writer: Writer, op: Op) -> None:
    """S waits for each of the other pipes, and nothing is issued until it has."""
    for kind, pipes in _DRAINED.items():
        writer.line(f"#if defined({GUARDS[kind]})")
        for pipe in pipes:
            writer.call("set_flag", (pipe, "PIPE_S", "EVENT_ID7"))
            writer.call("wait_flag", (pipe, "PIPE_S", "EVENT_ID7"))
        writer.line("#endif")
    writer.call("dsb", ("DSB_DDR",))


def _name_fix_too(emit: Emitter, writer: Writer, op: Op) -> None:
    if writer.flow.function.kernel_kind != "vector":
        writer.call("pipe_barrier", ("PIPE_FIX",))
    emit(writer, op)


class _BlindToCopySource(Synchronizer):
    def accesses(self, op: Op) -> Iterable[Access]:
        return [access for access in super().accesses(op) if access.writes or op.name not in COPIES]


FAULTS = (
    Fault(
        "guard-of-first-section",
        "A function's sections, and the bodies inlined into it, all go to the first one's kind of core",
        with_pass("inline-calls", _guard_as_first),
    ),
    Fault(
        "tput-load-unseen",
        "The load inside a tput or a tget is ordered with no store of its source",
        with_pass("insert-sync", partial(insert_sync, synchronizer=_BlindToCopySource)),
    ),
    Fault(
        "fence-skips-mte3",
        "A fence waits for every pipe but MTE3",
        around_emitter(_drain_all_but_mte3, "pto.fence.barrier_all"),
    ),
    Fault(
        "foreign-pipe-barrier",
        "Outside a vector function a fence also names FIX, which a lane lacks",
        around_emitter(_name_fix_too, "pto.fence.barrier_all"),
    ),
)
