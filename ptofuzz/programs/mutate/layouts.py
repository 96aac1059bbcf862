"""Mutators of how tiles and views are laid out."""

from dataclasses import replace

from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.flow import is_tile, transfer_tile
from ptofuzz.programs.edit.packing import with_compact_tiles
from ptofuzz.programs.edit.tensors import Tensor, known
from ptofuzz.programs.edit.transfers import static
from ptofuzz.programs.mutate.addresses import make_room
from ptofuzz.programs.mutate.context import MutationContext, require
from ptofuzz.programs.mutate.shapes import granule
from ptofuzz.programs.mutate.ties import Ties
from ptofuzz.programs.mutate.views import densely, layouts_of, plain_tensors
from ptoir.ir import Op, Value
from ptoir.types import PADS, Tile
from reference.geometry.pitches import is_matrix_tile
from reference.geometry.tiles import LAYOUTS, TileLayout, is_boxed, layout
from reference.geometry.windows import preferred_layout

_MAX_PITCH = 65535
_TRANSPOSED: dict[tuple[str, TileLayout], TileLayout] = {
    ("vec", "ND"): "DN",
    ("vec", "DN"): "ND",
    ("mat", "NZ"): "ZN",
    ("mat", "ZN"): "NZ",
}


def switch_layout_attribute(context: MutationContext, editor: Editor) -> None:
    """A view names the layout that was inferred, or leaves to inference the one that it named."""
    tensor = context.pick(context.own_tensors)
    inferred = layouts_of(replace(tensor, layout=None))
    require(len(inferred) == 1 and tensor.layout in (None, *inferred))
    require(inferred == {"nd"} or known((*tensor.shape, *tensor.strides)))
    replace(tensor, layout=None if tensor.layout else inferred.pop()).write(editor)


def flip_layout(context: MutationContext, editor: Editor) -> None:
    """Views and the tiles that they fill go from row-major to column-major, or back."""
    tensors = {each.op.result: each for each in plain_tensors(context) if _is_matrix(each)}
    members = context.pick(_layout_classes(context, tensors))
    for value in members:
        if tensor := tensors.get(value):
            densely(editor, replace(tensor, layout="dn" if tensor.layout == "nd" else "nd")).write(editor)
        else:
            editor.retype(value, _flipped(value.tile))
    make_room(context, editor)


def _is_matrix(tensor: Tensor) -> bool:
    has_two_axes = all(set(window.sizes[:-2]) <= {1} for window in tensor.windows)
    fits_a_pitch = all((extent or 0) <= _MAX_PITCH for extent in static(tensor.shape))
    return has_two_axes and fits_a_pitch and len(tensor.shape) > 1


def _layout_classes(context: MutationContext, tensors: dict[Value, Tensor]) -> list[list[Value]]:
    ties = Ties([*context.tiles, *tensors])
    carried: set[Op] = set()
    for view, tensor in tensors.items():
        ops = tensor.transfers
        ties.tie(view, *(transfer_tile(op) for op in ops))
        carried.update(op for op in ops if preferred_layout(transfer_tile(op).tile).lower() == tensor.layout)
    for value in context.tiles:
        users = context.flow.users[value]
        is_own = context.flow.root(value) is value and value not in context.aliased | context.exposed
        is_indifferent = all(op in carried or _reads_either_layout(op, value) for op in users)
        if not (users and is_own and is_indifferent and (value.tile.loc, layout(value.tile)) in _TRANSPOSED):
            ties.pin(value)
    return ties.free_classes()


def _reads_either_layout(op: Op, value: Value) -> bool:
    is_move_out = op.name in ("pto.tmov", "pto.textract") and op["src"] is value
    return op.name == "pto.set_validshape" or (is_move_out and op["dst"].tile.loc in ("left", "right"))


def _flipped(tile: Tile) -> Tile:
    blayout, slayout = LAYOUTS[_TRANSPOSED[tile.loc, layout(tile)]]
    flipped = replace(tile, blayout=blayout, slayout=slayout)
    rows, cols = (size + -size % granule(flipped, axis) for axis, size in enumerate(tile.shape))
    require((rows, cols) == tile.shape or not is_boxed(tile))
    return replace(flipped, shape=(rows, cols))


def change_pad(context: MutationContext, editor: Editor) -> None:
    """A load or `tfillpad` gets another value to put outside the valid region."""
    filled = [context.flow.root(op["dst"]) for op in context.flow.named("pto.tload", "pto.tfillpad")]
    tiles = filter(is_tile, filled)
    root = context.pick([value for value in tiles if value.tile.loc == "vec" and value.tile.element.size < 8])
    family = [value for value in context.tiles if context.flow.root(value) is root]
    require(context.exposed.isdisjoint(family))
    pad = context.pick([pad for pad in PADS[1:] if pad != root.tile.pad])
    for value in family:
        editor.retype(value, replace(value.tile, pad=pad))


def switch_compact(context: MutationContext, editor: Editor) -> None:
    """The left, right or acc tiles become compact, or cease to be where their sizes allow it."""
    chosen = context.pick([value.tile for value in context.tiles if is_matrix_tile(value.tile, context.arch)])
    for value in context.tiles:
        if value.tile.loc == chosen.loc:
            editor.retype(value, replace(value.tile, compact=1 - chosen.compact))
    require(with_compact_tiles(switched := editor.finish(), context.arch) is switched)
