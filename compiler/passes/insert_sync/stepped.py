"""The ops whose pipes depend on the arch or on a mode, most of which raise flags between their own steps."""

from itertools import permutations, product
from typing import NamedTuple

from compiler.flow import Flow
from compiler.passes.insert_sync.pipes import Pipe
from compiler.passes.insert_sync.steps import Event
from compiler.tables import table_operands, unit_of
from ptoir.ir import Op, Value
from ptoir.types import Arch, View


class Path(NamedTuple):
    pipes: tuple[Pipe, ...]
    """Each operand is ordered on all of them."""
    events: frozenset[Event] = frozenset()
    """Those that the ISA's code may raise, and that no pair around the op may hold."""


def _id_zero(*pipes: Pipe) -> frozenset[Event]:
    return frozenset(((source, waiter), 0) for source, waiter in permutations(pipes, 2))


_BETWEEN_ALL = _id_zero(Pipe.S, Pipe.V, Pipe.MTE2, Pipe.MTE3)
_VECTOR_AND_SCALAR = Path((Pipe.V, Pipe.S), _id_zero(Pipe.V, Pipe.S))
_THROUGH_TILES = Path(
    (Pipe.MTE2, Pipe.MTE3), frozenset(product(permutations((Pipe.MTE2, Pipe.MTE3), 2), (0, 1)))
)


def _of_table_op(op: Op, arch: Arch) -> Path:
    data, by_rows = table_operands(op)[1].tile, unit_of(op) == "row"
    if data.loc == "mat":
        return Path((Pipe.S, Pipe.MTE2), _id_zero(Pipe.S, Pipe.MTE2))
    if arch == "a5":
        return _VECTOR_AND_SCALAR if data.valid == (1, 1) and not by_rows else Path((Pipe.V,))
    transfer = Pipe.MTE2 if op.name == "pto.mgather" else Pipe.MTE3
    return Path((Pipe.S, transfer) if by_rows else (Pipe.S,), _BETWEEN_ALL)


def path_of(op: Op, arch: Arch) -> Path | None:
    """Return None for an op that `pipe_of` knows."""
    match op.name, arch:
        case "pto.mgather" | "pto.mscatter", _:
            return _of_table_op(op, arch)
        case "pto.tpow" | "pto.tpows" | "pto.tdequant", "a3":
            return _VECTOR_AND_SCALAR
        case "pto.tconcatidx", "a3":
            return Path((Pipe.V, Pipe.S), _BETWEEN_ALL)
        case "pto.tget_scale_addr", _:
            return Path(())  # It only computes an address.
        case "pto.comm.tput" | "pto.comm.tget", _:
            return _THROUGH_TILES
        case "pto.tprefetch", _:
            return Path((Pipe.MTE2,))
        case "pto.tprint" | "pto.print", _:
            return Path(())  # TPRINT has full barriers of its own.
    return None


def reach_of(flow: Flow, op: Op, operand: Value) -> tuple[Value, ...]:
    """Return the values whose bytes an op may touch. An index may lead anywhere behind a table's pointer."""
    may_leave = op.name in ("pto.mgather", "pto.mscatter") and isinstance(operand.type, View)
    return flow.roots(operand) if may_leave else (operand,)
