"""The ops that quantize tiles, and those that box and place the scales of MX products."""

from compiler.emit import lines
from compiler.emit.nibbles import numbers_of
from compiler.emit.tiles import declare, name_of
from compiler.emit.writer import Emitter, Writer
from compiler.scales import BIND
from ptoir.dialect import BOX_EXPONENTS
from ptoir.ir import Op


def _parameters(writer: Writer, op: Op) -> list[str]:
    """Return the scale and the zero point as tiles of one C++ type, whatever their parents are."""
    scale = writer.tiles[op["scale"]]
    points = (scale._replace(address=writer.tiles[point].address) for point in op.all("zero_point"))
    return [name_of(writer, op["scale"]), *(declare(writer, point) for point in points)]


def _quantize(writer: Writer, op: Op) -> None:
    scale, *points = _parameters(writer, op)
    tiles = name_of(writer, op["dst"]), name_of(writer, op["src"]), scale
    rest = *(name_of(writer, tmp) for tmp in op.all("tmp")), *(f"&{point}" for point in points)
    writer.call("TQUANT", (*tiles, *rest), [f"pto::QuantType::{op.attrs['quant_type']}"])


def _dequantize(writer: Writer, op: Op) -> None:
    scale, point = writer.tiles[op["scale"]], writer.tiles[op["zero_point"]]
    if scale.type.blayout == "row_major" and scale.pitch != point.pitch:
        lines.dequantize(writer, op)
    else:
        tiles = name_of(writer, op["dst"]), name_of(writer, op["src"])
        writer.call("TDEQUANT", (*tiles, *_parameters(writer, op)))


def _group_axis(op: Op) -> str:
    return "0" if op.attrs.get("grpAxis") == "axis0" else "1"


def _quantize_groups(writer: Writer, op: Op) -> None:
    rule = "Nv" if op.attrs.get("quantScaleAlg") == "nv" else "Ocp"
    target = "MxFp8E4M3" if op.attrs["quant_type"] == "MXFP8" else "MxFp4E2M1"
    template = [
        _group_axis(op),
        f"pto::MxQuantAlg::{rule}{target}",
        *["true"] * bool(op.attrs.get("interleave")),
    ]
    groups = (f"&{name_of(writer, op[role])}" for role in ("group_exp", "group_max", "group_scale"))
    writer.call("TQUANT", (numbers_of(writer, op["dst"]), name_of(writer, op["src"]), *groups), template)


def _box_exponents(writer: Writer, op: Op) -> None:
    writer.call("TMOV", (name_of(writer, op[role]) for role in ("dst", "src", "tmp")), [_group_axis(op)])


def _bind(writer: Writer, op: Op) -> None:
    address = f"GetScaleAddr({name_of(writer, op['src'])}.data())"
    writer.call("TASSIGN", (name_of(writer, op["dst"]), address))


EMITTERS: dict[str, Emitter] = {
    "pto.tquant": _quantize,
    "pto.tdequant": _dequantize,
    "pto.tquant.mx": _quantize_groups,
    BOX_EXPONENTS: _box_exponents,
    BIND: _bind,
}
