"""`tcvt` between bf16 and tiles that hold two 4-bit floats in each byte."""

import numpy as np

from ptoir.ir import Op
from ptoir.types import FP4_PAIRS, Scalar
from reference.arithmetic.values import Values, union
from reference.interpreter.machine import Machine
from reference.interpreter.operands import require_apart
from reference.numerics import encode, fp4, pack_nibbles
from reference.numerics.formats import Mask

_ROUNDINGS = {None: "RINT", "CAST_RINT": "RINT"} | {
    each: each for each in ("RINT", "ROUND", "FLOOR", "CEIL", "TRUNC")
}


def converts_pairs(op: Op) -> bool:
    return op["src"].tile.element in FP4_PAIRS or op["dst"].tile.element in FP4_PAIRS


def packed(codes: fp4.Codes, is_undefined: Mask, pairs: Scalar) -> Values:
    """Return rows of codes as pairs. A byte is undefined if either of its halves is."""
    return Values(pairs, pack_nibbles(codes)).masked(is_undefined[:, 0::2] | is_undefined[:, 1::2])


def check_pairs(machine: Machine, op: Op) -> None:
    source, destination = machine.tile(op, "src"), machine.tile(op, "dst")
    if destination.element in FP4_PAIRS:
        machine.require_settled(destination.is_contiguous, "it clears whole rows of its destination's parent")
        destination = destination.whole()
    require_apart(machine, source, destination)


def convert_pairs(machine: Machine, op: Op) -> None:
    values, destination = machine.tile(op, "src").read(), machine.tile(op, "dst")
    if values.element in FP4_PAIRS:
        numbers = encode(fp4.decode(values.data, values.element), destination.element)
        lost = None if values.inexact is None else values.inexact.repeat(2, axis=1)
        destination.write(Values(destination.element, numbers, lost))
        return
    low, high = values.interval()
    rounding = _ROUNDINGS.get(op.attrs.get("rmode"))
    # A mode that the hardware lacks gives one of the two neighbours.
    codes = fp4.encode(low, destination.element, rounding or "FLOOR")
    is_open = np.isnan(low) | (codes != fp4.encode(high, destination.element, rounding or "CEIL"))
    # pto-isa's golden values drop the sign of a zero, and keep that of a number that rounds to one.
    is_signed_zero = (low <= 0) & (high >= 0) & np.signbit(low) if machine.external else None
    is_loose_zero = None if values.bounded is None else values.bounded & (low <= 0) & (high >= 0)
    lost = union(is_open, values.undefined, is_signed_zero, is_loose_zero)
    assert lost is not None
    destination.part((0, 0), (destination.valid[0], destination.type.shape[1])).forget()
    destination.write(packed(codes, lost, destination.element))
