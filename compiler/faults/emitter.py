"""Faults in the emitter."""

from dataclasses import replace

from compiler.emit.cpp import dot, text
from compiler.emit.tiles import address_of, bind
from compiler.emit.views import advanced
from compiler.emit.writer import Emitter, Writer
from compiler.faults.fault import Fault, around_emitter
from compiler.storage import box, dense_pitch
from compiler.verify.tiles import VALID_ROLES
from compiler.windows import padded
from ptoir.ir import Op
from ptoir.types import BF16, F16, F32

_SUBTILES = ("pto.subset", "pto.subview")


def _ignore_mark(emit: Emitter, writer: Writer, op: Op) -> None:
    emit(writer, replace(op, attrs={}))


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
    writer.tiles[lhs] = whole


def _narrow_offset(emit: Emitter, writer: Writer, op: Op) -> None:
    emit(writer, op)
    view = writer.views[op["src"]]
    offset = dot(*zip(padded(writer.quantities(op.all("offsets")), 0), view.strides, strict=True))
    pointer = advanced(view.pointer, op.result.view.element, f"uint32_t({text(offset)})")
    writer.views[op.result] = writer.views[op.result]._replace(pointer=writer.variable("auto", pointer))


def _dense_outer_strides(emit: Emitter, writer: Writer, op: Op) -> None:
    emit(writer, op)
    view = writer.views[op.result]
    second = writer.settle(dot((view.sizes[2], view.strides[2])))
    first = writer.settle(dot((view.sizes[1], second)))
    writer.views[op.result] = view._replace(strides=(first, second, *view.strides[2:]))


def _own_pitch(emit: Emitter, writer: Writer, op: Op) -> None:
    emit(writer, op)
    bind(writer, op.result, writer.tiles[op.result]._replace(pitch=dense_pitch(op.result.tile)))


def _step_by_valid_rows(emit: Emitter, writer: Writer, op: Op) -> None:
    emit(writer, op)
    parent = writer.tiles[op["src"]]
    if parent.type.blayout == "col_major" and writer.flow.constant(op["col"]) is None:
        address = address_of(
            parent._replace(pitch=parent.valid[0]), *writer.quantities((op["row"], op["col"]))
        )
        bind(writer, op.result, writer.tiles[op.result]._replace(address=writer.settle(address)))


def _leave_valid_to_setter(emit: Emitter, writer: Writer, op: Op) -> None:
    if any(user.name == "pto.set_validshape" and user["src"] is op.result for user in writer.flow.ops):
        kept = len(op.roles) - sum(role in VALID_ROLES for role in op.roles)
        op = replace(op, operands=op.operands[:kept], roles=op.roles[:kept])
    emit(writer, op)


def _drop_compact(emit: Emitter, writer: Writer, op: Op) -> None:
    emit(writer, op)
    if op.result.tile.compact:
        bind(writer, op.result, writer.tiles[op.result]._replace(type=replace(op.result.tile, compact=0)))


FAULTS = (
    Fault(
        "axes-not-canonicalized",
        "Unit axes stay in place in a load into a boxed tile",
        around_emitter(_ignore_mark, "pto.partition_view"),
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
    Fault(
        "offset-in-32-bits",
        "The offset of a window is computed in 32 bits",
        around_emitter(_narrow_offset, "pto.partition_view"),
    ),
    Fault(
        "outer-strides-dense",
        "A view keeps the strides of its last three axes, and the others are taken to be dense",
        around_emitter(_dense_outer_strides, "pto.make_tensor_view"),
    ),
    Fault(
        "subtile-loses-stride",
        "A sub-tile has the strides of its own shape, and not its parent's",
        around_emitter(_own_pitch, *_SUBTILES),
    ),
    Fault(
        "column-offset-by-valid-rows",
        "A run-time column offset into a column-major tile steps by its valid rows",
        around_emitter(_step_by_valid_rows, *_SUBTILES),
    ),
    Fault(
        "first-valid-dropped",
        "A tile that set_validshape will change starts wholly valid, whatever its allocation says",
        around_emitter(_leave_valid_to_setter, "pto.alloc_tile"),
    ),
    Fault(
        "compact-dropped",
        "A tile's C++ type is never compact",
        around_emitter(_drop_compact, "pto.alloc_tile"),
    ),
)
