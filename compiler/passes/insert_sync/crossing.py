"""How an op that meets another core is ordered within its own.

A signal releases only what its pipe has done, and on a5 a wait holds only its pipe. So each counts as a
write, on that pipe, of all that the other core may touch because of it.
"""

from collections.abc import Iterable, Iterator

from compiler.flow import Flow
from compiler.passes.insert_sync.pipes import ALL, SPELLINGS, Pipe
from compiler.passes.insert_sync.spans import Span, Spans
from compiler.passes.insert_sync.steps import Access
from compiler.passes.lower_rings import DIRECTION_OF_ENTRY
from ptoir.ir import Op
from ptoir.pairs import CROSS_SETS, CROSS_WAITS
from ptoir.rings import STEP, has_global_entries
from ptoir.types import Tile

_SIGNALS = ("pto.comm.tnotify", "pto.comm.twait", "pto.comm.ttest")
CROSSINGS = frozenset({*STEP, *CROSS_SETS, *CROSS_WAITS, *_SIGNALS})


def _on(pipe: Pipe, spans: Iterable[Span], writes: bool = True) -> Iterator[Access]:
    return (Access(pipe, *span, writes) for span in spans)


def _of_entry(flow: Flow, spans: Spans, op: Op) -> Iterator[Access]:
    init, direction, step = flow.definitions[op["ring"]], op.attrs[DIRECTION_OF_ENTRY], STEP[op.name]
    slots, to_lanes = spans.of_slots(init, direction), direction == "c2v"
    if step in ("alloc", "push"):
        pipe = Pipe.FIX if to_lanes else Pipe.MTE3
        if has_global_entries(init):
            yield from _on(pipe, slots)
        for tile in (value for value in op.operands if isinstance(value.type, Tile)):
            yield from _on(pipe, spans.of(tile), writes=False)
    elif "gm" not in init.roles:
        yield from _on(Pipe.V if to_lanes else Pipe.MTE1, slots)
    elif step == "pop":
        yield from _on(Pipe.MTE2, slots)
    elif has_global_entries(init):
        yield from _on(Pipe.MTE1 if flow.arch == "a5" and not to_lanes else Pipe.MTE2, slots)


def crossing_accesses(flow: Flow, spans: Spans, op: Op) -> Iterator[Access]:
    """For an op in `CROSSINGS`."""
    if op.name in STEP:
        return _of_entry(flow, spans, op)
    if op.name == "pto.comm.tnotify":
        return _on(Pipe.S, spans.shared)
    if op.name in _SIGNALS:
        return _on(Pipe.S, spans.of(op["src"]), writes=False)
    holds_one_pipe = op.name == "pto.wait_intra_block" and flow.arch == "a5"
    if op.attrs["pipe"] != ALL and (op.name in CROSS_SETS or holds_one_pipe):
        return _on(Pipe(SPELLINGS.index(op.attrs["pipe"])), spans.shared)
    return iter(())
