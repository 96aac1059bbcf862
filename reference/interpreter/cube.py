"""Matrix products, and the micro-op that stores one."""

from ptoir.ir import Op
from reference.interpreter.fixpipe import apply_micro_op, check_micro_op
from reference.interpreter.machine import DataOp, Handler, Machine
from reference.interpreter.operands import coincide, handler
from reference.interpreter.sums import matrix_product


def _check(machine: Machine, op: Op) -> None:
    if "acc" in op.roles:
        is_same = coincide(machine.tile(op, "acc"), machine.tile(op, "dst"))
        machine.require(is_same, "acc is not dst, and the NPU and the simulator add to different ones")


def _multiply(machine: Machine, op: Op) -> None:
    lhs, rhs, destination = (machine.tile(op, role) for role in ("lhs", "rhs", "dst"))
    start = None
    if "acc" in op.roles:
        start = destination.read()
    elif "bias" in op.roles:
        start = machine.tile(op, "bias").part((0, 0), (1, destination.valid[1])).read()
    product = matrix_product(lhs.read(), rhs.read(), start, destination.element, wraps=not machine.external)
    # Hardware writes whole boxes.
    destination.replace(product)


OPS: dict[str, Handler] = {
    **dict.fromkeys(
        ("pto.tmatmul", "pto.tmatmul.acc", "pto.tmatmul.bias"), handler(DataOp(_check, _multiply))
    ),
    "pto.mte_l0c_gm": handler(DataOp(check_micro_op, apply_micro_op)),
}
