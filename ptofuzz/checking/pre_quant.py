"""`ptofuzz.pre_quant`: the reference's pre_quant, for people who write golden files."""

import difflib
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ptoir.types import E4M3, SCALARS, Scalar
from reference import numerics
from reference.numerics import ALL_MODES, Fixpipe, Mode

_DTYPES = {"f8e4m3": E4M3, str(E4M3): E4M3} | SCALARS


def pre_quant(
    acc: ArrayLike,
    mode: str,
    payload: ArrayLike | None,
    *,
    dtype: str,
    relu: bool = False,
    saturate: bool = False,
) -> NDArray[Any]:
    """Scale and narrow an accumulator as the cube unit does on the way out.

    `acc` is float32 or int32, as the mode requires; its last axis is the columns. `payload` is one
    64-bit word, or one for each column in a `_vec` mode; `no_convert` and the cast modes ignore it.
    `dtype` names the destination: f32, f16, bf16, f8e4m3, hif8, i32, i16, i8, ui8 or i4. `saturate`
    clamps a float destination's overflow and makes NaN 0; integers always saturate.

    The result has the shape of `acc`. hif8 comes as its uint8 codes, and i4 as `ml_dtypes.int4`.
    Raises ValueError if the arguments do not fit together.
    """
    found = _mode(mode)
    accumulator, source = _accumulator(acc, found)
    destination = _destination(dtype, found, source)
    rows = np.atleast_1d(accumulator)
    words = _words(payload, found, columns=rows.shape[-1])
    pipe = Fixpipe(found, destination, "a5", words, bool(relu), "sat" if saturate else "nosat")
    result = numerics.pre_quant(rows, pipe).data.reshape(accumulator.shape)
    return result.astype(ml_dtypes.int4) if destination.bits == 4 else result


def _either(names: Iterable[str]) -> str:
    return " or ".join(names)


def _mode(name: str) -> Mode:
    if isinstance(name, str) and name in ALL_MODES:
        return ALL_MODES[name]
    close = difflib.get_close_matches(str(name), ALL_MODES, n=2)
    hint = f"did you mean {_either(close)}?" if close else f"the modes are {', '.join(ALL_MODES)}"
    raise ValueError(f"unknown pre_quant mode {name!r}: {hint}")


def _accumulator(acc: ArrayLike, mode: Mode) -> tuple[NDArray[Any], Scalar]:
    """Another width of the right kind is taken if nothing is lost, so that `np.arange(8)` works."""
    given = np.asarray(acc)
    for source in mode.sources:
        wanted = numerics.dtype_of(source)
        if given.dtype == wanted:
            return given, source
        if given.dtype.kind in ("f" if source.is_float else "iu"):
            with np.errstate(all="ignore"):
                narrowed = given.astype(wanted)
            if not np.array_equal(narrowed, given, equal_nan=True):
                raise ValueError(f"the accumulator is {given.dtype}, with values that {wanted} does not hold")
            return narrowed, source
    names = _either(numerics.dtype_of(source).name for source in mode.sources)
    raise ValueError(f"{mode.name} takes an accumulator of {names}, not {given.dtype}")


def _destination(name: str, mode: Mode, source: Scalar) -> Scalar:
    destination = _DTYPES.get(name) if isinstance(name, str) else None
    if destination is None or not mode.converts(source, destination):
        known = (scalar for scalar in mode.destinations if mode.converts(source, scalar))
        names = _either(repr("f8e4m3" if scalar == E4M3 else scalar.name) for scalar in known)
        raise ValueError(f"{mode.name} converts {source} to dtype {names}, not {name!r}")
    return destination


def _words(payload: ArrayLike | None, mode: Mode, columns: int) -> NDArray[np.uint64]:
    if mode.recipe in ("copy", "cast"):
        return np.zeros((), np.uint64)
    # As objects, because NumPy turns a list with words on both sides of 2^63 into floats.
    given = np.asarray(payload, object)
    for word in given.flat:
        if not isinstance(word, Integral) or not 0 <= int(word) < 1 << 64:
            raise ValueError(
                f"a payload word is an integer from 0 to 2^64 - 1, not {word!r}; "
                "the word for a scale s is int(np.float32(s).view(np.uint32))"
            )
    count = columns if mode.payload == "vec" else 1
    if given.size != count or given.shape[-1:] not in ((), (count,)):
        wanted = f"a word for each of the {columns} columns" if mode.payload == "vec" else "one word"
        raise ValueError(f"{mode.name} takes {wanted}, but the payload has shape {given.shape}")
    return given.astype(np.uint64).reshape(count)
