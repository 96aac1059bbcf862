"""Which element types each vector op takes."""

from typing import NamedTuple

from ptoir.types import SCALARS, Arch, Scalar
from reference.elementwise_ops import A3_NUMBERS, ELEMENTWISE_OPS, EVERY, REALS, Types

Elements = frozenset[Scalar]


def elements(words: str) -> Elements:
    """`iN` includes `siN`, a bare width includes `uiN` too, and `f8` is the three 8-bit floats."""
    return frozenset(SCALARS[name] for word in words.split() for name in _names(word))


def _names(word: str) -> tuple[str, ...]:
    if word.isdigit():
        return f"i{word}", f"si{word}", f"ui{word}"
    if word == "f8":
        return "e4m3", "e5m2", "hif8"
    return (word, f"s{word}") if f"s{word}" in SCALARS else (word,)


def listed(types: Elements) -> str:
    return ", ".join(name for name, scalar in SCALARS.items() if scalar in types and scalar.kind != "signed")


FLOATS = elements("f16 bf16 f32")
F8 = elements("f8")
WORDS = elements("64")
CODED = frozenset(scalar for scalar in SCALARS.values() if scalar.kind == "coded")
NIBBLES = elements("4")


class Support(NamedTuple):
    """An op's `Types` on one arch, as sets."""

    plain: Elements
    policy: Elements
    doubtful: Elements


def _support(types: Types) -> Support:
    plain, policy, doubtful = map(elements, types)
    if F8 & (plain | policy | doubtful):  # An op that only moves 8-bit floats may move other codes too.
        doubtful |= CODED
    return Support(plain - policy, policy, doubtful - plain)


_SIGNED = "si8 si16 si32"

_OTHER_OPS = {
    "texpands": (Types("16 32 f16 bf16 f32", "8"), Types(EVERY, "64")),
    "tci": (Types("16 32"), Types("16 32")),
    "tsort32 tmrgsort trowexpandexpdif tcolexpandexpdif": (REALS, REALS),
    "tpartadd tpartmax tpartmin tcolsum tcolmax tcolmin": (A3_NUMBERS, Types(EVERY, "64")),
    "tpartmul": (A3_NUMBERS, Types(EVERY)),
    "tcmp": (Types("i32 f16 f32"), Types(EVERY, "64")),
    "tcmps": (Types("i32 f16 f32", doubtful="16"), Types("8 16 32 f16 f32", "64 bf16")),
    "tsel": (Types("16 32 f16 f32", "bf16"), Types("8 16 32 f16 f32", "64 bf16 f8")),
    "tsels": (
        Types("i16 i32 f16 f32", "ui16 ui32 si16 si32 bf16"),
        Types("i8 i16 i32 f16 f32", f"ui8 ui16 ui32 64 {_SIGNED}"),
    ),
    "trowsum trowmax trowmin": (A3_NUMBERS, Types("i16 i32 f16 f32", doubtful="8 64 ui16 ui32 bf16")),
    "trowprod": (A3_NUMBERS, A3_NUMBERS),
    "tcolprod": (A3_NUMBERS, Types("16 32 f16 bf16 f32")),
    "trowargmax trowargmin": (A3_NUMBERS, Types("i16 i32 f16 f32", doubtful="8 16 32 64 bf16")),
    "tcolargmax tcolargmin": (Types("f16 f32", "ui16 ui32"), Types("f16 f32", "8 16 32", "bf16 f8")),
    "trowexpand tcolexpand": (Types(EVERY, _SIGNED), Types(EVERY, f"64 f8 {_SIGNED}")),
    "trowexpandmul trowexpandsub trowexpandadd trowexpandmax trowexpandmin "
    "tcolexpandmul tcolexpandsub tcolexpandadd tcolexpandmax tcolexpandmin": (
        A3_NUMBERS,
        Types("8 16 32 f16 f32", "bf16"),
    ),
    "trowexpanddiv tcolexpanddiv": (REALS, Types("f16 f32", "8 16 32 bf16")),
    "ttrans tgatherb": (Types(EVERY, doubtful="f8"), Types(EVERY, "f8")),
    "tconcat": (Types(EVERY, f"ui8 ui16 ui32 {_SIGNED}"), Types(EVERY, f"ui8 ui16 ui32 {_SIGNED}")),
    "tgather": (Types("16 32 f16 f32", "bf16"), Types("8 16 32 f16 f32", "64 bf16 f8")),
    "tscatter": (Types(EVERY), Types(EVERY, "64")),
    "mgather mscatter": (Types(EVERY), Types(f"{EVERY} f8")),
    "thistogram": (Types(""), Types("ui16 ui32")),
    "tconcatidx": (Types(EVERY, f"ui8 ui16 ui32 {_SIGNED}"), Types(EVERY, f"ui8 ui16 ui32 {_SIGNED}")),
    "tpartargmax tpartargmin": (REALS, REALS),
    "ttri": (Types("16 32 f16 f32"), Types(EVERY, "64")),
    "trandom": (Types(""), Types("32")),
}

_TYPES = {name: (row.a3, row.a5) for name, row in ELEMENTWISE_OPS.items()} | {
    f"pto.{name}": types for names, types in _OTHER_OPS.items() for name in names.split()
}

SUPPORT: dict[str, dict[Arch, Support]] = {
    name: {"a3": _support(a3), "a5": _support(a5)} for name, (a3, a5) in _TYPES.items()
}
"""Every vector op but `tcvt`, whose pairs belong to the number formats."""


def vector_elements(name: str, arch: Arch) -> tuple[Scalar, ...]:
    """The element types that every compiler must accept for an op, in a fixed order."""
    return tuple(scalar for scalar in SCALARS.values() if scalar in SUPPORT[name][arch].plain)
