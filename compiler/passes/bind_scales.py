"""Move each tget_scale_addr above the tmov that fills its tile, which must already write to the new place."""

from dataclasses import replace

from compiler.scales import BIND
from ptoir.ir import Block, Module, Op, Value
from ptoir.rewrite import map_functions


def _uses(op: Op, value: Value) -> bool:
    return value in op.operands or any(value in each.operands for r in op.regions for each in r.walk())


def _place(bind: Op, earlier: list[Op]) -> int:
    """Return the index of the tmov that is the tile's last use, or else the end."""
    for index, op in reversed(list(enumerate(earlier))):
        if op.name == "pto.tmov" and op["dst"] is bind["dst"]:
            return index
        if _uses(op, bind["dst"]) or bind["src"] in op.results:
            break
    return len(earlier)


def _bound(block: Block) -> Block:
    ops: list[Op] = []
    for op in block.ops:
        if op.name == BIND:
            ops.insert(_place(op, ops), op)
        else:
            ops.append(replace(op, regions=tuple(map(_bound, op.regions))) if op.regions else op)
    return Block(tuple(ops), block.args)


def bind_scales(module: Module) -> Module:
    if module.arch != "a5" or all(op.name != BIND for op in module.walk()):
        return module
    return map_functions(module, lambda function: replace(function, body=_bound(function.body)))
