"""What a launch issued, in order. compiler/shim/runtime/trace.cpp writes it."""

import struct
from functools import cache
from typing import Literal, NamedTuple

Use = Literal["reads", "writes", "adds to"]
Memory = str | int
"""A tile space, or the number of a pointer argument."""
Inner = Literal["", "barrier", "last barrier", "flags"]
"""What a vector op has inside: a barrier somewhere, one at its end, or a handover to S and back."""

PIPES = ("S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX")
S, V, M, MTE1, MTE2, MTE3, FIX, ALL = range(8)
PIPE_NAMES = (*PIPES, "ALL")
INNER_EVENT = 8
"""The id of a flag that an op sets and waits for between two of its own steps."""

_RECORD = struct.Struct("=2i4q")  # entry; memory, pipe or flag; rows or an op's name
_NAME = struct.Struct("=4q")
_USES: tuple[Use, ...] = ("reads", "writes", "adds to")
_INNERS: tuple[Inner, ...] = ("", "barrier", "last barrier", "flags")
_OPERAND, _OP, _SET, _WAIT, _BARRIER, _GET, _RELEASE, _WHOLE, _CUT, _OVERLAP = range(3, 13)
_FATAL = 2
_SPACES = ("vec", "mat", "left", "right", "acc", "bias", "scaling", "left scales", "right scales")


class Access(NamedTuple):
    """Rows of `length` bytes, `stride` apart, which do not overlap."""

    use: Use
    memory: Memory
    start: int
    length: int
    stride: int = 0
    rows: int = 1

    @property
    def starts(self) -> range:
        return range(self.start, self.start + self.stride * (self.rows - 1) + 1, self.stride or 1)


class Operation(NamedTuple):
    pipe: int
    name: str
    accesses: list[Access]
    other_pipe: int | None = None
    """Where some sources put it instead."""
    inner: Inner = ""
    has_phase: bool = False
    long_tiles: tuple[range, ...] = ()
    """On a3, the bytes of each operand in vec whose valid region is one stretch of 16 repeats or more."""


class Flag(NamedTuple):
    source: int
    target: int
    event: int

    def __str__(self) -> str:
        event = "inside an op" if self.event == INNER_EVENT else f"EVENT_ID{self.event}"
        return f"PIPE_{PIPE_NAMES[self.source]}, PIPE_{PIPE_NAMES[self.target]}, {event}"

    @property
    def joins_two_pipes(self) -> bool:
        return self.source != self.target and ALL not in (self.source, self.target)


class SetFlag(NamedTuple):
    pipe: int
    flag: Flag


class WaitFlag(NamedTuple):
    pipe: int
    flag: Flag


class Barrier(NamedTuple):
    pipe: int


class GetBuf(NamedTuple):
    pipe: int
    token: int
    mode: int = 0
    """With 1, the pipe does not wait for its turn."""

    def __str__(self) -> str:
        return f"get_buf(PIPE_{PIPES[self.pipe]}, {self.token}, {self.mode})"


class ReleaseBuf(NamedTuple):
    pipe: int
    token: int

    def __str__(self) -> str:
        return f"rls_buf(PIPE_{PIPES[self.pipe]}, {self.token})"


Event = Operation | SetFlag | WaitFlag | Barrier | GetBuf | ReleaseBuf


def decode(trace: bytes) -> list[Event]:
    events: list[Event] = []
    accesses: list[Access] = []
    for entry, subject, a, b, c, d in _RECORD.iter_unpack(trace):
        if entry < _OPERAND:
            accesses.append(Access(_USES[entry], _SPACES[~subject] if subject < 0 else subject, a, b, c, d))
        elif entry == _OP:
            accesses = []
            pipe, other_pipe, inner, has_phase = _manner(subject)
            events.append(Operation(pipe, _name(a, b, c, d), accesses, other_pipe, inner, has_phase))
        elif entry == _OPERAND:
            if type(op := events[-1]) is Operation and range(a, a + b) not in op.long_tiles:
                events[-1] = op._replace(long_tiles=(*op.long_tiles, range(a, a + b)))
        elif entry <= _RELEASE:
            events.append(_synchronization(entry, subject))
    return events


def is_cut(trace: bytes) -> bool:
    """Whether the launch went on after the last event of its trace."""
    return bool(trace) and _RECORD.unpack(trace[-_RECORD.size :])[0] == _CUT


class Overlap(NamedTuple):
    """An op whose operands share bytes in a way that is not known to be safe."""

    op: str
    is_fatal: bool
    """Whether the NPU would get it wrong, in which case the shim has poisoned its result."""


def overlaps(trace: bytes) -> list[Overlap]:
    """They stand just before the last record."""
    found: list[Overlap] = []
    for start in range(len(trace) - 2 * _RECORD.size, -1, -_RECORD.size):
        entry, harm, *name = _RECORD.unpack_from(trace, start)
        if entry != _OVERLAP:
            break
        found.insert(0, Overlap(_name(*name), harm == _FATAL))
    return found


@cache
def _manner(subject: int) -> tuple[int, int | None, Inner, bool]:
    pipe, other = subject & 7, subject >> 3 & 7
    return pipe, None if other == pipe else other, _INNERS[subject >> 6 & 3], bool(subject >> 8)


@cache
def _name(*words: int) -> str:
    return _NAME.pack(*words).rstrip(b"\0").decode()


@cache
def _synchronization(entry: int, subject: int) -> Event:
    if entry == _BARRIER:
        return Barrier(subject)
    if entry == _GET:
        return GetBuf(subject & 7, subject >> 4, subject >> 3 & 1)
    if entry == _RELEASE:
        return ReleaseBuf(subject & 7, subject >> 4)
    flag = Flag(subject & 7, subject >> 3 & 7, subject >> 6)
    return SetFlag(flag.source, flag) if entry == _SET else WaitFlag(flag.target, flag)
