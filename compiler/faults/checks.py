"""Faults that make a rule of the verifier too strict or too lax."""

from compiler.faults.fault import Fault, with_check
from compiler.flow import Flow
from compiler.verify import RULES
from compiler.verify.rule import mismatch
from ptoir.ir import Op


def _same_shape_too(flow: Flow, op: Op) -> str | None:
    if (
        "src1" in op.roles
        and op.name != "pto.tcolexpandmul"
        and op["src0"].tile.shape != op["src1"].tile.shape
    ):
        return mismatch(op, "src0", "src1", "shape")
    return RULES["operand-valid"].check(flow, op)


def _static_tiles_only(flow: Flow, op: Op) -> str | None:
    return None if None in op["dst"].tile.valid else RULES["load-window"].check(flow, op)


FAULTS = (
    Fault(
        "operands-need-same-shape",
        "The sources of a binary vector op must agree in shape, and not just in valid shape",
        with_check("operand-valid", _same_shape_too),
    ),
    Fault(
        "dynamic-axis-hides-window",
        "One run-time valid size keeps the window of a tload from being checked on either axis",
        with_check("load-window", _static_tiles_only),
    ),
)
