"""Which pipe runs an op, and which pipes may overlap two of their own ops."""

from enum import IntEnum

from compiler.scales import lies_beside_operand
from ptoir.dialect import OPS
from ptoir.ir import Op
from ptoir.types import Arch, Tile


class Pipe(IntEnum):
    S = 0
    V = 1
    M = 2
    MTE1 = 3
    MTE2 = 4
    MTE3 = 5
    FIX = 6


PIPES = tuple(Pipe)
SPELLINGS = tuple(f"PIPE_{pipe.name}" for pipe in PIPES)
ALL = "PIPE_ALL"

NEED_BARRIERS: dict[Arch, tuple[Pipe, ...]] = {"a3": (Pipe.V, Pipe.MTE3), "a5": (Pipe.MTE3,)}
"""A barrier on S is a hardware error, a5 refuses one on V, and no source shows that the others need one."""

_MOVES = ("pto.tmov", "pto.textract", "pto.tinsert")


def pipe_of(op: Op) -> Pipe:
    """For an op of a data family."""
    source = op.get("src")
    loc = source.type.loc if source is not None and isinstance(source.type, Tile) else None
    if op.name in ("pto.load_scalar", "pto.store_scalar", "pto.tgetval", "pto.tsetval"):
        return Pipe.S
    if op.name == "pto.tci":
        return Pipe.V if "tmp" in op.roles else Pipe.S
    if op.name == "pto.mte_l0c_gm" or loc == "acc":
        return Pipe.FIX
    if OPS[op.name].family == "cube":
        return Pipe.M
    if op.name == "pto.tstore":
        return Pipe.MTE3
    target = op["dst"].tile.loc
    if op.name in _MOVES and target != "vec":
        is_payload = target == "scaling" and not lies_beside_operand(op["dst"])
        return Pipe.MTE3 if loc == "vec" else Pipe.FIX if is_payload else Pipe.MTE1
    return Pipe.MTE2 if op.name == "pto.tload" or target == "mat" else Pipe.V


def other_pipe_of(op: Op, pipe: Pipe) -> Pipe | None:
    """Return the pipe on which some sources put an op instead of `pipe`."""
    return Pipe.MTE1 if op.name == "pto.tfillpad" and pipe == Pipe.MTE2 else None
