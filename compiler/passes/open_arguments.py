"""Define each view and tile that a function takes by ordinary ops, so that no later stage need know."""

from collections.abc import Iterator
from dataclasses import replace

from ptoir.ir import Block, Function, Module, Op, Value, make_op
from ptoir.rewrite import map_functions
from ptoir.types import I64, INDEX, Pointer, Tile, View

IS_ARGUMENT = "is_argument"
"""The attribute of an alloc_tile that stands for an argument, and so has an address at any level."""


def _constant(number: int) -> Op:
    return make_op("arith.constant", [Value(INDEX)], {"value": number})


def _tile(tile: Value, given: Value) -> Iterator[Op]:
    pointer, address = Value(Pointer(tile.tile.element, tile.tile.loc)), Value(I64)
    sizes = Value(INDEX), Value(INDEX)
    rows, cols = (
        size if static is None else None for size, static in zip(sizes, tile.tile.valid, strict=True)
    )
    yield make_op("pto.tile_buf_addr", [pointer], src=given)
    yield make_op("pto.castptr", [address], src=pointer)
    yield make_op("pto.get_validshape", sizes, src=given)
    yield make_op("pto.alloc_tile", [tile], {IS_ARGUMENT: True}, addr=address, valid_row=rows, valid_col=cols)


def _view(view: Value, given: Value) -> Iterator[Op]:
    """A view that a function is given is dense and row-major, as ptoas takes it to be."""
    type, pointer = view.view, Value(Pointer(view.view.element))
    yield make_op("pto.castptr", [pointer], src=given)
    yield (zero := _constant(0))
    shape: list[Value] = []
    strides: list[Value] = []
    known: int | None = 1
    for axis, extent in reversed(list(enumerate(type.shape))):
        if known is None:
            yield (stride := make_op("arith.muli", [Value(INDEX)], lhs=shape[0], rhs=strides[0]))
        else:
            yield (stride := _constant(known))
        yield (size := _constant(axis if extent is None else extent))
        if extent is None:
            yield (size := make_op("pto.get_tensor_view_dim", [Value(INDEX)], src=given, axis=size.result))
        shape.insert(0, size.result)
        strides.insert(0, stride.result)
        known = None if known is None or extent is None else known * extent
    whole = Value(replace(type, is_partition=False)) if type.is_partition else view
    yield make_op("pto.make_tensor_view", [whole], src=pointer, shape=shape, strides=strides)
    if type.is_partition:
        yield make_op(
            "pto.partition_view", [view], src=whole, offsets=[zero.result] * len(shape), sizes=shape
        )


def _opened(function: Function) -> Function:
    given = {arg: replace(arg) for arg in function.args if isinstance(arg.type, Tile | View)}
    if not given:
        return function
    ops = (
        replace(op, position=function.position)
        for arg, source in given.items()
        for op in (_tile if isinstance(arg.type, Tile) else _view)(arg, source)
    )
    args = tuple(given.get(arg, arg) for arg in function.args)
    return replace(function, body=Block((*ops, *function.body.ops), args))


def open_arguments(module: Module) -> Module:
    return map_functions(module, _opened)
