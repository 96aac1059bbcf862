"""Rules on multi-tiles and buffer ids."""

from compiler.flow import Flow
from compiler.storage import slot_of
from compiler.verify.rule import Rules, pto
from ptoir.ir import Op

RULES = Rules()

_COUNTS, _BUFFER_IDS = range(2, 17), range(32)


@RULES.add("slot-count", "pto.alloc_multi_tile")
def _count(flow: Flow, op: Op) -> str | None:
    count = op.result.slots.count
    return None if count in _COUNTS else f"expects {_COUNTS[0]} to {_COUNTS[-1]} slots, but got {count}"


@RULES.add("slot-type", "pto.multi_tile_get")
def _type(flow: Flow, op: Op) -> str | None:
    slot = slot_of(op["src"])
    return None if op.result.type == slot else f"expects the slots' type {slot}, but got {op.result.type}"


@RULES.add("slot-range", "pto.multi_tile_get")
def _range(flow: Flow, op: Op) -> str | None:
    slot, count = flow.constant(op["slot"]), op["src"].slots.count
    return None if slot is None or 0 <= slot < count else f"expects a slot in 0..{count - 1}, but got {slot}"


@RULES.add("buffer-id", *pto("get_buf rls_buf get_buf_dyn rls_buf_dyn"))
def _buffer_id(flow: Flow, op: Op) -> str | None:
    if op.attrs["op_type"] == "PIPE_ALL":
        return "expects one pipe, but got PIPE_ALL"
    if (token := op.attrs.get("buf_id", 0)) not in _BUFFER_IDS:
        return f"expects an id in 0..{_BUFFER_IDS[-1]}, but got {token}"
    mode = op.attrs.get("buf_mode", 0)
    return f"expects a mode that is not negative, but got {mode}" if mode < 0 else None
