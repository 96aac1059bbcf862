"""From what was written to a well-formed op, with its form, regions and matching types."""

from collections.abc import Sequence
from typing import Any

from ptoir import literals
from ptoir.blocks import BRANCHES, labelled
from ptoir.dialect import BOX_EXPONENTS, DENSE_CONSTANT, OPS, TILE_SELECT, OpSpec
from ptoir.errors import ParseError, Unsupported
from ptoir.ir import Block, Op, Position, Value
from ptoir.op_table.cores import NAMES as CORE_OPS
from ptoir.parser.attributes import checked_attrs
from ptoir.parser.core_attributes import check_core_form, core_attrs
from ptoir.parser.roles import check_kind, operands_by_role
from ptoir.parser.written import Written
from ptoir.types import INDEX, Scalar, Tile, Type, Vector

ENDINGS = ("scf.yield", "scf.condition", "func.return", *BRANCHES)
_CAST = "builtin.unrealized_conversion_cast"


def assemble(name: str, spec: OpSpec, written: Written, position: Position) -> Op:
    """`name` is the op's as written. Raises errors without a position; the caller knows it."""
    if name == _CAST and not _changes_only_sign(written):
        raise Unsupported("is supported between integers of one width only")
    if name == "arith.select" and any(isinstance(each.type, Tile) for each in written.results):
        spec = OPS[TILE_SELECT]
    elif name == "arith.select" and any(not isinstance(each.type, Scalar) for each in written.results):
        raise Unsupported("is supported between scalars or tiles only")
    if name == "arith.constant" and written.results and isinstance(written.results[0].type, Vector):
        spec, written.attrs = OPS[DENSE_CONSTANT], {"values": written.attrs.get("value")}
    if name == "pto.tmov" and _has_scratch(written):
        name, spec = BOX_EXPONENTS, OPS[BOX_EXPONENTS]
    roles, operands = operands_by_role(name, spec, written)
    if spec.result != "*":
        if len(written.results) != bool(spec.result):
            raise ParseError(f"has {int(bool(spec.result))} results, not {len(written.results)}")
        for result in written.results:
            check_kind("result", result.type, spec.result)
    attrs = (core_attrs if name in CORE_OPS else checked_attrs)(spec, written.attrs)
    regions = _regions(spec.name, written.regions)
    op = Op(spec.name, operands, roles, tuple(written.results), attrs, regions, position)
    if name in CORE_OPS:
        check_core_form(op, written)
    _check_form(op)
    _check_types(op)
    if spec.name == "arith.constant":
        attrs["value"] = _held(attrs["value"], op.result.scalar)
    elif spec.name == DENSE_CONSTANT and isinstance(vector := op.result.type, Vector):
        if not isinstance(attrs["values"], tuple) or len(attrs["values"]) != vector.length:
            raise ParseError(f"needs {vector.length} values")
        attrs["values"] = tuple(_held(value, vector.element) for value in attrs["values"])
    return op


def _has_scratch(move: Written) -> bool:
    """Whether a `tmov` has a third tile that is no table of scales."""
    tiles = [value.type for value in move.operands if isinstance(value.type, Tile)]
    return len(tiles) == 3 and tiles[2 if move.is_generic else 1].loc != "scaling"


def _changes_only_sign(cast: Written) -> bool:
    match [value.type for value in cast.operands], [value.type for value in cast.results]:
        case [Scalar() as source], [Scalar() as result]:
            return source.bits == result.bits and not {source.kind, result.kind} & {"float", "index", "coded"}
    return False


def _check_form(op: Op) -> None:
    """Of an op that has several. What can be spelled, however wrong, is left to the rules."""
    roles = set(op.roles)
    if op.name in ("pto.tgather", "pto.tscatter"):
        is_masked, is_compared = "maskPattern" in op.attrs, "scalar" in roles
        if (
            is_compared != ("count" in roles)
            or (is_masked or "indices" in roles if is_compared else "tmp" in roles and "indices" not in roles)
            or ("axis" in op.attrs and not is_masked)
            or (op.roles.count("src"), op.roles.count("dst")) != (1, 1)
        ):
            raise ParseError("mixes its forms: it goes by indices, by maskPattern or by a comparison")
    elif op.name == "pto.tmrgsort":
        is_merge = "executed" in roles and "block_len" not in roles and 2 <= op.roles.count("src") <= 4
        if op.roles != ("src", "block_len", "dst") and not (is_merge and "dst" in roles):
            raise ParseError("takes one source and a block length, or two to four sources")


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
    if name == "scf.execute_region" and len(regions) == 1:
        exits(regions[0], "scf.yield")
        return tuple(regions)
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
        if op.name in ENDINGS:
            raise ParseError(f"holds a misplaced {op.name}")
    return Block(ops, block.args)


def exits(region: Block, ending: str) -> list[Op]:
    """The ops that leave a region that may have several blocks."""
    blocks = [region, *(block for _, block in labelled(region))]
    last = [block for block in blocks if not block.ops or block.ops[-1].name not in BRANCHES]
    if any(not block.ops or block.ops[-1].name != ending for block in last):
        raise ParseError(f"has a region that does not end in {ending}")
    return [terminated(block, ending).ops[-1] for block in last]


def check_same_types(what: str, first: Sequence[Type], second: Sequence[Type]) -> None:
    if list(first) != list(second):
        shown = [f"({', '.join(map(str, types))})" for types in (first, second)]
        raise ParseError(f"has {what} that differ: {shown[0]} and {shown[1]}")


def _check_types(op: Op) -> None:
    def same(what: str, first: Sequence[Value], second: Sequence[Value]) -> None:
        check_same_types(what, [value.type for value in first], [value.type for value in second])

    is_arith = op.name.startswith("arith.") and op.name != DENSE_CONSTANT
    signless = (*op.operands, *op.results) if is_arith and "condition" not in op.roles else op.all("lower")
    if any(value.scalar.kind in ("signed", "unsigned") for value in signless):
        raise ParseError("takes signless integers, not si or ui ones")
    if is_arith:
        if "lhs" in op.roles:
            same("operand types", [op["lhs"]], [op["rhs"]])
        if ("lhs" in op.roles and "predicate" not in op.attrs) or op.name == "arith.negf":
            same("operand and result types", op.operands[-1:], op.results)
    elif op.name == "pto.tassign":
        same("operand and result types", op.all("src"), op.results)
    elif op.name == "pto.get_validshape":
        same("results and valid sizes", op.results, [Value(INDEX)] * 2)
    elif op.name == "scf.execute_region":
        same("block arguments", op.regions[0].args, ())
        for last in exits(op.regions[0], "scf.yield"):
            same("yields and results", last.operands, op.results)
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
