"""Mutators of how tiles and views are laid out."""

from dataclasses import replace

from ptofuzz.programs.edit.flow import transfer_ends
from ptofuzz.programs.edit.packing import with_compact_tiles
from ptofuzz.programs.edit.retype import map_tiles
from ptofuzz.programs.edit.tensors import Tensor, known
from ptofuzz.programs.edit.transfers import static
from ptofuzz.programs.mutate.addresses import make_room
from ptofuzz.programs.mutate.shapes import granule
from ptofuzz.programs.mutate.subject import Subject, require
from ptofuzz.programs.mutate.ties import Ties
from ptofuzz.programs.mutate.views import densely, layouts_of, plain_tensors, transfers
from ptoir.ir import Function, Op, Value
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


def switch_layout_attribute(subject: Subject) -> Function:
    """A view names the layout that was inferred, or leaves to inference the one that it named."""
    tensor, editor = subject.pick(subject.tensors), subject.editor()
    inferred = layouts_of(subject, replace(tensor, layout=None))
    require(len(inferred) == 1 and tensor.layout in (None, *inferred))
    require(inferred == {"nd"} or known((*tensor.shape, *tensor.strides)))
    replace(tensor, layout=None if tensor.layout else inferred.pop()).write(editor)
    return editor.finish()


def flip_layout(subject: Subject) -> Function:
    """Views and the tiles that they fill go from row-major to column-major, or back."""
    tensors = {each.op.result: each for each in plain_tensors(subject) if _is_matrix(each)}
    members, editor = subject.pick(_layout_classes(subject, tensors)), subject.editor()
    for value in members:
        if tensor := tensors.get(value):
            densely(editor, replace(tensor, layout="dn" if tensor.layout == "nd" else "nd")).write(editor)
        else:
            editor.retype(value, _flipped(value.tile))
    make_room(subject, editor)
    return editor.finish()


def _is_matrix(tensor: Tensor) -> bool:
    has_two_axes = all(set(window.sizes[:-2]) <= {1} for window in tensor.windows)
    fits_a_pitch = all((extent or 0) <= _MAX_PITCH for extent in static(tensor.shape))
    return has_two_axes and fits_a_pitch and len(tensor.shape) > 1


def _layout_classes(subject: Subject, tensors: dict[Value, Tensor]) -> list[list[Value]]:
    ties = Ties([*subject.tiles, *tensors])
    carried: set[Op] = set()
    for view, tensor in tensors.items():
        ops = transfers(subject, tensor)
        ties.tie(view, *(transfer_ends(op)[0] for op in ops))
        carried.update(
            op for op in ops if preferred_layout(transfer_ends(op)[0].tile).lower() == tensor.layout
        )
    for value in subject.tiles:
        users = subject.flow.users[value]
        is_own = subject.flow.root(value) is value and value not in subject.aliased | subject.exposed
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


def change_pad(subject: Subject) -> Function:
    """Another value for a load or `tfillpad` to put outside the valid region."""
    filled = [subject.flow.root(op["dst"]) for op in subject.flow.named("pto.tload", "pto.tfillpad")]
    root = subject.pick(
        [value for value in filled if value.tile.loc == "vec" and value.tile.element.size < 8]
    )
    family = [value for value in subject.tiles if subject.flow.root(value) is root]
    require(subject.exposed.isdisjoint(family))
    pad, editor = subject.pick([pad for pad in PADS[1:] if pad != root.tile.pad]), subject.editor()
    for value in family:
        editor.retype(value, replace(value.tile, pad=pad))
    return editor.finish()


def switch_compact(subject: Subject) -> Function:
    """The left, right or acc tiles become compact, or cease to be where their sizes allow it."""
    chosen = subject.pick([value.tile for value in subject.tiles if is_matrix_tile(value.tile, subject.arch)])
    compact = 1 - chosen.compact
    switched = map_tiles(
        subject.flow, lambda tile: replace(tile, compact=compact) if tile.loc == chosen.loc else tile
    )
    require(with_compact_tiles(switched, subject.arch) is switched)
    return switched
