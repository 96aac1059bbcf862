"""Rules on leaving the accumulator, by a tile op or by the micro-op."""

from compiler.flow import Flow
from compiler.verify.rule import Rules, elements, pto
from ptoir.ir import Op, Value
from ptoir.types import F16, F32, I16, I32, SI32, UI8, UI16, Pointer, Scalar, View

RULES = Rules()

_DRAINS = pto("tstore tmov textract tinsert")
_MICRO = "pto.mte_l0c_gm"
_FLOATS = elements("f16 bf16 f32")
_PLAIN_STORE = elements("i32 f16 bf16 f32")
_SMALL_INTEGERS = elements("i4 i8 i16")
_CLIP_LIMITS = {F16: {F16}, UI8: {I16, UI16}, **dict.fromkeys(_SMALL_INTEGERS, _SMALL_INTEGERS)}

_TARGETS = {
    # By arch, whether it is a store, and whether it has a payload: the destinations from f32 and from i32.
    ("a3", False, False): (elements("f16 bf16"), elements("")),
    ("a3", False, True): (elements("i8"), elements("8 f16 i16")),
    ("a3", True, False): (_PLAIN_STORE, _PLAIN_STORE),
    ("a3", True, True): (elements("8"), elements("8 f16")),
    ("a5", False, False): (_FLOATS, elements("i32")),
    ("a5", False, True): (elements("8 e4m3 hif8 f16 bf16 f32"), elements("8 f16 bf16")),
    ("a5", True, False): (_PLAIN_STORE, _PLAIN_STORE),
    ("a5", True, True): (elements("8 e4m3 hif8 f16 bf16 f32"), elements("8 f16 bf16")),
}

_MODES = {
    mode: (source, elements(targets))
    for modes, source, targets in (
        ("f32_f16 qf322f16_pre", F32, "f16"),
        ("f32_bf16 qf322bf16_pre", F32, "bf16"),
        ("qf322f32_pre", F32, "f32"),
        ("qf322hif8_pre qf322hif8_pre_hybrid qf322fp8_pre", F32, "f8"),
        ("qf322b8_pre qf162b8_pre", F32, "8"),
        ("qf322s4_pre qf162s4_pre", F32, "i4"),
        ("deqs32_int", I32, "32"),
        ("deqs16 qf162s16_pre", I32, "i16"),
        ("req8", I32, "8"),
        ("req4", I32, "i4"),
        ("deqf16", I32, "f16"),
        ("qs322bf16_pre", I32, "bf16"),
    )
    for mode in modes.split()
}


def _payloads(op: Op) -> int:
    return ("fp" in op.roles) + ("quant" in op.roles)


@RULES.add("quant-source", *_DRAINS)
def _source(flow: Flow, op: Op) -> str | None:
    if _payloads(op) > 1:
        return "expects either an fp tile or a scalar payload, not both"
    if (_payloads(op) or op.attrs.get("reluPreMode") == "normal_relu") and op["src"].tile.loc != "acc":
        return f"expects an acc source for a payload or ReLU, but got {op['src'].type}"
    return None


@RULES.add("quant-payload", *_DRAINS)
def _table_loc(flow: Flow, op: Op) -> str | None:
    table = op.get("fp")
    return (
        f"expects fp in the scaling space, but got {table.type}"
        if table and table.tile.loc != "scaling"
        else None
    )


@RULES.add("quant-dtype", *_DRAINS)
def _conversion(flow: Flow, op: Op) -> str | None:
    source, destination = op["src"].tile, op["dst"]
    if source.loc != "acc":
        return None
    stores = isinstance(destination.type, View)
    target = (destination.view if stores else destination.tile).element
    from_float, from_integer = _TARGETS[flow.arch, stores, _payloads(op) > 0]
    if target not in {F32: from_float, I32: from_integer, SI32: from_integer}.get(source.element, ()):
        how = "with" if _payloads(op) else "without"
        return f"cannot convert {source.element} to {target} {how} a payload on {flow.arch}"
    return None


def _operand_complaint(mode: str, what: str, wants_table: bool, given: Value | None) -> str | None:
    found = given.type if given else None
    if wants_table:
        fits = isinstance(found, Pointer) and found.space == "scaling" and found.element in _FLOATS
        wanted = "a pointer to f16, bf16 or f32 in the scaling space"
    else:
        fits, wanted = found in _FLOATS, "an f16, bf16 or f32 scalar"
    return None if fits else f"mode {mode} expects {wanted} as its {what}, but got {found or 'none'}"


@RULES.add("fixpipe-space", _MICRO)
def _spaces(flow: Flow, op: Op) -> str | None:
    source, target = op["src"].pointer, op["dst"].pointer
    return (
        None
        if (source.space, target.space) == ("acc", "gm")
        else f"moves from l0c to gm, but got {source} and {target}"
    )


@RULES.add("pre-quant-payload", _MICRO)
def check_payload(flow: Flow, op: Op) -> str | None:
    mode = op.attrs.get("pre_quant", "no_convert")
    given = op.get("payload")
    if mode != "no_convert":
        return _operand_complaint(mode, "payload", mode.endswith("_vec"), given)
    if given and isinstance(given.type, Pointer) and given.type.space != "scaling":
        return f"expects a payload pointer to be in the scaling space, but got {given.type}"
    return None


@RULES.add("pre-quant-dtype", _MICRO)
def _mode_types(flow: Flow, op: Op) -> str | None:
    mode = op.attrs.get("pre_quant", "no_convert")
    if mode == "no_convert":
        return None
    source, target = op["src"].pointer.element, op["dst"].pointer.element
    wanted, targets = _MODES[mode.removesuffix("_vec").removesuffix("_scalar")]
    return (
        None
        if source == wanted and target in targets
        else f"mode {mode} does not convert {source} to {target}"
    )


def _clip_complaint(limit: Scalar, target: Scalar) -> str | None:
    return None if limit in _CLIP_LIMITS.get(target, ()) else f"cannot clip {target} by a limit of {limit}"


@RULES.add("pre-relu", _MICRO)
def _relu(flow: Flow, op: Op) -> str | None:
    mode, slope = op.attrs.get("pre_relu", "no_relu"), op.get("slope")
    if mode == "pwl":
        return "does not take the pre_relu mode pwl"
    if mode in ("scalar_relu", "vector_relu"):
        if complaint := _operand_complaint(mode, "slope", mode == "vector_relu", slope):
            return complaint
    elif slope:
        return f"mode {mode} takes no slope"
    return _clip_complaint(op["clip"].scalar, op["dst"].pointer.element) if "clip" in op.roles else None
