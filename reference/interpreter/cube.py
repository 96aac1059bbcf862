"""Matrix products, and the micro-op that stores one."""

from ptoir.ir import Op
from reference.arithmetic.sums import matrix_product
from reference.geometry.pitches import product_extents
from reference.interpreter.fixpipe import apply_micro_op, check_micro_op
from reference.interpreter.machine import DataOp, Handler, Machine
from reference.interpreter.operands import coincide, handler
from reference.interpreter.placement import as_addressed, track_boxes, write_boxes
from reference.interpreter.scales import check_scales, scaled
from reference.rules.cube import PRODUCTS


def _parts(machine: Machine, op: Op) -> dict[str, tuple[int, int]]:
    """The shape that it takes of each operand: M and K are those of lhs, and N that of rhs."""
    shapes = product_extents(op, lambda role: machine.tile(op, role).valid)
    return {role: shapes[role] for role in op.roles if role in shapes}


def _check(machine: Machine, op: Op) -> None:
    for role, shape in _parts(machine, op).items():
        for size, extent in zip(shape, op[role].tile.shape, strict=True):
            machine.require_range(
                size, 1, extent, "it takes {} along an axis of {} of {}", size, extent, role
            )
    if "acc" in op.roles:
        is_same = coincide(machine.tile(op, "acc").whole(), machine.tile(op, "dst").whole())
        machine.require_settled(
            is_same, "acc is not dst, and the NPU and the simulator add to different ones"
        )
    if "lhs_scale" in op.roles:
        check_scales(machine, op)
    track_boxes(machine, op)


def _multiply(machine: Machine, op: Op) -> None:
    addressed = as_addressed(machine, op)
    tiles = {role: addressed[role].with_valid(shape) for role, shape in _parts(machine, op).items()}
    destination = tiles.pop("dst")
    values = {role: tile.read() for role, tile in tiles.items()}
    if "lhs_scale" in op.roles:
        values |= {role: scaled(machine, op, role, values[role]) for role in ("lhs", "rhs")}
    start = values.get("acc") or values.get("bias")
    product = matrix_product(
        values["lhs"], values["rhs"], start, destination.element, wraps=not machine.external
    )
    write_boxes(machine.tile(op, "dst"), destination, product)


OPS: dict[str, Handler] = {
    **dict.fromkeys(PRODUCTS, handler(DataOp(_check, _multiply))),
    "pto.mte_l0c_gm": handler(DataOp(check_micro_op, apply_micro_op)),
}
