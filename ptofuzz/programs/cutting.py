"""Cutting a small program out of a large kernel: a stretch of its ops, in shorter loops, on smaller tiles.

The ops keep their order, their regions and their addresses, which is what sync analysis and planners see.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from math import prod

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.edit import transfers
from ptofuzz.programs.edit.dead_code import is_output, sliced, without_unused_arguments
from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.flow import (
    LOOPS,
    TRANSFERS,
    UPDATES,
    Flow,
    inputs,
    is_data,
    is_tile,
    results_in_memory,
)
from ptofuzz.programs.edit.meetings import cut_loose
from ptofuzz.programs.edit.resize import OFFSET_ROLES, Resizing, resize
from ptofuzz.programs.edit.storage import place_of
from ptofuzz.programs.edit.tidy import with_constants_first
from ptofuzz.programs.edit.well_formed import is_well_formed
from ptoir.ir import Function, Module, Op, Value, make_op
from ptoir.op_table import USAGE
from ptoir.pairs import pair_of
from ptoir.rewrite import map_functions
from ptoir.rings import STEP

_DATA_OPS = (3, 12)
_TRIPS, _TRIPS_WHEN_NESTED = (2, 2, 3), (1, 2, 2)
_UNKNOWN_TRIPS = 3
_COST_OF_AN_OP = 1000
"""In elements: what it takes to interpret an op, whatever its size."""


def cost(module: Module) -> int:
    """Estimate the work of one launch, in elements. A loop whose bounds are unknown counts a few times."""
    total = 0
    for flow in (Flow(function) for function in module.functions):
        for op in filter(is_data, flow.ops):
            size = max((prod(each.tile.shape) for each in op.operands if is_tile(each)), default=0)
            loops = [_trips(flow, each) for each in flow.enclosing(op) if each.name in LOOPS]
            total += (_COST_OF_AN_OP + size) * prod(_UNKNOWN_TRIPS if it is None else it for it in loops)
    return total


def cut(module: Module, choices: Choices, around: Collection[str] = ()) -> Module | None:
    """Return a stretch of one kernel, near one of the ops `around` if it has any. It may not be valid."""
    if not module.kernels:
        return None
    kernel = choices.pick(module.kernels)
    if pair := pair_of(module, kernel):
        kernel = _without_rings(Flow(choices.pick(pair)))
    flow = Flow(kernel)
    if not (kept := _stretch(flow, choices, around)):
        return None
    flow = Flow(_only(flow, _with_producers(flow, kept)))
    flow = Flow(sliced(flow, filter(is_output, flow.ops)))

    def trips(loop: Op) -> int:
        is_nested = any(each.name in LOOPS for each in flow.enclosing(loop))
        return choices.pick(_TRIPS_WHEN_NESTED if is_nested else _TRIPS)

    kernel = _with_short_loops(flow, trips)
    kernel = with_constants_first(without_unused_arguments(kernel))
    if not is_well_formed(kernel):
        return None
    has_calls = any(op.name == "func.call" for op in kernel.body.walk())
    return replace(module, functions=(*(f for f in module.functions if has_calls and f.is_private), kernel))


def with_few_entries(module: Module, choices: Choices) -> Module:
    """Return a whole program with short loops. Those on a ring get one length, to keep its ends in step."""
    most = choices.pick(_TRIPS)

    def trips(loop: Op) -> int:
        return most if any(op.name in STEP for op in loop.regions[0].walk()) else 1

    return map_functions(module, lambda function: _with_short_loops(Flow(function), trips))


def _without_rings(flow: Flow) -> Function:
    """Let one function of a pair stand alone: it loads what it popped, and stores what it pushed."""
    cut_loose(editor := Editor(flow), flow.named(*STEP))
    return editor.finish()


def with_small_tiles(module: Module, limit: int) -> Module:
    """Return a cut with no side of a tile above the limit. It may not be valid."""
    *callees, kernel = module.functions
    flow = Flow(resize(Flow(kernel), Resizing(shape=lambda axis, size: min(size, limit))))
    editor = Editor(flow)
    for op in (each for each in flow.ops if USAGE[each.name].shapes == "part"):
        shapes = [each.tile.shape for each in (op["src"], op.result if op.results else op["dst"])]
        for role, first, second in zip(OFFSET_ROLES, *shapes, strict=True):
            if isinstance(offset := flow.number(op[role]), Value):
                room = editor.constant(abs(first - second), offset.scalar)
                editor.update(op, **{role: _arith(editor, op, "minsi", offset, room)})
    flow = Flow(editor.finish())
    return replace(
        module, functions=(*callees, with_constants_first(sliced(flow, filter(is_output, flow.ops))))
    )


def _stretch(flow: Flow, choices: Choices, around: Collection[str]) -> list[Op]:
    data = [op for op in flow.ops if is_data(op)]
    if not data:
        return []
    workers = [op for op in data if op.name not in TRANSFERS]
    centre = choices.pick([op for op in flow.ops if op.name in around] or workers or data)
    length = choices.between(*_DATA_OPS)
    before = sum(flow.order[op] < flow.order[centre] for op in data)
    start = max(0, min(before - choices.below(length), len(data) - length))
    return data[start : start + length]


def _writers(flow: Flow, tile: Value, reader: Op) -> Iterator[Op]:
    """Yield the ops before a reader that write any of a tile's bytes, the nearest first."""
    place = place_of(flow, tile)
    for op in reversed(flow.ops[: flow.order[reader]]):
        if any(place_of(flow, each).overlaps(place) for each in results_in_memory(op)):
            yield op


def _read_tiles(op: Op) -> list[Value]:
    return [each for each in (*inputs(op), *op.all("dst") * (op.name in UPDATES)) if is_tile(each)]


def _with_producers(flow: Flow, stretch: list[Op]) -> set[Op]:
    """Add the ops that fill what no plain load can: the tiles of the cube."""
    kept, pending = set(stretch), list(stretch)
    while pending:
        op = pending.pop()
        for tile in (each for each in _read_tiles(op) if each.tile.loc != "vec"):
            fillers = (each for each in _writers(flow, tile, op) if "acc" not in each.roles)
            if (filler := next(fillers, None)) and filler not in kept:
                kept.add(filler)
                pending.append(filler)
    return kept


def _only(flow: Flow, kept: set[Op]) -> Function:
    """Drop the other data ops. Load what those would have written, and store what they would have read."""
    editor = Editor(flow)
    editor.remove(*(op for op in flow.ops if is_data(op) and op not in kept and not op.results))
    loaded: set[Value] = set()
    unread: dict[Op, Value] = {}
    for op in sorted(kept, key=flow.order.__getitem__):
        for tile in _read_tiles(op):
            writer = next(_writers(flow, tile, op), None)
            if writer in kept:
                unread.pop(writer, None)
            elif tile.tile.loc == "vec" and tile not in loaded and (valid := flow.valid_shape(tile, op)):
                loaded.add(tile)
                editor.insert_before(_outermost_use(flow, tile, op), *transfers.load(editor, tile, valid)[1])
        if (dst := op.get("dst")) and is_tile(dst) and dst.tile.loc in ("vec", "acc"):
            unread[op] = dst
    for op, tile in unread.items():
        if valid := flow.valid_shape(tile, op):
            editor.insert_after(op, *transfers.store(editor, tile, valid)[1])
    return editor.finish()


def _outermost_use(flow: Flow, tile: Value, op: Op) -> Op:
    """Return the op, or the region around it before which its tile can be filled, as an accumulator is."""
    maker = flow.definition.get(tile)
    if any(user.name == "pto.set_validshape" for user in flow.users[tile]) or maker is None:
        return op
    return next((each for each in flow.enclosing(op) if flow.block[each] is flow.block[maker]), op)


def _trips(flow: Flow, loop: Op) -> int | None:
    match flow.numbers(loop, "lower", "upper", "step"):
        case (int(lower), int(upper), int(step)) if step > 0:
            return max(0, -((lower - upper) // step))
    return None


def _with_short_loops(flow: Flow, most_trips: Callable[[Op], int]) -> Function:
    editor = Editor(flow)
    for loop in flow.named("scf.for"):
        most, of = most_trips(loop), loop["upper"].scalar
        lower, step = flow.numbers(loop, "lower", "step")
        trips = _trips(flow, loop)
        if not isinstance(step, int) or (trips is not None and trips <= most):
            continue
        if isinstance(lower, int):
            end = editor.constant(lower + most * step, of)
        else:
            end = _arith(editor, loop, "addi", lower, editor.constant(most * step, of))
        editor.update(loop, upper=end if trips else _arith(editor, loop, "minsi", loop["upper"], end))
    return editor.finish()


def _arith(editor: Editor, before: Op, name: str, lhs: Value, rhs: Value) -> Value:
    op = make_op(f"arith.{name}", [Value(lhs.type)], lhs=lhs, rhs=rhs)
    editor.insert_before(before, op)
    return op.result
