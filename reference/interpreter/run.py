"""One run of one kernel."""

import functools
from collections.abc import Sequence

import numpy as np

from ptoir.ir import Function
from ptoir.launch import BLOCKS, Launch, block_queries, launch_args
from reference.interpreter import (
    addresses,
    blocks,
    broadcast,
    control,
    cube,
    elements,
    elementwise,
    events,
    indexed,
    masks,
    memory,
    padding,
    partial,
    patterns,
    printing,
    quantize,
    queries,
    rearrange,
    reduce,
    scalar,
    scales,
    slots,
    sort,
    tables,
    views,
)
from reference.interpreter.buffers import Contents, GlobalBuffer
from reference.interpreter.cores import launch
from reference.interpreter.cores.guards import on_cores
from reference.interpreter.errors import Undefined
from reference.interpreter.machine import Machine, Number
from reference.interpreter.parameters import handles, return_tiles
from reference.interpreter.program import Program
from reference.results import Expectation

HANDLERS = {
    name: handler
    for family in (
        *(views, memory, padding, elements, scalar, control),
        *(slots, events),
        *(tables, indexed, patterns, printing),
        *(elementwise, partial, masks, reduce, broadcast, rearrange, sort, cube),
        *(quantize, scales),
        *(addresses, blocks, queries, launch),
    )
    for name, handler in family.OPS.items()
}
_WITH_ADDRESSES = addresses.aware_of_addresses(HANDLERS)
_ON_CORES, _ON_CORES_WITH_ADDRESSES = on_cores(HANDLERS), on_cores(_WITH_ADDRESSES)


class Run:
    """It runs when it is made. `fault` then says whether its behaviour was defined.

    `args` has one item for each of the kernel's `parameters`. `blocks` is for a kernel that never asks
    how many run.
    """

    def __init__(
        self,
        program: Program,
        kernel: Function,
        args: Sequence[Contents | Number],
        *,
        is_dry: bool = False,
        work_limit: int | None = None,
        blocks: int = 1,
        machine_type: type[Machine] = Machine,
        buffer_type: type[GlobalBuffer] = GlobalBuffer,
    ) -> None:
        self.kernel = kernel
        has_addresses = not program.op_names.isdisjoint(addresses.OPS)
        handlers = _WITH_ADDRESSES if has_addresses else HANDLERS
        self.machine = machine_type(program, handlers, is_dry=is_dry, work_limit=work_limit)
        supplied = launch_args(kernel)
        args, answers = args[: len(supplied)], args[len(supplied) :]
        for query, answer in zip(block_queries(program.module), answers, strict=True):
            assert isinstance(answer, int)
            self.machine.block[query.name] = answer
        if blocks > 1:
            self.machine.block[BLOCKS] = blocks
        self.args = [
            buffer_type(value.name, value.pointer.element, arg, self.machine.footprint)
            if isinstance(arg, Contents)
            else arg
            for value, arg in zip(supplied, args, strict=True)
        ]
        self.buffers = {index: arg for index, arg in enumerate(self.args) if isinstance(arg, GlobalBuffer)}
        self.fault: Undefined | None = None
        try:
            if launch.needs_team(program, kernel, self.machine.block):
                handlers = _ON_CORES_WITH_ADDRESSES if has_addresses else _ON_CORES
                make = functools.partial(
                    machine_type, program, handlers, is_dry=is_dry, work_limit=work_limit
                )
                launch.run_team(self.machine, make, kernel, self.args)
            else:
                self._execute()
        except Undefined as fault:
            fault.op = self.machine.op
            self.fault = fault.with_traceback(None)

    def expectation(self) -> Expectation:
        if self.fault:
            raise self.fault
        args = tuple(arg.before() if isinstance(arg, GlobalBuffer) else arg for arg in self.args)
        return Expectation(
            Launch(self.kernel.name, args, self.machine.block, self.machine.cost),
            {index: buffer.after() for index, buffer in self.buffers.items()},
            self.machine.executed,
            self.machine.is_suspicion,
            self.machine.has_negative_bound,
            tuple(self.machine.unchecked),
        )

    @np.errstate(all="ignore")
    def _execute(self) -> None:
        args = handles(self.machine, self.kernel, self.args)
        self.machine.run(self.kernel.body, args)
        if not self.machine.is_dry:
            return_tiles(args, self.args)
