"""Which operand of a written op has which role, and whether it is of that role's kind."""

from collections.abc import Callable, Sequence

from ptoir.dialect import BOX_EXPONENTS, OPS, OpSpec, outs_of
from ptoir.errors import ParseError, Unsupported
from ptoir.ir import Value
from ptoir.parser.written import Written
from ptoir.types import (
    I1,
    I32,
    I64,
    INDEX,
    EventArray,
    LocalArray,
    MultiTile,
    Pointer,
    RingHandle,
    Scalar,
    Struct,
    Tile,
    Type,
    Vector,
    View,
    element_of,
)

_KINDS: dict[str, Callable[[Type], bool]] = {
    "any": lambda _: True,
    "tile": lambda found: isinstance(found, Tile),
    "slots": lambda found: isinstance(found, MultiTile),
    "events": lambda found: isinstance(found, EventArray),
    "view": lambda found: isinstance(found, View) and not found.is_partition,
    "window": lambda found: isinstance(found, View) and found.is_partition,
    "ptr": lambda found: isinstance(found, Pointer),
    "array": lambda found: isinstance(found, LocalArray),
    "struct": lambda found: isinstance(found, Struct),
    "vector": lambda found: isinstance(found, Vector),
    "scalar": lambda found: isinstance(found, Scalar),
    "int": lambda found: isinstance(found, Scalar) and found.kind not in ("float", "coded"),
    "float": lambda found: isinstance(found, Scalar) and found.is_float,
    "index": lambda found: found == INDEX,
    "i64": lambda found: found == I64,
    "ring": lambda found: isinstance(found, RingHandle),
    "i32": lambda found: found == I32,
    "i1": lambda found: found == I1,
}
# In the generic form these put their optional operands after the destination.
_OPTIONALS_LAST = (
    *("pto.tstore", "pto.tmov", "pto.textract", "pto.tinsert", BOX_EXPONENTS),
    *("pto.trsqrt", "pto.mgather", "pto.tpow", "pto.tpows"),
)
# The roles that `operandSegmentSizes` counts, where types cannot tell them apart.
_SEGMENTS = {
    "pto.alloc_tile": ("addr", "valid_row", "valid_col"),
    "pto.alloc_multi_tile": ("addr", "valid_row", "valid_col"),
    "cf.cond_br": ("condition", "values", "others"),
    "pto.tgather": ("src", "dst", "count", "indices", "tmp", "scalar"),
    "pto.tmrgsort": ("src", "block_len", "dst", "tmp", "executed"),
    "pto.tquant": ("src", "scale", "zero_point", "tmp", "dst"),
    **{
        f"pto.{name}": tuple(operand.role for operand in OPS[f"pto.{name}"].operands)
        for name in (
            *("aic_initialize_pipe", "aiv_initialize_pipe", "initialize_l2g2l_pipe"),
            *("tpop_from_aic", "tpop_from_aiv", "syncall"),
        )
    },
}
_LISTS = ("src", "values", "others")


def operands_by_role(name: str, spec: OpSpec, op: Written) -> tuple[tuple[str, ...], tuple[Value, ...]]:
    """In the dialect's order. `name` is the op's as written."""
    roles = op.roles or (_segment_roles(name, op) if op.is_generic else _listed_roles(name, op))
    values = op.operands
    if roles is None:
        values = _in_dialect_order(name, spec, op)
        roles = _roles_by_type(spec, values)
    elif name in _SEGMENTS:
        order = [operand.role for operand in spec.operands]
        pairs = sorted(zip(roles, values, strict=True), key=lambda pair: order.index(pair[0]))
        roles, values = [role for role, _ in pairs], [value for _, value in pairs]
    kinds = {operand.role: operand.kind for operand in spec.operands}
    for role, value in zip(roles, values, strict=True):
        check_kind(f"operand '{role}'", value.type, kinds[role])
    if op.outs != max(1, sum(role in outs_of(name) for role in roles)) and not op.is_generic:
        raise ParseError(f"cannot have {op.outs} operands in outs(...)")
    return tuple(roles), tuple(values)


def _segment_roles(name: str, op: Written) -> list[str] | None:
    sizes = op.attrs.get("operandSegmentSizes", op.attrs.get("operand_segment_sizes"))
    if name not in _SEGMENTS or (sizes is None and name.startswith("pto.alloc_")):
        return None
    segments = _SEGMENTS[name]
    if not (
        isinstance(sizes, tuple)
        and len(sizes) == len(segments)
        and all(isinstance(size, int) and size >= 0 for size in sizes)
        and all(size <= 1 for role, size in zip(segments, sizes, strict=True) if role not in _LISTS)
        and sum(sizes) == len(op.operands)
    ):
        raise ParseError(f"needs operandSegmentSizes that count its ({', '.join(segments)})")
    return [role for role, size in zip(segments, sizes, strict=True) for _ in range(size)]


def _listed_roles(name: str, op: Written) -> list[str] | None:
    inputs = len(op.operands) - op.outs
    if name == "pto.tgather":
        second, outs = ("scalar", ["dst", "count"]) if op.outs > 1 else ("indices", ["dst"])
        roles = ["src", second, "tmp"][:inputs] + outs
    elif name == "pto.tquant":
        roles = ["src", "scale", "zero_point"][: max(inputs, 2)] + ["dst", "tmp"][: op.outs]
    elif name == "pto.tmrgsort" and op.outs == 1:
        roles = ["src", "block_len", "dst"]
    elif name == "pto.tmrgsort":
        roles = ["src"] * (inputs - 1) + ["src" if op.lacks_tmp else "tmp", "dst", "executed"]
    else:
        return None
    if len(roles) != len(op.operands):
        raise ParseError(f"has no form with {inputs} operands in ins(...) and {op.outs} in outs(...)")
    return roles


def _in_dialect_order(name: str, spec: OpSpec, op: Written) -> list[Value]:
    values = list(op.operands)
    if name in ("pto.textract_fp", "pto.tinsert_fp") and len(values) == 5:
        values.insert(3, values.pop(1))
    elif name == "pto.tdivs":
        op.attrs.pop("scalar_first", None)
        if len(values) == 3 and isinstance(values[0].type, Scalar):
            values[0], values[1] = values[1], values[0]
            op.attrs["scalar_first"] = True
    elif not op.is_generic:
        pass
    elif name in _OPTIONALS_LAST:
        inputs = sum(not operand.arity and operand.role != "tmp" for operand in spec.operands) - 1
        values[inputs:] = values[inputs + 1 :] + values[inputs : inputs + 1]
    elif name == "pto.tsetval":
        values = values[1:] + values[:1]
    elif name == "pto.tscatter" and len(values) == 3:
        # 0.27 puts the indices first, 0.60 the destination, which has the source's element type.
        is_like_source = [element_of(value.type) == element_of(values[0].type) for value in values[1:]]
        if all(is_like_source):
            raise Unsupported("in this generic form is not supported: its operand order varies")
        if is_like_source[0]:
            values[1], values[2] = values[2], values[1]
    elif name == "pto.mte_l0c_gm" or (name == "pto.tcvt" and len(values) > 2):
        raise Unsupported("in this generic form is not supported: its operand order varies")
    return values


def _is_kind(found: Type, kind: str) -> bool:
    return any(_KINDS[option](found) for option in kind.split("|"))


def check_kind(what: str, found: Type, kind: str) -> None:
    if not _is_kind(found, kind):
        raise ParseError(f"{what} must be of kind {kind.replace('|', ' or ')}, not {found}")


def _roles_by_type(spec: OpSpec, values: Sequence[Value]) -> list[str]:
    arities = [operand.arity for operand in spec.operands]
    spare = len(values) - arities.count("")
    each_list = max(spare, 0) // max(arities.count("*"), 1)
    roles: list[str] = []
    for role, kind, arity in spec.operands:
        if arity != "?":
            roles += [role] * (each_list if arity else 1)
        elif spare > 0 and _is_kind(values[len(roles)].type, kind):
            roles.append(role)
            spare -= 1
    if len(roles) != len(values):
        wanted = ", ".join(f"{operand.role}{operand.arity}" for operand in spec.operands)
        raise ParseError(f"takes the operands ({wanted}), which the {len(values)} given do not fit")
    return roles
