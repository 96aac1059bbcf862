"""Global memory after a run, against the reference's: bit for bit, or within its derived bounds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from compiler.results import Run
from oracles.finding import Mismatch
from ptoir.launch import Buffer, Bytes, Segment
from ptoir.types import UI8, Scalar
from reference.numerics import formats
from reference.results import Expectation, ExpectedRange, Knowledge


def first_mismatch(names: Sequence[str], expectation: Expectation, run: Run) -> Mismatch | None:
    """Return how the first wrong buffer differs, over all of its elements, and name the other wrong ones."""
    found = (mismatch_of(names[index], expectation, run, index) for index in expectation.buffers)
    wrong = [*filter(None, found)]
    return replace(wrong[0], others=tuple(each.argument for each in wrong[1:])) if wrong else None


def mismatch_of(name: str, expectation: Expectation, run: Run, index: int) -> Mismatch | None:
    expected = expectation.buffers[index]
    if not expected.ranges and run.buffers[index] is expectation.launch.args[index]:
        return None  # Neither side wrote to it.
    compared = (_compare(name, expected.element, *each) for each in stretches(expectation, run, index))
    if not (parts := [*filter(None, compared)]):
        return None
    finite = [each.max_diff for each in parts if each.max_diff is not None]
    max_diff = max(finite) if len(finite) == len(parts) else None
    return replace(parts[0], wrong=sum(each.wrong for each in parts), max_diff=max_diff)


def stretches(expectation: Expectation, run: Run, index: int) -> Iterator[tuple[ExpectedRange, Bytes]]:
    """The parts of one buffer that are compared: what each should hold, and what it does."""
    before, expected, after = expectation.launch.args[index], expectation.buffers[index], run.buffers[index]
    assert isinstance(before, Buffer)
    got = [Segment(known.offset, after.read(known.offset, known.data.size)) for known in expected.ranges]
    strays = _strays(before, Buffer(after.size, tuple(got)), after, expected.element)
    for known, (_, data) in chain(zip(expected.ranges, got, strict=True), strays):
        yield known, data


def _strays(
    before: Buffer, in_ranges: Buffer, after: Buffer, element: Scalar
) -> Iterator[tuple[ExpectedRange, Segment]]:
    """Where the run changed a byte outside the expected ranges, with what should have stayed."""
    for segment in after.segments:
        offset, data = segment
        kept = in_ranges.copy_into(before.read(offset, data.size), offset)
        if kept.tobytes() != data.tobytes():
            yield ExpectedRange(offset, kept, np.zeros(data.size // element.size, np.uint8)), segment


def wrong_positions(expectation: Expectation, run: Run, index: int) -> NDArray[np.int64]:
    """Return the ascending positions of the wrong elements of one buffer."""
    element = expectation.buffers[index].element
    parts = [
        known.offset // element.size + np.flatnonzero(wrong_elements(element, known, got))
        for known, got in stretches(expectation, run, index)
    ]
    return np.sort(np.concatenate([np.zeros(0, np.int64), *parts]))


def wrong_elements(element: Scalar, known: ExpectedRange, got: Bytes) -> NDArray[np.bool_]:
    bits = np.dtype(f"u{element.size}")
    wrong: NDArray[np.bool_] = (known.data.view(bits) != got.view(bits)) & (
        known.knowledge <= Knowledge.EXACT.value
    )
    if known.low is not None and known.high is not None:
        numbers = _numbers(got, element)
        is_within = np.where(
            np.isnan(known.low), np.isnan(numbers), (known.low <= numbers) & (numbers <= known.high)
        )
        wrong |= ~is_within & (known.knowledge == Knowledge.BOUNDED.value)
    return wrong


@np.errstate(invalid="ignore", over="ignore")
def differences(element: Scalar, known: ExpectedRange, got: Bytes) -> NDArray[np.float64]:
    """Infinite where there is no number to give."""
    found = np.abs(_numbers(got, element) - _numbers(known.data, element))
    return np.where(np.isnan(found), np.inf, found)


def _compare(name: str, element: Scalar, known: ExpectedRange, got: Bytes) -> Mismatch | None:
    if known.low is None and known.data.tobytes() == got.tobytes():
        return None  # Nearly always, and far quicker than a look at each element.
    wrong = wrong_elements(element, known, got)
    if not wrong.any():
        return None
    first = int(wrong.argmax())
    expected = shown(known.data, element, first)
    if known.knowledge[first] == Knowledge.BOUNDED and known.low is not None and known.high is not None:
        expected += f" (from {known.low[first]:.9g} to {known.high[first]:.9g})"
    max_diff = float(differences(element, known, got)[wrong].max())
    return Mismatch(
        argument=name,
        dtype=element.name,
        wrong=int(wrong.sum()),
        max_diff=max_diff if np.isfinite(max_diff) else None,
        index=known.offset // element.size + first,
        expected=expected,
        got=shown(got, element, first),
        is_stray=bool(known.knowledge[first] == Knowledge.UNTOUCHED),
    )


def _numbers(data: Bytes, element: Scalar) -> NDArray[np.float64]:
    element = element if element.bits >= 8 else UI8
    return formats.decode(data.view(formats.dtype_of(element)), element)


def shown(data: Bytes, element: Scalar, index: int) -> str:
    one = data[index * element.size : (index + 1) * element.size]
    number = _numbers(one, element)[0]
    return f"{number:.9g} [0x{one[::-1].tobytes().hex()}]" if element.is_float else f"{number:.0f}"
