"""Mutators of control flow and of the order of ops. They may change what a program computes."""

from dataclasses import replace
from itertools import takewhile

from ptofuzz.programs.edit.copying import written_out
from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.flow import ALLOCATIONS, LOOPS, TERMINATORS, is_data, results_in_memory
from ptofuzz.programs.edit.meetings import BETWEEN_CORES, MEETINGS, meets
from ptofuzz.programs.mutate.arithmetic import run_time_condition, run_time_index
from ptofuzz.programs.mutate.context import MutationContext, require
from ptoir.ir import Block, Op, Value, make_op
from ptoir.op_table import ops_that
from ptoir.query import places_own_flags
from ptoir.types import INDEX

_STRUCTURED = ("scf.for", "scf.if", "scf.while")
_NAMING = (*ALLOCATIONS, *ops_that("views"), "pto.multi_tile_get")
_DEEPEST_LOOP = 3


def _is_statement(op: Op) -> bool:
    """Whether an op works on memory alone and meets no other core, so that only its operands bind it."""
    is_own = op.name not in BETWEEN_CORES and not meets(op)
    return not op.results and (is_data(op) or op.name in _STRUCTURED) and is_own


def _is_pure(op: Op) -> bool:
    return bool(op.results) and (op.name in _NAMING or op.name.startswith("arith."))


def statements(context: MutationContext) -> list[Op]:
    """Return the ops to move or repeat. A program with its own flags has none: they would no longer fit."""
    require(not places_own_flags(context.module))
    return list(filter(_is_statement, context.flow.ops))


def _stretch(context: MutationContext) -> list[Op]:
    """Pick a few statements that follow each other, but for pure ops between them."""
    first = context.pick(statements(context))
    ops = context.flow.block[first].ops
    following = takewhile(lambda op: _is_statement(op) or _is_pure(op), ops[ops.index(first) :])
    return list(filter(_is_statement, following))[: context.pick((1, 2, 2, 3, 4, 8))]


def _copies(context: MutationContext, ops: list[Op]) -> list[Op]:
    copies, _ = written_out(context.flow.function, Block(tuple(ops)), ())
    return copies


def _region(ops: list[Op], *args: Value) -> Block:
    # The editor knows ops by identity, and must not find those that it takes away again in here.
    return Block((*map(replace, ops), make_op("scf.yield")), args)


def _enclose(editor: Editor, ops: list[Op], control: Op) -> None:
    """Put the control op in the place of the last of the ops, after the pure ones that they need."""
    editor.remove(*ops)
    editor.replace(ops[-1], control)


def wrap_in_loop(context: MutationContext, editor: Editor) -> None:
    """Some ops run from zero to two times, so that their tiles meet across a back edge."""
    ops = _stretch(context)
    require(sum(op.name in LOOPS for op in context.flow.enclosing(ops[0])) < _DEEPEST_LOOP)
    lower, upper, step = editor.indices((0, run_time_index(editor, 0, 2), 1))
    body = _region(ops, Value(INDEX, "again"))
    _enclose(editor, ops, make_op("scf.for", (), {}, (body,), lower=lower, upper=upper, step=step))


def wrap_in_branch(context: MutationContext, editor: Editor) -> None:
    """Some ops run only in some launches. In the others, a part of them may run from the other arm."""
    ops = _stretch(context)
    others = [op for op in ops if context.choices.chance(30)]
    arms = _region(ops), _region(_copies(context, others))
    _enclose(editor, ops, make_op("scf.if", (), {}, arms, condition=run_time_condition(editor)))


def _sites(context: MutationContext, op: Op) -> list[Op]:
    """Return the statements and ends of regions nearby, before which all that an op needs is in scope."""
    flow, inner = context.flow, set(Block((op,)).walk())
    section = [each for each in flow.enclosing(op) if each.name not in _STRUCTURED]

    def sees(site: Op, value: Value) -> bool:
        if maker := flow.definition.get(value):
            return maker in inner or (flow.always_precedes(maker, site) and maker not in flow.enclosing(site))
        blocks = (flow.block[each] for each in (site, *flow.enclosing(site)))
        return flow.owner.get(value) in inner or any(value in block.args for block in blocks)

    def stretch(site: Op) -> int:
        """Between two meetings, a popped tile stays valid and what is pushed stays whole."""
        return sum(flow.order[each] < flow.order[site] for each in meetings)

    meetings = flow.named(*MEETINGS)
    sites = [
        site
        for site in flow.ops
        if (_is_statement(site) or site.name in TERMINATORS) and site not in inner
        if stretch(site) == stretch(op)
        if section == [each for each in flow.enclosing(site) if each.name not in _STRUCTURED]
        if all(sees(site, value) for each in inner for value in each.operands)
    ]
    return sorted(sites, key=lambda site: abs(flow.order[site] - flow.order[op]))[:6]


def move_op(context: MutationContext, editor: Editor) -> None:
    """An op moves a little way, whatever it depends on, and also into or out of a region."""
    op = context.pick(statements(context))
    site = context.pick([site for site in _sites(context, op) if site is not context.flow.following(op)])
    require(_is_defined_without(context, op) or context.flow.order[site] < context.flow.order[op])
    editor.remove(op)
    editor.insert_before(site, op)


def repeat_op(context: MutationContext, editor: Editor) -> None:
    """An op runs once more, a little later, and so meets those that have used its tiles since."""
    op, order = context.pick(statements(context)), context.flow.order
    site = context.pick([site for site in _sites(context, op) if order[site] > order[op]])
    editor.insert_before(site, *_copies(context, [op]))


def _is_defined_without(context: MutationContext, op: Op) -> bool:
    """Whether an earlier op always writes each tile that this one does."""
    flow = context.flow
    earlier = {
        value
        for each in context.data_ops
        if flow.always_precedes(each, op)
        for value in results_in_memory(each)
    }
    written = (value for each in Block((op,)).walk() for value in results_in_memory(each))
    return all(value in earlier or context.places[value].space == "gm" for value in written)


def drop_op(context: MutationContext, editor: Editor) -> None:
    """An op goes, and with it the flags that may have stood in for a missing one."""
    stores = context.flow.named("pto.tstore")
    found = [op for op in statements(context) if is_data(op) and stores[-1:] != [op]]
    editor.remove(context.pick([op for op in found if _is_defined_without(context, op)]))


def swap_arms(context: MutationContext, editor: Editor) -> None:
    """What a branch does when taken, it now does when not."""
    op = context.pick(
        [op for op in statements(context) if op.name == "scf.if" and all(arm.ops for arm in op.regions)]
    )
    require(len(op.regions) == 2)
    editor.replace(op, replace(op, regions=op.regions[::-1]))
