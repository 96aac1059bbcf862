"""Faults in the inference of GM layouts and of the valid shapes of sub-tiles."""

from functools import partial

from compiler.emit.writer import Emitter, Writer
from compiler.faults.fault import Fault, around_emitter, with_check, with_pass
from compiler.flow import Flow
from compiler.passes.infer_layouts import gm_layout, infer_layouts
from compiler.storage import BLOCK
from compiler.verify.subtiles import check_subset_valid, infer_valid
from compiler.verify.tiles import VALID_ROLES
from compiler.windows import differ, extents, transfer_operands, view_of, view_strides
from ptoir.ir import Op
from ptoir.types import Extent


def _dynamic_at_runtime_offset(parent: Extent, offset: Extent, size: int) -> tuple[Extent, ...]:
    return (None,) if offset is None else infer_valid(parent, offset, size)


def _unclipped(parent: Extent, offset: Extent, size: int) -> tuple[Extent, ...]:
    return infer_valid(parent, None if offset is None else 0, size)


def _unlabelled_view(flow: Flow, op: Op, least_rank: int) -> Op | None:
    view = view_of(flow, transfer_operands(op)[0])
    return view if view and "layout" not in view.attrs and len(view.all("shape")) >= least_rank else None


def _dense_columns_only(flow: Flow, op: Op) -> str:
    layout = gm_layout(flow, op)
    if layout == "dn" and (view := _unlabelled_view(flow, op, 2)):
        rows, cols = extents(flow, view)[-2:]
        if cols != 1 and differ(view_strides(flow, view)[-1], rows):
            return "nd"
    return layout


def _nz_by_shape(flow: Flow, op: Op) -> str:
    if view := _unlabelled_view(flow, op, 3):
        width = BLOCK // view.result.view.element.size
        if (*extents(flow, view)[-2:], *view_strides(flow, view)[-2:]) == (16, width, width, 1):
            return "nz"
    return gm_layout(flow, op)


def _clip_to_first_valid(emit: Emitter, writer: Writer, op: Op) -> None:
    parent = writer.tiles[op["src"]]
    source = writer.flow.definitions.get(op["src"])
    if source and source.name == "pto.alloc_tile" and parent.type.valid == (None, None):
        rows, cols = writer.quantities(source[role] for role in VALID_ROLES)
        writer.tiles[op["src"]] = parent._replace(valid=(rows, cols))
    emit(writer, op)
    writer.tiles[op["src"]] = parent


FAULTS = (
    Fault(
        "runtime-offset-dynamic-valid",
        "A run-time offset turns the valid size of a subset dynamic",
        with_check("subset-valid", partial(check_subset_valid, infer=_dynamic_at_runtime_offset)),
    ),
    Fault(
        "constant-offset-no-clip",
        "A constant offset does not clip the valid size of a subset",
        with_check("subset-valid", partial(check_subset_valid, infer=_unclipped)),
    ),
    Fault(
        "padded-dn-inferred-nd",
        "A column-major view with gaps between its columns is inferred as ND",
        with_pass("infer-layouts", partial(infer_layouts, choose=_dense_columns_only)),
    ),
    Fault(
        "nz-inferred-from-shape",
        "A stack of matrices that each have the size of a box is inferred as NZ, whatever the tile is",
        with_pass("infer-layouts", partial(infer_layouts, choose=_nz_by_shape)),
    ),
    Fault(
        "subset-valid-stale",
        "A subset is clipped to the valid shape that its parent had before set_validshape",
        around_emitter(_clip_to_first_valid, "pto.subset"),
    ),
)
