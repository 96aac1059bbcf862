"""The pre_quant modes, and which of them a tile-level store or move selects."""

from dataclasses import dataclass
from typing import Literal

from ptoir.types import (
    BF16,
    E4M3,
    F16,
    F32,
    HIF8,
    I4,
    I8,
    I16,
    I32,
    UI8,
    UI32,
    Arch,
    Scalar,
)
from reference.numerics.formats import signless

Payload = Literal["none", "scalar", "vec"]
Form = Literal["store", "move"]
Recipe = Literal["copy", "cast", "float", "hybrid", "byte", "nibble", "short", "word", "shift"]


@dataclass(frozen=True, slots=True)
class Mode:
    name: str
    sources: tuple[Scalar, ...]
    destinations: tuple[Scalar, ...]
    """Signless types stand for signed ones too."""
    payload: Payload
    """What the micro-op takes. The cast modes take a scalar and ignore it."""
    recipe: Recipe
    chips: tuple[Arch, ...]
    """The chips that are known to have it."""
    grade: Literal["H", "D", "U"]
    """The best that any of its results has."""
    through_f16: bool = False
    """Whether the accumulator is first rounded to f16."""

    @property
    def is_scaled(self) -> bool:
        return self.recipe not in ("copy", "cast", "shift")

    @property
    def tile_payload(self) -> Payload:
        """What a tile-level op takes."""
        return "none" if self.recipe == "cast" else self.payload

    def converts(self, source: Scalar, destination: Scalar) -> bool:
        if self.recipe == "copy":
            return source in self.sources and source == signless(destination)
        return source in self.sources and signless(destination) in self.destinations


Selection = Mode | Literal["invalid", "open"]


def _both_payloads(
    stem: str,
    source: Scalar,
    destinations: tuple[Scalar, ...],
    recipe: Recipe,
    chips: tuple[Arch, ...],
    grade: Literal["H", "D", "U"],
) -> list[Mode]:
    payloads: tuple[Payload, ...] = ("vec", "scalar")
    through_f16 = stem.startswith("qf16")
    return [
        Mode(f"{stem}_{payload}", (source,), destinations, payload, recipe, chips, grade, through_f16)
        for payload in payloads
    ]


MODES = {
    mode.name: mode
    for mode in (
        Mode("no_convert", (F32, I32), (F32, I32), "none", "copy", ("a3", "a5"), "H"),
        Mode("f32_f16", (F32,), (F16,), "scalar", "cast", ("a3", "a5"), "H"),
        Mode("f32_bf16", (F32,), (BF16,), "scalar", "cast", ("a3", "a5"), "H"),
        *_both_payloads("qf322f32_pre", F32, (F32,), "float", ("a5",), "H"),
        *_both_payloads("qf322f16_pre", F32, (F16,), "float", ("a5",), "H"),
        *_both_payloads("qf322bf16_pre", F32, (BF16,), "float", ("a5",), "H"),
        *_both_payloads("qf322fp8_pre", F32, (E4M3,), "float", ("a5",), "H"),
        *_both_payloads("qf322hif8_pre", F32, (HIF8,), "float", ("a5",), "H"),
        *_both_payloads("qf322hif8_pre_hybrid", F32, (HIF8,), "hybrid", ("a5",), "D"),
        *_both_payloads("deqf16", I32, (F16,), "float", ("a3", "a5"), "H"),
        *_both_payloads("qs322bf16_pre", I32, (BF16,), "float", ("a5",), "H"),
        *_both_payloads("qf322b8_pre", F32, (I8, UI8), "byte", ("a3", "a5"), "H"),
        *_both_payloads("req8", I32, (I8, UI8), "byte", ("a3", "a5"), "H"),
        *_both_payloads("qf322s4_pre", F32, (I4,), "nibble", ("a5",), "D"),
        *_both_payloads("req4", I32, (I4,), "nibble", ("a5",), "D"),
        *_both_payloads("qf162b8_pre", F32, (I8, UI8), "byte", (), "U"),
        *_both_payloads("qf162s4_pre", F32, (I4,), "nibble", (), "U"),
        *_both_payloads("qf162s16_pre", I32, (I16,), "short", (), "U"),
        *_both_payloads("deqs16", I32, (I16,), "short", (), "U"),
        *_both_payloads("deqs32_int", I32, (I32, UI32), "word", (), "U"),
    )
}
"""The 37 that the micro-op can name."""

ALL_MODES = MODES | {
    mode.name: mode for mode in _both_payloads("shifts322s16", I32, (I16,), "shift", ("a3",), "H")
}
"""With the shift that only a tile-level move on a3 selects."""

_PLAIN = {(F32, F32): "no_convert", (I32, I32): "no_convert", (F32, F16): "f32_f16", (F32, BF16): "f32_bf16"}
_OPEN_IN_A_PLAIN_STORE = {(I32, F16), (I32, BF16), (I32, F32), (F32, I32)}
"""The library accepts these, and then selects no conversion."""

_ON_BOTH = {(F32, I8): "qf322b8_pre", (I32, I8): "req8", (I32, UI8): "req8", (I32, F16): "deqf16"}
_ON_A5 = _ON_BOTH | {
    (F32, UI8): "qf322b8_pre",
    (F32, F32): "qf322f32_pre",
    (F32, F16): "qf322f16_pre",
    (F32, BF16): "qf322bf16_pre",
    (F32, E4M3): "qf322fp8_pre",
    (F32, HIF8): "qf322hif8_pre",
    (I32, BF16): "qs322bf16_pre",
}
_STEMS = {
    ("a3", "store"): _ON_BOTH | {(F32, UI8): "qf322b8_pre"},
    ("a3", "move"): _ON_BOTH | {(I32, I16): "shifts322s16"},
    ("a5", "store"): _ON_A5,
    ("a5", "move"): _ON_A5,
}
_OPEN_IN_A_MOVE = {"qf322f32_pre_vec", "qf322f32_pre_scalar", "qf322fp8_pre_scalar"}
"""The library drops the scale of the first two, and picks the vector mode for the third."""


def _select_plain(pair: tuple[Scalar, Scalar], arch: Arch, form: Form) -> Selection:
    if pair not in _PLAIN:
        return "open" if form == "store" and pair in _OPEN_IN_A_PLAIN_STORE else "invalid"
    mode = MODES[_PLAIN[pair]]
    # On a3 the accumulator cannot reach another tile without being narrowed.
    return "invalid" if (arch, form, mode.recipe) == ("a3", "move", "copy") else mode


def select_mode(source: Scalar, destination: Scalar, payload: Payload, arch: Arch, form: Form) -> Selection:
    """The mode of a tile-level op that reads an accumulator. A move is tmov, textract or tinsert."""
    pair = signless(source), signless(destination)
    if payload == "none":
        return _select_plain(pair, arch, form)
    stem = _STEMS[arch, form].get(pair)
    if stem is None:
        return "invalid"
    name = f"{stem}_{payload}"
    return "open" if form == "move" and name in _OPEN_IN_A_MOVE else ALL_MODES[name]
