"""For each rule on slots and events, a program that breaks it and words that its message must have."""

from ptoir.dialect import TILE_SELECT
from ptoir.parser import parse
from ptoir.types import I1, INDEX, EventArray, MultiTile
from tests.reference.rules.programs import alloc, constant, op, program, tile

VEC, OPEN = tile(), tile(valid="?x?")


def slots(of=VEC, count=2, addr=None, **valid):
    return op("alloc_multi_tile", MultiTile(of, count), addr=addr and constant(addr), **valid)


def get(source, number, of=VEC):
    return op("multi_tile_get", of, src=source, slot=number)


def token(op_type="TLOAD", buf_id=0, arch="a5"):
    return program(op("get_buf", None, {"op_type": op_type, "buf_id": buf_id}), arch=arch)


_RESIZED = alloc(OPEN, valid_row=1, valid_col=1)
_IDS = op("declare_eventid_array", EventArray(2))
_ONE_PIPE = {"src_op": "TMOV_M2V", "dst_op": "TVEC", "event_id": "EVENT_ID0"}

BROKEN = {
    "slot-count": (program(slots(count=17)), "17 slots"),
    "slot-type": (program(get(slots(), 0, tile(valid="7x8"))), "v_row=7"),
    "slot-range": (program(get(slots(), 2)), "no slot 2 among 2"),
    "slot-dtype": (program(slots(tile("8x32", "e4m3"))), "f8E4M3FN"),
    "slot-source": (
        parse("func.func private @f(%m: !pto.multi_tile_buf<vec, 8x8xf32, count=2>) { return }"),
        "takes a multi-tile",
    ),
    "tile-unassigned": (program(op("tabs", src=op("declare_tile", VEC), dst=VEC)), "pto.tabs uses"),
    "handle-resized": (
        program(
            op(TILE_SELECT, OPEN, condition=I1, lhs=_RESIZED, rhs=OPEN),
            op("set_validshape", src=_RESIZED, valid_row=2, valid_col=2),
        ),
        "later set_validshape",
    ),
    "event-pipe": (program(op("record_event", None, _ONE_PIPE)), "both run on PIPE_V"),
    "event-array": (program(op("declare_eventid_array", EventArray(0))), "no element"),
    "event-range": (program(op("eventid_array_get", INDEX, src=_IDS, index=2)), "index is 2"),
    "tsync-operand": (program(op("tsync", src=VEC)), "waits for events"),
    "buffer-id": (token(buf_id=32), "32 is outside"),
    "buffer-form": (token(arch="a3"), "on a3"),
    "buffer-pipe": (token("PIPE_V"), "not PIPE_V"),
}

SOUND = {
    "the last of sixteen slots": program(get(slots(count=16), 15)),
    "slots can end where their space does": program(slots(count=3, addr=192 * 1024 - 3 * 256)),
    "the last buffer id": token(buf_id=31),
}
