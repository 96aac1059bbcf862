"""The custom syntax of the `pto` ops."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from ptoir.errors import Unsupported
from ptoir.ir import Value
from ptoir.parser.reader import Reader
from ptoir.parser.written import Written
from ptoir.types import I64, Tile, View

T = TypeVar("T")

_TLOAD_CLAUSES = (
    *("pad_mode", "pad_value", "left_padding_num"),
    *("right_padding_num", "init_out_buffer", "init_condition"),
)


def ins_outs(reader: Reader, op: Written) -> None:
    """`ins(%a, %b {attrs} : A, B fp %f : F, %q : i64) outs(%d : D) {attrs}`"""
    reader.need("ins", "(")
    _typed_values(reader, op)
    while any(map(reader.accept, (",", "fp", "pre_quant"))):
        if reader.next_kind == Kind.STRING_LIT:
            op.attrs["axis"] = reader.parse_str_literal()
        else:
            _typed_values(reader, op)
    reader.need(")", "outs", "(")
    inputs = len(op.operands)
    _typed_values(reader, op)
    op.outs = len(op.operands) - inputs
    reader.need(")")
    if reader.accept("maskPattern"):
        reader.need("=")
        op.attrs["maskPattern"] = enum_word(reader)
    op.attrs |= reader.read_attrs()
    if reader.next_text in (*_TLOAD_CLAUSES, "->"):
        raise Unsupported(f"the trailing clause '{reader.next_text}' is not supported", reader.here)


def _typed_values(reader: Reader, op: Written) -> None:
    values = [reader.read_value()]
    while reader.accept(",") and reader.next_text != "{":
        values.append(reader.read_value())
    op.lacks_tmp |= reader.accept("no_tmp")
    op.attrs |= reader.read_attrs()
    reader.need(":")
    reader.read_types_of(values)
    op.operands += values


def _tgetval(reader: Reader, op: Written) -> None:
    reader.need("ins", "(")
    _typed_values(reader, op)
    reader.need(")", "outs")
    _signature(reader, op, [], has_result=True)
    op.attrs |= reader.read_attrs()


def _tprint(reader: Reader, op: Written) -> None:
    reader.need("ins", "(")
    _typed_values(reader, op)
    reader.need(")")
    op.attrs |= reader.read_attrs()


def _print(reader: Reader, op: Written) -> None:
    reader.need("ins", "(")
    text = reader.parse_str_literal()
    reader.need(",")
    _typed_values(reader, op)
    reader.need(")")
    op.attrs |= reader.read_attrs() | {"format": text}


def _signature(reader: Reader, op: Written, typed: list[Value], *, has_result: bool) -> None:
    op.attrs |= reader.read_attrs()
    reader.need(":")
    reader.read_types_of(typed)
    if has_result:
        if typed:
            reader.need("->")
        op.results.append(Value(reader.read_type()))


def _value_lists(reader: Reader, op: Written, *roles: str) -> None:
    op.add("src", reader.read_value())
    for role in roles:
        reader.need(",", role, "=")
        op.add(role, *reader.enclosed("[]", reader.read_value))


def _make_tensor_view(reader: Reader, op: Written) -> None:
    _value_lists(reader, op, "shape", "strides")
    _signature(reader, op, [], has_result=True)


def _partition_view(reader: Reader, op: Written) -> None:
    _value_lists(reader, op, "offsets", "sizes")
    source = op.operands[0]
    _signature(reader, op, [source], has_result=False)
    if reader.accept("->"):
        op.results.append(Value(reader.read_type()))
    elif isinstance(source.type, View):
        unknown = (None,) * (op.roles or []).count("sizes")
        op.results.append(reader.typed_by_uses(View(unknown, source.type.element, is_partition=True)))


def _alloc_tile(reader: Reader, op: Written) -> None:
    for role in ("addr", "valid_row", "valid_col"):
        if reader.accept(role):
            reader.need("=")
            op.add(role, reader.read_value())
    _signature(reader, op, [], has_result=True)


def _sub_tile(reader: Reader, op: Written) -> None:
    source = reader.read_value()
    op.operands += [source, *_pair(reader, reader.read_value)]
    reader.need("sizes")
    rows, cols = op.attrs["sizes"] = _pair(reader, reader.parse_integer)
    if reader.accept("valid"):
        op.operands += _pair(reader, reader.read_value)
    _signature(reader, op, [source], has_result=False)
    if reader.accept("->"):
        op.results.append(Value(reader.read_type()))
    elif isinstance(source.type, Tile):
        op.results.append(reader.typed_by_uses(replace(source.type, shape=(rows, cols), valid=(None, None))))


def _pair(reader: Reader, read: Callable[[], T]) -> tuple[T, T]:
    reader.need("[")
    first = read()
    reader.need(",")
    second = read()
    reader.need("]")
    return first, second


def _derived(reader: Reader, op: Written) -> None:
    """`%source, %more : S -> R`"""
    op.operands += reader.separated(reader.read_value)
    _signature(reader, op, op.operands[:1], has_result=True)


def _addptr(reader: Reader, op: Written) -> None:
    op.operands += reader.separated(reader.read_value)
    op.attrs |= reader.read_attrs()
    reader.need(":")
    position = reader.here
    reader.declare(op.operands[0], reader.read_pointer_type(), position)
    reader.need("->")
    op.results.append(Value(reader.read_pointer_type()))


def _set_validshape(reader: Reader, op: Written) -> None:
    op.operands += reader.separated(reader.read_value)
    _signature(reader, op, op.operands[:1], has_result=False)


def _load_scalar(reader: Reader, op: Written) -> None:
    op.operands += [reader.read_value(), *reader.enclosed("[]", reader.read_value)]
    _signature(reader, op, op.operands[:1], has_result=True)


def _store_scalar(reader: Reader, op: Written) -> None:
    value = reader.read_value()
    reader.need(",")
    op.operands += [reader.read_value(), *reader.enclosed("[]", reader.read_value), value]
    _signature(reader, op, [op.operands[0], value], has_result=False)


def result_type(reader: Reader, op: Written) -> None:
    op.attrs |= reader.read_attrs()
    reader.need("->")
    op.results.append(Value(reader.read_pointer_type()))


def _local_array_set(reader: Reader, op: Written) -> None:
    op.operands += [reader.read_value(), *reader.enclosed("[]", reader.read_value)]
    reader.need(",")
    op.operands.append(reader.read_value())
    _signature(reader, op, [op.operands[0], op.operands[-1]], has_result=False)


def _block_query(reader: Reader, op: Written) -> None:
    op.attrs |= reader.read_attrs()
    op.results.append(Value(I64))


def _cacheinvalid(reader: Reader, op: Written) -> None:
    if reader.accept("all"):
        op.attrs["space"] = enum_word(reader)
    else:
        op.operands.append(reader.read_value())
        reader.need("single_cache_line")
        _signature(reader, op, op.operands, has_result=False)
        op.attrs["space"] = "gm"
    op.attrs |= reader.read_attrs()


def _fence(reader: Reader, op: Written) -> None:
    op.attrs |= {"scope": enum_word(reader)} | reader.read_attrs()


def enum_word(reader: Reader) -> str:
    """`<WORD>`, `#pto.pipe<WORD>`, an alias of that, or `"WORD"`."""
    if reader.next_kind == Kind.STRING_LIT:
        return reader.parse_str_literal()
    if reader.next_kind == Kind.HASH_IDENT:
        return str(reader.read_attribute())
    reader.need("<")
    word = reader.take(Kind.BARE_IDENT, "a word of an enum")
    reader.need(">")
    return word


def _flag(reader: Reader, op: Written) -> None:
    words = reader.enclosed("[]", lambda: enum_word(reader))
    if len(words) != 3:
        reader.fail("a flag names two pipes and an event")
    op.attrs |= dict(zip(("src_pipe", "dst_pipe", "event_id"), words, strict=True)) | reader.read_attrs()


def _barrier(reader: Reader, op: Written) -> None:
    op.attrs |= {"pipe": enum_word(reader)} | reader.read_attrs()


def _mte_l0c_gm(reader: Reader, op: Written) -> None:
    for role in ("src", "dst", "m", "n", "src_stride", "dst_stride", "sid", "l2"):
        if op.operands:
            reader.need(",")
        op.add(role, reader.read_value())
    while reader.accept(","):
        position = reader.here
        clause = reader.take(Kind.BARE_IDENT, "a clause")
        if clause in op.attrs:
            reader.fail(f"pto.mte_l0c_gm has {clause} twice", position)
        elif clause in ("pre_quant", "pre_relu"):
            _mode_clause(reader, op, clause)
        elif clause == "nz2nd":
            op.attrs["layout"] = clause
        elif clause in ("sat", "nosat"):
            op.attrs["saturation"] = clause
            if reader.accept("("):
                reader.need("preserve_nan", ")")
                op.attrs["saturation"] += "(preserve_nan)"
        elif clause in ("unit_flag", "nz2dn", "nz2nz", "loop3", "atomic"):
            raise Unsupported(f"pto.mte_l0c_gm with {clause} is not supported", position)
        else:
            reader.fail(f"pto.mte_l0c_gm has no clause '{clause}'", position)
    _signature(reader, op, op.operands, has_result=False)


def _mode_clause(reader: Reader, op: Written, clause: str) -> None:
    reader.need("(")
    if reader.next_kind == Kind.PERCENT_IDENT:
        op.add("payload" if clause == "pre_quant" else "slope", reader.read_value())
        reader.need(",")
    reader.need("mode", "=")
    op.attrs[clause] = reader.take(Kind.BARE_IDENT, "a mode")
    if clause == "pre_relu" and reader.accept(","):
        reader.need("clip", "=")
        op.add("clip", reader.read_value())
    reader.need(")")


FORMS: dict[str, Callable[[Reader, Written], None]] = {
    "pto.make_tensor_view": _make_tensor_view,
    "pto.partition_view": _partition_view,
    "pto.addptr": _addptr,
    "pto.alloc_tile": _alloc_tile,
    "pto.set_validshape": _set_validshape,
    "pto.subset": _sub_tile,
    "pto.subview": _sub_tile,
    "pto.treshape": _derived,
    "pto.bitcast": _derived,
    "pto.load_scalar": _load_scalar,
    "pto.store_scalar": _store_scalar,
    "pto.mte_l0c_gm": _mte_l0c_gm,
    "pto.set_flag": _flag,
    "pto.wait_flag": _flag,
    "pto.barrier": _barrier,
    "pto.tgetval": _tgetval,
    "pto.tprint": _tprint,
    "pto.print": _print,
    "pto.declare_local_array": result_type,
    "pto.local_array_get": _load_scalar,
    "pto.local_array_set": _local_array_set,
    "pto.cmo.cacheinvalid": _cacheinvalid,
    "pto.fence.barrier_all": _fence,
    **{f"pto.get_{unit}_{what}": _block_query for unit in ("block", "subblock") for what in ("idx", "num")},
}
