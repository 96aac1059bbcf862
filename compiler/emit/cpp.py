"""How numbers and scalar types are spelled in C++."""

import math

from ptoir.types import E1M2X2, E2M1X2, Pointer, Scalar

Quantity = int | str
"""A 64-bit integer that is known now, or the C++ expression that gives it."""

_FLOATS = {
    "f64": "double",
    "f32": "float",
    "f16": "half",
    "bf16": "bfloat16_t",
    "e4m3": "float8_e4m3_t",
    "e5m2": "float8_e5m2_t",
    "hif8": "hifloat8_t",
    "e2m1": "float4_e2m1x2_t",
    "e1m2": "float4_e1m2x2_t",
}
NIBBLES = {pair: Scalar(pair.name.removesuffix("x2"), 8, "float") for pair in (E2M1X2, E1M2X2)}
"""What a pair becomes in a C++ tile whose sizes count single numbers. Anywhere else it is an integer."""
_QUALIFIERS = {
    "gm": "__gm__",
    "vec": "__ubuf__",
    "mat": "__cbuf__",
    "left": "__ca__",
    "right": "__cb__",
    "acc": "__cc__",
    "bias": "",
    "scaling": "__fbuf__",
}


def camel(word: str) -> str:
    return word.title().replace("_", "")


def scalar_type(scalar: Scalar) -> str:
    if scalar.is_float:
        return _FLOATS[scalar.name]
    if scalar.name == "e8m0":
        return "float8_e8m0_t"
    if scalar.bits == 1:
        return "bool"
    return f"{'u' if scalar.is_unsigned else ''}int{scalar.size * 8}_t"


def element_type(element: Scalar) -> str:
    """As `scalar_type`, but in memory, where 4-bit integers are packed."""
    return "int4b_t" if element.bits == 4 else scalar_type(element)


def value_type(type: Scalar | Pointer) -> str:
    if isinstance(type, Scalar):
        return scalar_type(type)
    return f"{_QUALIFIERS[type.space]} {element_type(type.element)}*".lstrip()


def to_int64(number: int) -> int:
    return (number + (1 << 63)) % (1 << 64) - (1 << 63)


def text(quantity: Quantity) -> str:
    # The most negative number has no literal.
    return "INT64_MIN" if quantity == -(1 << 63) else str(quantity)


def literal(number: int | float, scalar: Scalar) -> str:
    """An expression of exactly this type and value."""
    if not scalar.is_float:
        return f"{scalar_type(scalar)}({text(to_int64(int(number)))})"
    if math.isfinite(number):
        mantissa, exponent = float(abs(number)).hex().split("p")
        magnitude = f"{mantissa.rstrip('0').rstrip('.')}p{exponent}"
    else:
        magnitude = "__builtin_inf()" if math.isinf(number) else '__builtin_nan("")'
    return f"{scalar_type(scalar)}({'-' if math.copysign(1, number) < 0 else ''}{magnitude})"


def dot(*terms: tuple[Quantity, Quantity]) -> Quantity:
    """The sum of products, wrapping at 64 bits."""
    known = 0
    unknown = []
    for a, b in terms:
        if isinstance(a, int) and isinstance(b, int):
            known = to_int64(known + a * b)
        elif a != 0 and b != 0:
            unknown.append(" * ".join(f"uint64_t({text(factor)})" for factor in (a, b) if factor != 1))
    if not unknown:
        return known
    return f"int64_t({' + '.join([*unknown, text(known)] if known else unknown)})"


def minimum(a: Quantity, b: Quantity) -> Quantity:
    if isinstance(a, int) and isinstance(b, int):
        return min(a, b)
    return a if a == b else f"({text(a)} < {text(b)} ? {text(a)} : {text(b)})"


def clamp(quantity: Quantity, limit: int) -> Quantity:
    """Into 0..limit."""
    if isinstance(quantity, int):
        return max(0, min(quantity, limit))
    return f"({quantity} < 0 ? 0 : {minimum(quantity, limit)})"
