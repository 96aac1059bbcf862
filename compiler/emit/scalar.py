"""The scalar ops. Integers are widened to 64 bits and computed without undefined behaviour."""

from compiler.emit.cpp import literal, scalar_type
from compiler.emit.writer import Emitter, Writer
from ptoir.ir import Op, Value
from ptoir.types import Scalar

# a and b are the operands read as signed, A and B as unsigned. The IR leaves division by zero and
# oversized shifts undefined; here they give some value.
_SIGNED_QUOTIENT = "{b} == 0 ? 0 : {b} == -1 ? int64_t(0 - {A}) : {a} / {b}"
_INTEGER = {
    "addi": "{A} + {B}",
    "subi": "{A} - {B}",
    "muli": "{A} * {B}",
    "divsi": _SIGNED_QUOTIENT,
    "ceildivsi": _SIGNED_QUOTIENT + " + ({a} % {b} != 0 && ({a} < 0) == ({b} < 0))",
    "floordivsi": _SIGNED_QUOTIENT + " - ({a} % {b} != 0 && ({a} < 0) != ({b} < 0))",
    "remsi": "{b} == 0 || {b} == -1 ? 0 : {a} % {b}",
    "divui": "{B} == 0 ? 0 : {A} / {B}",
    "ceildivui": "{B} == 0 ? 0 : {A} / {B} + ({A} % {B} != 0)",
    "remui": "{B} == 0 ? 0 : {A} % {B}",
    "minsi": "{a} < {b} ? {a} : {b}",
    "maxsi": "{a} > {b} ? {a} : {b}",
    "minui": "{A} < {B} ? {A} : {B}",
    "maxui": "{A} > {B} ? {A} : {B}",
    "andi": "{A} & {B}",
    "ori": "{A} | {B}",
    "xori": "{A} ^ {B}",
    "shli": "{A} << ({B} & 63)",
    "shrsi": "{a} >> ({B} & 63)",
    "shrui": "{A} >> ({B} & 63)",
}

# a and b are the operands as they are, A and B widened for comparing.
_LESSER = "{A} < {B} || ({A} == {B} && __builtin_signbit({A})) ? {a} : {b}"
_GREATER = "{A} > {B} || ({A} == {B} && !__builtin_signbit({A})) ? {a} : {b}"
_FLOAT = {
    "addf": "{a} + {b}",
    "subf": "{a} - {b}",
    "mulf": "{a} * {b}",
    "divf": "{a} / {b}",
    "minimumf": "{A} != {A} || " + _LESSER,
    "maximumf": "{A} != {A} || " + _GREATER,
    "minnumf": "{B} != {B} || " + _LESSER,
    "maxnumf": "{B} != {B} || " + _GREATER,
}

_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_ORDERED = {
    "false": "false",
    "ord": "{A} == {A} && {B} == {B}",
    "one": "{A} < {B} || {A} > {B}",
    **{f"o{name}": f"{{A}} {symbol} {{B}}" for name, symbol in _RELATIONS.items() if name != "ne"},
}
_NEGATIONS = {
    "true": "false",
    "uno": "ord",
    "ueq": "one",
    "une": "oeq",
    "ult": "oge",
    "ule": "ogt",
    "ugt": "ole",
    "uge": "olt",
}
_COMPARISONS = _ORDERED | {name: f"!({_ORDERED[opposite]})" for name, opposite in _NEGATIONS.items()}


def signed(writer: Writer, value: Value) -> str:
    """An int64_t with the value's bits, sign-extended."""
    spare = 64 - value.scalar.bits
    if spare and (value.scalar.is_unsigned or value.scalar.bits == 1):
        return f"(int64_t(uint64_t({writer[value]}) << {spare}) >> {spare})"
    return writer[value] if scalar_type(value.scalar) == "int64_t" else f"int64_t({writer[value]})"


def unsigned(writer: Writer, value: Value) -> str:
    """A uint64_t with the value's bits, zero-extended."""
    bits = value.scalar.bits
    return (
        f"uint64_t({writer[value]})" if bits == 64 else f"(uint64_t({writer[value]}) & {(1 << bits) - 1:#x})"
    )


def wrapped(expression: str, scalar: Scalar) -> str:
    """The low bits of an integer expression, as a value of the type."""
    if scalar.bits < 8:
        sign = 0 if scalar.is_unsigned or scalar.bits == 1 else 1 << (scalar.bits - 1)
        expression = f"((({expression}) & {(1 << scalar.bits) - 1}) ^ {sign}) - {sign}"
    return f"{scalar_type(scalar)}({expression})"


def _widened(writer: Writer, value: Value) -> str:
    return writer[value] if value.scalar.bits >= 32 else f"float({writer[value]})"


def _float_expression(writer: Writer, op: Op, pattern: str) -> str:
    lhs, rhs = op["lhs"], op["rhs"]
    return pattern.format(a=writer[lhs], b=writer[rhs], A=_widened(writer, lhs), B=_widened(writer, rhs))


def _constant(writer: Writer, op: Op) -> None:
    writer.expressions[op.result] = literal(op.attrs["value"], op.result.scalar)


def _integer(writer: Writer, op: Op) -> None:
    lhs, rhs = op["lhs"], op["rhs"]
    expression = _INTEGER[op.name.removeprefix("arith.")].format(
        a=signed(writer, lhs), b=signed(writer, rhs), A=unsigned(writer, lhs), B=unsigned(writer, rhs)
    )
    writer.define(op.result, wrapped(expression, op.result.scalar))


def _float(writer: Writer, op: Op) -> None:
    writer.define(op.result, _float_expression(writer, op, _FLOAT[op.name.removeprefix("arith.")]))


def _negate(writer: Writer, op: Op) -> None:
    writer.define(op.result, f"{scalar_type(op.result.scalar)}(-{_widened(writer, op['src'])})")


def _compare_integers(writer: Writer, op: Op) -> None:
    predicate = op.attrs["predicate"]
    read = unsigned if predicate.startswith("u") else signed
    writer.define(
        op.result, f"{read(writer, op['lhs'])} {_RELATIONS[predicate[-2:]]} {read(writer, op['rhs'])}"
    )


def _compare_floats(writer: Writer, op: Op) -> None:
    writer.define(op.result, _float_expression(writer, op, _COMPARISONS[op.attrs["predicate"]]))


def _select(writer: Writer, op: Op) -> None:
    writer.define(op.result, f"{writer[op['condition']]} ? {writer[op['lhs']]} : {writer[op['rhs']]}")


def _convert(writer: Writer, op: Op) -> None:
    source, target = op["src"], op.result.scalar
    if source.scalar.is_float:
        expression = _widened(writer, source)
    else:
        zero_extends = op.name in ("arith.index_castui", "arith.extui", "arith.uitofp")
        expression = (unsigned if zero_extends else signed)(writer, source)
    writer.define(
        op.result, f"{scalar_type(target)}({expression})" if target.is_float else wrapped(expression, target)
    )


def _truncate_float(writer: Writer, op: Op) -> None:
    x = _widened(writer, op["src"])
    if op.name == "arith.fptosi":
        expression = f"{x} >= -0x1p63 && {x} < 0x1p63 ? int64_t({x}) : 0"
    else:
        expression = f"{x} > -1 && {x} < 0x1p64 ? uint64_t({x}) : 0"
    writer.define(op.result, wrapped(expression, op.result.scalar))


def _bitcast(writer: Writer, op: Op) -> None:
    source, target = op["src"], op.result.scalar
    if source.scalar.is_float or target.is_float:
        writer.define(op.result, f"__builtin_bit_cast({scalar_type(target)}, {writer[source]})")
    else:
        _convert(writer, op)


def _ask_core(writer: Writer, op: Op) -> None:
    writer.define(op.result, f"{_CORE_QUERIES[op.name]}()")


_CORE_QUERIES = {
    "pto.get_block_idx": "get_block_idx",
    "pto.get_block_num": "get_block_num",
    "pto.get_subblock_idx": "get_subblockid",
    "pto.get_subblock_num": "get_subblockdim",
}
_CONVERSIONS = (
    "index_cast",
    "index_castui",
    "extsi",
    "extui",
    "trunci",
    "extf",
    "truncf",
    "sitofp",
    "uitofp",
)

EMITTERS: dict[str, Emitter] = {
    "arith.constant": _constant,
    **{f"arith.{name}": _integer for name in _INTEGER},
    **{f"arith.{name}": _float for name in _FLOAT},
    **{f"arith.{name}": _convert for name in _CONVERSIONS},
    **dict.fromkeys(_CORE_QUERIES, _ask_core),
    "builtin.unrealized_conversion_cast": _convert,
    "arith.fptosi": _truncate_float,
    "arith.fptoui": _truncate_float,
    "arith.bitcast": _bitcast,
    "arith.negf": _negate,
    "arith.cmpi": _compare_integers,
    "arith.cmpf": _compare_floats,
    "arith.select": _select,
}
