"""Ranks in a circle: each copies a matrix to the next or from it, and they tell each other by signals."""

import operator

from ptofuzz.programs.generate import data, operands, scalars, sizes, tiles, transfers, windows
from ptofuzz.programs.generate.builder import ONE, ZERO, Size, whole
from ptofuzz.programs.generate.cores.builder import SpanBuilder
from ptofuzz.programs.generate.data import RUNS
from ptofuzz.programs.generate.estimates import propagate
from ptofuzz.programs.generate.recipes import cube
from ptofuzz.programs.generate.weights import cores as weights
from ptofuzz.programs.generate.windows import Axis, Plan
from ptofuzz.programs.tile_types import whole as whole_tile
from ptoir.ir import Value
from ptoir.launch import RANKS
from ptoir.op_table.words import COMPARE_MODES
from ptoir.types import BF16, F16, F32, I1, I8, I16, I32, I64, INDEX, Pointer, Scalar
from reference.geometry.tiles import BLOCK
from reference.inputs import Integers
from reference.inputs.styles import RankContext

_PASSING = {"ge": 1, "eq": 1, "gt": 0, "ne": 0}
"""The numbers against which a signal compares true once it has been raised, and not before."""
_LINE_WORDS = 16
_SMALL_NUMBERS = [data.uniform(cube.SMALL).contents] * RUNS
_SUM_OF_TWO = propagate(operator.add, cube.SMALL, cube.SMALL)


class Circle:
    """The ranks of a launch, as the models find them: through a context of each rank's own."""

    def __init__(self, b: SpanBuilder) -> None:
        self._b, self._count = b, b.choices.pick(weights.RANK_COUNTS)
        b.launch[RANKS] = [self._count] * RUNS
        self._context = b.argument(Pointer(I64), [RankContext()] * RUNS, "context")
        with b.at_the_start():
            low_half = b.define(
                "arith.trunci", I32, "rank", src=self._word(b.constant(RankContext.RANK_WORD))
            )
            self._rank = b.define("arith.index_cast", INDEX, "rank", src=low_half)

    def _word(self, at: Value) -> Value:
        return self._b.define("pto.load_scalar", I64, "word", src=self._context, offset=at)

    def _of_peer(self, pointer: Value, step: int) -> Value:
        """Return the same place in the window of the rank that is so many further on."""
        b = self._b
        if not step:
            return pointer
        peer = b.arith("remsi", b.arith("addi", self._rank, step % self._count), self._count, "peer")
        theirs, ours = (
            self._word(b.arith("addi", each, RankContext.FIRST_BASE)) for each in (peer, self._rank)
        )
        elements = b.arith("divsi", b.arith("subi", theirs, ours), pointer.pointer.element.size)
        return b.moved(pointer, b.define("arith.index_cast", INDEX, "remote", src=elements))

    def exchange(self) -> None:
        """Put or store a matrix to the next rank, or get one from it, and load what has come."""
        b = self._b
        with b.on("vector"):
            step, way = int(not b.chance("own-rank")), b.choices.pick(weights.WAYS_TO_A_PEER)
            element = operands.pick_element(b, (F32, F16, BF16, I32, I16, I8))
            shape = sizes.edge(b, 9), BLOCK // element.size * b.choices.between(1, 4)
            inbox = b.pointer(element, _SMALL_NUMBERS, "inbox")
            if way == "store":
                self._store(self._of_peer(inbox, step), shape)
            else:
                self._copy(inbox, shape, step, is_fetched=way == "get")
            if way != "get" and step:
                self._signal(step)
            arrived = tiles.write(b, tiles.new_vec(b, element, whole(shape)), _SUM_OF_TWO)
            b.emit("pto.tload", src=_window(b, inbox, shape), dst=arrived)

    def _copy(self, inbox: Value, shape: tiles.Shape, step: int, *, is_fetched: bool) -> None:
        b, element = self._b, inbox.pointer.element
        outbox = b.pointer(element, _SMALL_NUMBERS, "outbox")
        if b.chance("stored-before-copy"):
            self._store(outbox, shape)
        if is_fetched and step:
            self._signal(-step)
        source = _window(b, self._of_peer(outbox, step * is_fetched), shape)
        target = _window(b, self._of_peer(inbox, step * (not is_fetched)), shape)
        attrs = {"atomicType": "atomic_add"} if not is_fetched and b.chance("added-to-peer") else {}
        name = "pto.comm.tget" if is_fetched else "pto.comm.tput"
        b.emit(name, (), attrs, dst=target, src=source, **_staging(b, element, shape))
        if not (is_fetched and step) and b.chance("overwritten-after-copy"):
            self._store(outbox, shape)

    def _store(self, pointer: Value, shape: tiles.Shape) -> None:
        b = self._b
        tile = transfers.load(
            b, tiles.new_vec(b, pointer.pointer.element, whole(shape)), data.uniform(cube.SMALL)
        )
        b.emit("pto.tstore", src=tiles.read(b, tile), dst=_window(b, pointer, shape))

    def _signal(self, step: int) -> None:
        """Tell the rank so many further on that all stores so far are done, and wait to be told the same."""
        b = self._b
        signals = b.pointer(I32, [Integers(0, 0)] * RUNS, "signals")
        fence = b.choices.pick(weights.FENCES if b.syntax.has("cache-ops") else ("barrier",))
        if fence != "fence":
            b.emit("pto.barrier", (), {"pipe": "PIPE_ALL"})
        if fence != "barrier":
            b.emit("pto.fence.barrier_all", (), {"scope": "gm"})
        notify = {"notifyOp": "set" if b.chance("signal-set") else "atomic_add"}
        theirs = _window(b, self._of_peer(signals, step), (1, 1), _LINE_WORDS)
        b.emit("pto.comm.tnotify", (), notify, dst=theirs, value=scalars.among(b, I32, [1] * RUNS))
        ours, test = _window(b, signals, (1, 1), _LINE_WORDS), b.choices.pick(list(_PASSING))
        b.emit("pto.comm.twait", (), {"cmp": test}, src=ours, value=b.constant(_PASSING[test], I32))
        if b.syntax.has("cache-ops"):
            b.emit("pto.cmo.cacheinvalid", (), {"space": "gm"})
        if b.chance("signal-tested"):  # Nothing changes the signal any more, so any test has one answer.
            attrs, against = {"cmp": b.choices.pick(COMPARE_MODES)}, b.constant(b.choices.between(0, 2), I32)
            scalars.store(b, b.define("pto.comm.ttest", I1, "is_set", attrs, src=ours, value=against))


def _window(b: SpanBuilder, pointer: Value, shape: tiles.Shape, pitch: int = 0) -> Value:
    """Return the rows that a buffer has for this trip."""
    (rows, cols), trip = shape, b.scope.slot
    start = Size(0, trip.high * rows, b.arith("muli", trip.value, rows, "start")) if trip.value else ZERO
    width = Size.of(pitch or cols)
    down = Axis(Size.of(rows), start, Size.of((trip.high + 1) * rows), width)
    planned = Plan("ND", (down, Axis(Size.of(cols), ZERO, width, ONE)))
    return windows.partition(b, windows.plain_view(b, pointer, planned), planned)


def _staging(b: SpanBuilder, element: Scalar, shape: tiles.Shape) -> dict[str, Value]:
    """Return the tiles that a copy goes through. If they are smaller than the matrix, it goes in pieces."""
    unit = BLOCK // element.size
    rows = b.choices.pick([each for each in range(shape[0], 0, -1) if shape[0] % each == 0])
    cols = b.choices.pick([each for each in range(shape[1], 0, -unit) if shape[1] % each == 0])
    roles = ("tmp", "scratch") if b.chance("two-staging-tiles") else ("tmp",)
    return {role: tiles.allocate(b, whole_tile("vec", element, (rows, cols))).value for role in roles}
