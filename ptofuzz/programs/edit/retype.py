"""Changing element types and layouts throughout a function."""

from collections.abc import Callable, Container
from dataclasses import replace
from typing import Any

from ptofuzz.programs.edit.editor import Editor, with_attrs
from ptofuzz.programs.edit.flow import SUB_TILES, Flow, is_tile
from ptofuzz.programs.edit.tensors import tensors
from ptoir.ir import Function, Op, Value
from ptoir.types import BF16, F16, F32, I8, I16, I32, I64, UI8, UI16, UI32, Pointer, Scalar, Tile, View

TILE_ELEMENTS = (F32, F16, BF16, I64, I32, I16, I8, UI32, UI16, UI8)
"""The element types that every release of ptoas reads in a tile."""

_FLIPPED = {"row_major": "col_major", "col_major": "row_major", "none_box": "none_box"}
_FLIPPED_GM = {"nd": "dn", "dn": "nd"}
_FLIPPED_ROLES = {"row": "col", "col": "row", "valid_row": "valid_col", "valid_col": "valid_row"}

_OWN_SCALARS = ("pto.ttri", "pto.print", "pto.set_quant_scalar")
"""The ops whose scalar is no element of a tile."""


def map_tiles(flow: Flow, change: Callable[[Tile], Tile]) -> Function:
    editor = Editor(flow)
    for value in filter(is_tile, flow.values):
        editor.retype(value, change(value.tile))
    return editor.finish()


def with_tile_fields(flow: Flow, locs: Container[str], **fields: Any) -> Function:
    """Return the function with these fields set in the type of every tile in some spaces."""
    return map_tiles(flow, lambda tile: replace(tile, **fields) if tile.loc in locs else tile)


def with_element(flow: Flow, old: Scalar, new: Scalar) -> Function:
    """Tiles and buffers of one element type take another, and so do the scalars that go into them."""
    editor = Editor(flow)
    kept = {flow.root(op["src"]) for op in flow.named("pto.load_scalar")}
    for value in flow.values:
        if (
            isinstance(value.type, Tile | View | Pointer)
            and value.type.element == old
            and flow.root(value) not in kept
        ):
            editor.retype(value, replace(value.type, element=new))
    for op in flow.ops:
        for role in ("scalar", "value"):
            if (
                role in op.roles
                and op.name not in _OWN_SCALARS
                and editor.retyped(tile := _served(op)) is not tile
            ):
                editor.update(op, **{role: _converted(editor, op[role], new)})
    return editor.finish()


def _served(op: Op) -> Value:
    """What a scalar operand has the type of. A comparison's `dst` holds only bits."""
    return op["src"] if op.name == "pto.tcmps" or "dst" not in op.roles else op["dst"]


def _converted(editor: Editor, value: Value, new: Scalar) -> Value:
    if value not in editor.flow.literals:
        return editor.argument(new, "x")
    number = editor.flow.literals[value]
    is_held_by_all = 0 <= number < 128 and number == int(number)
    return editor.constant(number if is_held_by_all else 2, new)


def transposed(flow: Flow) -> Function:
    """Exchange rows and columns in every tile and view, which leaves each byte where it was."""
    editor = Editor(flow)
    for value in filter(is_tile, flow.values):
        tile = value.tile
        tile = replace(tile, shape=(tile.shape[1], tile.shape[0]), valid=(tile.valid[1], tile.valid[0]))
        editor.retype(value, replace(tile, blayout=_FLIPPED[tile.blayout], slayout=_FLIPPED[tile.slayout]))
    for op in flow.ops:
        if op.name in SUB_TILES:
            editor.replace(op, with_attrs(op, sizes=tuple(reversed(op.attrs["sizes"]))))
        if _FLIPPED_ROLES.keys() & op.roles:
            editor.update(op, **{role: op.get(other) for role, other in _FLIPPED_ROLES.items()})
    for tensor in tensors(flow):
        if (rank := len(tensor.shape)) > 1:
            flipped = tensor.with_axes([*range(rank - 2), rank - 1, rank - 2])
            replace(flipped, layout=_FLIPPED_GM.get(tensor.layout or "", tensor.layout)).write(editor)
    return editor.finish()
