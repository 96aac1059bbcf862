"""Keeping lane 1 out of a vector section that was written for one core, in a kernel that has a cube too."""

from dataclasses import replace

from ptofuzz.programs.edit.dead_code import is_output
from ptofuzz.programs.edit.flow import LOOPS, Flow, is_data
from ptofuzz.programs.generate import scalars
from ptofuzz.programs.generate.builder import Builder, Scope
from ptoir.cores import SECTIONS
from ptoir.ir import Block, Function, Op, make_op
from ptoir.types import I64, Pointer

_OPAQUE = ("func.call", "pto.get_subblock_idx", "pto.mscatter", "pto.inttoptr", "pto.castptr", "pto.tprint")


def on_one_lane_if_racy(b: Builder, ops: list[Op]) -> list[Op]:
    """Both lanes run such a section. That is harmless only if all they do is store equal numbers once."""
    if not SECTIONS.keys() <= {op.name for op in ops}:
        return ops
    return [_guarded(b, op) if op.name == "pto.section.vector" and _may_race(b, op) else op for op in ops]


def _may_race(b: Builder, section: Op) -> bool:
    flow = Flow(Function("", section.regions[0]))
    outputs = list(filter(is_output, flow.ops))
    accesses = (op for op in flow.ops if is_data(op) or op.name in ("pto.load_scalar", "pto.store_scalar"))
    touched = [flow.root(value) for op in accesses for value in op.operands]
    is_stored_once = all(
        (root := flow.root(op["dst"])) in b.arguments
        and isinstance(root.type, Pointer)
        and touched.count(root) == 1
        and "atomicType" not in op.attrs
        and not any(each.name in LOOPS for each in flow.enclosing(op))
        for op in outputs
    )
    return not is_stored_once or bool(flow.named(*_OPAQUE))


def _guarded(b: Builder, section: Op) -> Op:
    end = make_op("scf.yield")
    arms = Block((*section.regions[0].ops, end)), Block((replace(end),))
    with b.entering(scope := Scope([])):
        is_first = scalars.compare(b, "eq", b.define("pto.get_subblock_idx", I64, "lane"), 0, "first")
        b.emit("scf.if", (), {}, arms, condition=is_first)
    return replace(section, regions=(Block(tuple(scope.ops)),))
