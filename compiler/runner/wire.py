"""The files through which launches reach the host and results return. runtime/host.cpp is the other end."""

import struct
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple, get_args

import numpy as np

from compiler.results import Cause, GarbageRead, Run, RunSites, Status
from ptoir.launch import FIRST_BLOCK, RANK_STRIDE, Argument, Buffer, Launch, Segment

# Body size, unit, is a5, microseconds, argument count; blocks, ranks, rank stride; the block; the starts;
# the manner.
_LAUNCH = struct.Struct("=26q")
_ARGUMENT = struct.Struct("=2qQd")  # buffer size or -1, segment count, integer, real
_SEGMENT = struct.Struct("=2q")  # offset, size
_RECORD = struct.Struct("=3q")  # argument, offset, size
# In the place of an argument. The last record has the status and the diagnostic.
_LAST, _TRACE, _ENTRIES, _PAYLOADS = -1, -2, -3, -4
_EVENTS, _SUMMARY, _VISITS, _READERS, _RINGS, _EXCUSES = -5, -6, -7, -8, -9, -10
_STATUSES: tuple[Status, ...] = get_args(Status)
_CAUSES: tuple[Cause, ...] = get_args(Cause)


class Manner(NamedTuple):
    """How to run C++ that has no IR. runtime/sites.hpp explains each field."""

    has_sites: bool = False
    places_tiles: bool = False
    has_stale_mask: bool = False
    is_lenient: bool = False
    lane_sources: int = 0
    fill: int = 0
    dirty_readers: int = 0
    watched_argument: int = -1
    watched_offset: int = 0
    spares_padding: bool = False


class Request(NamedTuple):
    launch: Launch
    unit: int
    """After a launch hangs, the others of its unit get less time."""
    starts: Sequence[int]
    """The entry of each of a block's `PARTS`, or -1 where it lacks that core."""
    is_a5: bool
    seconds: float
    manner: Manner = Manner()


def write_launch(file: IO[bytes], request: Request) -> None:
    launch, unit, starts, is_a5, seconds, manner = request
    body = [part for argument in launch.args for part in _argument_parts(argument)]
    microseconds = max(1, round(seconds * 1e6))
    block = [launch.block.get(name, first) for name, first in FIRST_BLOCK.items()]
    sizes = sum(map(len, body)), unit, is_a5, microseconds, len(launch.args)
    file.write(
        _LAUNCH.pack(
            *sizes, max(launch.blocks, 1), max(launch.ranks, 1), RANK_STRIDE, *block, *starts, *manner
        )
    )
    file.writelines(body)


def read_run(file: IO[bytes], launch: Launch) -> Run:
    written: dict[int, list[Segment]] = {}
    logs = dict.fromkeys(range(_EXCUSES, _LAST), b"")
    while True:
        index, offset, size = _RECORD.unpack(file.read(_RECORD.size))
        data = file.read(size)
        if index == _LAST:
            break
        if index in logs:
            logs[index] = data
        else:
            written.setdefault(index, []).append(Segment(offset, np.frombuffer(data, np.uint8)))
    status, journal = _STATUSES[offset], (logs[_ENTRIES], logs[_PAYLOADS])
    sites = _sites(logs) if logs[_SUMMARY] else None
    if status != "finished":
        return Run(status, {}, data.decode(errors="replace"), logs[_TRACE], journal, sites)
    buffers = {
        index: _overlaid(argument, written[index]) if index in written else argument
        for index, argument in enumerate(launch.args)
        if isinstance(argument, Buffer)
    }
    return Run(status, buffers, trace=logs[_TRACE], journal=journal, sites=sites)


def _sites(logs: dict[int, bytes]) -> RunSites:
    last, blocks, lends_pointers, watched_store = struct.unpack("=4q", logs[_SUMMARY])
    visits = np.frombuffer(logs[_VISITS], np.int64).tolist()
    readers = struct.iter_unpack("=3q", logs[_READERS])
    return RunSites(
        {site: count for site, count in enumerate(visits) if count},
        tuple(np.frombuffer(logs[_EVENTS], np.int32).tolist()),
        last,
        blocks,
        {site: text.rstrip(b"\0").decode() for site, text in struct.iter_unpack("=q120s", logs[_EXCUSES])},
        tuple(GarbageRead(site, _CAUSES[cause], source) for site, cause, source in readers),
        bool(lends_pointers),
        watched_store,
        tuple(struct.iter_unpack("=3q", logs[_RINGS])),
    )


def _argument_parts(argument: Argument) -> Iterator[bytes | memoryview]:
    if not isinstance(argument, Buffer):
        integer = 0 if isinstance(argument, float) else int(argument) % 2**64
        yield _ARGUMENT.pack(-1, 0, integer, argument)
        return
    yield _ARGUMENT.pack(argument.size, len(argument.segments), 0, 0)
    for offset, data in argument.segments:
        yield _SEGMENT.pack(offset, data.size)
        yield np.ascontiguousarray(data).data


def _overlaid(before: Buffer, pages: Sequence[Segment]) -> Buffer:
    """The host returns only the pages that were written; the rest of each segment is as it was."""
    ends = [offset + data.size for offset, data in pages]
    segments = list(pages)
    for offset, data in before.segments:
        start, end = offset, offset + data.size
        position = bisect_right(ends, start)
        while start < end:
            covered_from = min(pages[position].offset, end) if position < len(pages) else end
            if start < covered_from:
                segments.append(Segment(start, data[start - offset : covered_from - offset]))
            start = ends[position] if position < len(pages) else end
            position += 1
    return Buffer(before.size, tuple(sorted(segments, key=lambda segment: segment.offset)))
