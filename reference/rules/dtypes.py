"""Which element types each vector op takes."""

from typing import NamedTuple

from ptoir.types import SCALARS, Arch, Scalar

Elements = frozenset[Scalar]


def elements(words: str) -> Elements:
    """`iN` includes `siN`, a bare width includes `uiN` too, and `f8` is both 8-bit floats."""
    return frozenset(SCALARS[name] for word in words.split() for name in _names(word))


def _names(word: str) -> tuple[str, ...]:
    if word.isdigit():
        return f"i{word}", f"si{word}", f"ui{word}"
    if word == "f8":
        return "e4m3", "hif8"
    return (word, f"s{word}") if f"s{word}" in SCALARS else (word,)


def listed(types: Elements) -> str:
    return ", ".join(name for name, scalar in SCALARS.items() if scalar in types and scalar.kind != "signed")


FLOATS = elements("f16 bf16 f32")
F8 = elements("f8")
WORDS = elements("64")
NIBBLES = elements("4")


class Support(NamedTuple):
    plain: Elements
    policy: Elements
    """pto-isa has them, and ptoas refuses them."""
    doubtful: Elements
    """ptoas and pto-isa disagree, or pto-isa is silent."""


def _support(plain: str, policy: str = "", doubtful: str = "") -> Support:
    return Support(elements(plain) - elements(policy), elements(policy), elements(doubtful))


_A3 = _support("i16 i32 f16 f32")
_REAL = _support("f16 f32")
_EVERY = "8 16 32 f16 bf16 f32"
_SIGNED = "si8 si16 si32"

_ROWS = {
    "tadd tadds tsubs tmins": (_A3, _support(_EVERY, "64")),
    "tsub tmax tmin tmaxs": (_A3, _support("8 16 32 f16 f32", "64 bf16")),
    "tmul": (_A3, _support("16 32 f16 f32", "64 bf16")),
    "tmuls tneg": (_A3, _support("16 32 f16 bf16 f32", "64", "8")),
    "tdiv": (_REAL, _support("16 32 f16 f32", "64")),
    "tdivs": (_A3, _support("16 32 f16 f32", "64", "8")),
    "tabs": (_REAL, _support("f16 f32", "i8 i16 i32")),
    "texp tlog trecip tsqrt trsqrt": (_REAL, _REAL),
    "texpands": (_support("16 32 f16 bf16 f32", "8"), _support(_EVERY, "64")),
    "tci": (_support("16 32"), _support("16 32")),
    "trowsum trowmax": (_A3, _support("i16 i32 f16 f32", doubtful="8 64 ui16 ui32 bf16")),
    "trowexpand tcolexpand": (_support(_EVERY, _SIGNED), _support(_EVERY, f"64 f8 {_SIGNED}")),
    "trowexpandmul trowexpandsub tcolexpandmul": (_A3, _support("8 16 32 f16 f32", "bf16")),
    "trowexpanddiv": (_REAL, _support("f16 f32", "8 16 32 bf16")),
}

SUPPORT: dict[str, dict[Arch, Support]] = {
    f"pto.{name}": {"a3": a3, "a5": a5} for names, (a3, a5) in _ROWS.items() for name in names.split()
}
"""Every vector op but `tcvt`, whose pairs belong to the number formats."""


def vector_elements(name: str, arch: Arch) -> tuple[Scalar, ...]:
    """The element types that every compiler must accept for an op, in a fixed order."""
    return tuple(scalar for scalar in SCALARS.values() if scalar in SUPPORT[name][arch].plain)
