"""Whatever an op gives for numbers within some intervals lies within what it gives for the intervals."""

from types import SimpleNamespace

import numpy as np
import pytest

from ptoir.types import F16, F32, UI32
from reference.arithmetic.formulas import exp_of_difference
from reference.arithmetic.sums import row_products
from reference.arithmetic.values import Values, within
from reference.elementwise_ops import ELEMENTWISE_OPS
from reference.interpreter.sort import Pairs, sorted_rows
from reference.numerics import decode, encode

MACHINE = SimpleNamespace(arch="a5", external=False)
SHAPE = 64, 8


def interval_and_member(rng, element):
    """Half of the elements are exact. The middles are few, so that intervals meet each other and zero."""
    middle = rng.integers(-12, 13, SHAPE) / 4 + rng.choice([0, 0.01, 0.0371], SHAPE)
    radius = rng.choice([0, 0, 0.002, 0.05], SHAPE)
    low, member, high = (
        encode(middle + part * radius, element) for part in (-1, rng.uniform(-1, 1, SHAPE), 1)
    )
    return within(element, low, decode(low, element), decode(high, element), radius > 0), Values(
        element, member
    )


def assert_holds(wide, narrow):
    is_known = np.ones(wide.data.shape, bool) if wide.undefined is None else ~wide.undefined
    (low, high), numbers = wide.interval(), decode(narrow.data, narrow.element)
    assert is_known.mean() > 0.6
    assert ((low <= numbers) & (numbers <= high))[is_known].all()


@np.errstate(all="ignore")
@pytest.mark.parametrize("element", [F32, F16], ids=str)
@pytest.mark.parametrize(
    ("name", "arity"),
    [("relu", 1), ("prelu", 2), ("expdif", 2), ("rem", 2), ("fmod", 2), ("axpy", 3), ("subc", 3)],
)
def test_formulas(name, arity, element):
    rng = np.random.default_rng(arity)
    wide, narrow = zip(*(interval_and_member(rng, element) for _ in range(arity)), strict=True)
    formula = exp_of_difference if name == "expdif" else ELEMENTWISE_OPS[f"pto.t{name}"].formula
    assert_holds(formula(MACHINE, wide), formula(MACHINE, narrow))


@pytest.mark.parametrize("element", [F32, F16], ids=str)
def test_products(element):
    wide, narrow = interval_and_member(np.random.default_rng(4), element)
    for order in (narrow.data, np.sort(narrow.data)):
        assert_holds(row_products(wide, wraps=False), Values(element, np.cumprod(order, axis=1)[:, -1:]))


def test_sorts():
    rng = np.random.default_rng(5)
    wide, narrow = interval_and_member(rng, F32)
    positions = np.broadcast_to(np.arange(SHAPE[1], dtype=np.uint32), SHAPE)
    result, _ = sorted_rows(Pairs(wide, Values(UI32, positions)))
    order = np.lexsort((rng.random(SHAPE), -narrow.data))
    assert_holds(result.keys, Values(F32, np.take_along_axis(narrow.data, order, axis=1)))
    assert_holds(result.positions, Values(UI32, order.astype(np.uint32)))
    assert result.positions.bounded.mean() < 0.3
