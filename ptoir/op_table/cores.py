"""The rows of the ops that span cores: rings, cross-core flags, and transfers and signals between ranks.

A ring is what upstream calls a pipe. A number or a bool is absent unless written, and an `id` if it is 0.
"""

from ptoir.op_table.columns import ALONE, OWN_RECIPE, Effect, PipeClass, Row, Spelling, Usage, rows
from ptoir.op_table.words import COMPARE_MODES, PIPES
from ptoir.types import LOCS

# `name` is a string, `auto` a bool, and `peer_func` the name of a function.
_RESERVE = Spelling(
    "cores", "-> i32", {"name": (), "size": (), "location": ("gm", *LOCS), "auto": (), "base": ()}
)
_IMPORT = Spelling("cores", "-> i32", {"name": (), "peer_func": ()})

_SIZES = {"dir_mask": (), "slot_size": (), "slot_num": ()}
_BOTH_PAYLOADS = ("req8", "deqf16", "qf322b8_pre", "qs322bf16_pre")
EPILOGUE = {
    "layout": ("nz2nd", "nz2dn", "nz2nz"),
    "quant": (
        *("no_convert", "f32_f16", "f32_bf16"),
        *(f"{mode}_{payload}" for mode in _BOTH_PAYLOADS for payload in ("scalar", "vec")),
        *(f"qf322{element}_pre_scalar" for element in ("f16", "bf16", "hif8", "fp8")),
    ),
    "relu": ("no_relu", "normal_relu"),
}
"""The parts of an `acc_push_epilogue`. An init has all three or none."""
_INIT = Spelling(
    "cores",
    "gm_slot_buffer?:ptr gm_slot_tensor?:view c2v_consumer_buf?:i32 v2c_consumer_buf?:i32",
    {"id": (), **_SIZES, "local_slot_num": (), "nosplit": (), **EPILOGUE},
)
_ENTRY = {"id": (), "split": ()}
# `lane` is what the text calls `aiv_subblockid`.
_LANE = "lane?:i64"
_VALID = "valid_row?:index valid_col?:index"
_QUANT_SCALAR = Spelling("ring", "value:float", {"id": ()})
_QUANT_VECTOR = Spelling("ring", "src:tile", {"id": ()})

# In the lowered form `local` is the consumer's buffer. With both directions it is that of C2V, and
# `peer_local` that of V2C. `frontend_id` is the id of the init that ptoas made it from, even if 0.
_LOWERED = {"flag_base": (), "nosplit": (), **EPILOGUE, "frontend_id": ()}
_THROUGH_GM = Spelling(
    "cores",
    "gm:any local?:any peer_local?:any -> ring",
    {**_SIZES, "local_slot_num": (), **_LOWERED},
)
_DIRECT = Spelling("cores", "local:any peer_local?:any -> ring", {**_SIZES, **_LOWERED})
_SPLIT = {"split": ()}

# The id is the int `flag_id`, or else the operand `flag`.
_FLAG = Spelling("cores", "flag?:index", {"pipe": PIPES, "flag_id": ()})
_FLAG_WITH_MODE = _FLAG._replace(attrs={**_FLAG.attrs, "ffts_mode": ()})
_SYNCALL = Spelling(
    "cores",
    "workspace?:ptr|view|window used_cores?:i32",
    {"mode": ("hard", "soft"), "core_type": ("aiv_only", "aic_only", "mix")},
)

# The data passes through the tile `tmp`, or through that and `scratch` in turn.
_GET = Spelling("remote", "dst:view|window src:view|window tmp:tile scratch?:tile", {})
_PUT = _GET._replace(attrs={"atomicType": ("atomic_none", "atomic_add")})
_NOTIFY = Spelling("cores", "dst:view|window value:int", {"notifyOp": ("atomic_add", "set")})
_WAIT = Spelling("cores", "src:view|window value:int", {"cmp": COMPARE_MODES})
_TEST = _WAIT._replace(operands=f"{_WAIT.operands} -> i1")

_SETS_TABLE = Usage("configures", "several", "rigid", "fixed", "none")
_COPIES = Usage("writes", "several", "rigid", "fixed", "always")


def _rows(names: str, spelling: Spelling, effect: Effect, pipe: PipeClass, form: str) -> list[Row]:
    return rows(names, spelling, Usage(effect, pipe, "none", "fixed", "none"), form, ALONE, OWN_RECIPE)


def _front_end(names: str, operands: str, effect: Effect) -> list[Row]:
    return _rows(names, Spelling("ring", operands, _ENTRY), effect, "several", "rings")


def _lowered(name: str, operands: str, effect: Effect) -> list[Row]:
    return _rows(name, Spelling("ring", operands, _SPLIT), effect, "several", "lowered-rings")


ROWS = (
    _rows("pto.reserve_buffer", _RESERVE, "declares", "none", "rings"),
    _rows("pto.import_reserved_buffer", _IMPORT, "declares", "none", "rings"),
    _rows("pto.aic_initialize_pipe pto.aiv_initialize_pipe", _INIT, "configures", "none", "rings"),
    _front_end("pto.talloc_to_aiv pto.talloc_to_aic", "-> view", "receives"),
    _front_end("pto.tpush_to_aiv", "src:tile|view", "sends"),
    _front_end("pto.tpush_to_aic", f"src:tile|view {_LANE}", "sends"),
    _front_end("pto.tpop_from_aic", f"{_VALID} {_LANE} -> tile|view", "receives"),
    _front_end("pto.tpop_from_aiv", f"{_VALID} -> tile|view", "receives"),
    _front_end("pto.tfree_from_aic pto.tfree_from_aiv", "src?:tile|view", "signals"),
    _rows("pto.set_quant_scalar", _QUANT_SCALAR, "configures", "several", "fixpipe-pushes"),
    rows("pto.set_quant_vector", _QUANT_VECTOR, _SETS_TABLE, "fixpipe-pushes", ALONE, OWN_RECIPE),
    _rows("pto.initialize_l2g2l_pipe", _THROUGH_GM, "configures", "none", "lowered-rings"),
    _rows("pto.initialize_l2l_pipe", _DIRECT, "configures", "none", "lowered-rings"),
    _rows("pto.declare_global", Spelling("views", "-> view", {}), "declares", "none", "lowered-rings"),
    # These two bind a `dst` that `pto.declare_tile` or `pto.declare_global` made.
    _lowered("pto.talloc", "dst:view ring:ring", "receives"),
    _lowered("pto.tpop", f"dst:tile|view ring:ring {_LANE}", "receives"),
    _lowered("pto.tpush", f"src:tile|view ring:ring {_LANE}", "sends"),
    _lowered("pto.tfree", "src?:tile|view ring:ring", "signals"),
    _rows("pto.set_ffts", Spelling("cores", "src:ptr", {}), "configures", "none", "cross-flags"),
    _rows("pto.sync.set pto.sync.wait", _FLAG_WITH_MODE, "signals", "none", "cross-flags"),
    _rows("pto.set_cross_block", _FLAG_WITH_MODE, "signals", "none", "named-flags"),
    _rows("pto.wait_cross_block", _FLAG, "signals", "none", "named-flags"),
    _rows("pto.set_intra_block pto.wait_intra_block", _FLAG, "signals", "none", "named-flags"),
    _rows("pto.syncall", _SYNCALL, "signals", "none", "syncall"),
    rows("pto.comm.tput", _PUT, _COPIES, "ranks", ALONE, OWN_RECIPE),
    rows("pto.comm.tget", _GET, _COPIES, "ranks", ALONE, OWN_RECIPE),
    _rows("pto.comm.tnotify", _NOTIFY, "signals", "none", "ranks"),
    _rows("pto.comm.twait", _WAIT, "signals", "none", "ranks"),
    _rows("pto.comm.ttest", _TEST, "reads", "none", "ranks"),
)
NAMES = frozenset(row.spec.name for group in ROWS for row in group)
