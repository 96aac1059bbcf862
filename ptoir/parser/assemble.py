"""From what was written to a well-formed op: roles, kinds, attributes and matching types."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ptoir import literals
from ptoir.dialect import OpSpec
from ptoir.errors import ParseError, Unsupported
from ptoir.ir import Block, Op, Position, Value
from ptoir.types import I1, I64, INDEX, Pointer, Scalar, Tile, Type, View

# Other unknown attributes are dropped. These change what an op does, so dropping them would mislead.
_MEANINGFUL_ATTRS = ("accToVecMode", "tinsertMode", "padValue", "grpAxis", "pad_mode", "unsignedCmp")
_ATTR_ALIASES = {"satmode": "sat_mode"}
_REQUIRED_ATTRS = {"sizes", "value", "predicate", "callee", "src_pipe", "dst_pipe", "event_id", "pipe"}

_KINDS: dict[str, Callable[[Type], bool]] = {
    "any": lambda _: True,
    "tile": lambda found: isinstance(found, Tile),
    "view": lambda found: isinstance(found, View) and not found.is_partition,
    "window": lambda found: isinstance(found, View) and found.is_partition,
    "ptr": lambda found: isinstance(found, Pointer),
    "scalar": lambda found: isinstance(found, Scalar),
    "int": lambda found: isinstance(found, Scalar) and not found.is_float,
    "float": lambda found: isinstance(found, Scalar) and found.is_float,
    "index": lambda found: found == INDEX,
    "i64": lambda found: found == I64,
    "i1": lambda found: found == I1,
}


@dataclass
class Written:
    """An op as its text gives it."""

    operands: list[Value] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    attrs: dict[str, Any] = field(default_factory=dict)
    regions: list[Block] = field(default_factory=list)
    roles: list[str] | None = None
    """None if the operands stand in the dialect's order and their types tell the optional ones apart."""

    def add(self, role: str, *values: Value) -> None:
        self.operands += values
        self.roles = [*(self.roles or ()), *[role] * len(values)]


def assemble(spec: OpSpec, written: Written, position: Position) -> Op:
    """Raises errors without a position; the caller knows it."""
    roles = _roles_by_type(spec, written.operands) if written.roles is None else written.roles
    kinds = {operand.role: operand.kind for operand in spec.operands}
    for role, value in zip(roles, written.operands, strict=True):
        _check_kind(f"operand '{role}'", value.type, kinds[role])
    if spec.result != "*":
        if len(written.results) != bool(spec.result):
            raise ParseError(f"has {int(bool(spec.result))} results, not {len(written.results)}")
        for result in written.results:
            _check_kind("result", result.type, spec.result)
    attrs = _checked_attrs(spec, written.attrs)
    operands, results = tuple(written.operands), tuple(written.results)
    op = Op(spec.name, operands, tuple(roles), results, attrs, _regions(spec.name, written.regions), position)
    _check_types(op)
    if spec.name == "arith.constant":
        attrs["value"] = _held(attrs["value"], op.result.scalar)
    return op


def _is_kind(found: Type, kind: str) -> bool:
    return any(_KINDS[option](found) for option in kind.split("|"))


def _check_kind(what: str, found: Type, kind: str) -> None:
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


def _checked_attrs(spec: OpSpec, given: Mapping[str, Any]) -> dict[str, Any]:
    for key in _MEANINGFUL_ATTRS:
        if key in given:
            raise Unsupported(f"with {key} is not supported")
    given = {_ATTR_ALIASES.get(key, key): value for key, value in given.items()}
    attrs = {key: given[key] for key in spec.attrs if key in given}
    for key, words in spec.attrs.items():
        if key not in attrs:
            if key in _REQUIRED_ATTRS:
                raise ParseError(f"needs the attribute {key}")
        elif key == "predicate" and attrs[key] in range(len(words)):
            attrs[key] = words[int(attrs[key])]
        elif words and attrs[key] not in words:
            raise ParseError(f"has no {key} '{attrs[key]}'; it is one of {', '.join(words)}")
    if "descending" in attrs:
        attrs["descending"] = bool(attrs["descending"])
    match attrs.get("sizes", (0, 0)):
        case (int(), int()):
            return attrs
    raise ParseError("needs two sizes")


def _held(value: Any, scalar: Scalar) -> int | float:
    if not literals.has_literals(scalar):
        raise Unsupported(f"of type {scalar} is not supported")
    if scalar.is_float and isinstance(value, float):
        return literals.nearest_float(value, scalar)
    held = literals.held_integer(value, scalar) if isinstance(value, int) and not scalar.is_float else None
    if held is None:
        raise ParseError(f"has a value that is not a literal of type {scalar}")
    return held


def _regions(name: str, regions: Sequence[Block]) -> tuple[Block, ...]:
    """With the terminators that the text may leave out."""
    if name.startswith("pto.section."):
        endings: tuple[str | None, ...] = (None,)
    else:
        by_name = {"scf.for": ("scf.yield",), "scf.if": ("scf.yield",) * 2}
        endings = ("scf.condition", "scf.yield") if name == "scf.while" else by_name.get(name, ())
    if len(regions) != len(endings):
        raise ParseError(f"has {len(endings)} regions, not {len(regions)}")
    return tuple(map(terminated, regions, endings))


def terminated(block: Block, ending: str | None) -> Block:
    ops = block.ops
    if ending == "scf.yield" and (not ops or ops[-1].name != ending):
        ops = (*ops, Op(ending))
    if ending and (not ops or ops[-1].name != ending):
        raise ParseError(f"has a region that does not end in {ending}")
    for op in ops[:-1] if ending else ops:
        if op.name in ("scf.yield", "scf.condition", "func.return"):
            raise ParseError(f"holds a misplaced {op.name}")
    return Block(ops, block.args)


def check_same_types(what: str, first: Sequence[Type], second: Sequence[Type]) -> None:
    if list(first) != list(second):
        shown = [f"({', '.join(map(str, types))})" for types in (first, second)]
        raise ParseError(f"has {what} that differ: {shown[0]} and {shown[1]}")


def _check_types(op: Op) -> None:
    def same(what: str, first: Sequence[Value], second: Sequence[Value]) -> None:
        check_same_types(what, [value.type for value in first], [value.type for value in second])

    is_arith = op.name.startswith("arith.")
    signless = (*op.operands, *op.results) if is_arith and op.name != "arith.select" else op.all("lower")
    if any(value.scalar.kind in ("signed", "unsigned") for value in signless):
        raise ParseError("takes signless integers, not si or ui ones")
    if is_arith:
        if "lhs" in op.roles:
            same("operand types", [op["lhs"]], [op["rhs"]])
        if ("lhs" in op.roles and "predicate" not in op.attrs) or op.name == "arith.negf":
            same("operand and result types", op.operands[-1:], op.results)
    elif op.name == "scf.for":
        body = op.regions[0]
        same("bound types", [op["lower"]] * 2, [op["upper"], op["step"]])
        same("operands and block arguments", [op["lower"], *op.all("init")], body.args)
        same("iter_args and results", op.all("init"), op.results)
        same("yields and results", body.ops[-1].operands, op.results)
    elif op.name == "scf.while":
        before, after = op.regions
        same("operands and block arguments", op.operands, before.args)
        same("operands and yields", op.operands, after.ops[-1].operands)
        same("forwarded values and results", before.ops[-1].all("values"), op.results)
        same("block arguments and results", after.args, op.results)
    else:
        for region in op.regions:
            same("block arguments", region.args, ())
            if op.name == "scf.if":
                same("yields and results", region.ops[-1].operands, op.results)
