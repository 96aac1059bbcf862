"""Events by kind of op, run-time flags, and buffer ids."""

from ptoir.dialect import EVENTS, PIPES
from ptoir.ir import Op
from ptoir.types import EventArray
from reference.rules.facts import Facts
from reference.rules.rule import op_rule, pto

BUFFER_IDS = 32
PIPE_OF_OP_TYPE = {
    kind: f"PIPE_{pipe}"
    for pipe, kinds in {
        "MTE2": "TLOAD",
        "MTE3": "TSTORE_VEC",
        "MTE1": "TMOV_M2L TMOV_M2B",
        "FIX": "TSTORE_ACC TMOV_M2S TMOV_V2M",
        "M": "TMATMUL",
        "V": "TVEC TVECWAIT_EVENT TMOV_M2V",
    }.items()
    for kind in kinds.split()
}
_TOKEN_OPS = pto("get_buf rls_buf get_buf_dyn rls_buf_dyn")


def id_counts(op: Op) -> dict[str, int]:
    """Return, for each operand that is an id or an index, how many numbers it can be."""
    counts = {"event": len(EVENTS), "value": len(EVENTS), "id": BUFFER_IDS}
    if isinstance(array := op.operands[0].type, EventArray):
        counts["index"] = array.size
    return {role: count for role, count in counts.items() if role in op.roles}


@op_rule("event-pipe", "open", "An event joins ops of two pipes", pto("record_event wait_event"))
def event_pipe(op: Op, facts: Facts) -> str | None:
    src, dst = op.attrs["src_op"], op.attrs["dst_op"]
    pipe = PIPE_OF_OP_TYPE[src]
    return f"{src} and {dst} both run on {pipe}" if pipe == PIPE_OF_OP_TYPE[dst] else None


@op_rule("event-array", "open", "An array of event ids has an element", pto("declare_eventid_array"))
def event_array(op: Op, facts: Facts) -> str | None:
    array = op.result.type
    return f"{array} has no element" if isinstance(array, EventArray) and array.size < 1 else None


@op_rule(
    "event-range",
    "open",
    "A constant id or index names something that exists",
    pto("eventid_array_get eventid_array_set set_flag_dyn wait_flag_dyn get_buf_dyn rls_buf_dyn"),
)
def event_range(op: Op, facts: Facts) -> str | None:
    for role, count in id_counts(op).items():
        if (number := facts.constant(op[role])) is not None and not 0 <= number < count:
            return f"its {role} is {number}, outside 0..{count - 1}"
    return None


@op_rule("tsync-operand", "open", "`tsync` waits for nothing but events", pto("tsync"))
def tsync_operand(op: Op, facts: Facts) -> str | None:
    return f"pto-isa's TSYNC waits for events, and {op['src'].type} is none" if op.operands else None


@op_rule("buffer-id", "hard", "One pipe takes a buffer id from 0 to 31", _TOKEN_OPS)
def buffer_id(op: Op, facts: Facts) -> str | None:
    number, mode = op.attrs.get("buf_id", 0), op.attrs.get("buf_mode", 0)
    if op.attrs["op_type"] == "PIPE_ALL":
        return "PIPE_ALL is not one pipe"
    if not 0 <= number < BUFFER_IDS:
        return f"the id {number} is outside 0..{BUFFER_IDS - 1}"
    return f"the mode {mode} is negative" if mode < 0 else None


@op_rule("buffer-form", "open", "Buffer ids are used on a5, in mode 0", _TOKEN_OPS)
def buffer_form(op: Op, facts: Facts) -> str | None:
    if facts.arch != "a5":
        return f"buffer ids are not established on {facts.arch}"
    return f"the mode {op.attrs['buf_mode']} is not established" if "buf_mode" in op.attrs else None


@op_rule("buffer-pipe", "policy", "A buffer id is taken for a kind of op", _TOKEN_OPS)
def buffer_pipe(op: Op, facts: Facts) -> str | None:
    word = op.attrs["op_type"]
    return f"the C++ back end takes a kind of op, not {word}" if word in PIPES else None
