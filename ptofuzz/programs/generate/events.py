"""The other ways to write a flag or a barrier: by kinds of op, with a run-time id, or as a buffer id."""

from ptofuzz.programs.generate.builder import Builder, Scope
from ptofuzz.programs.generate.data import RUNS
from ptoir.dialect import EVENTS
from ptoir.ir import Op, make_op
from ptoir.types import INDEX, EventArray
from reference.rules.events import BUFFER_IDS, PIPE_OF_OP_TYPE


def _op_type(b: Builder, pipe: str) -> str:
    return b.choices.pick([kind for kind, its in PIPE_OF_OP_TYPE.items() if its == pipe])


def barrier(b: Builder, pipe: str) -> Op:
    if pipe in PIPE_OF_OP_TYPE.values() and b.uses("op-events"):
        return make_op("pto.barrier_sync", attrs={"op_type": _op_type(b, pipe)})
    return make_op("pto.barrier", attrs={"pipe": pipe})


def handshake(b: Builder, src: str, dst: str) -> list[Op]:
    """Return the ops that raise a flag and wait for it at once."""
    pipes = {"src_pipe": src, "dst_pipe": dst}
    with b.entering(scope := Scope([])):
        if b.uses("runtime-events"):
            event = b.argument(INDEX, [b.choices.below(len(EVENTS)) for _ in range(RUNS)], "event")
            b.emit("pto.set_flag_dyn", (), pipes, event=event)
            if b.chance("event-through-array"):
                ids, at = b.define("pto.declare_eventid_array", EventArray(2), "ids"), b.constant(1)
                b.emit("pto.eventid_array_set", dst=ids, index=at, value=event)
                event = b.define("pto.eventid_array_get", INDEX, "event", src=ids, index=at)
            b.emit("pto.wait_flag_dyn", (), pipes, event=event)
            return scope.ops
        by_op = b.uses("op-events")
        ends = {"src_op": _op_type(b, src), "dst_op": _op_type(b, dst)} if by_op else pipes
        flag = {**ends, "event_id": b.choices.pick(EVENTS)}
        for name in ("pto.record_event", "pto.wait_event") if by_op else ("pto.set_flag", "pto.wait_flag"):
            b.emit(name, (), flag)
    return scope.ops


class Token:
    """One buffer id that every op of a kernel holds while it runs, which orders them without flags."""

    def __init__(self, b: Builder) -> None:
        self._b, self._number = b, b.choices.below(BUFFER_IDS)
        is_given = b.syntax.has("buffer-id-operands") and b.chance("runtime-buffer-id")
        self._given = b.argument(INDEX, [self._number] * RUNS, "buffer") if is_given else None

    def around(self, op: Op, pipe: str) -> list[Op]:
        attrs = {"op_type": _op_type(self._b, pipe)} | ({} if self._given else {"buf_id": self._number})
        suffix = "_dyn" if self._given else ""
        get, release = (
            make_op(f"pto.{verb}_buf{suffix}", (), attrs, id=self._given) for verb in ("get", "rls")
        )
        return [get, op, release]
