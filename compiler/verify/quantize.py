"""Rules on tquant, tdequant and tquant.mx, and on the tmov that boxes exponents."""

from collections.abc import Container

from compiler.flow import Flow
from compiler.storage import tile_format
from compiler.verify.rule import Rules, elements, mismatch, pto, valid_differs
from compiler.windows import differ
from ptoir.dialect import BOX_EXPONENTS
from ptoir.ir import Op
from ptoir.types import Scalar

RULES = Rules()

_BY_ROW = pto("tquant tdequant")
_BY_GROUP = "pto.tquant.mx"
_F32 = elements("f32")
_ENDS = {
    # By quant_type, which tdequant lacks: the types of src and of dst.
    "": (elements("i8 i16"), _F32),
    "INT8_SYM": (_F32, elements("i8")),
    "INT8_ASYM": (_F32, elements("ui8")),
    "MXFP8": (elements("f16 bf16 f32"), elements("8")),
    "MXFP4_E2M1": (elements("f16 bf16"), elements("e2m1x2")),
}


def _group_complaint(flow: Flow, op: Op) -> str | None:
    if flow.arch != "a5":
        return "needs a5"
    if ("storeMode" in op.attrs) != ("boxed_exp" in op.roles):
        return "expects both storeMode and a tile for boxed exponents, or neither"
    if op.attrs.get("interleave") and op.attrs.get("grpAxis") != "axis0":
        return "expects interleave only with axis0"
    return None


@RULES.add("quantize-operands", "pto.tquant", _BY_GROUP)
def _operands(flow: Flow, op: Op) -> str | None:
    kind = op.attrs["quant_type"]
    if kind.startswith("MX") != (op.name == _BY_GROUP):
        return f"does not take the quant_type {kind}"
    if ("zero_point" in op.roles) != (kind == "INT8_ASYM"):
        return f"expects a zero point exactly with INT8_ASYM, but got {kind}"
    return _group_complaint(flow, op) if op.name == _BY_GROUP else None


@RULES.add("quantize-dtype", *_BY_ROW, _BY_GROUP)
def _dtype(flow: Flow, op: Op) -> str | None:
    sources, targets = _ENDS[op.attrs.get("quant_type", "")]
    allowed: dict[str, Container[Scalar]] = {
        "src": sources,
        "dst": targets,
        **dict.fromkeys(("scale", "zero_point"), _F32),
        **dict.fromkeys(("group_exp", "boxed_exp"), elements("8")),
        **dict.fromkeys(("group_max", "group_scale"), (op["src"].tile.element,)),
    }
    for role, value in zip(op.roles, op.operands, strict=True):
        if role in allowed and value.tile.element not in allowed[role]:
            return f"does not take {value.tile.element} for {role}"
    return None


@RULES.add("quantize-shape", *_BY_ROW)
def _shape(flow: Flow, op: Op) -> str | None:
    scale, widens, on_a3 = op["scale"].tile, op.name == "pto.tdequant", flow.arch == "a3"
    if valid_differs(op["src"], op["dst"]):
        return mismatch(op, "src", "dst", "valid shape")
    if any(point.type != scale for point in op.all("zero_point")):
        return mismatch(op, "scale", "zero_point", "type")
    if (widens or on_a3) and any(op[role].tile.blayout != "row_major" for role in ("src", "dst")):
        return f"expects src and dst to be row_major, but got {op['src'].type} and {op['dst'].type}"
    if widens != on_a3 and valid_differs(op["scale"], op["dst"], (0,)):
        return mismatch(op, "scale", "dst", "valid rows")
    if on_a3 and not widens and (scale.blayout != "col_major" or differ(scale.valid[1], 1)):
        return f"expects scale to be one col_major column on a3, but got {scale}"
    return None


@RULES.add("box-operands", BOX_EXPONENTS)
def _box(flow: Flow, op: Op) -> str | None:
    source, target, tmp = (op[role].tile for role in ("src", "dst", "tmp"))
    if flow.arch != "a5":
        return "needs a5"
    if "quant" in op.roles or "accToVecMode" in op.attrs or op.attrs.get("reluPreMode") == "normal_relu":
        return "takes no payload, ReLU or accToVecMode with a tmp"
    kinds = {(tile.loc, tile.element) for tile in (source, target, tmp)}
    if kinds != {("vec", source.element)} or source.element not in elements("ui8 hif8 e8m0"):
        return f"expects tiles in vec of one type of exponents, but got {source}, {target} and {tmp}"
    if (tile_format(source), tile_format(target)) != ("nd", "zz"):
        return f"expects to move from ND to ZZ, but got {source} and {target}"
    return None
