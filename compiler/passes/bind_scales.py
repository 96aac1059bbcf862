"""Move each tget_scale_addr above the tmov that fills its tile, which must already write to the new place."""

from dataclasses import replace

from compiler.diagnostics import Rejection
from compiler.flow import DATA_OPS
from compiler.scales import BIND
from ptoir.ir import Block, Module, Op, Value
from ptoir.rewrite import map_functions


def _uses(op: Op, value: Value) -> bool:
    return value in op.operands or any(value in each.operands for r in op.regions for each in r.walk())


def _with_definitions(bind: Op, earlier: list[Op]) -> list[Op]:
    """Return the op, after those of `earlier` that its operands come from."""
    moving, needed = [bind], set(bind.operands)
    for op in reversed(earlier):
        if not needed.isdisjoint(op.results):
            if op.regions or op.name in DATA_OPS or op.name == "func.call":
                raise Rejection(
                    bind, f"cannot precede the tmov into dst, since src depends on a later {op.name}"
                )
            moving.insert(0, op)
            needed.update(op.operands)
    return moving


def _bound(block: Block) -> Block:
    ops: list[Op] = []
    for op in block.ops:
        users = [each for each in ops if _uses(each, op["dst"])] if op.name == BIND else []
        if users and users[-1].name == "pto.tmov" and users[-1]["dst"] is op["dst"]:
            start = ops.index(users[-1])
            moving = _with_definitions(op, ops[start:])
            ops[start:] = [*moving, *(each for each in ops[start:] if each not in moving)]
        else:
            ops.append(replace(op, regions=tuple(map(_bound, op.regions))) if op.regions else op)
    return Block(tuple(ops), block.args)


def bind_scales(module: Module) -> Module:
    if module.arch != "a5" or all(op.name != BIND for op in module.walk()):
        return module
    return map_functions(module, lambda function: replace(function, body=_bound(function.body)))
