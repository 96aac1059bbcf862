"""The attributes of an op: those that the dialect models, those that it must refuse, and the rest."""

from collections.abc import Mapping
from typing import Any

from ptoir.dialect import OpSpec
from ptoir.errors import ParseError, Unsupported

# These change what an op does, so unless they hold their default, dropping them would mislead.
_UNMODELLED: dict[str, object] = {
    **dict.fromkeys(("padValue", "pad_mode", "unsignedCmp")),
    **dict.fromkeys(("fastmath", "overflow"), "none"),
    "pto.multi_buffer_addrs": None,
    "init_out_buffer": False,
    "roundingmode": 0,
}
_ALIASES = {"satmode": "sat_mode", "overflowFlags": "overflow"}
_REQUIRED = {
    *("sizes", "value", "values", "predicate", "callee", "path", "format"),
    *("src_pipe", "dst_pipe", "event_id", "pipe", "space", "scope", "quant_type"),
    *("src_op", "dst_op", "op_type", "buf_id"),
}
_DEFAULTS: dict[str, object] = {"overflow": "none", "axis": "row"}
_DEFAULTS |= {"precisionType": "default", "gatherOob": "undefined", "scatterOob": "undefined"}
_DEFAULTS |= {"scatterAtomicOp": "none", "buf_mode": 0}
_INTS = ("byte", "upperOrLower", "rounds", "buf_id", "buf_mode")
_BOOLS = ("descending", "isBinary", "exhausted", "interleave")


def checked_attrs(spec: OpSpec, written: Mapping[str, Any]) -> dict[str, Any]:
    """Attributes that ptoas does not know either are dropped."""
    attrs = {}
    for written_key, value in written.items():
        key = _ALIASES.get(written_key, written_key)
        if key == "mode" and "buf_mode" in spec.attrs:
            key = "buf_mode"
        if key in spec.attrs:
            if key not in _DEFAULTS or value != _DEFAULTS[key]:
                attrs[key] = _checked(key, value, spec.attrs[key])
        elif key in _UNMODELLED and value != _UNMODELLED[key]:
            raise Unsupported(f"with {key} is not supported")
    if "byte" in spec.attrs and "isMSB" in written:
        byte = int(bool(written["isMSB"]))
        if attrs.setdefault("byte", byte) != byte:
            raise ParseError("has a byte and an isMSB that disagree")
    for key in spec.attrs:
        if key in _REQUIRED and key not in attrs:
            raise ParseError(f"needs the attribute {key}")
    return {key: attrs[key] for key in spec.attrs if key in attrs}


def _checked(key: str, value: Any, words: tuple[str, ...]) -> Any:
    match key, value:
        case "predicate", int() if value in range(len(words)):
            return words[value]
        case "overflow", str():
            value = ", ".join(sorted({flag.strip() for flag in value.split(",")}))
        case ("sizes", (int(), int())) | ("offset", int()) | ("callee" | "format", str()):
            return value
        case "path", tuple() if all(isinstance(each, int) for each in value):
            return value
        case "sizes", _:
            raise ParseError("needs two sizes")
        case _, int() if key in _BOOLS:
            return bool(value)
        case _, int() if key in _INTS:
            return value
        case _ if key in (*_BOOLS, *_INTS, "format", "offset", "callee", "path"):
            raise ParseError(f"has a value of the wrong kind for {key}")
    if words and value not in words:
        raise ParseError(f"has no {key} '{str(value)[:40]}'; it is one of {', '.join(words)}")
    return value
