"""Mutators of the ops themselves: their order, their names and their attributes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from ptofuzz.programs.edit.editor import with_attrs
from ptofuzz.programs.edit.flow import is_data
from ptofuzz.programs.edit.storage import Place
from ptofuzz.programs.mutate.addresses import is_roomy
from ptofuzz.programs.mutate.subject import InapplicableError, Subject, require
from ptoir.dialect import COMPARE_MODES, MASK_PATTERNS, OPS
from ptoir.ir import Function, Op
from ptoir.op_table import RECIPE_OPS, SWAPS, TABLE, ops_that
from ptoir.op_table.columns import WRITTEN_ROLES
from ptoir.query import uses_addresses
from reference import numerics
from reference.rules.dtypes import SUPPORT
from reference.rules.vector import COMPARISONS, data_element

_FENCES = (*ops_that("synchronizes", "fences", "calls", "ends"), "pto.mte_l0c_gm")
_DOMAINS = {name: row.recipe.forecast.domain for name, row in TABLE.items() if row.recipe.forecast}


def _accesses(subject: Subject, op: Op) -> Iterator[tuple[Place, bool]]:
    """The bytes that an op touches, each with whether it changes them."""
    if is_data(op) or op.name in ("pto.set_validshape", "pto.subset", "pto.treshape", "pto.bitcast"):
        for role, value in zip(op.roles, op.operands, strict=True):
            if value in subject.places:
                yield subject.places[value], role in WRITTEN_ROLES or op.name == "pto.set_validshape"


def _is_independent(subject: Subject, first: Op, second: Op) -> bool:
    if any(op.name in _FENCES or op.regions for op in (first, second)):
        return False
    if not set(first.results).isdisjoint(second.operands) or not set(second.results).isdisjoint(
        first.operands
    ):
        return False
    return not any(
        (writes or other_writes) and place.overlaps(other)
        for place, writes in _accesses(subject, first)
        for other, other_writes in _accesses(subject, second)
    )


def _passable(subject: Subject, op: Op, direction: int) -> list[Op]:
    """The data ops that an op can move past, going down its block or up it."""
    ops = subject.flow.block[op].ops[::direction]
    passed = takewhile(lambda other: _is_independent(subject, op, other), ops[ops.index(op) + 1 :])
    return list(filter(is_data, passed))


def reorder(subject: Subject) -> Function:
    """An op moves past others that share no bytes with it, so that the pipes overlap in another way."""
    require(uses_addresses(subject.module) or is_roomy(subject))
    direction, editor = subject.pick((1, -1)), subject.editor()
    for op in subject.choices.shuffled(subject.data_ops):
        if passable := _passable(subject, op, direction):
            editor.replace(op)
            (editor.insert_after if direction > 0 else editor.insert_before)(subject.pick(passable), op)
            return editor.finish()
    raise InapplicableError


def _siblings(subject: Subject, op: Op) -> list[str]:
    """An op that is undefined on part of its range stands in only for one that already avoids zero."""
    return [
        name
        for name in SWAPS.get(op.name, ())
        if _DOMAINS.get(name, "any") == "any" or _DOMAINS.get(op.name) in ("nonzero", "positive")
        if data_element(op) in SUPPORT[name][subject.arch].plain
        if set(op.roles) <= {operand.role for operand in OPS[name].operands}
        if name != "pto.trecip" or not subject.places[op["src"]].overlaps(subject.places[op["dst"]])
    ]


def swap_op(subject: Subject) -> Function:
    """An op gives way to another of its family."""
    op, name = subject.pick([(op, name) for op in subject.data_ops for name in _siblings(subject, op)])
    editor = subject.editor()
    editor.replace(op, replace(op, name=name, attrs={}))
    return editor.finish()


def swap_operands(subject: Subject) -> Function:
    ops = subject.flow.named(*(name for name in RECIPE_OPS["tile-tile"] if _DOMAINS[name] == "any"))
    op, editor = subject.pick([op for op in ops if op["src0"] is not op["src1"]]), subject.editor()
    editor.update(op, src0=op["src1"], src1=op["src0"])
    return editor.finish()


def _attribute_words(op: Op) -> Iterator[tuple[str, object]]:
    if op.name == "pto.tcvt":
        yield from (
            ("rmode", mode) for mode in numerics.roundings(op["src"].tile.element, op["dst"].tile.element)
        )
    elif op.name in COMPARISONS and data_element(op).is_float:
        yield from (("cmpMode", mode) for mode in COMPARE_MODES)
    elif "maskPattern" in op.attrs:
        picked = op.attrs["maskPattern"].count("1")
        yield from (("maskPattern", each) for each in MASK_PATTERNS if each.count("1") == picked)
    elif op.name == "pto.tci":
        yield from (("descending", word) for word in (False, True))
    elif op.name == "pto.tstore" and op["src"].tile.loc == "acc" and "fp" not in op.roles:
        yield from (("reluPreMode", word) for word in OPS[op.name].attrs["reluPreMode"])


def change_attribute(subject: Subject) -> Function:
    """Another rounding mode, comparison, pattern, direction or ReLU."""
    op, key, word = subject.pick(
        [
            (op, key, word)
            for op in subject.data_ops
            for key, word in _attribute_words(op)
            if op.attrs.get(key) != word
        ]
    )
    editor = subject.editor()
    editor.replace(op, with_attrs(op, **{key: word}))
    return editor.finish()
