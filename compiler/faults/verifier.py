"""Faults in the verifier and in its inference of sub-tile types."""

from functools import partial

from compiler.faults.fault import Fault, with_check, without_rules
from compiler.flow import Flow
from compiler.verify.quantization import check_payload
from compiler.verify.subtiles import check_subset_valid, infer_valid
from ptoir.ir import Op
from ptoir.types import Extent, Pointer


def _dynamic_at_runtime_offset(parent: Extent, offset: Extent, size: int) -> tuple[Extent, ...]:
    return (None,) if offset is None else infer_valid(parent, offset, size)


def _unclipped(parent: Extent, offset: Extent, size: int) -> tuple[Extent, ...]:
    return infer_valid(parent, None if offset is None else 0, size)


def _cast_takes_pointer(flow: Flow, op: Op) -> str | None:
    casts = op.attrs.get("pre_quant") in ("f32_f16", "f32_bf16")
    if casts and any(isinstance(payload.type, Pointer) for payload in op.all("payload")):
        return None
    return check_payload(flow, op)


FAULTS = (
    Fault(
        "tstore-window-unchecked",
        "The window of a tstore is not compared with the tile's valid shape",
        without_rules("store-window"),
    ),
    Fault("subset-may-grow", "A sub-tile may reach outside its parent", without_rules("subtile-bounds")),
    Fault(
        "runtime-offset-dynamic-valid",
        "A run-time offset turns the valid size of a subset dynamic",
        with_check("subset-valid", partial(check_subset_valid, infer=_dynamic_at_runtime_offset)),
    ),
    Fault(
        "constant-offset-no-clip",
        "A constant offset does not clip the valid size of a subset",
        with_check("subset-valid", partial(check_subset_valid, infer=_unclipped)),
    ),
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
)
