"""The custom syntax of the `arith` ops."""

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from ptoir import literals
from ptoir.dialect import CASTS
from ptoir.ir import Value
from ptoir.parser.reader import Reader
from ptoir.parser.written import Written
from ptoir.types import I1, I64, Scalar


def read_arith(reader: Reader, name: str, op: Written) -> None:
    if name == "constant":
        return _constant(reader, op)
    is_comparison = name in ("cmpi", "cmpf")
    if is_comparison:
        op.attrs["predicate"] = reader.parse_identifier_or_str_literal()
        reader.need(",")
    op.operands += reader.separated(reader.read_value)
    if reader.next_text in ("overflow", "fastmath"):
        keyword = reader.take(Kind.BARE_IDENT, "")
        op.attrs[keyword] = ",".join(reader.enclosed("<>", lambda: reader.take(Kind.BARE_IDENT, "a flag")))
    op.attrs |= reader.read_attrs()
    reader.need(":")
    reader.read_types_of(op.operands[-1:])
    if name in CASTS or name == "unrealized_conversion_cast":
        reader.need("to")
        op.results.append(Value(reader.read_type()))
    else:
        op.results.append(Value(I1 if is_comparison else op.operands[-1].type))
    return None


def _constant(reader: Reader, op: Written) -> None:
    reader.read_attrs()
    if (truth := reader.parse_optional_boolean()) is not None:
        op.attrs["value"] = int(truth)
        op.results.append(Value(I1))
        return
    if reader.next_text == "dense":
        position, dense = reader.here, reader.parse_attribute()
        assert isinstance(dense, DenseIntOrFPElementsAttr)
        op.results.append(Value(reader.convert_type(dense.type, position)))
        op.attrs["value"] = tuple(dense.iter_values())
        return
    is_bits = reader.next_text.startswith("0x")
    number = reader.parse_optional_number()
    if number is None:
        reader.expected("a number")
    found = reader.read_type() if reader.accept(":") else I64
    is_float = isinstance(found, Scalar) and found.is_float and literals.has_literals(found)
    if is_bits and is_float and isinstance(found, Scalar) and int(number).bit_length() <= found.bits:
        number = literals.float_from_bits(int(number), found)
    op.attrs["value"] = number
    op.results.append(Value(found))
