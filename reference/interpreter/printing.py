"""The ops that print, and `tprefetch`. All that a kernel can see of them is the memory that they spoil."""

from ptoir.ir import Op
from ptoir.types import Tile
from reference.geometry.tables import scratch_doubt
from reference.geometry.tiles import BLOCK, byte_size
from reference.interpreter.machine import DataOp, Handler, Machine
from reference.interpreter.operands import handler, require_packed
from reference.interpreter.tables import claimed_axes, forget_scratch, require_no
from reference.rules.rule import rounded_up


def _check_prefetch(machine: Machine, op: Op) -> None:
    """A slice that is no larger than the tile comes in one piece, with each row in whole blocks on a3."""
    destination, (*_, rows, cols) = (
        machine.tile(op, "dst"),
        claimed_axes(machine, op, "src", is_read=True).shape,
    )
    require_packed(machine, destination)
    assert rows is not None and cols is not None
    room, row_bytes = byte_size(destination.type), cols * op["src"].view.element.size
    spills = machine.arch == "a3" and rows * row_bytes <= room < rows * rounded_up(row_bytes, BLOCK)
    machine.require(not spills, "its rows, padded to blocks, pass the end of dst")
    machine.require(cols == 1 or machine.env[op["src"]].strides[-1] > 0, "it reads past a row of stride 0")


def _prefetch(machine: Machine, op: Op) -> None:
    machine.tile(op, "dst").forget()


def _check_print(machine: Machine, op: Op) -> None:
    if not isinstance(op["src"].type, Tile):
        claimed_axes(machine, op, "src", is_read=True)
    elif "scratch" in op.roles:
        require_no(
            machine, scratch_doubt(claimed_axes(machine, op, "scratch", is_read=False), op["src"].tile)
        )


def _print(machine: Machine, op: Op) -> None:
    machine.unchecked[f"The text that {op.name} prints is not compared."] = None
    if "scratch" in op.roles and op["src"].tile.loc != "vec":
        forget_scratch(machine, op, op["src"].tile)


OPS: dict[str, Handler] = {
    "pto.tprefetch": handler(DataOp(_check_prefetch, _prefetch)),
    "pto.tprint": handler(DataOp(_check_print, _print)),
    "pto.print": _print,
}
