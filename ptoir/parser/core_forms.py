"""The custom syntax of the ops that span cores."""

from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from ptoir.dialect import OPS
from ptoir.pairs import CROSS_SETS, CROSS_WAITS
from ptoir.parser import pto_forms
from ptoir.parser.reader import Reader
from ptoir.parser.slot_forms import Form
from ptoir.parser.written import Written
from ptoir.rings import FRONT_END_INITS, LOWERED_INITS, QUANT_SETTERS, RESERVATIONS, STEP

_INIT_ROLES = [operand.role for operand in OPS[FRONT_END_INITS[0]].operands]


def _finish(reader: Reader, op: Written) -> None:
    """Read the trailing attributes, and the result's type if there is one."""
    op.attrs |= reader.read_attrs()
    if reader.next_text == "->":
        pto_forms.result_type(reader, op)


def _clauses(reader: Reader, op: Written) -> None:
    """`{key = value, ...}`. Here ptoas prints an attribute of its own as a bare `<...>`."""

    def clause() -> None:
        position, key = reader.here, reader.take(Kind.BARE_IDENT, "the name of a clause")
        if key in op.attrs:
            reader.fail(f"{key} is given twice", position)
        reader.need("=")
        op.attrs[key] = pto_forms.enum_word(reader) if reader.next_text == "<" else reader.read_attribute()

    reader.enclosed("{}", clause)


def _typed_list(reader: Reader, op: Written) -> None:
    """`(%a, buf(%b, %c) : A, B, C)`, which may be empty or have no `buf`."""

    def item() -> None:
        op.operands += (
            reader.enclosed("()", reader.read_value) if reader.accept("buf") else [reader.read_value()]
        )

    reader.need("(")
    if reader.next_text != ")":
        reader.separated(item)
        reader.need(":")
        reader.read_types_of(op.operands)
    reader.need(")")


def _typed_value(reader: Reader, op: Written) -> None:
    op.operands.append(reader.read_value())
    reader.need(":")
    reader.read_types_of(op.operands[-1:])


def _reservation(reader: Reader, op: Written) -> None:
    _clauses(reader, op)
    _finish(reader, op)


def _front_end_init(reader: Reader, op: Written) -> None:
    """`{dir_mask = 1, ...} (role = %value : type, ...)`, with the roles in any order."""
    roles: list[str] = []

    def operand() -> None:
        if reader.next_text not in _INIT_ROLES or reader.next_text in roles:
            reader.expected(f"each of {', '.join(_INIT_ROLES)} at most once")
        roles.append(reader.take(Kind.BARE_IDENT, ""))
        reader.need("=")
        _typed_value(reader, op)

    _clauses(reader, op)
    reader.enclosed("()", operand)
    op.roles = roles
    _finish(reader, op)


def _lowered_init(reader: Reader, op: Written) -> None:
    def operand() -> None:
        op.operands.append(reader.read_value())
        reader.need(":")
        position = reader.here
        reader.declare(op.operands[-1], reader.read_area_type(), position)

    _clauses(reader, op)
    reader.enclosed("()", operand)
    _finish(reader, op)


def _front_end_pop(reader: Reader, op: Written) -> None:
    if reader.next_text == "(":
        op.operands += reader.enclosed("()", reader.read_value)
    _on_entry(reader, op)


def _on_entry(reader: Reader, op: Written) -> None:
    """`(%entry, %ring : E, R) {id = 1, split = 1} aiv_subblockid(%lane) -> T`, or a part of that."""
    if reader.next_text == "(":
        _typed_list(reader, op)
    _clauses(reader, op)
    if reader.accept("aiv_subblockid"):
        op.operands += reader.enclosed("()", reader.read_value)
    _finish(reader, op)


def _flag(reader: Reader, op: Written) -> None:
    op.attrs["pipe"] = pto_forms.enum_word(reader)
    reader.need(",")
    if reader.next_kind == Kind.PERCENT_IDENT:
        op.operands.append(reader.read_value())
    else:
        op.attrs["event_id"] = reader.read_attribute()
    _finish(reader, op)


def _syncall(reader: Reader, op: Written) -> None:
    _typed_list(reader, op)
    reader.need("mode", "=")
    op.attrs["mode"] = pto_forms.enum_word(reader)
    reader.need(",", "core_type", "=")
    op.attrs["core_type"] = pto_forms.enum_word(reader)
    _finish(reader, op)


def _set_ffts(reader: Reader, op: Written) -> None:
    op.operands.append(reader.read_value())
    op.attrs |= reader.read_attrs()
    reader.need(":")
    reader.read_types_of(op.operands)


def _between_ranks(reader: Reader, op: Written) -> None:
    _typed_list(reader, op)
    _finish(reader, op)


FORMS: dict[str, Form] = {
    **dict.fromkeys(RESERVATIONS, _reservation),
    **dict.fromkeys(FRONT_END_INITS, _front_end_init),
    **dict.fromkeys(LOWERED_INITS, _lowered_init),
    **dict.fromkeys((*STEP, *QUANT_SETTERS), _on_entry),
    **dict.fromkeys(("pto.tpop_from_aic", "pto.tpop_from_aiv"), _front_end_pop),
    **dict.fromkeys((*CROSS_SETS, *CROSS_WAITS), _flag),
    **{name: _between_ranks for name in OPS if name.startswith("pto.comm.")},
    "pto.declare_global": pto_forms.result_type,
    "pto.syncall": _syncall,
    "pto.set_ffts": _set_ffts,
}
