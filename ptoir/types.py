"""The types of the dialect, as hashable values. `str()` gives the spelling that every ptoas reads."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

Arch = Literal["a3", "a5"]
ARCHS: tuple[Arch, ...] = ("a3", "a5")

Extent = int | None
"""The size of one axis; None is `?`, known only at run time."""

_SPELLINGS = {
    "e4m3": "f8E4M3FN",
    "e5m2": "f8E5M2",
    "hif8": "!pto.hif8",
    "e8m0": "!pto.f8E8M0",
    "e2m1x2": "!pto.f4E2M1x2",
    "e1m2x2": "!pto.f4E1M2x2",
    "hif8x2": "!pto.hif8x2",
    "bf16x2": "!pto.bf16x2",
}


@dataclass(frozen=True, slots=True, eq=False)
class Scalar:
    """One of SCALARS, and so compared by identity, which the hot loops need."""

    name: str
    bits: int
    kind: Literal["float", "signless", "signed", "unsigned", "index", "coded"]
    """A `coded` element is a scale or a packed pair. No op computes with it, so it is held as its bits."""

    @property
    def is_float(self) -> bool:
        return self.kind == "float"

    @property
    def is_unsigned(self) -> bool:
        return self.kind == "unsigned"

    @property
    def size(self) -> int:
        """Bytes, rounded up: i1 and i4 give 1."""
        return (self.bits + 7) // 8

    def __reduce__(self) -> tuple[Callable[[str], Scalar], tuple[str]]:
        return _scalar, (self.name,)

    def __str__(self) -> str:
        return _SPELLINGS.get(self.name, self.name)


INDEX = Scalar("index", 64, "index")
F64, F32, F16 = (Scalar(f"f{bits}", bits, "float") for bits in (64, 32, 16))
BF16 = Scalar("bf16", 16, "float")
E4M3 = Scalar("e4m3", 8, "float")
HIF8 = Scalar("hif8", 8, "float")
E5M2 = Scalar("e5m2", 8, "float")
E8M0, E2M1X2, E1M2X2 = (Scalar(name, 8, "coded") for name in ("e8m0", "e2m1x2", "e1m2x2"))
HIF8X2, BF16X2 = Scalar("hif8x2", 16, "coded"), Scalar("bf16x2", 32, "coded")
FP4_PAIRS = (E2M1X2, E1M2X2)
"""A shape counts their pairs, each of which is one byte."""
I1, I4, I8, I16, I32, I64 = (Scalar(f"i{bits}", bits, "signless") for bits in (1, 4, 8, 16, 32, 64))
SI4, SI8, SI16, SI32, SI64 = (Scalar(f"si{bits}", bits, "signed") for bits in (4, 8, 16, 32, 64))
UI4, UI8, UI16, UI32, UI64 = (Scalar(f"ui{bits}", bits, "unsigned") for bits in (4, 8, 16, 32, 64))

SCALARS = {
    scalar.name: scalar
    for scalar in (
        *(INDEX, F64, F32, F16, BF16, E4M3, HIF8),
        *(I1, I4, I8, I16, I32, I64),
        *(SI4, SI8, SI16, SI32, SI64),
        *(UI4, UI8, UI16, UI32, UI64),
        *(E5M2, E8M0, E2M1X2, E1M2X2, HIF8X2, BF16X2),
    )
}


def _scalar(name: str) -> Scalar:
    return SCALARS[name]


LOCS = ("vec", "mat", "left", "right", "acc", "bias", "scaling")
BLAYOUTS = ("row_major", "col_major")
SLAYOUTS = ("none_box", "row_major", "col_major")
PADS = ("null", "zero", "max", "min")
"""In the order of their codes."""

POINTER_SPELLINGS = dict(zip(LOCS, ("ub", "l1", "l0a", "l0b", "l0c", "bt", "fb"), strict=True))


def _extent(extent: Extent) -> str:
    return "?" if extent is None else str(extent)


class Record:
    """A dataclass that is pickled as a call of its constructor, which is several times quicker."""

    __slots__ = ()
    __match_args__: ClassVar[tuple[str, ...]]

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), tuple(map(self.__getattribute__, self.__match_args__))


@dataclass(frozen=True, slots=True)
class Pointer(Record):
    element: Scalar
    space: str = "gm"
    """`gm` or one of LOCS, however it was spelled."""

    def __str__(self) -> str:
        space = "" if self.space == "gm" else f", {POINTER_SPELLINGS[self.space]}"
        return f"!pto.ptr<{self.element}{space}>"


@dataclass(frozen=True, slots=True)
class View(Record):
    """A tensor view of global memory, or a partition (a window) of one."""

    shape: tuple[Extent, ...]
    element: Scalar
    is_partition: bool = False

    def __str__(self) -> str:
        name = "partition_tensor_view" if self.is_partition else "tensor_view"
        return f"!pto.{name}<{''.join(f'{_extent(extent)}x' for extent in self.shape)}{self.element}>"


@dataclass(frozen=True, slots=True)
class Tile(Record):
    loc: str
    element: Scalar
    shape: tuple[int, int]
    valid: tuple[Extent, Extent]
    blayout: str = "row_major"
    slayout: str = "none_box"
    fractal: int = 512
    pad: str = "null"
    compact: int = 0

    def __str__(self) -> str:
        compact = f", compact={self.compact}" if self.compact else ""
        return (
            f"!pto.tile_buf<loc={self.loc}, dtype={self.element}, rows={self.shape[0]}, "
            f"cols={self.shape[1]}, v_row={_extent(self.valid[0])}, v_col={_extent(self.valid[1])}, "
            f"blayout={self.blayout}, slayout={self.slayout}, fractal={self.fractal}, "
            f"pad={PADS.index(self.pad)}{compact}>"
        )


@dataclass(frozen=True, slots=True)
class MultiTile(Record):
    """Several tiles of one type, each with bytes of its own."""

    slot: Tile
    count: int

    @property
    def element(self) -> Scalar:
        return self.slot.element

    def __str__(self) -> str:
        return f"!pto.multi_tile_buf<{self.slot}, count={self.count}>"


@dataclass(frozen=True, slots=True)
class EventArray:
    """A mutable array of event ids on the core's stack."""

    size: int
    element: ClassVar[Scalar] = INDEX

    def __str__(self) -> str:
        return f"!pto.eventid_array<{self.size}>"


@dataclass(frozen=True, slots=True)
class LocalArray:
    """A mutable array of scalars on the core's stack."""

    shape: tuple[int, ...]
    element: Scalar

    def __str__(self) -> str:
        return f"!pto.local_array<{''.join(f'{extent}x' for extent in self.shape)}{self.element}>"


@dataclass(frozen=True, slots=True)
class Struct:
    """A mutable record of scalars and other structs on the core's stack."""

    fields: tuple[Scalar | Struct, ...]

    @property
    def leaves(self) -> dict[tuple[int, ...], Scalar]:
        """Every scalar in it, by its path."""
        return {
            (position, *path): leaf
            for position, field in enumerate(self.fields)
            for path, leaf in (field.leaves if isinstance(field, Struct) else {(): field}).items()
        }

    @property
    def element(self) -> Scalar:
        return element_of(self.fields[0])

    def __str__(self) -> str:
        return f"!pto.struct<{', '.join(map(str, self.fields))}>"


@dataclass(frozen=True, slots=True)
class Vector:
    """Only `tmrgsort` takes one, for the counts that it consumed."""

    length: int
    element: Scalar

    def __str__(self) -> str:
        return f"vector<{self.length}x{self.element}>"


@dataclass(frozen=True, slots=True)
class RingHandle:
    """One end of a ring, as a lowered init gives it."""

    element: ClassVar[Scalar] = INDEX

    def __str__(self) -> str:
        return "!pto.pipe"


Type = Scalar | Pointer | View | Tile | MultiTile | EventArray | LocalArray | Struct | Vector | RingHandle


def element_of(found: Type) -> Scalar:
    return found if isinstance(found, Scalar) else found.element
