"""Faults that make the verifier too lax or too strict."""

from compiler.faults.fault import Fault, with_check, without_rules
from compiler.flow import Flow
from compiler.verify import RULES
from compiler.verify.quantization import check_payload
from compiler.verify.rule import mismatch
from ptoir.ir import Op
from ptoir.types import Pointer


def _cast_takes_pointer(flow: Flow, op: Op) -> str | None:
    casts = op.attrs.get("pre_quant") in ("f32_f16", "f32_bf16")
    if casts and any(isinstance(payload.type, Pointer) for payload in op.all("payload")):
        return None
    return check_payload(flow, op)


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
        "tstore-window-unchecked",
        "The window of a tstore is not compared with the tile's valid shape",
        without_rules("store-window"),
    ),
    Fault("subset-may-grow", "A sub-tile may reach outside its parent", without_rules("subtile-bounds")),
    Fault(
        "operands-unchecked",
        "The operands of a vector op may differ in valid shape and element type",
        without_rules("operand-dtype", "operand-valid"),
    ),
    Fault(
        "cast-mode-takes-pointer",
        "The pre_quant modes f32_f16 and f32_bf16 accept a pointer as their payload",
        with_check("pre-quant-payload", _cast_takes_pointer),
    ),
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
