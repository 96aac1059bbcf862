"""Matrices that cores hand over in global memory, ordered by a cross-core flag or by `syncall`."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ptofuzz.programs.edit.meetings import CORE_STRIDE
from ptofuzz.programs.generate import operands, sizes, tiles, transfers, windows
from ptofuzz.programs.generate.builder import ONE, ZERO, Size, Valid
from ptofuzz.programs.generate.cores import entries, work
from ptofuzz.programs.generate.cores.builder import HIGHEST_FLAG, SpanBuilder
from ptofuzz.programs.generate.cores.entries import Entry
from ptofuzz.programs.generate.data import RUNS
from ptofuzz.programs.generate.recipes import cube
from ptofuzz.programs.generate.weights import cores as weights
from ptofuzz.programs.generate.windows import Axis, Plan
from ptofuzz.programs.tile_types import along
from ptoir.cores import KINDS, Kind
from ptoir.ir import Value
from ptoir.rings import Direction
from ptoir.types import F32, I32, Pointer

_STORE_PIPES = {"cube": "PIPE_FIX", "vector": "PIPE_MTE3"}
_LOAD_PIPE = "PIPE_MTE2"
_MOST_PENDING = 15
"""What a flag can count."""
_SECOND_LANE = 16
"""On a5, what the cube adds to an id to reach lane 1."""
_WORKSPACE_WORDS = 16
_CORE_TYPES: dict[tuple[Kind, ...], str] = {KINDS: "mix", ("vector",): "aiv_only", ("cube",): "aic_only"}


def hand_over(b: SpanBuilder) -> None:
    """One core stores a matrix, and another loads it once they have met."""
    has_flags = b.next_flag < HIGHEST_FLAG and b.syntax.has(
        "named-flags" if b.arch == "a5" else "cross-flags"
    )
    if b.syntax.has("syncall") and (not has_flags or b.uses("syncall")):
        b.choices.pick((_across_kinds_by_syncall, _among_lanes, _among_cubes))(b)
    elif has_flags:
        _by_flag(b)
    if b.arch == "a3" and b.next_flag <= HIGHEST_FLAG and b.uses("block-flags"):
        _meet_own_kind(b)


def _entry(b: SpanBuilder, direction: Direction) -> Entry:
    element = entries.pick_element(b, direction)
    is_unsplit = direction == "c2v" and b.chance("both-lanes-read-all")
    split = 0 if is_unsplit else b.choices.pick(weights.SPLITS)
    return entries.plan(b, direction, (element, element), split, None, is_whole=True)


def _window(b: SpanBuilder, pointer: Value, entry: Entry, kind: Kind, trip: Size) -> Value:
    """Return a core's part of the matrix that a buffer has for a trip."""
    rows, cols = entry.shape
    corner: Valid = (
        (Size(0, trip.high * rows, b.arith("muli", trip.value, rows)) if trip.value else ZERO),
        ZERO,
    )
    if kind == "vector" and entry.split:
        step = b.arith("muli", b.lane, entry.share_shape[entry.axis])
        start = b.arith("addi", b.index(corner[entry.axis]), step, "start")
        corner = along(corner, entry.axis, Size(0, 0, start))
    height, width = entry.share if kind == "vector" else entry.valid
    all_rows, pitch = Size.of((trip.high + 1) * rows), Size.of(cols)
    planned = Plan("ND", (Axis(height, corner[0], all_rows, pitch), Axis(width, corner[1], pitch, ONE)))
    return windows.partition(b, windows.plain_view(b, pointer, planned), planned)


def _pass(
    b: SpanBuilder,
    direction: Direction,
    entry: Entry,
    pointers: tuple[Value, Value],
    trip: Size,
    meet: Callable[[], None],
) -> None:
    """Store an entry through the first pointer, meet, and load it through the second."""
    producer, consumer = KINDS if direction == "c2v" else KINDS[::-1]
    with b.on(producer), transfers.episode(b):
        made = work.product(b, entry) if producer == "cube" else work.share(b, entry)
        b.emit("pto.tstore", src=tiles.read(b, made), dst=_window(b, pointers[0], entry, producer, trip))
    meet()
    with b.on(consumer):
        source = _window(b, pointers[1], entry, consumer, trip)
        if consumer == "vector":
            tile = tiles.new_vec(b, entry.element, entry.share)
            b.emit("pto.tload", src=source, dst=tiles.write(b, tile, made.estimate))
            return
        with transfers.episode(b):
            mat = tiles.new(b, "mat", entry.element, "NZ", entry.shape)
            b.emit("pto.tload", src=source, dst=tiles.write(b, mat, made.estimate))
            cube.chain(b, mat)


def _by_flag(b: SpanBuilder) -> None:
    """Each trip has bytes of its own, unless a second flag tells the producer that they have been read."""
    direction: Direction = b.choices.pick(("c2v", "v2c"))
    producer, consumer = KINDS if direction == "c2v" else KINDS[::-1]
    entry = _entry(b, direction)
    is_acknowledged = b.scope.slot.high >= _MOST_PENDING or b.chance("acknowledged")
    pointer, trip = b.pointer_of_block(entry.element, "handed"), ZERO if is_acknowledged else b.scope.slot
    ready = partial(_signal, b, (producer, _STORE_PIPES[producer]), (consumer, _LOAD_PIPE))
    _pass(b, direction, entry, (pointer, pointer), trip, ready)
    if is_acknowledged:
        _signal(b, (consumer, _LOAD_PIPE), (producer, _STORE_PIPES[producer]))


def _signal(b: SpanBuilder, sender: tuple[Kind, str], receiver: tuple[Kind, str]) -> None:
    """Raise a new flag on one core's pipe, and wait for it on the other's."""
    is_named = b.arch == "a5" or (b.syntax.has("named-flags") and b.chance("flags-by-block-name"))
    names = ("pto.set_intra_block", "pto.wait_intra_block") if is_named else ("pto.sync.set", "pto.sync.wait")
    number = _new_flag(b)
    for name, (kind, pipe) in zip(names, (sender, receiver), strict=True):
        mode = {"ffts_mode": 2} if not is_named and b.chance("stated-flag-mode") else {}
        for offset in (0, _SECOND_LANE) if (b.arch, kind) == ("a5", "cube") else (0,):
            _flag(b, kind, name, {"pipe": pipe, **mode}, number + offset)


def _new_flag(b: SpanBuilder) -> int:
    if b.arch == "a3":
        b.set_flag_base()
    b.next_flag += 1
    return b.next_flag - 1


def _flag(b: SpanBuilder, kind: Kind, name: str, attrs: dict[str, object], number: int) -> None:
    with b.on(kind):
        if b.uses("runtime-flag-ids"):
            b.emit(name, (), attrs, flag=sizes.at_run_time(b, [number] * RUNS, "id"))
        else:
            b.emit(name, (), attrs | {"flag_id": number})


def _meet_own_kind(b: SpanBuilder) -> None:
    """All cores of one kind meet. That is only documented, so no data relies on it."""
    if b.syntax.has("named-flags"):
        kind, number = b.choices.pick(KINDS), _new_flag(b)
        _flag(b, kind, "pto.set_cross_block", {"pipe": _STORE_PIPES[kind]}, number)
        _flag(b, kind, "pto.wait_cross_block", {"pipe": _LOAD_PIPE}, number)


def _syncall(b: SpanBuilder, kinds: tuple[Kind, ...]) -> None:
    attrs, given = {"mode": "hard", "core_type": _CORE_TYPES[kinds]}, {}
    if b.uses("soft-syncall"):
        attrs["mode"] = "soft"
        zeros = [np.zeros(_WORKSPACE_WORDS, np.int32)] * RUNS
        given["workspace"] = b.argument(Pointer(I32), zeros, "workspace")
        blocks = b.blocks if b.uses("several-blocks") else b.constant(1)
        count = b.arith("muli", blocks, sum(2 if kind == "vector" else 1 for kind in kinds))
        given["used_cores"] = b.define("arith.index_cast", I32, "cores", src=count)
    for kind in kinds:
        with b.on(kind):
            b.emit("pto.syncall", (), attrs, **given)


def _parts(b: SpanBuilder, whole: Value, own: Value, count: Value) -> tuple[Value, Value]:
    """Return the part of a buffer that has this core's number, and the next one round."""
    following = b.arith("remsi", b.arith("addi", own, 1), count, "next")
    first, second = (b.moved(whole, b.arith("muli", each, CORE_STRIDE)) for each in (own, following))
    return first, second


def _of_blocks(b: SpanBuilder, entry: Entry) -> tuple[Value, Value]:
    whole = b.argument(Pointer(entry.element), None, "handed")
    return _parts(b, whole, b.block, b.blocks) if b.uses("several-blocks") else (whole, whole)


def _across_kinds_by_syncall(b: SpanBuilder) -> None:
    direction: Direction = b.choices.pick(("c2v", "v2c"))
    entry = _entry(b, direction)
    _pass(b, direction, entry, _of_blocks(b, entry), b.scope.slot, partial(_syncall, b, KINDS))


def _among_cubes(b: SpanBuilder) -> None:
    """The cube of the next block multiplies what this one made."""
    entry = entries.plan(b, "c2v", (F32, F32), 0, None, is_whole=True)
    own, following = _of_blocks(b, entry)
    with b.on("cube"), transfers.episode(b):
        acc = work.product(b, entry)
        b.emit("pto.tstore", src=acc.value, dst=_window(b, own, entry, "cube", b.scope.slot))
        _syncall(b, ("cube",))
        mat = tiles.new(b, "mat", F32, "NZ", entry.shape)
        source = _window(b, following, entry, "cube", b.scope.slot)
        b.emit("pto.tload", src=source, dst=tiles.write(b, mat, acc.estimate))
        cube.chain(b, mat)


def _among_lanes(b: SpanBuilder) -> None:
    """Each lane gets a tile from the next, which may be one of another block."""
    own, count = b.lane, b.constant(2)
    if b.uses("several-blocks"):
        own, count = b.arith("addi", b.arith("muli", b.block, 2), b.lane), b.arith("muli", b.blocks, 2)
    with b.on("vector"):
        element = operands.pick_element(b)
        valid = Size.of(sizes.edge(b, 9)), Size.of(sizes.edge(b, 33))
        tile = operands.fill(b, tiles.new_vec(b, element, valid))
        entry = Entry(element, element, (valid[0].high, valid[1].high), valid, 0, valid)
        first, second = _parts(b, b.argument(Pointer(element), None, "handed"), own, count)
        b.emit("pto.tstore", src=tiles.read(b, tile), dst=_window(b, first, entry, "vector", b.scope.slot))
        _syncall(b, ("vector",))
        source, again = _window(b, second, entry, "vector", b.scope.slot), tiles.new_like(b, tile)
        b.emit("pto.tload", src=source, dst=tiles.write(b, again, tile.estimate))
