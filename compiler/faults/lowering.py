"""Faults in the passes and in the emitter."""

from dataclasses import replace
from functools import partial

from compiler.emit.cpp import text
from compiler.emit.tiles import bind
from compiler.emit.writer import Emitter, Writer
from compiler.faults.fault import Fault, around_emitter, with_pass
from compiler.passes.singleton_axes import is_boxing_load, mark_singleton_axes
from compiler.storage import box
from ptoir.ir import Op
from ptoir.types import BF16, F16, F32, Arch


def _ignore_mark(emit: Emitter, writer: Writer, op: Op) -> None:
    emit(writer, replace(op, attrs={}))


def _load_or_store(op: Op, arch: Arch) -> bool:
    return op.name == "pto.tstore" or is_boxing_load(op, arch)


def _leave_strides(emit: Emitter, writer: Writer, op: Op) -> None:
    emit(writer, op)
    writer.views[op.result] = writer.views[op.result]._replace(strides=writer.views[op["src"]].strides)


def _drop_scales(emit: Emitter, writer: Writer, op: Op) -> None:
    if "fp" in op.roles and op["src"].tile.element == F32 and op["dst"].view.element in (F16, BF16):
        op = replace(op, operands=(op["src"], op["dst"]), roles=("src", "dst"))
    emit(writer, op)


def _drop_k_tail(emit: Emitter, writer: Writer, op: Op) -> None:
    lhs = op["lhs"]
    whole = writer.tiles[lhs]
    rows, depth, width = whole.valid[0], text(whole.valid[1]), box(lhs.tile)[1]
    boxes = f"{depth} > {width} ? {depth} / {width} * {width} : {depth}"
    with writer.scope():
        bind(writer, lhs, whole._replace(type=replace(lhs.tile, valid=(None, None)), valid=(rows, boxes)))
        emit(writer, op)


FAULTS = (
    Fault(
        "axes-not-canonicalized",
        "Unit axes stay in place in a load into a boxed tile",
        around_emitter(_ignore_mark, "pto.partition_view"),
    ),
    Fault(
        "axes-canonicalized-for-store",
        "Unit axes move to the front in a window that is stored to, too",
        with_pass("singleton-axes", partial(mark_singleton_axes, wants_move=_load_or_store)),
    ),
    Fault(
        "strides-not-moved",
        "Unit axes move to the front without their strides",
        around_emitter(_leave_strides, "pto.partition_view"),
    ),
    Fault(
        "fp-store-as-cast",
        "An fp store from f32 to f16 or bf16 is lowered to the cast mode, which ignores the scales",
        around_emitter(_drop_scales, "pto.tstore"),
    ),
    Fault(
        "k-tail-dropped",
        "A matmul skips the part of K beyond the last whole box",
        around_emitter(_drop_k_tail, "pto.tmatmul", "pto.tmatmul.acc", "pto.tmatmul.bias"),
    ),
)
