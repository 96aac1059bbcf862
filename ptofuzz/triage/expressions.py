"""Wrong scalars that come from how a compiler nests ops, which any mix of ops can show."""

from oracles.finding import Finding
from ptofuzz.programs.edit.flow import Flow
from ptoir.dialect import OPS
from ptoir.ir import Module, Op, Value

EXPRESSION = "scalar expression"


def is_wrong_expression(finding: Finding, module: Module) -> bool:
    """Whether the wrong buffer takes the result of several `arith` ops, with no loop or branch among them."""
    if finding.mismatch is None or finding.launch is None or finding.mismatch.is_stray:
        return False
    flow = Flow(module.function(finding.launch.kernel))
    stores = flow.named("pto.store_scalar")
    stored = (op["value"] for op in stores if flow.root(op["dst"]).name == finding.mismatch.argument)
    return any(len(_arithmetic(flow, value)) > 1 for value in stored)


def _arithmetic(flow: Flow, value: Value) -> set[Op]:
    """The ops that compute it; none if a region has a part in that."""
    ops: set[Op] = set()
    pending = [value]
    while pending:
        op = flow.definition.get(operand := pending.pop())
        if operand in flow.owner or (op and op.regions):
            return set()
        if op and op.operands and op not in ops and OPS[op.name].family == "scalar":
            ops.add(op)
            pending += op.operands
    return ops
