"""The families that compute in vec: mostly one ISA call each, the destination first."""

from collections.abc import Sequence
from dataclasses import replace

from compiler.emit.cpp import element_type
from compiler.emit.nibbles import numbers_of
from compiler.emit.tiles import declare, name_of, type_of
from compiler.emit.writer import Emitter, Writer
from compiler.scratch import SCRATCH_MODEL, TWO_STEPS
from ptoir.dialect import OPS
from ptoir.ir import Op
from ptoir.types import Tile

_FAMILIES = ("elementwise", "partial", "mask", "reduce", "broadcast")
_ALGORITHMS = {"divs": "Div", "rowexpanddiv": "Div", "colexpanddiv": "Div", "pows": "Pow"}
"""For the ops that take another op's enum of precisions."""


def _operand(writer: Writer, op: Op, role: str) -> str:
    value = op[role]
    if role == "tmp" and SCRATCH_MODEL in op.attrs:
        ref, model = writer.tiles[value], writer.tiles[op[op.attrs[SCRATCH_MODEL]]]
        return declare(
            writer, ref._replace(type=replace(ref.type, valid=model.type.valid), valid=model.valid)
        )
    if isinstance(value.type, Tile):
        return name_of(writer, value)
    element = (op.get("src") or op["dst"]).tile.element
    return writer[value] if value.type == element else f"{element_type(element)}({writer[value]})"


def _arguments(writer: Writer, op: Op) -> list[str]:
    """The destination, then the other operands in the dialect's order."""
    roles = (role for role, _, _ in OPS[op.name].operands if role in op.roles and role != "dst")
    return [_operand(writer, op, role) for role in ("dst", *roles)]


def _callee(op: Op) -> str:
    return op.name.removeprefix("pto.").upper()


def _precision(op: Op) -> list[str]:
    if "precisionType" not in op.attrs:
        return []
    name = op.name.removeprefix("pto.t")
    return [f"pto::{_ALGORITHMS.get(name, name.title())}Algorithm::HIGH_PRECISION"]


def call_plainly(writer: Writer, op: Op, template: Sequence[str] = ()) -> None:
    writer.call(_callee(op), _arguments(writer, op), template or _precision(op))


def compare_mode(op: Op) -> str:
    return f"CmpMode::{op.attrs.get('cmpMode', 'eq').upper()}"


def _compare(writer: Writer, op: Op) -> None:
    writer.call(_callee(op), (*_arguments(writer, op), compare_mode(op)))


def _sum_columns(writer: Writer, op: Op) -> None:
    order = ["true" if op.attrs.get("isBinary") else "false"] if "tmp" in op.roles else []
    writer.call("TCOLSUM", (*_arguments(writer, op), *order))


def _two_steps(writer: Writer, op: Op) -> None:
    target, first, second, last = _arguments(writer, op)
    # It has a tmp where the first step could overwrite the last source.
    between = _operand(writer, op, "tmp") if "tmp" in op.roles else target
    writer.call(TWO_STEPS[op.name][0], (between, first, second))
    if writer.flow.arch == "a3":
        writer.call("pipe_barrier", ("PIPE_V",))
    writer.call("TADD", (target, between, last))


def _divide_by_scalar(writer: Writer, op: Op) -> None:
    target, tile, scalar = _arguments(writer, op)
    sources = (scalar, tile) if op.attrs.get("scalar_first") else (tile, scalar)
    writer.call("TDIVS", (target, *sources), _precision(op))


def _add_and_rectify(writer: Writer, op: Op) -> None:
    target, *sources = _arguments(writer, op)
    writer.call("TADD", (target, *sources))
    writer.call("pipe_barrier", ("PIPE_V",))
    # TRELU takes no i16, and TMAXS no empty tile.
    with writer.scope(f"if ({target}.GetValidRow() > 0 && {target}.GetValidCol() > 0)"):
        writer.call("TMAXS", (target, target, 0))


def _convert(writer: Writer, op: Op) -> None:
    rounding = op.attrs.get("rmode", "RINT").removeprefix("CAST_")
    # Always spelled out: the ISA's default depends on the pair of types.
    saturation = op.attrs.get("sat_mode", "OFF")
    tiles = (numbers_of(writer, tile) for tile in (op["dst"], op["src"], *op.all("tmp")))
    writer.call("TCVT", (*tiles, f"RoundMode::CAST_{rounding}", f"SaturationMode::{saturation}"))


def _iota(writer: Writer, op: Op) -> None:
    types = [type_of(writer, tile) for tile in (op["dst"], *op.all("tmp"))]
    template = [*types, element_type(op["dst"].tile.element), "1" if op.attrs.get("descending") else "0"]
    writer.call("TCI", _arguments(writer, op), template)


EMITTERS: dict[str, Emitter] = {
    **{name: call_plainly for name, spec in OPS.items() if spec.family in _FAMILIES},
    **dict.fromkeys(TWO_STEPS, _two_steps),
    "pto.taddrelu": _add_and_rectify,
    "pto.tdivs": _divide_by_scalar,
    "pto.tcvt": _convert,
    "pto.tci": _iota,
    "pto.tcmp": _compare,
    "pto.tcmps": _compare,
    "pto.tcolsum": _sum_columns,
}
