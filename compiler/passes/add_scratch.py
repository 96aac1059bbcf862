"""Give a row reduction the tmp tile that the IR may leave out and the ISA may not."""

from collections.abc import Iterator
from dataclasses import replace

from compiler.diagnostics import Rejection
from compiler.flow import Flow
from compiler.passes.plan_memory import first_fit, lacks_scratch, with_addresses
from compiler.storage import BLOCK, byte_size, round_up, unreserved
from ptoir.ir import Function, Module, Op, Value, make_op
from ptoir.rewrite import map_functions, replace_ops
from ptoir.types import Tile


def _vec_ranges(flow: Flow) -> Iterator[tuple[int, int]]:
    for op in flow.ops:
        if op.name == "pto.alloc_tile" and op.result.tile.loc == "vec":
            for address in flow.constants(op.all("addr")):
                yield address or 0, byte_size(op.result.tile)


def _with_scratch(flow: Flow, op: Op) -> list[Op]:
    source = op["src"].tile
    block = BLOCK // source.element.size
    # a3 folds each row in half first; a5 reduces in registers.
    shape = (source.shape[0], round_up(source.shape[1], 2 * block) // 2) if flow.arch == "a3" else (1, block)
    tmp = Value(Tile("vec", source.element, shape, shape))
    size, limit = byte_size(tmp.tile), unreserved(flow.arch, "vec")
    # From the top down, where a tile at a run-time address is least likely to be.
    mirrored = ((limit - start - length, length) for start, length in _vec_ranges(flow))
    address = limit - size - first_fit(mirrored, size, BLOCK)
    if address < 0:
        raise Rejection(op, f"vec overflow: no {size} bytes are free for the tmp tile that it lacks")
    alloc = with_addresses(make_op("pto.alloc_tile", [tmp]), [address])
    return [*alloc, replace(op, operands=(*op.operands, tmp), roles=(*op.roles, "tmp"))]


def add_scratch(module: Module) -> Module:
    def complete(function: Function) -> Function:
        lacking = list(filter(lacks_scratch, function.body.walk()))
        if not lacking:
            return function
        flow = Flow(function, module.arch)
        return replace_ops(function, {op: _with_scratch(flow, op) for op in lacking})

    return map_functions(module, complete)
