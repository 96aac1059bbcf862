import numpy as np
import pytest

from compiler.results import Run
from oracles.compare import first_mismatch
from ptoir.launch import Buffer, Launch, Segment
from ptoir.types import F32
from reference.results import Expectation, ExpectedBuffer, ExpectedRange, Knowledge
from reference.tally import tally

EXACT, BOUNDED, UNDEFINED, UNTOUCHED = (
    Knowledge.EXACT,
    Knowledge.BOUNDED,
    Knowledge.UNDEFINED,
    Knowledge.UNTOUCHED,
)
NAN = float("nan")


def raw(*numbers):
    return np.array(numbers, np.float32).view(np.uint8)


def expecting(*elements, size=1 << 34):
    """Each element is (knowledge, value, low, high), and the first stands at index 1, after a 7."""
    knowledge, values, low, high = zip(*elements, strict=True)
    known = ExpectedRange(
        4, raw(*values), np.array(knowledge, np.uint8), np.array(low, float), np.array(high, float)
    )
    before = Buffer(size, (Segment(0, raw(7, *[9] * len(values))),))
    return Expectation(Launch("k", (before,)), {0: ExpectedBuffer(F32, (known,))}, frozenset())


def mismatch(expectation, *numbers, more=()):
    return first_mismatch(
        ["out"], expectation, Run("finished", {0: Buffer(1 << 34, (Segment(0, raw(*numbers)), *more))})
    )


@pytest.mark.parametrize(
    ("element", "got", "passes"),
    [
        ((EXACT, 1, 0, 0), 1, True),
        ((EXACT, 1, 0, 0), 1 + 2**-23, False),
        ((EXACT, 0.0, 0, 0), -0.0, False),
        ((BOUNDED, 0.0, 0, 0), -0.0, True),
        ((BOUNDED, 2, 1.5, 2.5), 2.5, True),
        ((BOUNDED, 2, 1.5, 2.5), 2.5001, False),
        ((BOUNDED, 2, 1.5, 2.5), NAN, False),
        ((BOUNDED, NAN, NAN, NAN), -NAN, True),
        ((BOUNDED, NAN, NAN, NAN), 1, False),
        ((UNDEFINED, 0, 0, 0), 123, True),
        ((UNTOUCHED, 9, 0, 0), 8, False),
    ],
)
def test_each_kind_of_knowledge(element, got, passes):
    assert (mismatch(expecting(element), 7, got) is None) == passes


def test_a_mismatch_gives_the_first_element_and_the_largest_difference():
    found = mismatch(expecting((EXACT, 1, 0, 0), (EXACT, 2, 0, 0), (EXACT, 3, 0, 0)), 7, 1, 2.5, 13)
    assert str(found) == (
        "%out: 2 wrong f32 elements, max diff 10; at index 2 expected 2 [0x40000000], got 2.5 [0x40200000]"
    )


def test_writes_outside_the_expected_ranges_are_seen_near_and_far():
    expectation = expecting((EXACT, 1, 0, 0))
    near = mismatch(expectation, 6, 1)
    far = mismatch(expectation, 7, 1, more=[Segment(1 << 33, raw(0, 5))])
    assert [(found.index, found.is_stray) for found in (near, far)] == [(0, True), ((1 << 31) + 1, True)]


def test_only_exact_and_tightly_bounded_elements_count_as_compared():
    elements = [
        (EXACT, 100, 0, 0),
        (BOUNDED, 1, 0, 2),
        (BOUNDED, 1, 0, 2.1),
        (UNDEFINED, 1e9, 0, 0),
        (UNTOUCHED, 9, 0, 0),
    ]
    assert tally([expecting(*elements)]) == (4, 2)


def test_a_mismatch_counts_every_row_and_names_the_other_wrong_buffers():
    rows = tuple(ExpectedRange(at, raw(1, 1), np.full(2, EXACT, np.uint8)) for at in (0, 16, 32))
    before = Buffer(48, (Segment(0, raw(*[0] * 12)),))
    expectation = Expectation(
        Launch("k", (before,) * 3), dict.fromkeys(range(3), ExpectedBuffer(F32, rows)), frozenset()
    )
    right, wrong = [1, 1, 0, 0] * 3, [1, 2, 0, 0, 1, 1, 3, 0, 9, 4, 0, 0]
    after = {at: Buffer(48, (Segment(0, raw(*each)),)) for at, each in enumerate([wrong, right, wrong])}
    found = first_mismatch("abc", expectation, Run("finished", after))
    assert (found.wrong, found.max_diff, found.index, found.others) == (4, 8, 1, ("c",))
    assert str(found).startswith("%a: 4 wrong f32 elements, max diff 8;")
    assert str(found).endswith("also wrong: %c")
