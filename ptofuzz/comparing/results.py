"""What `compare` says of one launch on a device."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

from ptofuzz.triage.heat_map import HeatMap
from ptofuzz.triage.site import Spot

Culprit = Literal["kernel", "compiler", "neither"]


@dataclass(frozen=True)
class WrongElement:
    index: int
    """Its flat position in the array of its rank."""
    row: int
    column: int
    rank: int
    expected: str
    bounds: tuple[str, str] | None
    """None if it must have the very bits of `expected`."""
    actual: str
    is_stray: bool
    """Whether the kernel never writes it, so that `expected` is what it held before."""


@dataclass(frozen=True)
class OutputVerdict:
    """One buffer after the launch. The numbers count its elements."""

    argument: str
    dtype: str
    source: str
    written: int
    """By the kernel: the sum of `compared`, `loose` and `undefined`."""
    compared: int
    loose: int
    """Those that are held to bounds so wide that a wrong value could hide in them."""
    undefined: int
    wrong: int = 0
    stray: int = 0
    """Those of the wrong ones that the kernel never writes."""
    first: int | None = None
    max_diff: float | None = None
    """None if nothing is wrong, or if it is not finite."""
    elements: list[WrongElement] = field(default_factory=list)
    """The first few that are wrong."""
    heat_map: HeatMap | None = None


@dataclass(frozen=True)
class GoldenVerdict:
    legal: bool | None
    outputs: list[OutputVerdict]
    differing: int
    """How many elements have other bits than the device's."""


@dataclass(frozen=True)
class ConcernedOp:
    name: str
    line: int | None
    """In the `.pto` file."""
    ir: str
    cpp_line: int | None
    cpp: str
    role: str
    """Its part in the matter, such as `The first op that differs`."""

    @classmethod
    def at(cls, spot: Spot, role: str) -> Self:
        return cls(spot.op, spot.ir_line, spot.ir, spot.line, spot.cpp, role)


@dataclass(frozen=True)
class Explanation:
    blame: Culprit | None = None
    reason: str = ""
    ops: list[ConcernedOp] = field(default_factory=list)
    """The first op concerned, and then any other that has a part."""
    reproduced: bool | None = None
    notes: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Comparison:
    file: str
    kernel: str
    legal: bool | None
    """None if nothing was judged."""
    blame: Culprit | None = None
    """None if there is nothing to explain, or if the answer needs C++ that was not given or cannot run."""
    reason: str = ""
    """Why that party is blamed, or why nothing was judged."""
    ops: list[ConcernedOp] = field(default_factory=list)
    reproduced: bool | None = None
    """Whether the C++ gives the device's very bytes in all wrong elements; None if it did not finish."""
    outputs: list[OutputVerdict] = field(default_factory=list)
    golden: GoldenVerdict | None = None
    scalars: dict[str, str] = field(default_factory=dict)
    """Each number of the launch, with where it came from."""
    warning: str = ""
    """Why a legal result means little."""
    notes: list[str] = field(default_factory=list)
    """Sentences on what else was found, such as a bug of the compiler that spares the wrong elements."""
    unchecked: list[str] = field(default_factory=list)

    @property
    def op(self) -> ConcernedOp | None:
        """The first op concerned."""
        return next((each for each in self.ops if each.name), None)

    def as_json(self) -> dict[str, Any]:
        op = self.op and {"name": self.op.name, "line": self.op.line}
        return asdict(self) | {"op": op}
