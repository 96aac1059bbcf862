"""Shrinking tiles. Equal sizes change together, which keeps most programs valid."""

from collections.abc import Iterator
from functools import partial

from ptofuzz.programs.edit.flow import Flow
from ptofuzz.programs.edit.resize import AXES, FULL, VALID_ROLES, Resizing, resize
from ptofuzz.reduce.moves import Move, Reducible
from ptofuzz.reduce.passes.scalars import smaller_numbers
from ptoir.types import Extent

_AXIS_WORDS = {(0,): "rows", (1,): "columns", (0, 1): "rows and columns"}
_STEPS = (1, 2, 8, 16, 32)
_CLAMPS = ((1, 8), (8, 1), (1, 16), (2, 8), (1, 32), (2, 16), (2, 32), (16, 16), (32, 32), (64, 64))


def _move(reducible: Reducible, words: str, resizing: Resizing) -> Move:
    return reducible.move(words, partial(resize, reducible.flow, resizing))


def _swap_valid(reducible: Reducible, axes: tuple[int, ...], old: Extent, new: int) -> Move:
    resizing = Resizing(valid=lambda axis, size: new if axis in axes and size == old else size)
    return _move(reducible, f"valid {_AXIS_WORDS[axes]} {'?' if old is None else old} -> {new}", resizing)


def _swap_shape(reducible: Reducible, axes: tuple[int, ...], old: int, new: int) -> Move:
    resizing = Resizing(shape=lambda axis, size: new if axis in axes and size == old else size)
    return _move(reducible, f"{_AXIS_WORDS[axes]} {old} -> {new}", resizing)


def _valid_sizes(flow: Flow, axis: int) -> set[int]:
    """Return the valid sizes along an axis: those in types, and those given by constants."""
    operands = (size for op in flow.ops for size in flow.numbers(op, VALID_ROLES[axis]))
    return {size for size in (*(tile.valid[axis] for tile in flow.tiles), *operands) if isinstance(size, int)}


def _tails(flow: Flow, axis: int) -> list[tuple[int, int]]:
    """Each static valid size that is not its tile's size, with that size."""
    pairs = {(tile.valid[axis], tile.shape[axis]) for tile in flow.tiles}
    return sorted((valid, size) for valid, size in pairs if valid is not None and valid != size)


def simplify_valid_shapes(reducible: Reducible) -> Iterator[Move]:
    flow = reducible.flow
    if any(tile.valid != tile.shape for tile in flow.tiles):
        yield _move(reducible, "valid shapes -> whole shapes", Resizing(valid=lambda axis, size: FULL))
    for axis in AXES:
        if any(tile.valid[axis] is None for tile in flow.tiles):
            for size in sorted(_valid_sizes(flow, axis) | {1}, reverse=True)[-3:]:
                yield _swap_valid(reducible, (axis,), None, size)
        for valid, size in _tails(flow, axis):
            yield _swap_valid(reducible, (axis,), valid, size)
            yield _swap_shape(reducible, (axis,), size, valid)
    if any(tile.valid == (None, None) for tile in flow.tiles):
        yield _move(reducible, "valid shape ?x? -> 1x1", Resizing(valid=lambda axis, size: size or 1))


def clamp_sizes(reducible: Reducible) -> Iterator[Move]:
    for limits in _CLAMPS:
        if any(tile.shape[axis] > limits[axis] for tile in reducible.flow.tiles for axis in AXES):
            clamped = Resizing(shape=partial(_clamp, limits))
            yield _move(reducible, f"tiles of at most {limits[0]}x{limits[1]}", clamped)


def _clamp(limits: tuple[int, int], axis: int, size: int) -> int:
    return min(size, limits[axis])


def _halve(axes: tuple[int, ...], axis: int, size: int) -> int:
    return (size + 1) // 2 if axis in axes else size


def shrink_sizes(reducible: Reducible) -> Iterator[Move]:
    flow = reducible.flow
    for axes, words in _AXIS_WORDS.items():
        # A size on both axes may be one: the depth of a matmul, or a row reshaped to a column.
        shapes = set.intersection(*({tile.shape[axis] for tile in flow.tiles} for axis in axes))
        for old in sorted(shapes, reverse=True):
            for new in smaller_numbers(old, _STEPS):
                yield _swap_shape(reducible, axes, old, new)
        for old in sorted(set.intersection(*(_valid_sizes(flow, axis) for axis in axes)), reverse=True):
            for new in smaller_numbers(old, (1, 2, 8)):
                yield _swap_valid(reducible, axes, old, new)
        if len(shapes) > 1:
            yield _move(reducible, f"half the {words}", Resizing(shape=partial(_halve, axes)))


def grow_sizes(reducible: Reducible) -> Iterator[Move]:
    """Add one to a valid size. This is no reduction, but shows whether the size matters."""
    for axis in AXES:
        for old in sorted(_valid_sizes(reducible.flow, axis)):
            yield _swap_valid(reducible, (axis,), old, old + 1)
