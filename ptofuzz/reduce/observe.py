"""Learning what a value holds in the failing run, by asking the reference about a program that stores it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.programs.edit import transfers
from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.ends import ends_of, with_changed
from ptofuzz.programs.edit.flow import Flow, is_tile
from ptofuzz.programs.edit.meetings import part_of_own_core, spans_cores
from ptoir.ir import Module, Op, Value
from ptoir.launch import Argument, Buffer, Segment
from ptoir.query import is_called
from reference.judge import suggested_runs
from reference.numerics import decode, dtype_of
from reference.results import Expectation, ExpectedBuffer, Knowledge


class Watch(NamedTuple):
    """A tile or a scalar, just before an op."""

    flow: Flow
    value: Value
    before: Op


def observe(harness: Harness, case: Case, watches: Sequence[Watch]) -> Mapping[Watch, Argument]:
    """The last contents of each, a tile's as a plain load takes them. What the run never sets is left out."""
    if not watches or not case.suggestions:
        return {}
    flow, module = watches[0].flow, case.module
    ends = ends_of(module, flow.function)
    if is_called(flow.function, module) and not ends:
        return {}
    editor = Editor(flow)
    pointers = {watch: pointer for watch in watches if (pointer := _tap(module, editor, watch))}
    tapped = with_changed(module, flow.function, editor.finish())
    kernel = (ends.entry or ends.cube if ends else flow.function).name
    for run in _runs(harness, Case(tapped, case.suggestions[:1], seed=case.seed)) if tapped else ():
        if tapped and run.launch.kernel == kernel:
            names = [arg.name for arg in tapped.function(kernel).args]
            stored = {watch: run.buffers[names.index(pointer.name)] for watch, pointer in pointers.items()}
            contents = {watch: _contents(watch.value, buffer) for watch, buffer in stored.items()}
            return {watch: found for watch, found in contents.items() if found is not None}
    return {}


def _runs(harness: Harness, case: Case) -> Sequence[Expectation]:
    """Two cores may store different contents, and no other inputs would mend that."""
    if not spans_cores(case.module):
        return harness.judge(case).expectations
    return suggested_runs(case.module, case.suggestions[0], external=not harness.compiler.shares_our_choices)


def observe_scalars(harness: Harness, case: Case, flow: Flow) -> Mapping[Value, int | float]:
    """Return the last number that each variable had in the failing run."""
    given = case.suggestions[0] if case.suggestions else {}
    found = {value: given.get(value.name) for value in flow.variables if value in flow.function.args}
    watches = [Watch(flow, value, flow.users[value][0]) for value in flow.variables if value not in found]
    found |= {watch.value: number for watch, number in observe(harness, case, watches).items()}
    return {value: number for value, number in found.items() if isinstance(number, int | float)}


def _tap(module: Module, editor: Editor, watch: Watch) -> Value | None:
    if not is_tile(watch.value):
        pointer, ops = transfers.store_scalar(editor, watch.value)
    elif watch.value.tile.loc == "vec" and (valid := watch.flow.valid_shape(watch.value, watch.before)):
        pointer, ops = transfers.store(editor, watch.value, valid)
    else:
        return None
    moves = part_of_own_core(module, editor, pointer)
    moved = {pointer: moves[-1].result} if moves else {}
    ops = [replace(op, operands=tuple(map(moved.get, op.operands, op.operands))) for op in ops]
    editor.insert_before(watch.before, *moves, *ops)
    return pointer


def _contents(value: Value, stored: ExpectedBuffer) -> Argument | None:
    if not any((each.knowledge != Knowledge.UNTOUCHED).any() for each in stored.ranges):
        return None
    if is_tile(value):
        segments = tuple(Segment(each.offset, each.data) for each in stored.ranges)
        return Buffer(segments[-1].offset + segments[-1].data.size, segments)
    data = stored.ranges[0].data.view(dtype_of(stored.element))
    return float(decode(data, stored.element)[0]) if stored.element.is_float else int(data[0])
