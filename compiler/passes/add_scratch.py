"""Give an op the tmp tile that the IR may leave out and the ISA may not."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from compiler.diagnostics import Rejection
from compiler.flow import ALLOCATIONS, Flow
from compiler.passes.liveness import lifetimes
from compiler.passes.open_arguments import IS_ARGUMENT
from compiler.passes.plan_memory import first_fit, with_addresses
from compiler.rings import held_ranges
from compiler.scratch import SCRATCH_MODEL, Scratch, lacking_scratch, may_lack_scratch
from compiler.storage import BLOCK, byte_size, footprint, slot_of, unreserved
from ptoir.ir import Function, Module, Op, Value, make_op
from ptoir.rewrite import map_functions, replace_ops


def _vec_ranges(flows: Iterable[Flow]) -> Iterator[tuple[int, int]]:
    for flow in flows:
        yield from ((start, size) for loc, start, size in held_ranges(flow) if loc == "vec")
        used = lifetimes(flow)
        for op in flow.ops:
            # The planner gives a tile that nothing uses no room, and so it may lie anywhere.
            is_held = op.name in ALLOCATIONS and (op.result in used or IS_ARGUMENT in op.attrs)
            if (is_held or op.name == "pto.tassign") and slot_of(op.result).loc == "vec":
                for address in flow.constants(op.all("addr")):
                    yield address or 0, footprint(op.result)


def _with_scratch(op: Op, scratch: Scratch, address: int) -> list[Op]:
    if address < 0:
        size = byte_size(scratch.tile)
        raise Rejection(op, f"vec overflow: no {size} bytes are free for the tmp tile that it lacks")
    tmp = Value(scratch.tile)
    alloc = with_addresses(make_op("pto.alloc_tile", [tmp]), [address])
    attrs = {**op.attrs, SCRATCH_MODEL: scratch.model} if scratch.model else op.attrs
    return [*alloc, replace(op, operands=(*op.operands, tmp), roles=(*op.roles, "tmp"), attrs=attrs)]


def add_scratch(module: Module) -> Module:
    limit = unreserved(module.arch, "vec")

    def complete(function: Function) -> Function:
        if not any(map(may_lack_scratch, function.body.walk())):
            return function
        flow = Flow(function, module)
        # A callee must spare its callers' tiles, and a caller what its callees left for later.
        has_calls = any(op.name == "func.call" for op in module.walk())
        flows = [Flow(each, module) for each in module.functions] if has_calls else [flow]
        # From the top down, where a tile at a run-time address is least likely to be.
        mirrored = {(limit - start - length, length) for start, length in _vec_ranges(flows)}
        address = cache(lambda size: limit - size - first_fit(mirrored, size, BLOCK))
        completed = {
            op: _with_scratch(op, scratch, address(byte_size(scratch.tile)))
            for op, scratch in lacking_scratch(flow).items()
        }
        return replace_ops(function, completed)

    return map_functions(module, complete)
