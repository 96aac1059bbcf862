"""Scalar arithmetic, loops, entries, sections and flags."""

from collections.abc import Callable

from ptoir.cores import SECTIONS, Kind, kind_of
from ptoir.dialect import CASTS, OPS
from ptoir.ir import Block, Op
from ptoir.rings import FRONT_END_INITS
from ptoir.types import BF16X2, HIF8X2, Pointer, Scalar, View
from reference.rules.dtypes import CODED, F8, NIBBLES
from reference.rules.facts import Facts
from reference.rules.rule import (
    Breach,
    family,
    function_rule,
    is_below,
    op_rule,
    pto,
)

_ARITH = family("scalar")
_STORAGE_ONLY = F8 | NIBBLES | CODED


def _sort(scalar: Scalar) -> str:
    return scalar.kind if scalar.kind in ("float", "index") else "integer"


def _between(source: str, result: str, direction: int = 0) -> Callable[[Scalar, Scalar], bool]:
    """A cast between two sorts that widens (1), narrows (-1) or may do either (0)."""
    return lambda old, new: (
        (_sort(old), _sort(new)) == (source, result)
        and (not direction or (new.bits - old.bits) * direction > 0)
    )


def _crosses_index(old: Scalar, new: Scalar) -> bool:
    return {_sort(old), _sort(new)} == {"index", "integer"}


_CAN_CAST: dict[str, Callable[[Scalar, Scalar], bool]] = {
    "index_cast": _crosses_index,
    "index_castui": _crosses_index,
    "extsi": _between("integer", "integer", 1),
    "extui": _between("integer", "integer", 1),
    "trunci": _between("integer", "integer", -1),
    "extf": _between("float", "float", 1),
    "truncf": _between("float", "float", -1),
    "sitofp": _between("integer", "float"),
    "uitofp": _between("integer", "float"),
    "fptosi": _between("float", "integer"),
    "fptoui": _between("float", "integer"),
    "bitcast": lambda old, new: old.bits == new.bits and "index" not in (old.kind, new.kind),
}


@op_rule("arith-cast", "hard", "A cast goes the way that its name says", [f"arith.{name}" for name in CASTS])
def arith_cast(op: Op, facts: Facts) -> str | None:
    old, new = op["src"].scalar, op.result.scalar
    return None if _CAN_CAST[op.name.removeprefix("arith.")](old, new) else f"it cannot cast {old} to {new}"


@op_rule("arith-form", "open", "The scalar unit has the type", _ARITH)
def arith_form(op: Op, facts: Facts) -> str | None:
    for value in op.operands + op.results:
        if value.type in _STORAGE_ONLY:
            return f"arithmetic on {value.type} is not established"
    return None


@function_rule("argument-dtype", "optional", "An argument has an element type that pto-isa has")
def argument_dtype(facts: Facts) -> Breach | None:
    for arg in facts.function.args:
        element = arg.type.element if isinstance(arg.type, Pointer | View) else arg.type
        if element in (HIF8X2, BF16X2):
            return f"@{facts.function.name} takes {arg.type}, for which pto-isa has no C++ type", None
    return None


@op_rule("loop-step", "ruling", "A constant step is positive", ["scf.for"])
def loop_step(op: Op, facts: Facts) -> str | None:
    step = facts.constant(op["step"])
    return f"the step is {step}, and must be positive" if is_below(step, 1) else None


@function_rule("while-placement", "policy", "A while loop lies where ptoas can turn it into branches")
def while_placement(facts: Facts) -> Breach | None:
    loops = [op for op in facts.ops if op.name == "scf.while"]
    if not loops:
        return None
    regions = [(op, region) for op in facts.ops for region in op.regions]
    for loop in loops:
        if any(op.name.startswith("pto.section.") and loop in region.walk() for op, region in regions):
            return "scf.while: ptoas does not lower one inside a section", loop
        home = next((region for _, region in regions if loop in region.ops), facts.function.body)
        if any(use not in home.ops for result in loop.results for use in facts.uses[result]):
            return "scf.while: ptoas does not lower one whose result is used in another block", loop
    return None


@function_rule("entry-form", "policy", "An entry has a body and no results")
def entry_form(facts: Facts) -> Breach | None:
    function = facts.function
    is_alone = [each for each in facts.module.functions if not each.is_declaration] == [function]
    if (function.is_entry or is_alone) and (function.is_declaration or function.result_types):
        return f"the entry @{function.name} must have a body and no results", None
    return None


@function_rule("result-count", "policy", "A function has at most one result")
def result_count(facts: Facts) -> Breach | None:
    function = facts.function
    return (
        (f"ptoas returns only one value, and @{function.name} has more", None)
        if function.result_types[1:]
        else None
    )


@op_rule(
    "blocks-placement",
    "policy",
    "A section holds no region of several blocks",
    pto("section.cube section.vector"),
)
def blocks_placement(op: Op, facts: Facts) -> str | None:
    has_branch = any(each.name.startswith("cf.") for each in op.regions[0].walk())
    return "ptoas does not lower a branch between blocks inside a section" if has_branch else None


@function_rule("call-recursion", "policy", "No function calls itself")
def call_recursion(facts: Facts) -> Breach | None:
    reached: set[str] = set()
    calls = [(op, op) for op in facts.ops if op.name == "func.call"]
    while calls:
        first, call = calls.pop()
        if (callee := call.attrs["callee"]) == facts.function.name:
            return f"func.call: through it @{callee} calls itself", first
        if callee not in reached:
            reached.add(callee)
            calls += [
                (first, op) for op in facts.module.function(callee).body.walk() if op.name == "func.call"
            ]
    return None


def _cores_needed(op: Op, facts: Facts) -> set[Kind | None]:
    """The kinds of core that some part of an op needs. None stands for either."""
    if op.name == "func.call":
        return {facts.module.function(op.attrs["callee"]).kernel_kind}
    if "src_pipe" in op.attrs or "src_op" in op.attrs:  # `kind_of` names only one end of a flag.
        return {kind_of(Op(op.name, attrs={key: word})) for key, word in op.attrs.items()}
    return {SECTIONS.get(op.name) or kind_of(op)}


def _misplaced(block: Block, core: Kind | None, facts: Facts, called: set[str]) -> Breach | None:
    for op in block.ops:
        if core and "ring" not in (OPS[op.name].family, *op.roles) and op.name not in FRONT_END_INITS:
            for needed in _cores_needed(op, facts) - {core, None}:
                return f"{op.name}: it needs a {needed} core, and lies in {core} code", op
        blocks = op.regions
        if core and op.name == "func.call" and (callee := f"{op.attrs['callee']} {core}") not in called:
            called.add(callee)
            blocks = (facts.module.function(op.attrs["callee"]).body,)
        for inner in blocks:
            if breach := _misplaced(inner, SECTIONS.get(op.name, core), facts, called):
                return breach
    return None


@function_rule("section-core", "open", "Code for one kind of core uses only that core")
def section_core(facts: Facts) -> Breach | None:
    return _misplaced(facts.function.body, facts.function.kernel_kind, facts, set())


@op_rule("fence-scope", "policy", "A fence covers global memory", pto("fence.barrier_all"))
def fence_scope(op: Op, facts: Facts) -> str | None:
    return "ptoas lowers only the scopes gm and all to C++" if op.attrs["scope"] == "local_memory" else None


@op_rule("cache-space", "hard", "Only global memory is cached", pto("cmo.cacheinvalid"))
def cache_space(op: Op, facts: Facts) -> str | None:
    spaces = [op.attrs.get("space", "gm"), *(getattr(value.type, "space", "gm") for value in op.operands)]
    return next((f"{space} has no cache" for space in spaces if space != "gm"), None)


@op_rule(
    "sync-pipe", "open", "Flags join two pipes", pto("set_flag wait_flag set_flag_dyn wait_flag_dyn barrier")
)
def sync_pipe(op: Op, facts: Facts) -> str | None:
    if op.name == "pto.barrier":
        return "a barrier on PIPE_S is a hardware error" if op.attrs["pipe"] == "PIPE_S" else None
    src, dst = op.attrs["src_pipe"], op.attrs["dst_pipe"]
    return (
        f"a flag from {src} to {dst} is not established" if src == dst or "PIPE_ALL" in (src, dst) else None
    )
