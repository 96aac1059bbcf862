"""What is known of an element that may be any one of several."""

import numpy as np

from reference.arithmetic.values import Values, between, union
from reference.interpreter.cells import Index
from reference.numerics.formats import Mask


def one_of_each_run(values: Values, starts: Index) -> Values:
    """One element for each run of a flat array, which stands for any element of that run."""
    if starts.size == values.data.size:
        return values

    def in_run(mask: Mask | None) -> Mask | None:
        return None if mask is None else np.logical_or.reduceat(mask, starts)

    bits, (low, high) = values.data.view(f"u{values.element.size}"), values.interval()
    varies = np.minimum.reduceat(bits, starts) != np.maximum.reduceat(bits, starts)
    is_open = union(varies, in_run(values.bounded))
    assert is_open is not None
    low, high = np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)
    is_lost = union(in_run(values.undefined), is_open & np.isnan(low))
    return between(values.element, values.data[starts], low, high, is_open).masked(is_lost)
