"""Removing control flow."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ptofuzz.programs.edit.blocks import has_blocks
from ptofuzz.programs.edit.copying import written_out
from ptofuzz.programs.edit.editor import Editor, with_operands
from ptofuzz.programs.edit.flow import TERMINATORS
from ptofuzz.programs.edit.tensors import known, with_item
from ptofuzz.reduce.moves import Edit, FeedingEditor, Move, Reducible, short
from ptoir.ir import Block, Op, Value
from ptoir.op_table import ops_that
from ptoir.types import Scalar


def inline(reducible: Reducible) -> Iterator[Move]:
    for op in reducible.flow.ops:
        for words, change in _ways_to_inline(reducible, op):
            yield reducible.edit(f"{short(op)} -> {words}", change, op)


def _ways_to_inline(reducible: Reducible, op: Op) -> Iterator[tuple[str, Edit]]:
    ways = list(plain_ways_to_inline(op).items())
    yield from ways[:1]
    if op.name == "scf.for":
        yield "its last trip", partial(_inline_last_trip, reducible, op)
    yield from ways[1:]
    if op.name == "scf.for":
        yield "one trip, on arguments", partial(_trip_on_arguments, op)


def plain_ways_to_inline(op: Op) -> dict[str, Callable[[Editor], None]]:
    """Return the ways that need nothing from the failing run, by their words."""
    inits = op.all("init")
    if op.name == "scf.for":
        first = partial(_inline, op, op.regions[0], (op["lower"], *inits))
        return {"its first trip": first, "no trip": partial(_inline, op, Block(()), ())}
    if op.name == "scf.if":
        arms = zip(("its first arm", "its second arm"), op.regions, strict=True)
        return {words: partial(_inline, op, arm, ()) for words, arm in arms}
    if op.name == "scf.while":
        test = partial(_inline, op, op.regions[0], inits)
        return {"its first test": test, "its first trip": partial(_inline_while_trip, op)}
    if op.regions and op.name not in TERMINATORS and not has_blocks(op):
        return {"its body": partial(_inline, op, op.regions[0], ())}
    return {}


def _inline(op: Op, block: Block, args: Sequence[Value], editor: Editor) -> None:
    editor.remove(op)
    passed = _splice(op, block, args, editor) if block.ops else op.all("init")
    for result, value in zip(op.results, passed, strict=True):
        editor.forward(result, value)


def _splice(before: Op, block: Block, args: Sequence[Value], editor: Editor) -> tuple[Value, ...]:
    """Put a region's ops in front of an op. Gives the values that the region passes on."""
    editor.insert_before(before, *(op for op in block.ops if op.name not in TERMINATORS))
    for arg, value in zip(block.args, args, strict=True):
        editor.forward(arg, value)
    return block.ops[-1].all("values") if block.ops[-1].name in TERMINATORS else ()


def _inline_last_trip(reducible: Reducible, op: Op, editor: Editor) -> None:
    body = op.regions[0]
    args = [
        editor.constant(reducible.scalars[arg], arg.scalar) if arg in reducible.scalars else first
        for arg, first in zip(body.args, (op["lower"], *op.all("init")), strict=True)
    ]
    _inline(op, body, args, editor)


def _trip_on_arguments(op: Op, editor: FeedingEditor) -> None:
    """Inline one trip on new arguments, for a bug that needs the counter to be a run-time number."""
    body = op.regions[0]
    args = [
        editor.argument_for(arg, body.ops[0]) if isinstance(arg.type, Scalar) else first
        for arg, first in zip(body.args, (op["lower"], *op.all("init")), strict=True)
    ]
    _inline(op, body, args, editor)


def _inline_while_trip(op: Op, editor: Editor) -> None:
    test, body = op.regions
    _inline(op, test, op.all("init"), editor)
    _splice(op, body, test.ops[-1].all("values"), editor)


def unroll(reducible: Reducible) -> Iterator[Move]:
    """Write out two trips, for a bug that needs an op twice and not the loop."""
    for op in reducible.flow.named("scf.for"):
        if numbers := known(reducible.flow.numbers(op, "lower", "step")):
            yield reducible.edit("scf.for -> its first two trips", partial(_two_trips, op, sum(numbers)), op)


def _two_trips(op: Op, second: int, editor: Editor) -> None:
    body = op.regions[0]
    first_ops, carried = written_out(editor.flow.function, body, (op["lower"], *op.all("init")))
    editor.insert_before(op, *first_ops)
    _inline(op, body, (editor.constant(second, op["lower"].scalar), *carried), editor)


def drop_carried_values(reducible: Reducible) -> Iterator[Move]:
    for op in reducible.flow.named(*ops_that("loops", "branches")):
        # The values of a `while` can be paired only if it passes the same ones both ways.
        if op.name != "scf.while" or len(op.results) == len(op.all("init")):
            for index in range(len(op.results)):
                words = f"{short(op)} without result {index}"
                yield reducible.edit(words, partial(_drop_carried, op, index), op)


def _drop_carried(op: Op, index: int, editor: Editor) -> None:
    inits = op.all("init")
    regions = []
    for block in op.regions:
        last, args = block.ops[-1], block.args
        if inits:
            position = len(args) - len(inits) + index
            editor.forward(args[position], inits[index])
            args = with_item(args, position)
        last = with_operands(last, values=with_item(last.all("values"), index))
        regions.append(Block((*block.ops[:-1], last), args))
    if inits:
        editor.forward(op.results[index], inits[index])
    smaller = with_operands(op, init=with_item(inits, index))
    editor.replace(op, replace(smaller, results=with_item(op.results, index), regions=tuple(regions)))
