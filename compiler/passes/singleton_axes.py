"""Mark the windows whose unit axes must move to the front (ruling 6).

The ISA converts ND or DN to a boxed layout only from a window whose first three axes are 1.
"""

from collections.abc import Callable
from dataclasses import replace

from compiler.flow import Flow
from compiler.storage import tile_format
from compiler.windows import AXIS_ORDER, LAYOUT, RANK, window_axes
from ptoir.ir import Function, Module, Op, Value
from ptoir.rewrite import map_functions, replace_ops
from ptoir.types import Arch

_BOXING = {"a3": {("nd", "nz"), ("dn", "zn")}, "a5": {("nd", "nz"), ("dn", "zn"), ("dn", "nz")}}


def is_boxing_load(op: Op, arch: Arch) -> bool:
    return op.name == "pto.tload" and (op.attrs[LAYOUT], tile_format(op["dst"].tile)) in _BOXING[arch]


def _axis_order(flow: Flow, window: Value) -> tuple[int, ...] | None:
    axes = window_axes(flow, window)
    real = [axis for axis in range(RANK) if axes[axis] != 1]
    if not 0 < len(real) <= 2 or real[0] > 2:
        return None
    return (*(axis for axis in range(RANK) if axis not in real), *real)


def mark_singleton_axes(module: Module, wants_move: Callable[[Op, Arch], bool] = is_boxing_load) -> Module:
    def mark(function: Function) -> Function:
        wanted: set[Value] = set()
        barred: set[Value] = set()
        for op in function.body.walk():
            (wanted if wants_move(op, module.arch) else barred).update(op.operands)
        wanted -= barred
        if not wanted:
            return function
        flow = Flow(function, module)
        marked = {
            op: [replace(op, attrs={**op.attrs, AXIS_ORDER: order})]
            for op in flow.ops
            if op.name == "pto.partition_view"
            and op.result in wanted
            and (order := _axis_order(flow, op.result))
        }
        return replace_ops(function, marked)

    return map_functions(module, mark)
