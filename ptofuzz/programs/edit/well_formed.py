"""What the parser guarantees of a program, and so what no later stage checks."""

from collections.abc import Sequence

from ptofuzz.programs.edit.blocks import graph_of
from ptoir.blocks import BRANCHES, jumps
from ptoir.dialect import OPS
from ptoir.ir import Block, Function, Module, Op, Value

_TAKES_AN_INTEGER = {name for name, spec in OPS.items() if ("scalar", "int", "") in spec.operands}


def is_well_formed(function: Function) -> bool:
    """Whether each operand is in scope and of its kind, and regions and returns pass their declared types."""
    returned = [value.type for value in function.body.ops[-1].operands]
    return returned == list(function.result_types) and _is_sound(function.body, set())


def calls_agree(function: Function, module: Module) -> bool:
    """Whether each call passes the types that its callee takes."""
    calls = (op for op in function.body.walk() if op.name == "func.call")
    return all(_agree(op.operands, module.function(op.attrs["callee"]).args) for op in calls)


def _is_sound(block: Block, outer: set[Value]) -> bool:
    visible = outer.union(block.args)
    for op in block.ops:
        if not visible.issuperset(op.operands) or (
            op.name in _TAKES_AN_INTEGER and op["scalar"].scalar.is_float
        ):
            return False
        if op.regions and not (_passes_its_types(op) and all(_is_sound(r, visible) for r in op.regions)):
            return False
        visible.update(op.results)
    return True


def _passes_its_types(op: Op) -> bool:
    passed = [region.ops[-1].all("values") for region in op.regions if region.ops]
    match op.name:
        case "scf.for":
            return _agree(op.results, op.all("init"), op.regions[0].args[1:], *passed)
        case "scf.if":
            return _agree(op.results, *passed)
        case "scf.while":
            before, after = op.regions
            return _agree(op.all("init"), before.args, passed[1]) and _agree(
                op.results, after.args, passed[0]
            )
        case "scf.execute_region":
            blocks = graph_of(op)
            endings = [block.ops[-1] for block in blocks.values()]
            edges = [edge for last in endings if last.name in BRANCHES for edge in jumps(last)]
            yields = [last.operands for last in endings if last.name not in BRANCHES]
            return _agree(op.results, *yields) and all(_agree(blocks[to].args, sent) for to, sent in edges)
    return True


def _agree(*lists: Sequence[Value]) -> bool:
    return len({tuple(value.type for value in values) for values in lists}) == 1
