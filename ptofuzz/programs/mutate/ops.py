"""Mutators of the ops themselves: their order, their names and their attributes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile

from ptofuzz.programs.edit.editor import Editor, with_attrs
from ptofuzz.programs.edit.flow import is_data
from ptofuzz.programs.edit.meetings import BETWEEN_CORES, MEETINGS
from ptofuzz.programs.edit.storage import Place
from ptofuzz.programs.mutate.addresses import is_roomy
from ptofuzz.programs.mutate.context import InapplicableError, MutationContext, require
from ptoir.dialect import COMPARE_MODES, MASK_PATTERNS, OPS
from ptoir.ir import Op
from ptoir.op_table import RECIPE_OPS, SWAPS, TABLE, ops_that
from ptoir.op_table.columns import WRITTEN_ROLES
from ptoir.query import uses_addresses
from reference import numerics
from reference.rules.dtypes import SUPPORT
from reference.rules.vector import COMPARISONS, data_element

_FENCES = (
    *ops_that("synchronizes", "fences", "calls", "ends", "rebinds"),
    "pto.mte_l0c_gm",
    *BETWEEN_CORES,
    *MEETINGS,
)
_DOMAINS = {name: row.recipe.forecast.domain for name, row in TABLE.items() if row.recipe.forecast}


def _accesses(context: MutationContext, op: Op) -> Iterator[tuple[Place, bool]]:
    """The bytes that an op touches, each with whether it changes them."""
    if is_data(op) or op.name in ("pto.set_validshape", "pto.subset", "pto.treshape", "pto.bitcast"):
        for role, value in zip(op.roles, op.operands, strict=True):
            if value in context.places:
                yield context.places[value], role in WRITTEN_ROLES or op.name == "pto.set_validshape"


def _is_independent(context: MutationContext, first: Op, second: Op) -> bool:
    if any(op.name in _FENCES or op.regions for op in (first, second)):
        return False
    if {*first.results} & {*second.operands} or {*second.results} & {*first.operands}:
        return False
    return not any(
        (writes or other_writes) and place.overlaps(other)
        for place, writes in _accesses(context, first)
        for other, other_writes in _accesses(context, second)
    )


def _passable(context: MutationContext, op: Op, direction: int) -> list[Op]:
    """The data ops that an op can move past, going down its block or up it."""
    ops = context.flow.block[op].ops[::direction]
    passed = takewhile(lambda other: _is_independent(context, op, other), ops[ops.index(op) + 1 :])
    return list(filter(is_data, passed))


def reorder(context: MutationContext, editor: Editor) -> None:
    """An op moves past others that share no bytes with it, so that the pipes overlap in another way."""
    require(uses_addresses(context.module) or is_roomy(context, editor))
    direction = context.pick((1, -1))
    for op in context.choices.shuffled(context.data_ops):
        if passable := _passable(context, op, direction):
            editor.remove(op)
            (editor.insert_after if direction > 0 else editor.insert_before)(context.pick(passable), op)
            return
    raise InapplicableError


def _siblings(context: MutationContext, op: Op) -> list[str]:
    """An op that is undefined on part of its range stands in only for one that already avoids zero."""
    return [
        name
        for name in SWAPS.get(op.name, ())
        if _DOMAINS.get(name, "any") == "any" or _DOMAINS.get(op.name) in ("nonzero", "positive")
        if data_element(op) in SUPPORT[name][context.arch].plain
        if set(op.roles) <= {operand.role for operand in OPS[name].operands}
        if name != "pto.trecip" or not context.places[op["src"]].overlaps(context.places[op["dst"]])
    ]


def swap_op(context: MutationContext, editor: Editor) -> None:
    """An op gives way to another of its family."""
    op, name = context.pick([(op, name) for op in context.data_ops for name in _siblings(context, op)])
    editor.replace(op, replace(op, name=name, attrs={}))


def swap_operands(context: MutationContext, editor: Editor) -> None:
    ops = context.flow.named(*(name for name in RECIPE_OPS["tile-tile"] if _DOMAINS[name] == "any"))
    op = context.pick([op for op in ops if op["src0"] is not op["src1"]])
    editor.update(op, src0=op["src1"], src1=op["src0"])


def _attribute_words(op: Op) -> tuple[str, Iterable[object]]:
    """Return an attribute of the op that can change, and the words that it may be."""
    if op.name == "pto.tcvt":
        return "rmode", numerics.roundings(op["src"].tile.element, op["dst"].tile.element)
    if op.name in COMPARISONS and data_element(op).is_float:
        return "cmpMode", COMPARE_MODES
    if pattern := op.attrs.get("maskPattern"):
        return "maskPattern", [each for each in MASK_PATTERNS if each.count("1") == pattern.count("1")]
    if "coalesce" in op.attrs:
        key = "gatherOob" if op.name == "pto.mgather" else "scatterOob"
        return key, OPS[op.name].attrs[key][1:]
    if op.name == "pto.ttri":
        return "upperOrLower", (0, 1)
    if op.name == "pto.tci":
        return "descending", (False, True)
    if op.name == "pto.tstore" and op["src"].tile.loc == "acc" and "fp" not in op.roles:
        return "reluPreMode", OPS[op.name].attrs["reluPreMode"]
    return "", ()


def change_attribute(context: MutationContext, editor: Editor) -> None:
    """An op takes another rounding mode, comparison, pattern, direction, ReLU or mode for stray indices."""
    offered = [(op, *_attribute_words(op)) for op in context.data_ops]
    changes = [(op, key, word) for op, key, words in offered for word in words if op.attrs.get(key) != word]
    op, key, word = context.pick(changes)
    editor.replace(op, with_attrs(op, **{key: word}))
