"""The attributes of the ops that span cores, and what must go with their operands."""

import math
from collections.abc import Mapping
from typing import Any

from ptoir.dialect import OpSpec
from ptoir.errors import ParseError, Unsupported
from ptoir.ir import Op
from ptoir.op_table.cores import EPILOGUE
from ptoir.parser.written import Written
from ptoir.rings import LOWERED_INITS
from ptoir.types import View

_ALIASES = {"autoAlloc": "auto", "event_id": "flag_id", "__pto.frontend_id": "frontend_id"}
_REQUIRED = {
    *("name", "size", "location", "auto", "peer_func", "dir_mask", "slot_size", "split"),
    *("pipe", "mode", "core_type", "notifyOp", "cmp"),
}
_STRINGS = ("name", "peer_func")
_BOOLS = ("auto", "nosplit")
_BYTES = ("dir_mask", "split")


def core_attrs(spec: OpSpec, written: Mapping[str, Any]) -> dict[str, Any]:
    """Attributes that ptoas does not know either are dropped."""
    given = {_ALIASES.get(key, key): value for key, value in written.items() if key not in EPILOGUE}
    if "acc_push_epilogue" in given:
        given |= _epilogue(given["acc_push_epilogue"])
    attrs = {key: _checked(key, given[key], words) for key, words in spec.attrs.items() if key in given}
    for key in spec.attrs:
        if key not in attrs and (key in _REQUIRED or (key == "slot_num" and spec.name in LOWERED_INITS)):
            raise ParseError(f"needs the attribute {key}")
    if attrs.get("id") == 0:
        del attrs["id"]
    return attrs


def check_core_form(op: Op, written: Written) -> None:
    """Refuse what the custom form of an op has no spelling for."""
    roles = set(op.roles)
    if "pipe" in op.attrs and ("flag_id" in op.attrs) == ("flag" in roles):
        raise ParseError("takes one id, as a number or as an operand")
    if ("valid_row" in roles) != ("valid_col" in roles):
        raise ParseError("takes both valid sizes, or neither")
    if ("peer_local" in roles and "local" not in roles) or (
        "used_cores" in roles and "workspace" not in roles
    ):
        raise ParseError(f"lacks the operand before its {op.roles[-1]}")
    strides = written.attrs.get("__pto.globaltensor_strides")
    if op.name == "pto.declare_global" and strides is not None and strides != _dense_strides(op.result.view):
        raise Unsupported("with strides that are not dense is not supported")


def _dense_strides(view: View) -> tuple[int, ...]:
    return tuple(math.prod(size or 0 for size in view.shape[axis + 1 :]) for axis in range(len(view.shape)))


def _epilogue(body: Any) -> dict[str, str]:
    fields = [field.partition("=") for field in "".join(str(body).split()).split(",")]
    if sorted(key for key, _, _ in fields) != sorted(EPILOGUE):
        raise ParseError("needs a layout, a quant and a relu in its acc_push_epilogue")
    return {key: word for key, _, word in fields}


def _checked(key: str, value: Any, words: tuple[str, ...]) -> Any:
    if words:
        if value not in words:
            raise ParseError(f"has no {key} '{str(value)[:40]}'; it is one of {', '.join(words)}")
        return value
    if not isinstance(value, str if key in _STRINGS else int):
        raise ParseError(f"has a value of the wrong kind for {key}")
    if isinstance(value, str):
        return value
    if key in _BOOLS:
        return bool(value)
    half = 1 << (7 if key in _BYTES else 31)
    if not -half <= value < 2 * half:
        raise ParseError(f"has a {key} that is out of range")
    return (value + half) % (2 * half) - half
