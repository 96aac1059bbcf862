"""Number literals: from what is written to the value that a type holds, and back."""

import math
import re
import struct

from ptoir.types import Scalar

# Significant bits, and the exponent of the smallest normal number.
_FLOAT_FORMATS = {"f64": (53, -1022), "f32": (24, -126), "f16": (11, -14), "bf16": (8, -126)}
_PACKINGS = {"f64": ">d", "f32": ">f", "f16": ">e", "bf16": ">f"}


def has_literals(scalar: Scalar) -> bool:
    """Whether `arith.constant` can give it."""
    return scalar.kind in ("signless", "index") or scalar.name in _FLOAT_FORMATS


def nearest_float(value: float, scalar: Scalar) -> float:
    """The nearest number of the type, ties to even."""
    if not math.isfinite(value) or scalar.name == "f64":
        return float(value)
    digits, lowest = _FLOAT_FORMATS[scalar.name]
    step = 2.0 ** (max(math.frexp(value)[1] - 1, lowest) - digits + 1)
    magnitude = round(abs(value) / step) * step
    return math.copysign(magnitude if magnitude < 2.0 ** (2 - lowest) else math.inf, value)


def float_from_bits(bits: int, scalar: Scalar) -> float:
    packing = _PACKINGS[scalar.name]
    padded = bits.to_bytes(scalar.size).ljust(struct.calcsize(packing), b"\0")
    return float(struct.unpack(packing, padded)[0])


def held_integer(value: int, scalar: Scalar) -> int | None:
    """A signless literal may be written signed or unsigned. None if it does not fit."""
    span = 1 << scalar.bits
    if not -span // 2 <= value < span:
        return None
    return value % 2 if scalar.bits == 1 else (value + span // 2) % span - span // 2


def spell_float(value: float, scalar: Scalar) -> str:
    """The shortest literal that reads back as `value`. MLIR wants a point, and bits for Inf and NaN."""
    if not math.isfinite(value):
        return "0x" + struct.pack(_PACKINGS[scalar.name], value)[: scalar.size].hex().upper()
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    mantissa, marker, exponent = repr(
        next(short for short in candidates if nearest_float(short, scalar) == value)
    ).partition("e")
    return f"{mantissa if '.' in mantissa else mantissa + '.0'}{marker}{exponent}"


def spell_symbol(name: str) -> str:
    if re.fullmatch(r"[A-Za-z_][\w$.]*", name, re.ASCII):
        return f"@{name}"
    return f"@{spell_string(name)}"


def spell_string(text: str) -> str:
    return '"' + re.sub(rb"[^\w %=.]", lambda byte: b"\\%02X" % byte[0][0], text.encode()).decode() + '"'
