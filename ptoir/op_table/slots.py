"""The rows of the ops that choose a tile's bytes at run time, and of those that order pipes by hand."""

from ptoir.op_table.columns import ALONE, ALWAYS, OWN_RECIPE, Effect, Row, Spelling, Usage, rows
from ptoir.op_table.words import EVENTS, PIPES, SYNC_OP_TYPES, TILE_SELECT

_ALLOC = Spelling("views", "addr?:i64 valid_row?:index valid_col?:index -> slots", {})
_SLOT = Spelling("views", "src:slots slot:index -> tile", {})
_SELECT = Spelling("views", "condition:i1 lhs:tile rhs:tile -> tile", {})
_DECLARE = Spelling("views", "-> tile", {})
_ASSIGN = Spelling("views", "src:tile addr:i64 -> tile", {})

_IDS = Spelling("array", "-> events", {})
_IDS_GET = Spelling("array", "src:events index:index -> index", {})
_IDS_SET = Spelling("array", "dst:events index:index value:index", {})

_EVENT = Spelling("control", "", {"src_op": SYNC_OP_TYPES, "dst_op": SYNC_OP_TYPES, "event_id": EVENTS})
_BARRIER = Spelling("control", "", {"op_type": SYNC_OP_TYPES})
_FLAG = Spelling("control", "event:index", {"src_pipe": PIPES, "dst_pipe": PIPES})
_TSYNC = Spelling("control", "src*:tile|window", {})
# `buf_id` and `buf_mode` are ints. The text calls the second `mode`, and it is absent if 0.
_TOKEN = Spelling("control", "", {"op_type": (*SYNC_OP_TYPES, *PIPES), "buf_id": (), "buf_mode": ()})
_RUN_TIME_TOKEN = Spelling("control", "id:index", {"op_type": (*SYNC_OP_TYPES, *PIPES), "buf_mode": ()})


def _rows(names: str, spelling: Spelling, effect: Effect, form: str | None) -> list[Row]:
    return rows(names, spelling, Usage(effect, "none", "none", "one", "none"), form, ALONE, OWN_RECIPE)


ROWS = (
    _rows("pto.alloc_multi_tile", _ALLOC, "declares", "multi-tiles"),
    _rows("pto.multi_tile_get", _SLOT, "views", "multi-tiles"),
    _rows(TILE_SELECT, _SELECT, "chooses", "tile-select"),
    _rows("pto.declare_tile", _DECLARE, "declares", ALWAYS),
    _rows("pto.tassign", _ASSIGN, "rebinds", ALWAYS),
    _rows("pto.declare_eventid_array", _IDS, "declares", ALWAYS),
    _rows("pto.eventid_array_get", _IDS_GET, "reads", ALWAYS),
    _rows("pto.eventid_array_set", _IDS_SET, "updates", ALWAYS),
    _rows("pto.record_event pto.wait_event", _EVENT, "synchronizes", ALWAYS),
    _rows("pto.barrier_sync", _BARRIER, "synchronizes", ALWAYS),
    _rows("pto.set_flag_dyn pto.wait_flag_dyn", _FLAG, "synchronizes", ALWAYS),
    _rows("pto.tsync", _TSYNC, "synchronizes", ALWAYS),
    _rows("pto.get_buf pto.rls_buf", _TOKEN, "synchronizes", ALWAYS),
    _rows("pto.get_buf_dyn pto.rls_buf_dyn", _RUN_TIME_TOKEN, "synchronizes", "buffer-id-operands"),
)
