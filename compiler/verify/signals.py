"""Rules on flags and barriers between cores, and on the transfers and signals between ranks."""

from compiler.flow import COPIES, Flow
from compiler.rings import FLAG_IDS
from compiler.verify.rule import Rules, elements, mismatch, pto
from compiler.windows import exceeds, product
from ptoir.ir import Op
from ptoir.pairs import CROSS_SETS, CROSS_WAITS
from ptoir.types import I32, Pointer, View, element_of

RULES = Rules()

WORKSPACE_WORDS = 16
_SIGNALLING_PIPES = tuple(f"PIPE_{pipe}" for pipe in ("FIX", "MTE1", "MTE2", "MTE3", "V"))


@RULES.add("cross-flag", *CROSS_SETS, *CROSS_WAITS)
def _flag(flow: Flow, op: Op) -> str | None:
    most = 0 if op.name == "pto.set_cross_block" else 2
    if not 0 <= (mode := op.attrs.get("ffts_mode", 0)) <= most:
        return f"expects an ffts_mode in 0..{most}, but got {mode}"
    if flow.arch == "a3" and op.name.startswith("pto.sync."):
        return None
    # a5's cube has a second row of ids for lane 1.
    count = FLAG_IDS * (2 if flow.arch == "a5" and op.name.endswith("_intra_block") else 1)
    if not 0 <= (id := op.attrs.get("flag_id", 0)) < count:
        return f"expects an id in 0..{count - 1}, but got {id}"
    return None if op.attrs["pipe"] in _SIGNALLING_PIPES else f"cannot signal on {op.attrs['pipe']}"


@RULES.add("ffts-pointer", "pto.set_ffts")
def _ffts(flow: Flow, op: Op) -> str | None:
    pointer = op["src"].pointer
    return (
        None if pointer.element in elements("8 64") else f"expects a pointer to i8 or i64, but got {pointer}"
    )


@RULES.add("syncall-operands", "pto.syncall")
def _syncall(flow: Flow, op: Op) -> str | None:
    if op.attrs["mode"] == "hard":
        return "takes no operands in the hard mode" if op.operands else None
    if (workspace := op.get("workspace")) is None:
        return "expects a workspace in the soft mode"
    type = workspace.type
    is_elsewhere = isinstance(type, Pointer) and type.space != "gm"
    is_small = isinstance(type, View) and exceeds(WORKSPACE_WORDS, product(*type.shape))
    if is_elsewhere or is_small or element_of(type) not in elements("32"):
        return f"expects a workspace of {WORKSPACE_WORDS} i32 in gm, but got {type}"
    return None


@RULES.add("remote-operands", *COPIES)
def _copy(flow: Flow, op: Op) -> str | None:
    source, target, tile = op["src"].view, op["dst"].view, op["tmp"].tile
    if (source.shape, source.element) != (target.shape, target.element):
        return mismatch(op, "src", "dst", "shape and element type")
    if any(exceeds(1, extent) for extent in source.shape):
        return f"expects positive extents, but got {source}"
    if None in source.shape and not (source.is_partition and target.is_partition):
        return f"takes a '?' only in windows, but got {source} and {target}"
    if (tile.loc, tile.element) != ("vec", source.element):
        return f"expects a vec tile of {source.element} to pass the data through, but got {tile}"
    if any(second.type != tile for second in op.all("scratch")):
        return f"expects both tiles to have one type, but got {tile} and {op['scratch'].type}"
    is_atomic = op.attrs.get("atomicType") == "atomic_add"
    if is_atomic and source.element not in elements("i8 i16 i32 f16 bf16 f32"):
        return f"cannot add {source.element} atomically"
    return None


@RULES.add("signal-operands", *pto("comm.tnotify comm.twait comm.ttest"))
def _signal(flow: Flow, op: Op) -> str | None:
    signal, value = (op.get("src") or op["dst"]).view, op["value"].scalar
    if signal.element != I32 or any((extent or 0) < 1 for extent in signal.shape):
        return f"expects a signal of i32 with a static shape, but got {signal}"
    return None if value in elements("32") else f"expects a value of 32 bits, but got {value}"
