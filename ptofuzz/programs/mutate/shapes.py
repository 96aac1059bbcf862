"""Mutators that change the shape or the valid shape of a class of axes."""

from dataclasses import replace
from math import lcm

from ptofuzz.programs.edit.editor import Editor, with_attrs
from ptofuzz.programs.edit.flow import SUB_TILES, Number, is_tile
from ptofuzz.programs.edit.resize import VALID_ROLES
from ptofuzz.programs.edit.tensors import with_item
from ptofuzz.programs.mutate.addresses import make_room
from ptofuzz.programs.mutate.arithmetic import run_time_index
from ptofuzz.programs.mutate.axes import Axis, shape_classes, valid_classes
from ptofuzz.programs.mutate.context import MutationContext, require
from ptofuzz.programs.tile_types import along, granules, side
from ptoir.types import Extent, Tile
from reference.geometry.tiles import is_boxed

_EDGES = (2, 3, 7, 8, 9, 15, 16, 17, 31, 33, 63, 65)


def granule(tile: Tile, axis: int) -> int:
    """Return what shapes and offsets along an axis must be multiples of, whichever op takes the tile."""
    return side(tile.element) if is_boxed(tile) else granules(tile)[axis]


def pad_shape(context: MutationContext, editor: Editor) -> None:
    """Tiles grow around their valid region."""
    members = context.pick([members for members in shape_classes(context) if _can_grow(members)])
    step = lcm(*(granule(value.tile, axis) for value, axis in members)) * context.pick((1, 1, 2, 3))
    for value, axis in members:
        tile = editor.retyped(value).tile
        shape = along(tile.shape, axis, tile.shape[axis] + step)
        editor.retype(value, replace(tile, shape=shape))
        if (op := context.flow.definition[value]).name in SUB_TILES:
            editor.replace(op, with_attrs(op, sizes=shape))
    make_room(context, editor)


def _can_grow(members: list[Axis]) -> bool:
    """A single row or column is exempt from rules that a wider tile is not."""
    return all(value.tile.shape[axis] > 1 for value, axis in members)


class _ValidClass:
    """Axes of tiles and windows that have one valid size."""

    def __init__(self, editor: Editor, members: list[Axis]) -> None:
        self.flow = editor.flow
        self.editor = editor
        self.tiles = [axis for axis in members if is_tile(axis.value)]
        self.windows = [axis for axis in members if not is_tile(axis.value)]
        self.sizes = {size for axis in members if (size := self._size(axis)) is not None}

    def _size(self, axis: Axis) -> Number | None:
        flow, (value, number) = self.flow, axis
        op = flow.definition[value]
        if not is_tile(value):
            return flow.numbers(op, "sizes")[number]
        given = op.get(VALID_ROLES[number])
        return flow.number(given) if given else value.tile.valid[number]

    @property
    def constant(self) -> int | None:
        size, *others = self.sizes
        return size if isinstance(size, int) and not others else None

    @property
    def has_dynamic_type(self) -> bool:
        return any(value.tile.valid[axis] is None for value, axis in self.tiles)

    @property
    def can_switch(self) -> bool:
        """Whether every tile can have either a static or a dynamic size."""
        makers = (self.flow.definition[value] for value, _ in self.tiles)
        return all(op.name in ("pto.alloc_tile", "pto.subset") or "valid_row" in op.roles for op in makers)

    def write(self, size: Number, *, is_dynamic: bool | None = None) -> None:
        """Give every axis this size. By default, each tile's type stays as static as it was."""
        editor = self.editor
        for value, axis in self.tiles:
            self._write_tile(Axis(value, axis), size, is_dynamic)
        for value, axis in self.windows:
            op, view = self.flow.definition[value], editor.retyped(value).view
            editor.update(op, sizes=with_item(editor.current(op).all("sizes"), axis, editor.index(size)))
            editor.retype(value, replace(view, shape=with_item(view.shape, axis, _extent(size))))

    def _write_tile(self, at: Axis, size: Number, is_dynamic: bool | None) -> None:
        editor, op, role = self.editor, self.flow.definition[at.value], VALID_ROLES[at.number]
        if is_dynamic is None:
            is_dynamic = at.value.tile.valid[at.number] is None
        if op.name == "pto.alloc_tile":
            editor.update(op, **{role: editor.index(size) if is_dynamic else None})
        elif role in op.roles:
            editor.update(op, **{role: editor.index(size)})
            is_dynamic = not isinstance(size, int)
        tile = editor.retyped(at.value).tile
        valid = along(tile.valid, at.number, None if is_dynamic else _extent(size))
        editor.retype(at.value, replace(tile, valid=valid))


def _extent(size: Number) -> Extent:
    return size if isinstance(size, int) else None


def _classes(context: MutationContext, editor: Editor) -> list[_ValidClass]:
    return [_ValidClass(editor, members) for members in valid_classes(context)]


def _smaller(context: MutationContext, chosen: _ValidClass, size: int) -> int:
    """A boxed tile keeps two lines, since a unit axis would change how its window folds."""
    least = 2 if any(is_boxed(value.tile) for value, _ in chosen.tiles) else 1
    return context.pick(
        [each for each in (1, size // 2, size - 1, size - 1, *_EDGES) if least <= each < size]
    )


def shrink_valid(context: MutationContext, editor: Editor) -> None:
    """A tail appears: less of each tile is valid, and the windows follow."""
    chosen = context.pick([each for each in _classes(context, editor) if each.constant])
    chosen.write(_smaller(context, chosen, chosen.constant or 0))


def make_valid_dynamic(context: MutationContext, editor: Editor) -> None:
    """A valid size becomes `?`: the same constant as an operand, or a number that each run chooses."""
    chosen = context.pick([each for each in _classes(context, editor) if each.constant and each.can_switch])
    size = chosen.constant or 0
    is_constant = not chosen.has_dynamic_type and context.choices.chance(30)
    given = size if is_constant else run_time_index(editor, _smaller(context, chosen, size), size)
    chosen.write(given, is_dynamic=True)


def make_valid_static(context: MutationContext, editor: Editor) -> None:
    """A `?` becomes its constant, or a size so small that every window has room for it."""
    chosen = context.pick(
        [each for each in _classes(context, editor) if each.has_dynamic_type and each.can_switch]
    )
    require(len(chosen.sizes) == 1)
    most = min(value.tile.shape[axis] for value, axis in chosen.tiles)
    chosen.write(chosen.constant or _smaller(context, chosen, min(most, 2) + 1), is_dynamic=False)
