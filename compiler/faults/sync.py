"""Faults in sync insertion: each leaves two ops that touch the same bytes unordered."""

from collections.abc import Iterable
from functools import partial

from compiler.faults.fault import Fault, Plant, with_pass
from compiler.flow import DATA_OPS
from compiler.passes.insert_sync import Synchronizer, insert_sync
from compiler.passes.insert_sync.pipes import Pipe
from compiler.passes.insert_sync.schedule import Schedule
from compiler.passes.insert_sync.spans import ANYWHERE, Span, Spans
from compiler.passes.insert_sync.steps import Access, Step
from ptoir.ir import Op, Value
from ptoir.types import LOCS, Tile


def _with(synchronizer: type[Synchronizer]) -> Plant:
    return with_pass("insert-sync", partial(insert_sync, synchronizer=synchronizer))


class _LoopsAlwaysRun(Synchronizer):
    def loop(self, op: Op) -> Step:
        step = super().loop(op)
        routes = {(pipe, access.pipe) for access in step.accesses for pipe in access.follows}
        return step._replace(orders=tuple(sorted(routes)))


class _SingleLap(Schedule):
    def conflicts(self, place: int, since: int) -> list[tuple[int, Access, Access]]:
        return [] if since else super().conflicts(place, since)


class _NoBackEdges(Synchronizer):
    schedule_type = _SingleLap


class _BlindToElse(Synchronizer):
    def branch(self, op: Op) -> Step:
        step = super().branch(op)
        first_arm = {
            a[:5] for inner in op.regions[0].walk() if inner.name in DATA_OPS for a in self.accesses(inner)
        }
        return step._replace(accesses=tuple(access for access in step.accesses if access[:5] in first_arm))


class _NoFallback(Schedule):
    def run_out(self, place: int) -> None:
        pass


class _RunsOutSilently(Synchronizer):
    schedule_type = _NoFallback


class _VectorInOrder(Schedule):
    def conflicts(self, place: int, since: int) -> list[tuple[int, Access, Access]]:
        found = super().conflicts(place, since)
        return [(time, old, new) for time, old, new in found if not old.pipe == new.pipe == Pipe.V]


class _NoVectorBarriers(Synchronizer):
    schedule_type = _VectorInOrder


class _StartsOnly(Spans):
    def of(self, value: Value) -> tuple[Span, ...]:
        if not isinstance(value.type, Tile):
            return super().of(value)
        spans = [span for root in self.flow.roots(value) for span in Spans.of(self, root)]
        return tuple(span if span[1:] == ANYWHERE else span._replace(end=span.start + 1) for span in spans)


class _ComparesStarts(Synchronizer):
    spans_type = _StartsOnly


class _BlindToFp(Synchronizer):
    def accesses(self, op: Op) -> Iterable[Access]:
        return () if "fp" in op.roles else super().accesses(op)


class _BlindToGlobalMemory(Synchronizer):
    def accesses(self, op: Op) -> Iterable[Access]:
        return [access for access in super().accesses(op) if access.memory in LOCS]


class _ScalingOnMte1(Synchronizer):
    def pipe(self, op: Op) -> Pipe:
        return Pipe.MTE1 if op.name == "pto.tmov" and op["dst"].tile.loc == "scaling" else super().pipe(op)


FAULTS = (
    Fault(
        "loop-assumed-to-run",
        "The flags in a loop count as order after it, though it may not run",
        _with(_LoopsAlwaysRun),
    ),
    Fault("back-edge-unsynced", "No flag orders one iteration with the next", _with(_NoBackEdges)),
    Fault(
        "else-arm-unsynced",
        "What only the else arm touches is not ordered with the ops around the branch",
        _with(_BlindToElse),
    ),
    Fault("ids-exhausted", "When the eight event ids run out, no barrier stands in", _with(_RunsOutSilently)),
    Fault(
        "vector-barrier-dropped",
        "No barrier stands between two vector ops on a3, as if it were a5",
        _with(_NoVectorBarriers),
    ),
    Fault(
        "overlap-needs-same-start",
        "Two allocations share memory only if they start at the same address",
        _with(_ComparesStarts),
    ),
    Fault("fp-op-unsynced", "An op with an fp operand is ordered with nothing", _with(_BlindToFp)),
    Fault(
        "gm-unsynced", "Ops are ordered by their tiles, but not by global memory", _with(_BlindToGlobalMemory)
    ),
    Fault(
        "scaling-move-on-mte1",
        "A move into a scaling tile is waited for on MTE1, not FIX",
        _with(_ScalingOnMte1),
    ),
)
