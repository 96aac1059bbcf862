"""The custom syntax of the ops on slots, declared tiles, events and buffer ids."""

from collections.abc import Callable

from ptoir.ir import Value
from ptoir.parser import pto_forms
from ptoir.parser.reader import Reader
from ptoir.parser.written import Written
from ptoir.types import INDEX

Form = Callable[[Reader, Written], None]


def _items(reader: Reader, op: Written, items: tuple[str, ...]) -> None:
    """Read a list whose items are the operand (`%`), the number `buf_id`, or the words of attributes."""
    for index, item in enumerate(items):
        if index:
            reader.need(",")
        if item == "%":
            op.operands.append(reader.read_value())
        else:
            op.attrs[item] = reader.parse_integer() if item == "buf_id" else pto_forms.enum_word(reader)


def _bracketed(*items: str) -> Form:
    def read(reader: Reader, op: Written) -> None:
        reader.need("[")
        _items(reader, op, items)
        reader.need("]")
        op.attrs |= reader.read_attrs()

    return read


def _token(identity: str) -> Form:
    """`[#pto.pipe_event_type<TLOAD>, id, mode]` or `"TLOAD", id, mode`, where the mode is optional."""

    def read(reader: Reader, op: Written) -> None:
        is_bracketed = reader.accept("[")
        _items(reader, op, ("op_type", identity))
        if reader.accept(","):
            op.attrs["mode"] = reader.parse_integer()
        if is_bracketed:
            reader.need("]")
        op.attrs |= reader.read_attrs()

    return read


def _event_element(reader: Reader, op: Written) -> None:
    """`%array[%index] : A` gives an element, and `%array[%index], %value : A` sets one."""
    op.operands += [reader.read_value(), *reader.enclosed("[]", reader.read_value)]
    if reader.accept(","):
        op.operands.append(reader.read_value())
    else:
        op.results.append(Value(INDEX))
    op.attrs |= reader.read_attrs()
    reader.need(":")
    reader.read_types_of(op.operands[:1])


def _tsync(reader: Reader, op: Written) -> None:
    reader.need("ins", "(")
    op.operands += reader.separated(reader.read_value)
    reader.need(":")
    reader.read_types_of(op.operands)
    reader.need(")")
    op.attrs |= reader.read_attrs()


FORMS: dict[str, Form] = {
    "pto.alloc_multi_tile": pto_forms.FORMS["pto.alloc_tile"],
    "pto.multi_tile_get": pto_forms.FORMS["pto.load_scalar"],
    "pto.declare_tile": pto_forms.result_type,
    "pto.tassign": pto_forms.FORMS["pto.treshape"],
    "pto.declare_eventid_array": pto_forms.result_type,
    "pto.eventid_array_get": _event_element,
    "pto.eventid_array_set": _event_element,
    "pto.barrier_sync": _bracketed("op_type"),
    "pto.tsync": _tsync,
    **dict.fromkeys(("pto.record_event", "pto.wait_event"), _bracketed("src_op", "dst_op", "event_id")),
    **dict.fromkeys(("pto.set_flag_dyn", "pto.wait_flag_dyn"), _bracketed("src_pipe", "dst_pipe", "%")),
    **dict.fromkeys(("pto.get_buf", "pto.rls_buf"), _token("buf_id")),
    **dict.fromkeys(("pto.get_buf_dyn", "pto.rls_buf_dyn"), _token("%")),
}
