"""Matrix products, and the micro-op that drains the accumulator."""

from compiler.emit.cpp import camel
from compiler.emit.nibbles import numbers_of
from compiler.emit.writer import Emitter, Writer
from ptoir.dialect import OPS
from ptoir.ir import Op
from ptoir.types import Pointer

_ARGUMENTS = ("dst", "acc", "lhs", "lhs_scale", "rhs", "rhs_scale", "bias")
_SATURATION = {"sat": "sat", "nosat": "nosat", "sat(preserve_nan)": "sat_preserve_nan"}


def _matmul(writer: Writer, op: Op) -> None:
    tiles = [numbers_of(writer, op[role]) for role in _ARGUMENTS if role in op.roles]
    phase = op.attrs.get("accPhase", "unspecified")
    template = [] if phase == "unspecified" else [f"{writer.surface.scope}AccPhase::{camel(phase)}"]
    # The three MX forms are overloads of one name.
    callee = "_".join(op.name.split(".")[1:3])
    writer.call(callee.upper(), tiles, template)


def _operand(writer: Writer, op: Op, role: str) -> list[str]:
    return [writer[v] if isinstance(v.type, Pointer) else f"float({writer[v]})" for v in op.all(role)]


def _clauses(writer: Writer, op: Op) -> str:
    clauses = {}
    if op.attrs.get("pre_quant", "no_convert") != "no_convert":
        clauses["pre_quant"] = [f"PreQuant::{op.attrs['pre_quant']}", *_operand(writer, op, "payload")]
    if "pre_relu" in op.attrs:
        clauses["pre_relu"] = [f"PreRelu::{op.attrs['pre_relu']}", *_operand(writer, op, "slope")]
    if "clip" in op.roles:
        clauses["clip"] = [writer[op["clip"]]]
    if "saturation" in op.attrs:
        clauses["saturation"] = [f"Saturation::{_SATURATION[op.attrs['saturation']]}"]
    return "Clauses()" + "".join(f".{name}({', '.join(arguments)})" for name, arguments in clauses.items())


def _drain(writer: Writer, op: Op) -> None:
    operands = (writer[op[role]] for role in ("dst", "src", "m", "n", "src_stride", "dst_stride"))
    writer.call("MTE_L0C_GM", (*operands, _clauses(writer, op)))


EMITTERS: dict[str, Emitter] = {
    **{name: _matmul for name in OPS if name.startswith(("pto.tmatmul", "pto.tgemv"))},
    "pto.mte_l0c_gm": _drain,
}
