"""What the reference knows of a buffer or a tile, as named arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptofuzz.programs.arrays import Arrays, buffer_arrays, rank_key
from ptoir.launch import RANK_STRIDE, Buffer, Segment
from reference.arithmetic.values import Values
from reference.results import ExpectedBuffer, Knowledge


def value_arrays(key: str, values: Values, *, with_bounds: bool) -> Arrays:
    """Return the elements, a mask if some are undefined, and on request the least and greatest legal ones."""
    arrays = {key: values.data}
    undefined = np.zeros(values.data.shape, np.bool_) if values.undefined is None else values.undefined
    if undefined.any():
        arrays[f"{key}@undefined"] = undefined
    if with_bounds:
        arrays[f"{key}@low"], arrays[f"{key}@high"] = _bounds(values, undefined)
    return arrays


@np.errstate(invalid="ignore")  # Where an element has no bounds, their planes hold anything.
def _bounds(values: Values, undefined: NDArray[np.bool_]) -> list[NDArray[Any]]:
    """Integers keep their type, since float64 would round the widest."""
    data = values.data
    if values.element.is_float:
        ends, widest = values.interval(), (-np.inf, np.inf)
    else:
        data = data if data.dtype.kind in "iu" else data.view(f"u{data.itemsize}")
        low, high = (
            data if values.bounded is None else np.where(values.bounded, end.astype(data.dtype), data)
            for end in values.interval()
        )
        ends, widest = (low, high), (np.iinfo(data.dtype).min, np.iinfo(data.dtype).max)
    return [np.where(undefined, end.dtype.type(limit), end) for end, limit in zip(ends, widest, strict=True)]


def arrays_after(
    name: str, before: Buffer, known: ExpectedBuffer, ranks: int, *, with_bounds: bool
) -> Arrays:
    """Return the arrays of a pointer argument after a run. Only one that was written has bounds."""
    element = known.element
    changes = Buffer(before.size, tuple(Segment(each.offset, each.data) for each in known.ranges))
    arrays = buffer_arrays(name, before.overwritten(changes), element, ranks)
    if not known.ranges:
        return arrays
    knowledge, low, high = (_plane(known, each) for each in ("knowledge", "low", "high"))
    starts = {rank_key(name, rank): rank * RANK_STRIDE // element.size for rank in range(ranks)}
    for key, data in [each for each in arrays.items() if each[0] != f"{name}@size"]:
        start = starts[key] if key in starts else int(key.rpartition("@")[2])
        marks = knowledge.read(start, data.size)
        values = Values(element, data, marks == Knowledge.UNDEFINED)
        if with_bounds and (bounded := marks == Knowledge.BOUNDED).any():
            least, greatest = (each.read(8 * start, 8 * data.size).view(np.float64) for each in (low, high))
            values = Values(element, data, values.undefined, bounded, least, greatest)
        arrays |= value_arrays(key, values, with_bounds=with_bounds)
    return arrays


def _plane(known: ExpectedBuffer, name: str) -> Buffer:
    """Return one field of all the ranges, laid out with an item for each element of the buffer."""
    parts = ((each.offset // known.element.size, getattr(each, name)) for each in known.ranges)
    segments = (Segment(at * part.itemsize, part.view(np.uint8)) for at, part in parts if part is not None)
    return Buffer(0, tuple(segments))
