"""The types of a vector op's operands in its probe."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ptofuzz.programs.generate.scratch import scratch_type
from ptoir.dialect import OPS
from ptoir.op_table import NEEDS_TMP, USAGE
from ptoir.op_table.columns import Axes
from ptoir.types import BF16, F16, F32, I8, I16, I32, SCALARS, UI8, UI32, Scalar, Tile, View
from reference.geometry.tiles import REPEAT
from reference.rules import vector
from reference.rules.indexed import BINS, EXTREMA
from reference.rules.precision import POWERS
from reference.rules.sort import PAIR, WAYS
from reference.rules.tables import TABLE_OPS

Types = Mapping[str, Tile | Scalar | View]
"""The types of an op's operands, by role."""

SIDE = 32
BLOCK_LENGTH = 64


def _whole(element: Scalar, rows: int, cols: int) -> Tile:
    return Tile("vec", element, (rows, cols), (rows, cols))


def square(element: Scalar) -> Tile:
    return _whole(element, SIDE, SIDE)


def _lines(name: str, element: Scalar) -> dict[str, Tile]:
    """Return the tiles that are one row or one column: those with an axis that is tied to no other."""
    shapes = USAGE[name].shapes
    groups = [group.split() for group in shapes.groups.split(",")] if isinstance(shapes, Axes) else []
    lines = {"0": _whole(element, 1, SIDE), "1": replace(_whole(element, SIDE, 1), blayout="col_major")}
    return {role: lines[axis] for role, axis in (group[0].split(":") for group in groups if len(group) == 1)}


def _unusual(name: str, element: Scalar) -> Mapping[str, Tile]:
    """The tiles that are no square of the op's element type."""
    bits = replace(square(UI8), valid=(SIDE, SIDE // 8))
    row_short = replace(square(element), valid=(SIDE - 1, SIDE))
    is_short = element.size < 4 if name == "pto.tscatter" else element.size == 1
    lines = _lines(name, UI32 if name in vector.ARG_REDUCTIONS else element)
    by_ops: dict[tuple[str, ...], Mapping[str, Tile]] = {
        vector.COMPARISONS: {"dst": bits},
        ("pto.tsel", "pto.tsels"): {"mask": bits},
        ("pto.tprelu",): dict.fromkeys(("src0", "src1", "dst"), row_short),
        ("pto.tconcat",): {"dst": _whole(element, SIDE, 2 * SIDE)},
        ("pto.tgather", "pto.tscatter"): {"indices": square(I16 if is_short else I32)},
        ("pto.tgatherb",): {"offsets": square(UI32), "dst": _whole(element, SIDE, REPEAT // element.size)},
        TABLE_OPS: {"indices": _whole(I32, 1, SIDE)},
        ("pto.thistogram",): {
            "indices": _whole(UI8, 2, SIDE) if element.size == 4 else _lines("pto.trowmax", UI8)["dst"],
            "dst": _whole(UI32, SIDE, BINS),
        },
        ("pto.tconcatidx",): dict.fromkeys(("indices0", "indices1"), square(I32)),
        EXTREMA: dict.fromkeys(("indices0", "indices1", "dst_indices"), square(I32)),
        ("pto.tsort32",): {
            "indices": square(UI32),
            "dst": _whole(element, SIDE, SIDE * PAIR // element.size),
        },
        ("pto.tmrgsort",): dict.fromkeys(("src", "dst"), _whole(element, 1, WAYS * BLOCK_LENGTH)),
    }
    return next((tiles for names, tiles in by_ops.items() if name in names), lines)


def vector_forms(name: str, element: Scalar) -> Iterator[Types]:
    """Yield operands to try. They differ in the type of the scalar, of which the rules allow some."""
    required = [each for each in OPS[name].operands if not each.arity]
    tiles = {each.role: square(element) for each in required if each.kind == "tile"}
    tiles.update(_unusual(name, element))
    if name in NEEDS_TMP or name == "pto.tgather" or (name in POWERS and element.is_float):
        tiles["tmp"] = scratch_type(name, tiles.get("indices") or tiles.get("src") or tiles["src0"])
    given: dict[str, Tile | Scalar | View] = {
        **tiles,
        **({"block_len": I32} if name == "pto.tmrgsort" else {}),
    }
    given |= {each.role: View((SIDE, SIDE), element, True) for each in required if each.kind == "window"}
    for scalar in (element, F32 if element.is_float else SCALARS[f"i{element.bits}"]):
        word = I32 if scalar.is_float else scalar
        types = {each.role: word if each.kind == "int" else scalar for each in required} | given
        yield {each.role: types[each.role] for each in OPS[name].operands if each.role in types}


def _by_row(source: Scalar, result: Scalar, *roles: str) -> Types:
    column = replace(_whole(F32, SIDE, 1), blayout="col_major")
    return {"src": square(source), **dict.fromkeys(roles, column), "dst": square(result)}


def _by_group(source: Scalar) -> Types:
    """Return the operands of a square whose rows are one group each."""
    scratch = replace(_whole(source, 1, REPEAT // source.size), valid=(1, SIDE))
    results = {"group_exp": _whole(UI8, 1, SIDE), "group_max": scratch, "group_scale": scratch}
    return {"src": square(source), "dst": square(UI8), **results}


QUANTIZING_FORMS = {
    "pto.tquant": [_by_row(F32, I8, "scale"), _by_row(F32, UI8, "scale", "zero_point")],
    "pto.tdequant": [_by_row(source, F32, "scale", "zero_point") for source in (I8, I16)],
    "pto.tquant.mx": [_by_group(source) for source in (F32, F16, BF16)],
}


def quantizing_attrs(types: Types) -> dict[str, str]:
    kind = "MXFP8" if "group_exp" in types else "INT8_ASYM" if "zero_point" in types else "INT8_SYM"
    return {"quant_type": kind}
