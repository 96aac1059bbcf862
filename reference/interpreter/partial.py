"""Ops that combine two sources where both are valid, and copy the larger elsewhere."""

from ptoir.ir import Op
from reference.elementwise_ops import ELEMENTWISE_OPS
from reference.interpreter.handles import TileRef
from reference.interpreter.machine import DataOp, Handler, Machine
from reference.interpreter.operands import handler, require_apart, require_apart_or_in_place, require_packed


def _tiles(machine: Machine, op: Op) -> tuple[TileRef, TileRef, TileRef]:
    """The source that covers the destination, the other one, and the destination."""
    first, second, destination = (machine.tile(op, role) for role in ("src0", "src1", "dst"))
    return (first, second, destination) if first.valid == destination.valid else (second, first, destination)


def _check(machine: Machine, op: Op) -> None:
    larger, smaller, destination = _tiles(machine, op)
    require_packed(machine, destination)
    require_apart_or_in_place(machine, larger, destination)
    require = require_apart_or_in_place if smaller.valid == destination.valid else require_apart
    require(machine, smaller, destination)


def _combining(name: str) -> Handler:
    formula = ELEMENTWISE_OPS[f"pto.t{name}"].formula

    def apply(machine: Machine, op: Op) -> None:
        larger, smaller, destination = _tiles(machine, op)
        both = formula(machine, (larger.with_valid(smaller.valid).read(), smaller.read()))
        if smaller.valid != destination.valid:
            rest = larger.read()
            if machine.arch == "a3":  # It copies whole rows.
                destination.part((0, 0), (max(destination.valid[0], 1), destination.type.shape[1])).forget()
            destination.write(rest)
        destination.with_valid(smaller.valid).write(both)

    return handler(DataOp(_check, apply))


OPS: dict[str, Handler] = {f"pto.tpart{name}": _combining(name) for name in ("add", "mul", "max", "min")}
