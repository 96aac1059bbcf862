"""Whether garbage in tiles reaches global memory, found by running a launch with different garbage."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from compiler.results import Cause, GarbageRead, Run, RunSites
from compiler.runner.standalone.tokens import Site
from compiler.runner.wire import Manner
from ptoir.launch import Buffer

# runtime/garbage.cpp has the same numbers.
_REPEATED, _MIXED = 0x100, 1
_ZEROS = Manner(fill=_REPEATED, dirty_readers=1 << 30)
_FILLS = (
    _REPEATED | 0xFF,  # NaN, which no product hides; -1, and the greatest unsigned number.
    _MIXED,  # It does not cancel against itself, and equals what it is compared with.
    _REPEATED | 0x7B,  # Near the top of every signed type, so it wins a maximum.
    _REPEATED | 0xFB,  # Near the bottom of every float.
    _REPEATED | 0x80,  # Near the bottom of every signed integer.
)


@dataclass(frozen=True, slots=True)
class Leak:
    argument: int
    offset: int
    """Of the first byte that depends on what `reader` read. Both are -1 if there is a `trap`."""
    count: int
    """How many bytes of that argument differed with some fill. Still more may depend on garbage."""
    cause: Cause
    reader: Site | None
    """The first call that read garbage which matters, or None if the kernel read it through a pointer."""
    store: Site | None
    source: Site | None
    """The call that left the bytes undefined, unless nothing wrote them."""
    trap: str = ""
    """How the launch ends with some garbage, if that decides whether it finishes."""


def find_leak(run: Callable[[Sequence[Manner]], list[Run]], sites: Sequence[Site]) -> Leak | None:
    """`run` makes the launch once in each manner."""
    (clean,) = run([_ZEROS])
    if clean.status == "hung" or not (_sites(clean).garbage_reads or _sites(clean).lends_pointers):
        return None
    manners = [_ZEROS._replace(fill=fill) for fill in _FILLS]
    dirty = run(manners)
    differing = [pair for pair in zip(manners, dirty, strict=True) if _differs(clean, pair[1])]
    if not differing:
        return None
    manner, worst = differing[0]
    reads = _sites(worst).garbage_reads
    runs = {len(reads): worst}

    def matters(count: int) -> bool:
        (runs[count],) = run([manner._replace(dirty_readers=count)])
        return _differs(clean, runs[count])

    def site(number: int) -> Site | None:
        return sites[number] if number >= 0 else None

    count = bisect_left(range(len(reads)), True, key=matters)
    reader, cause, source = reads[count - 1] if count else GarbageRead(-1, "unwritten", -1)
    if runs[count].status != clean.status:
        stopped = clean if clean.status != "finished" else runs[count]
        trap = stopped.diagnostic or "it does not end"
        return Leak(-1, -1, 0, cause, site(reader), site(_sites(stopped).last), site(source), trap)
    argument, offsets = next(_differences(clean, runs[count]))
    first = int(offsets[0])
    (watched,) = run([manner._replace(dirty_readers=count, watched_argument=argument, watched_offset=first)])
    changed = [
        each for other in (*dirty, watched) for index, each in _differences(clean, other) if index == argument
    ]
    store = site(_sites(watched).watched_store)
    return Leak(
        argument, first, np.unique(np.concatenate(changed)).size, cause, site(reader), store, site(source)
    )


def _sites(run: Run) -> RunSites:
    assert run.sites is not None
    return run.sites


def _differs(clean: Run, dirty: Run) -> bool:
    if dirty.status == "hung":  # It may only be slower.
        return sum(_sites(dirty).reached.values()) > sum(_sites(clean).reached.values())
    return dirty.status != clean.status or next(_differences(clean, dirty), None) is not None


def _differences(clean: Run, dirty: Run) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each argument that differs outside the slots of rings, with the rising offsets."""
    for argument in sorted(clean.buffers.keys() & dirty.buffers.keys()):
        offsets = _differing_bytes(clean.buffers[argument], dirty.buffers[argument])
        for holder, start, size in _sites(clean).rings:
            if holder == argument:
                offsets = offsets[(offsets < start) | (offsets >= start + size)]
        if offsets.size:
            yield argument, offsets


def _differing_bytes(one: Buffer, other: Buffer) -> np.ndarray:
    parts = [
        start + np.flatnonzero(data != second.read(start, data.size))
        for first, second in ((one, other), (other, one))
        for start, data in first.segments
    ]
    return np.unique(np.concatenate([np.empty(0, np.int64), *parts]))
