"""The columns of a row agree with each other, so that a row copied from the wrong neighbour is caught."""

import inspect

import pytest

from ptoir.dialect import DATA_FAMILIES
from ptoir.generations import FORMS
from ptoir.op_table import (
    PLAINER_OPS,
    SWAPS,
    TABLE,
    calls,
    columns,
    cores,
    elementwise,
    indexed,
    memory,
    quantize,
    scalar,
    slots,
    tiles,
)

_READ_ROLES = {"src", "src0", "src1", "src2", "lhs", "rhs", "acc", "bias", "fp", "mask", "indices", "offsets"}
_READ_ROLES |= {"scale", "zero_point", "lhs_scale", "rhs_scale"}
_READ_ROLES |= {"indices0", "indices1"}


def _roles(name, kind=None):
    return {each.role for each in TABLE[name].spec.operands if kind in (None, each.kind)}


def _required(name):
    return [(each.role, each.kind) for each in TABLE[name].spec.operands if not each.arity]


def test_no_column_has_a_default():
    for record in (columns.Spelling, columns.Usage, columns.Siblings, columns.Recipe, columns.Forecast):
        assert not record._field_defaults
    assert all(each.default is each.empty for each in inspect.signature(columns.rows).parameters.values())


def test_no_op_has_two_rows():
    names = [
        row.spec.name
        for part in (memory, elementwise, tiles, indexed, quantize, scalar, slots, calls, cores)
        for rows in part.ROWS
        for row in rows
    ]
    assert names == list(TABLE)


@pytest.mark.parametrize("name", TABLE)
def test_the_usage_suits_the_operands(name):
    spec, usage, roles = TABLE[name].spec, TABLE[name].usage, _roles(name)
    assert _roles(name, "tile") <= {*_READ_ROLES, *columns.WRITTEN_ROLES}, "say whether the role is written"
    may_have_dst = usage.effect in ("receives", "signals")
    assert may_have_dst or (usage.effect in ("writes", "updates")) == ("dst" in roles)
    assert (usage.tmp != "none") == ("tmp" in roles)
    assert (usage.pipe != "none") == (spec.family in DATA_FAMILIES)
    assert usage.shapes != "none" or spec.family not in DATA_FAMILIES or not _roles(name, "tile")
    if isinstance(usage.shapes, columns.Axes):
        tied = {word.partition(":")[0] for word in usage.shapes.groups.replace(",", "").split()}
        assert tied - {"acc", "bias"} <= roles


@pytest.mark.parametrize("name", TABLE)
def test_siblings_can_stand_for_each_other(name):
    ladder, swaps = TABLE[name].siblings
    assert not ladder or PLAINER_OPS[name] or any(name in below for below in PLAINER_OPS.values())
    assert not swaps or SWAPS[name], f"{name} is alone in its group"
    assert all(_required(other) == _required(name) for other in SWAPS.get(name, ()))
    assert all(TABLE[other].spec.family == TABLE[name].spec.family for other in PLAINER_OPS.get(name, ()))


def test_the_form_of_each_op_is_one_that_builds_are_probed_for():
    assert {name: row.form for name, row in TABLE.items() if row.form not in (None, *FORMS)} == {}


def test_a_number_moves_an_op_to_that_place():
    assert PLAINER_OPS["pto.tlog"] == ("pto.tneg", "pto.tabs", "pto.texp", "pto.tsqrt")
