"""The features that campaigns have counted, as a table of ops by element type."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ptofuzz.feedback.features import OP
from ptoir.dialect import DATA_FAMILIES, OPS
from ptoir.types import ARCHS, Arch
from reference.numerics.tcvt import TCVT_PAIRS
from reference.rules.dtypes import F8, SUPPORT, Elements, elements
from reference.rules.moves import CUBE_ELEMENTS

DTYPES = ("f32", "f16", "bf16", "e4m3", "hif8", "i8", "ui8", "i16", "ui16", "i32", "ui32", "i64", "ui64")
_COLUMNS = {name: name for name in DTYPES} | {f"s{name}": name for name in DTYPES if name.startswith("i")}
_SHADES = 4


class Cell(NamedTuple):
    programs: int
    look: str
    """`hole`, `none` for a pair that no valid program has, or a shade from `s1` on."""


@dataclass(frozen=True)
class Coverage:
    target: str
    archs: list[Arch]
    features: int
    table: dict[str, list[Cell]]
    others: dict[str, Cell]
    """The ops that move and compute no data."""

    def count(self, *looks: str) -> int:
        return sum(cell.look.startswith(looks) for row in self.table.values() for cell in row)


def coverage_of(target: str, seen: Mapping[str, int]) -> Coverage:
    pairs: Counter[tuple[str, str]] = Counter()
    archs: set[str] = set()
    for feature, programs in seen.items():
        match feature.split():
            case [name, types, arch] if name in OPS and arch in ARCHS and types.partition("/")[0] in _COLUMNS:
                pairs[name, _COLUMNS[types.partition("/")[0]]] += programs
                archs.add(arch)
    ran = [arch for arch in ARCHS if arch in archs] or list(ARCHS)
    most = max(pairs.values(), default=1)
    table, others = {}, {}
    for name, spec in OPS.items():
        if spec.family in DATA_FAMILIES:
            possible = {each.name for arch in ran for each in _first_elements(name, arch)}
            table[name] = [_cell(pairs[name, dtype], most, dtype in possible) for dtype in DTYPES]
        else:
            others[name] = _cell(seen.get(OP + name, 0), most, True)
    return Coverage(target, ran, len(seen), table, others)


def _cell(programs: int, most: int, is_possible: bool) -> Cell:
    if not programs:
        return Cell(0, "hole" if is_possible else "none")
    return Cell(programs, f"s{min(1 + int(_SHADES * math.log(programs) / math.log(most + 1)), _SHADES)}")


def _first_elements(name: str, arch: Arch) -> Elements:
    """Those that an op's first operand can have in a program that every compiler must accept."""
    if name in SUPPORT:
        return SUPPORT[name][arch].plain
    if name == "pto.tcvt":
        return frozenset(source for source, _ in TCVT_PAIRS[arch])
    if name in ("pto.tmatmul.acc", "pto.mte_l0c_gm"):
        return elements("f32 i32")
    if OPS[name].family == "cube":
        return CUBE_ELEMENTS[arch]
    narrow = elements("8 16 32 f16 bf16 f32") | (F8 if arch == "a5" else frozenset())
    if name in ("pto.textract", "pto.tinsert") and arch == "a5":
        return CUBE_ELEMENTS[arch] | elements("i32")
    return narrow if name in ("pto.textract", "pto.tinsert", "pto.tfillpad") else narrow | elements("64")
