"""The elementwise, reduce and broadcast families: one ISA call each, the destination first."""

from compiler.emit.cpp import element_type
from compiler.emit.tiles import name_of, type_of
from compiler.emit.writer import Emitter, Writer
from ptoir.dialect import OPS
from ptoir.ir import Op
from ptoir.types import Tile


def _arguments(writer: Writer, op: Op) -> list[str]:
    """The destination, then the other operands in the dialect's order."""
    element = op["dst"].tile.element
    arguments = [name_of(writer, op["dst"])]
    for operand in OPS[op.name].operands:
        value = op.get(operand.role)
        if value is None or operand.role == "dst":
            continue
        if isinstance(value.type, Tile):
            arguments.append(name_of(writer, value))
        else:
            arguments.append(
                writer[value] if value.type == element else f"{element_type(element)}({writer[value]})"
            )
    return arguments


def _plain(writer: Writer, op: Op) -> None:
    writer.call(op.name.removeprefix("pto.").upper(), _arguments(writer, op))


def _divide_by_scalar(writer: Writer, op: Op) -> None:
    target, tile, scalar = _arguments(writer, op)
    writer.call("TDIVS", (target, scalar, tile) if op.attrs.get("scalar_first") else (target, tile, scalar))


def _convert(writer: Writer, op: Op) -> None:
    rounding = op.attrs.get("rmode", "RINT").removeprefix("CAST_")
    # Always spelled out: the ISA's default depends on the pair of types.
    saturation = op.attrs.get("sat_mode", "OFF")
    writer.call(
        "TCVT", (*_arguments(writer, op), f"RoundMode::CAST_{rounding}", f"SaturationMode::{saturation}")
    )


def _iota(writer: Writer, op: Op) -> None:
    types = [type_of(writer, tile) for tile in (op["dst"], *op.all("tmp"))]
    template = [*types, element_type(op["dst"].tile.element), "1" if op.attrs.get("descending") else "0"]
    writer.call("TCI", _arguments(writer, op), template)


EMITTERS: dict[str, Emitter] = {
    **{name: _plain for name, spec in OPS.items() if spec.family in ("elementwise", "reduce", "broadcast")},
    "pto.tdivs": _divide_by_scalar,
    "pto.tcvt": _convert,
    "pto.tci": _iota,
}
