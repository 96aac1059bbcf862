"""What each generation of ptoas cannot read at all, so that its refusal says nothing of a program."""

from ptoir.ir import Module, Op, Syntax, Value
from ptoir.types import E4M3, HIF8, I4, SI4, UI4, Scalar

_MISSING_OPS: dict[Syntax, tuple[str, ...]] = {
    "april": ("pto.subview", "pto.castptr", "pto.mte_l0c_gm"),
    "august": ("pto.subset",),
}


def unreadable_part(module: Module, syntax: Syntax) -> str | None:
    """The first thing in the module that has no spelling in that generation."""
    for op in module.walk():
        if op.name in _MISSING_OPS[syntax]:
            return op.name
        if syntax == "april" and (part := _later_form(op)):
            return f"{op.name} {part}"
    return None


def _later_form(op: Op) -> str | None:
    if op.name in ("pto.trowsum", "pto.trowmax") and "tmp" not in op.roles:
        return "without tmp"
    if op.name == "pto.tci" and "tmp" in op.roles:
        return "with tmp"
    if op.name in ("pto.textract", "pto.tinsert") and ("quant" in op.roles or "reluPreMode" in op.attrs):
        return "with a scalar word or ReLU"
    if "accPhase" in op.attrs:
        return "with accPhase"
    for element in map(_element, (*op.operands, *op.results)):
        if element in (HIF8, E4M3, I4, SI4, UI4):
            return f"on {element}"
    return None


def _element(value: Value) -> Scalar:
    return value.type if isinstance(value.type, Scalar) else value.type.element


def oldest_syntax(module: Module) -> Syntax:
    return "august" if unreadable_part(module, "april") else "april"
