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
    return Support(elements(plain) - elements(policy), elements(policy), elements(doubtful) - elements(plain))


_A3 = _support("i16 i32 f16 f32")
_REAL = _support("f16 f32")
_EVERY = "8 16 32 f16 bf16 f32"
_SIGNED = "si8 si16 si32"
_SMALL = "8 16 32"
_BITS = _support(_SMALL, doubtful="f16 bf16 f32 f8")
_SIMULATED = _support("i16 i32 f16 f32", doubtful="8 16 32 64 bf16 f8")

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
    "tand tor txor tands tors txors": (_support("8 16", "32", "64 f16 bf16 f32 f8"), _BITS),
    "tnot": (_support("16", "8 32", "64 f16 bf16 f32 f8"), _support(_SMALL)),
    "tshl tshr": (_support(_SMALL), _support(_SMALL, "64")),
    "tshls tshrs": (_support("16 32"), _support(_SMALL, "64")),
    "trelu": (_support("i32 f16 f32"), _support("i32 f16 f32")),
    "tlrelu tprelu taxpy tsort32 tmrgsort trowexpandexpdif tcolexpandexpdif": (_REAL, _REAL),
    "trem trems": (_support("i32 f32"), _support("16 32 f16 f32", doubtful="64 bf16")),
    "tfmod tfmods": (_support("f32"), _support("16 32 f16 f32", doubtful="bf16")),
    "taddc tsubc taddsc tsubsc": (_SIMULATED, _SIMULATED),
    "tpartadd tpartmax tpartmin tcolsum tcolmax tcolmin": (_A3, _support(_EVERY, "64")),
    "tpartmul": (_A3, _support(_EVERY)),
    "tcmp": (_support("i32 f16 f32"), _support(_EVERY, "64")),
    "tcmps": (_support("i32 f16 f32", doubtful="16"), _support("8 16 32 f16 f32", "64 bf16")),
    "tsel": (_support("16 32 f16 f32", "bf16"), _support("8 16 32 f16 f32", "64 bf16 f8")),
    "tsels": (
        _support("i16 i32 f16 f32", "ui16 ui32 si16 si32 bf16"),
        _support("i8 i16 i32 f16 f32", f"ui8 ui16 ui32 64 {_SIGNED}"),
    ),
    "trowsum trowmax trowmin": (_A3, _support("i16 i32 f16 f32", doubtful="8 64 ui16 ui32 bf16")),
    "trowprod": (_A3, _A3),
    "tcolprod": (_A3, _support("16 32 f16 bf16 f32")),
    "trowargmax trowargmin": (_A3, _support("i16 i32 f16 f32", doubtful="8 16 32 64 bf16")),
    "tcolargmax tcolargmin": (_support("f16 f32", "ui16 ui32"), _support("f16 f32", _SMALL, "bf16 f8")),
    "trowexpand tcolexpand": (_support(_EVERY, _SIGNED), _support(_EVERY, f"64 f8 {_SIGNED}")),
    "trowexpandmul trowexpandsub trowexpandadd trowexpandmax trowexpandmin "
    "tcolexpandmul tcolexpandsub tcolexpandadd tcolexpandmax tcolexpandmin": (
        _A3,
        _support("8 16 32 f16 f32", "bf16"),
    ),
    "trowexpanddiv tcolexpanddiv": (_REAL, _support("f16 f32", "8 16 32 bf16")),
    "ttrans tgatherb": (_support(_EVERY, doubtful="f8"), _support(_EVERY, "f8")),
    "tconcat": (_support(_EVERY, f"ui8 ui16 ui32 {_SIGNED}"), _support(_EVERY, f"ui8 ui16 ui32 {_SIGNED}")),
    "tgather": (_support("16 32 f16 f32", "bf16"), _support("8 16 32 f16 f32", "64 bf16 f8")),
    "tscatter": (_support(_EVERY), _support(_EVERY, "64")),
}

SUPPORT: dict[str, dict[Arch, Support]] = {
    f"pto.{name}": {"a3": a3, "a5": a5} for names, (a3, a5) in _ROWS.items() for name in names.split()
}
"""Every vector op but `tcvt`, whose pairs belong to the number formats."""


def vector_elements(name: str, arch: Arch) -> tuple[Scalar, ...]:
    """The element types that every compiler must accept for an op, in a fixed order."""
    return tuple(scalar for scalar in SCALARS.values() if scalar in SUPPORT[name][arch].plain)
