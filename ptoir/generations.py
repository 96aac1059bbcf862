"""What each generation of ptoas cannot read at all, so that its refusal says nothing of a program."""

from ptoir.ir import Module, Op, Syntax
from ptoir.types import E4M3, HIF8, I4, SI4, UI4, element_of

_ARRAY_OPS = ("pto.declare_local_array", "pto.local_array_get", "pto.local_array_set")
_CACHE_OPS = ("pto.cmo.cacheinvalid", "pto.fence.barrier_all")
MISSING_OPS: dict[Syntax, tuple[str, ...]] = {
    "april": ("pto.subview", "pto.castptr", "pto.mte_l0c_gm", *_ARRAY_OPS, *_CACHE_OPS),
    "august": ("pto.subset", "pto.tfillpad_expand", "pto.tfillpad_inplace"),
}
APRIL_NEEDS_TMP = frozenset(
    f"pto.{name}"
    for name in (
        *(
            "trowsum",
            "trowmax",
            "trowmin",
            "trowprod",
            "trowargmax",
            "trowargmin",
            "tcolargmax",
            "tcolargmin",
        ),
        *("ttrans", "tsel", "tsels", "txor", "txors", "trem", "trems", "tprelu"),
    )
)
_LATER_TYPES = frozenset({HIF8, E4M3, I4, SI4, UI4})


def unreadable_part(module: Module, syntax: Syntax) -> str | None:
    """The first thing in the module that has no spelling in that generation."""
    values = [arg for function in module.functions for arg in function.args]
    for op in module.walk():
        values += op.results
        if op.name in MISSING_OPS[syntax]:
            return op.name
        if syntax == "april" and (part := _later_form(op)):
            return f"{op.name} {part}"
    if syntax == "april" and (later := _LATER_TYPES.intersection([element_of(each.type) for each in values])):
        return f"type {min(map(str, later))}"
    return None


def _later_form(op: Op) -> str | None:
    gathers_by_index = op.name == "pto.tgather" and "indices" in op.roles
    if (op.name in APRIL_NEEDS_TMP or "executed" in op.roles or gathers_by_index) and "tmp" not in op.roles:
        return "without tmp"
    if op.name in ("pto.tci", "pto.trowexpandadd") and "tmp" in op.roles:
        return "with tmp"
    if op.name in ("pto.textract", "pto.tinsert") and ("quant" in op.roles or "reluPreMode" in op.attrs):
        return "with a scalar word or ReLU"
    if op.name == "pto.tscatter" and "maskPattern" in op.attrs:
        return "with maskPattern"
    return next((f"with {key}" for key in ("accPhase", "axis") if key in op.attrs), None)


def oldest_syntax(module: Module) -> Syntax:
    return "august" if unreadable_part(module, "april") else "april"
