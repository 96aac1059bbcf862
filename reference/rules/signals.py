"""Flags between cores, `syncall`, and the transfers and signals between ranks."""

import math
from collections.abc import Iterator

from ptoir.ir import Op
from ptoir.pairs import CROSS_SETS, CROSS_WAITS
from ptoir.types import I32, Arch, Pointer, View
from reference.geometry.rings import FLAG_IDS, LANES
from reference.geometry.tiles import layout
from reference.rules.dtypes import elements
from reference.rules.facts import Facts
from reference.rules.rule import first_of, is_below, op_rule, pto, types_of
from reference.rules.transfers import ATOMIC_ELEMENTS

CROSS_FLAGS = (*CROSS_SETS, *CROSS_WAITS)
COPIES = pto("comm.tput comm.tget")
SIGNALS = pto("comm.tnotify comm.twait comm.ttest")
WORKSPACE = 16
"""The `i32` elements that a soft `syncall` is given."""
_SIGNALLING_PIPES = tuple(f"PIPE_{pipe}" for pipe in ("FIX", "MTE1", "MTE2", "MTE3", "V"))
_COPIED_ELEMENTS = elements("8 16 32 64 f16 bf16 f32")


def is_by_lane(op: Op, arch: Arch) -> bool:
    """Return whether a flag joins the cube to a single lane, and its wait holds only one pipe."""
    return arch == "a5" and op.name.endswith("intra_block")


def flag_count(op: Op, arch: Arch) -> int:
    return FLAG_IDS * (LANES if is_by_lane(op, arch) else 1)


def flag_mode(op: Op) -> int:
    """Return who meets at a flag: 0 all cores of one kind, 1 a block's lanes, 2 its cube and its lanes."""
    return 0 if op.name.endswith("cross_block") else int(op.attrs.get("ffts_mode", 2))


def _is_checked(op: Op, arch: Arch) -> bool:
    """Return whether ptoas looks at a flag's id and pipe."""
    return arch == "a5" or not op.name.startswith("pto.sync.")


def _flag_faults(op: Op, arch: Arch) -> Iterator[str]:
    if not 0 <= op.attrs.get("flag_id", 0) < flag_count(op, arch):
        yield f"the id {op.attrs['flag_id']} is outside 0..{flag_count(op, arch) - 1}"
    if op.attrs["pipe"] not in _SIGNALLING_PIPES and (_is_checked(op, arch) or op.name in CROSS_SETS):
        yield f"{op.attrs['pipe']} takes no flag between cores"


@op_rule("cross-flag", "hard", "A flag between cores has an id, a pipe and a mode", CROSS_FLAGS)
@first_of
def cross_flag(op: Op, facts: Facts) -> Iterator[str]:
    if op.attrs.get("ffts_mode", 0) not in range(1 if op.name == "pto.set_cross_block" else 3):
        yield f"it has no ffts_mode {op.attrs['ffts_mode']}"
    if _is_checked(op, facts.arch):
        yield from _flag_faults(op, facts.arch)


@op_rule("cross-flag-form", "open", "A flag between cores is one that the sources describe", CROSS_FLAGS)
@first_of
def cross_flag_form(op: Op, facts: Facts) -> Iterator[str]:
    if not _is_checked(op, facts.arch):
        yield from _flag_faults(op, facts.arch)
    if facts.arch == "a5" and op.name == "pto.sync.set" and flag_mode(op) == 2:
        yield "mode 2 is not established on a5, which has set_intra_block"


@op_rule("ffts-base", "policy", "On a3 a function with flags between cores has `set_ffts`", CROSS_FLAGS)
def ffts_base(op: Op, facts: Facts) -> str | None:
    is_missing = facts.arch == "a3" and not any(each.name == "pto.set_ffts" for each in facts.ops)
    return f"@{facts.function.name} has no pto.set_ffts" if is_missing else None


@op_rule("ffts-pointer", "hard", "`set_ffts` takes a pointer to words or bytes", pto("set_ffts"))
def ffts_pointer(op: Op, facts: Facts) -> str | None:
    is_right = op["src"].pointer.element in elements("8 64")
    return None if is_right else f"it takes a pointer to i64 or i8: {types_of(op, 'src')}"


@op_rule("syncall-operands", "hard", "Only a soft `syncall` has a workspace, of 64 bytes", pto("syncall"))
@first_of
def syncall_operands(op: Op, facts: Facts) -> Iterator[str]:
    if (op.attrs["mode"] == "soft") != bool(op.operands):
        yield "it must have a workspace exactly when it is soft"
    if op.operands and isinstance(workspace := op["workspace"].type, Pointer | View):
        if workspace.element not in elements("32") or getattr(workspace, "space", "gm") != "gm":
            yield f"the workspace is not i32 in gm: {types_of(op, 'workspace')}"
        shape = workspace.shape if isinstance(workspace, View) else (None,)
        if None not in shape and math.prod(extent or 0 for extent in shape) < WORKSPACE:
            yield f"the workspace has fewer than {WORKSPACE} elements: {types_of(op, 'workspace')}"


@op_rule("remote-operands", "hard", "A copy between ranks has one shape and one element type", COPIES)
@first_of
def remote_operands(op: Op, facts: Facts) -> Iterator[str]:
    src, dst, stage = op["src"].view, op["dst"].view, op["tmp"].tile
    if (src.shape, src.element) != (dst.shape, dst.element):
        yield f"its two sides differ: {types_of(op, 'src', 'dst')}"
    if any(is_below(extent, 1) for extent in src.shape):
        yield f"it copies nothing: {types_of(op, 'src')}"
    if None in src.shape and not (src.is_partition and dst.is_partition):
        yield "only a window may have a `?`"
    if (stage.loc, stage.element) != ("vec", src.element):
        yield f"it passes through a vec tile of {src.element}, and not through {stage}"
    if "scratch" in op.roles and op["scratch"].type != stage:
        yield f"its two tiles differ: {types_of(op, 'tmp', 'scratch')}"
    if op.attrs.get("atomicType") == "atomic_add" and src.element not in ATOMIC_ELEMENTS:
        yield f"there is no atomic addition of {src.element}"


@op_rule("remote-form", "open", "A copy between ranks goes by rows", COPIES)
@first_of
def remote_form(op: Op, facts: Facts) -> Iterator[str]:
    if layout(op["tmp"].tile) != "ND":
        yield f"a copy through {op['tmp'].tile} is not established"
    if op["src"].view.element not in _COPIED_ELEMENTS:
        yield f"a copy of {op['src'].view.element} is not established"


@op_rule("signal-operands", "hard", "A signal is `i32` of a known shape", SIGNALS)
def signal_operands(op: Op, facts: Facts) -> str | None:
    signal = op.operands[0].view
    if signal.element != I32 or op["value"].type not in elements("32"):
        return f"a signal and its value are i32, and not {signal.element} and {op['value'].type}"
    return f"{signal} has no fixed, positive shape" if any((n or 0) < 1 for n in signal.shape) else None
