"""Writing the ops that span cores."""

from collections.abc import Sequence
from itertools import takewhile

from ptoir.dialect import OPS
from ptoir.ir import Op, Value
from ptoir.literals import spell_string, spell_symbol
from ptoir.op_table.cores import EPILOGUE
from ptoir.pairs import CROSS_SETS, CROSS_WAITS
from ptoir.rings import FRONT_END_INITS, LOWERED_INITS, QUANT_SETTERS
from ptoir.slot_printer import Speller

_SPELLINGS = {
    "location": "#pto.address_space<{}>",
    "mode": "#pto.sync_all_mode<{}>",
    "core_type": "#pto.sync_core_type<{}>",
    "atomicType": "#pto<atomic_type {}>",
    "notifyOp": "#pto<notify_op {}>",
    "cmp": "#pto<wait_cmp {}>",
    "ffts_mode": "{} : i32",
}


def core_line(op: Op, names: Speller, types: Speller) -> str:
    """Return the op's text after its results."""

    def typed(values: Sequence[Value]) -> str:
        return f"{names(values)} : {types(values)}" if values else ""

    roles = [role for role, _, _ in OPS[op.name].operands if role in op.roles]
    operands = [op[role] for role in roles if role != "lane"]
    clauses, epilogue = _clauses(op), _epilogue(op)
    if op.name in FRONT_END_INITS:
        listed = ", ".join(f"{role} = {typed([op[role]])}" for role in roles)
        text = f"{_braced(clauses + epilogue)} ({listed})"
    elif op.name in LOWERED_INITS:
        # ptoas reads an optional clause only after all those before it. The rest go in the dictionary.
        inline = len([*takewhile(op.attrs.__contains__, _keys(op))])
        rest = [each if each.startswith("nosplit") else f"{each} : i32" for each in clauses[inline:]]
        rest += [f"__pto.frontend_id = {op.attrs['frontend_id']} : i32"] if "frontend_id" in op.attrs else []
        listed = ", ".join(typed([each]) for each in operands)
        text = f"{_braced(clauses[:inline])} ({listed}){_braced(rest + epilogue)}"
    elif op.name in (*CROSS_SETS, *CROSS_WAITS):
        text = f" <{op.attrs['pipe']}>, {names(operands) or op.attrs['flag_id']}{_braced(clauses)}"
    elif op.name == "pto.syncall":
        text = f"({typed(operands)}) {', '.join(clauses)}"
    elif op.name == "pto.set_ffts":
        text = f" {typed(operands)}"
    elif "tmp" in roles:
        text = f"({names(operands[:2])}, buf({names(operands[2:])}) : {types(operands)}){_braced(clauses)}"
    else:
        listed = names(operands) if "valid_row" in roles else typed(operands)
        lane = f" aiv_subblockid({names([op['lane']])})" if "lane" in roles else ""
        text = f"{f'({listed})' if listed else ''}{_braced(clauses)}{lane}"
    return f"{op.name}{text}{f' -> {types(op.results)}' if op.results else ''}"


def _keys(op: Op) -> list[str]:
    return [key for key in OPS[op.name].attrs if key not in (*EPILOGUE, "pipe", "flag_id", "frontend_id")]


def _clauses(op: Op) -> list[str]:
    attrs = {"id": 0, **op.attrs} if op.name in QUANT_SETTERS else op.attrs
    return [f"{key} = {_spelled(key, attrs[key])}" for key in _keys(op) if key in attrs]


def _spelled(key: str, value: object) -> str:
    if key in ("name", "peer_func"):
        return (spell_string if key == "name" else spell_symbol)(str(value))
    return str(value).lower() if isinstance(value, bool) else _SPELLINGS.get(key, "{}").format(value)


def _epilogue(op: Op) -> list[str]:
    fields = ", ".join(f"{key} = {op.attrs[key]}" for key in EPILOGUE if key in op.attrs)
    return [f"acc_push_epilogue = #pto.acc_push_epilogue<{fields}>"] if fields else []


def _braced(clauses: list[str]) -> str:
    return f" {{{', '.join(clauses)}}}" if clauses else ""
