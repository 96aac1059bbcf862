"""Small fixed kernels, by which a compiler is learned and the harness proves itself."""

from dataclasses import replace

from ptoir.ir import Block, Function, Module, Op, Value, make_op
from ptoir.types import ARCHS, F32, I64, INDEX, Pointer, Tile, View

_ROWS, _COLS = 4, 8


def simplest_kernels() -> list[Module]:
    """Return the simplest kernel on each arch and level, since the user's flags may allow only one."""
    return [replace(simple_kernel(has_address=has), arch=arch) for arch in ARCHS for has in (False, True)]


def simple_kernel(
    unary: str = "pto.tabs", sub_tile: str | None = None, *, has_address: bool = False
) -> Module:
    """dst = unary(src) on one small tile, stored through a sub-tile that covers all of it."""
    src, dst = Value(Pointer(F32), "src"), Value(Pointer(F32), "dst")
    numbers = {number: Value(INDEX, f"c{number}") for number in (0, 1, _ROWS, _COLS)}
    zero, one, rows, cols = numbers.values()
    ops: list[Op] = [make_op("arith.constant", [value], {"value": n}) for n, value in numbers.items()]

    def window(pointer: Value) -> Value:
        view, part = Value(View((None, None), F32)), Value(View((_ROWS, _COLS), F32, is_partition=True))
        ops.append(
            make_op("pto.make_tensor_view", [view], src=pointer, shape=[rows, cols], strides=[cols, one])
        )
        ops.append(make_op("pto.partition_view", [part], src=view, offsets=[zero, zero], sizes=[rows, cols]))
        return part

    stored = tile = Value(Tile("vec", F32, (_ROWS, _COLS), (_ROWS, _COLS)), "t")
    address = Value(I64, "address") if has_address else None
    ops += [make_op("arith.constant", [address], {"value": 0})] if address else []
    ops.append(make_op("pto.alloc_tile", [tile], addr=address))
    ops.append(make_op("pto.tload", src=window(src), dst=tile))
    ops.append(make_op(unary, src=tile, dst=tile))
    if sub_tile:
        stored = Value(tile.type, "whole")
        ops.append(make_op(sub_tile, [stored], {"sizes": (_ROWS, _COLS)}, src=tile, row=zero, col=zero))
    ops.append(make_op("pto.tstore", src=stored, dst=window(dst)))
    return Module((Function("probe", Block((*ops, make_op("func.return")), (src, dst)), is_entry=True),))
