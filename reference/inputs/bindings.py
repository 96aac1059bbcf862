"""What a caller says of a kernel's arguments, checked and put in the form that a run takes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptoir.ir import Value
from ptoir.launch import MOST, Buffer
from ptoir.types import Pointer, Scalar
from reference.inputs.styles import Style
from reference.interpreter.scalar import nearest, wrapped
from reference.numerics import dtype_of, integer_range

Given = int | float | Buffer | NDArray[Any] | Style
Suggestion = Mapping[str, Given]
"""By the names of arguments, without `%`."""


class InputError(ValueError):
    """An argument that the caller gave does not suit the kernel."""


class Bindings(NamedTuple):
    """By the index of the argument."""

    numbers: dict[int, int | float]
    buffers: dict[int, Buffer]
    styles: dict[int, Style]
    fixed: frozenset[int]
    """Buffers that may not be extended."""


def check_names(fixed: Suggestion, args: Sequence[Value]) -> None:
    names = dict.fromkeys(arg.name for arg in args)
    for name in fixed:
        if name not in names:
            known = f"the arguments are {', '.join(names)}" if names else "there are no arguments"
            raise InputError(f"no kernel has an argument named {name!r}: {known}")


def bind(args: Sequence[Value], suggestion: Suggestion, fixed: Suggestion) -> Bindings:
    """A suggestion that does not suit is left out, since the program may have been changed under it."""
    indices = frozenset(index for index, arg in enumerate(args) if arg.name in fixed)
    bindings = Bindings({}, {}, {}, indices)
    for index, arg in enumerate(args):
        given = fixed.get(arg.name, suggestion.get(arg.name))
        try:
            if given is not None:
                _bind_one(bindings, index, arg, given)
        except InputError:
            if index in indices:
                raise
    return bindings


def _bind_one(bindings: Bindings, index: int, arg: Value, given: Given) -> None:
    if isinstance(given, Style):
        bindings.styles[index] = given
    elif isinstance(arg.type, Pointer):
        bindings.buffers[index] = checked_buffer(arg, given)
    else:
        bindings.numbers[index] = checked_number(arg, given)


def checked_buffer(arg: Value, given: Given) -> Buffer:
    element = arg.pointer.element
    if isinstance(given, Buffer):
        if (
            any((offset | data.size) % element.size for offset, data in given.segments)
            or given.size % element.size
        ):
            raise InputError(f"%{arg.name} points to {element}, but its bytes are not whole elements")
        return given
    if not isinstance(given, np.ndarray):
        raise InputError(f"%{arg.name} is a pointer, so it takes an array of {element} and not {given}")
    if not _holds(given.dtype, element):
        raise InputError(f"%{arg.name} points to {element}, but its array is {given.dtype}")
    native = given.astype(given.dtype.newbyteorder("="), copy=False)
    return Buffer.dense(np.ascontiguousarray(native).reshape(-1).view(np.uint8))


def _holds(dtype: np.dtype[Any], element: Scalar) -> bool:
    """Raw bits stand for the floats that NumPy lacks, and a signless integer has either sign."""
    if dtype.itemsize != element.size:
        return False
    if element.is_float:
        is_foreign = element.name not in ("f16", "f32", "f64")
        is_raw = dtype.kind == "u" or dtype == np.dtype(f"V{element.size}")
        return dtype.newbyteorder("=") == dtype_of(element) or (is_foreign and is_raw)
    return dtype.kind in ("iub" if element.kind == "signless" else dtype_of(element).kind)


def checked_number(arg: Value, given: Given) -> int | float:
    scalar = arg.scalar
    number = given.item() if isinstance(given, np.ndarray | np.generic) and given.size == 1 else given
    if not isinstance(number, int | float):
        raise InputError(f"%{arg.name} is one {scalar}, so it takes a number and not an array")
    if scalar.is_float:
        if abs(number) == math.inf or number != number:
            return float(number)
        if abs(number) < 2**1023 and math.isfinite(real := nearest(number, scalar)):
            return real
    elif isinstance(number, int) or number.is_integer():
        least, greatest = integer_range(scalar)
        if arg.name in MOST and not 1 <= number <= MOST[arg.name]:
            raise InputError(f"{arg.name} must be from 1 to {MOST[arg.name]}, and not {number}")
        if least <= number <= greatest:
            return wrapped(int(number), scalar)
    raise InputError(f"%{arg.name} is {scalar}, which cannot hold {number}")
