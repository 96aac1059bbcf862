"""Rules on partial ops, comparisons, and the ops that a3 does in several steps through tmp."""

from compiler.flow import Flow
from compiler.verify.operands import COLUMN_LOCATORS, COMPARISONS
from compiler.verify.rule import Rules, family, mismatch, pto, valid_differs
from compiler.windows import exceeds
from ptoir.ir import Op
from ptoir.types import UI8

RULES = Rules()

_TMP_MODELS = {
    **dict.fromkeys(COLUMN_LOCATORS, "src"),
    "pto.tmrgsort": "dst",
    **dict.fromkeys(pto("txor tpow tpows"), "dst"),
    "pto.tgather": "indices",
}


@RULES.add("operand-alias", *pto("txor tands tors txors"))
def _alias(flow: Flow, op: Op) -> str | None:
    is_in_place = op.operands.count(op["dst"]) > 1
    return "expects dst to be no other operand on a3" if is_in_place and flow.arch == "a3" else None


@RULES.add("partial-valid", *family("partial"))
def partial_valid(flow: Flow, op: Op) -> str | None:
    target = op["dst"]
    for role in ("src0", "src1"):
        if any(map(exceeds, op[role].tile.valid, target.tile.valid)):
            return f"expects {role} within the valid shape of {target.type}, but got {op[role].type}"
    if valid_differs(op["src0"], target) and valid_differs(op["src1"], target):
        return f"expects one source to have the valid shape of {target.type}"
    return None


@RULES.add("mask-valid", *COMPARISONS)
def _mask(flow: Flow, op: Op) -> str | None:
    role = "src" if "src" in op.roles else "src0"
    is_checked = flow.arch == "a3" or op.name == "pto.tcmps"
    return (
        mismatch(op, role, "dst", "valid rows")
        if is_checked and valid_differs(op[role], op["dst"], (0,))
        else None
    )


@RULES.add("tmp-mismatch", *_TMP_MODELS, "pto.tprelu")
def _tmp(flow: Flow, op: Op) -> str | None:
    tmp = op.get("tmp")
    if tmp is None or (flow.arch == "a5" and op.name != "pto.tmrgsort"):
        return None
    if op.name == "pto.tprelu":
        return None if tmp.tile.element == UI8 else f"expects a tmp of ui8 on a3, but got {tmp.type}"
    role = _TMP_MODELS[op.name]
    is_power = op.name in ("pto.tpow", "pto.tpows")
    if role not in op.roles or (is_power and not op["dst"].tile.element.is_float):
        return None
    if tmp.tile.element != op[role].tile.element:
        return mismatch(op, "tmp", role, "element type")
    is_as_large = is_power or op.name in ("pto.txor", "pto.tgather")
    return mismatch(op, "tmp", role, "valid shape") if is_as_large and valid_differs(tmp, op[role]) else None
