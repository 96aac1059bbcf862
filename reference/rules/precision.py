"""`precisionType`, and the fused op that only one of ptoas's back ends has."""

from ptoir.ir import Op
from ptoir.types import BF16
from reference.rules.facts import Facts
from reference.rules.rule import op_rule, pto

POWERS = pto("tpow tpows")


@op_rule("power-precision", "hard", "a5 has the algorithm for the element type", POWERS)
def power_precision(op: Op, facts: Facts) -> str | None:
    element, is_precise = op["dst"].tile.element, "precisionType" in op.attrs
    if facts.arch == "a5" and (not element.is_float if is_precise else element == BF16):
        return f"a5 has no {'high_precision' if is_precise else 'default'} power of {element}"
    return None


@op_rule(
    "precision-policy", "policy", "ptoas accepts high_precision", (*POWERS, *pto("trsqrt trowexpanddiv"))
)
def precision_policy(op: Op, facts: Facts) -> str | None:
    if "precisionType" not in op.attrs:
        return None
    if op.name in POWERS:
        return "ptoas refuses high_precision on a3, which would ignore it" if facts.arch == "a3" else None
    return None if "tmp" in op.roles else "ptoas takes high_precision only with a tmp"


@op_rule("fused-lowering", "optional", "pto-isa has the op", pto("taddrelu"))
def fused_lowering(op: Op, facts: Facts) -> str | None:
    return "pto-isa has no such op, and ptoas lowers it only to micro-ops" if facts.external else None
