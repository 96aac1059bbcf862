"""Controls: good programs like a bad one, so that refusing too much does not pass for a fix."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.flow import TERMINATORS, Flow, is_tile
from ptofuzz.programs.edit.storage import with_addresses
from ptofuzz.programs.edit.tidy import with_constants_first, with_plain_names
from ptofuzz.programs.op_kernels import op_kernels
from ptofuzz.reduce.moves import Move, Reducible, numbered
from ptofuzz.reduce.passes import PASSES, propose
from ptofuzz.targets.target import Target
from ptoir.generations import Syntax, unreadable_part
from ptoir.ir import Block, Function, Module, Op, Value, make_op
from ptoir.printer import print_readably
from ptoir.query import PLACING, has_micro_ops, uses_addresses
from ptoir.rewrite import map_functions
from ptoir.types import LOCS, Tile
from reference.rules import check

_MOST_MOVES = 600
_PLAIN_NUMBERS = (0, 1, 32)
_LAYOUTS = [(blocks, boxes) for blocks in ("row_major", "col_major") for boxes in ("row_major", "col_major")]


def controls(module: Module, syntax: Syntax) -> Iterator[Module]:
    """Yield the most telling first: the offending ops mended, their plainest uses, then what lacks them."""
    offenders = {each.op.name for each in check(module, external=True) if each.op}

    def suits(other: Module) -> bool:
        """Whether it keeps the rules, and can take the same flags."""
        has_tiles = any(op.name in PLACING for op in other.walk())
        if other.arch != module.arch or has_micro_ops(other) > has_micro_ops(module):
            return False
        if has_tiles and uses_addresses(other) != uses_addresses(module):
            return False
        return not unreadable_part(other, syntax) and not check(other, external=True)

    def has_offenders(other: Module) -> bool:
        return offenders <= {op.name for op in other.walk()}

    lines = set(print_readably(module, syntax).splitlines())
    near = sorted(
        filter(suits, _changed(module)),
        key=lambda other: len(lines.symmetric_difference(print_readably(other, syntax).splitlines())),
    )
    yield from filter(has_offenders, near)
    for probe in filter(has_offenders, op_kernels(module.arch).values() if offenders else ()):
        if suits(probe := map_functions(probe, partial(_like, module))):
            yield probe
    yield from near
    yield Module((Function("kernel", Block((make_op("func.return"),))),), module.arch)


def _like(module: Module, probe: Function) -> Function:
    return with_plain_names(with_constants_first(with_addresses(probe) if uses_addresses(module) else probe))


def _changed(module: Module) -> Iterator[Module]:
    case = Case(numbered(module))
    moves = islice(propose(Harness(Target()), case, (_mend_offenders, *PASSES)), _MOST_MOVES)
    return (draft.module for move in moves if (draft := move.build()))


def _mend_offenders(reducible: Reducible) -> Iterator[Move]:
    """Change one operand of an op that breaks a rule. The reducer's passes change all that are alike."""
    flow = reducible.flow
    broken = {each.op for each in check(reducible.module, external=True)}
    edit = partial(reducible.edit, "mended", keep=lambda _: True)
    for op in (op for op in flow.ops if op in broken and op.name not in TERMINATORS):
        tiles = list(filter(is_tile, (*op.operands, *op.results)))
        for tile in tiles:
            for other in _other_types(tile.tile, [each.tile for each in tiles]):
                yield edit(partial(Editor.retype, value=tile, new=other))
        for index in (index for index, operand in enumerate(op.operands) if _is_integer(flow, operand)):
            yield from (edit(partial(_set_operand, op, index, number)) for number in _PLAIN_NUMBERS)


def _other_types(tile: Tile, beside: list[Tile]) -> list[Tile]:
    others = [replace(tile, element=each.element) for each in beside]
    others += [replace(tile, shape=each.shape, valid=each.valid) for each in beside]
    others += [replace(tile, loc=loc) for loc in LOCS]
    others += [replace(tile, blayout=blocks, slayout=boxes) for blocks, boxes in _LAYOUTS]
    others.append(replace(tile, blayout="row_major", slayout="none_box"))
    # An axis that is `?` has an operand, which another type would have to keep.
    is_dynamic = [size is None for size in tile.valid]
    return [each for each in dict.fromkeys(others) if [size is None for size in each.valid] == is_dynamic]


def _is_integer(flow: Flow, value: Value) -> bool:
    return value in flow.literals and not value.scalar.is_float and value.scalar.bits > 1


def _set_operand(op: Op, index: int, number: int, editor: Editor) -> None:
    operands = list(op.operands)
    operands[index] = editor.constant(number, operands[index].scalar)
    editor.replace(op, replace(op, operands=tuple(operands)))
