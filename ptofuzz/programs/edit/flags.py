"""The sets and waits that a program places itself."""

from collections import defaultdict
from collections.abc import Iterable

from ptoir.dialect import EVENTS
from ptoir.ir import Op
from reference.rules.events import PIPE_OF_OP_TYPE

FlagName = tuple[str, ...]

_PLAIN_NAMES = {
    **dict.fromkeys(("pto.record_event", "pto.set_flag_dyn"), "pto.set_flag"),
    **dict.fromkeys(("pto.wait_event", "pto.wait_flag_dyn"), "pto.wait_flag"),
    "pto.barrier_sync": "pto.barrier",
}
_PIPE_KEYS = {"src_op": "src_pipe", "dst_op": "dst_pipe", "op_type": "pipe"}
_OPENING = ("pto.set_flag", "pto.get_buf", "pto.get_buf_dyn")


def as_plain_flag(op: Op) -> Op:
    """Return an event as a flag or a barrier on pipes, and any other op as it is. A run-time id becomes 0."""
    if op.name not in _PLAIN_NAMES:
        return op
    attrs = {_PIPE_KEYS.get(key, key): PIPE_OF_OP_TYPE.get(word, word) for key, word in op.attrs.items()}
    if op.operands:
        attrs["event_id"] = EVENTS[0]
    return Op(_PLAIN_NAMES[op.name], attrs=attrs, position=op.position)


def by_flag(ops: Iterable[Op]) -> dict[FlagName, list[Op]]:
    """Return the uses of each flag, and of each buffer id by one pipe."""
    found: dict[FlagName, list[Op]] = defaultdict(list)
    for op in ops:
        if (plain := as_plain_flag(op)).name in ("pto.set_flag", "pto.wait_flag"):
            found[tuple(str(plain.attrs[key]) for key in ("src_pipe", "dst_pipe", "event_id"))].append(op)
        elif op.name.startswith(("pto.get_buf", "pto.rls_buf")):
            kind = op.attrs["op_type"]
            found[PIPE_OF_OP_TYPE.get(kind, kind), str(op.attrs.get("buf_id"))].append(op)
    return found


def unpaired(ops: Iterable[Op]) -> set[FlagName]:
    """The flags whose sets and waits differ in number, in the text."""
    return {
        flag
        for flag, uses in by_flag(ops).items()
        if 2 * sum(as_plain_flag(op).name in _OPENING for op in uses) != len(uses)
    }
