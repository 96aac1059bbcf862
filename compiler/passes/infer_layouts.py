"""Give each load, store and copy between ranks its GM layout (ruling 12)."""

from collections.abc import Callable
from dataclasses import replace

from compiler.flow import COPIES, Flow
from compiler.scales import scale_layout
from compiler.storage import BLOCK, is_boxed, tile_format
from compiler.windows import LAYOUT, RANK, extents, padded, transfer_operands, view_of, view_strides
from ptoir.ir import Function, Module, Op
from ptoir.rewrite import map_functions, replace_ops
from ptoir.types import Tile


def _preferred(tile: Tile) -> str:
    return "dn" if tile_format(tile) in ("dn", "zn") else "nd"


def _of_view(flow: Flow, view: Op, tile: Tile) -> str:
    if "layout" in view.attrs:
        return str(view.attrs["layout"])
    shape = extents(flow, view)
    d3, d4 = padded(shape, 1)[3:]
    s3, s4 = view_strides(flow, view)[3:]
    width = BLOCK // view.result.view.element.size
    if len(shape) == RANK and (d3, d4, s3, s4) == (16, width, width, 1) and tile_format(tile) == "nz":
        return "nz"
    if s3 is None and s4 != 1:
        return _preferred(tile)
    columns_apart = s4 != 1 if s4 is None or d3 is None else s4 >= d3
    if s3 != 1 or not (d4 == 1 or columns_apart):
        return "nd"
    return _preferred(tile) if 1 in (s4, d4) else "dn"


def gm_layout(flow: Flow, op: Op) -> str:
    if of_scales := scale_layout(op):
        return of_scales
    window, operand = transfer_operands(op)
    tile = operand.tile
    view = view_of(flow, window)
    layout = _preferred(tile) if view is None else _of_view(flow, view, tile)
    # The ISA stores a single row or column by the tile's layout, whatever the view's is.
    is_line = tile.loc in ("vec", "mat") and 1 in tile.shape and not is_boxed(tile)
    return tile_format(tile) if op.name == "pto.tstore" and is_line and layout != "nz" else layout


def _copy_layout(flow: Flow, op: Op) -> str:
    """Of both windows of a copy between ranks, which loads them as its tile would."""
    view, tile = view_of(flow, op["src"]), op["tmp"].tile
    return _preferred(tile) if view is None else _of_view(flow, view, tile)


def infer_layouts(module: Module, choose: Callable[[Flow, Op], str] = gm_layout) -> Module:
    def annotate(function: Function) -> Function:
        flow = Flow(function, module)
        layouts = {op: choose(flow, op) for op in flow.ops if op.name in ("pto.tload", "pto.tstore")}
        layouts |= {op: _copy_layout(flow, op) for op in flow.ops if op.name in COPIES}
        marked = {op: [replace(op, attrs={**op.attrs, LAYOUT: layout})] for op, layout in layouts.items()}
        return replace_ops(function, marked)

    return map_functions(module, annotate)
