"""What a launch issued, in order. compiler/shim/runtime/trace.cpp writes it."""

import struct
from functools import cache
from typing import Literal, NamedTuple

Use = Literal["reads", "writes", "adds to"]
Memory = str | int
"""A tile space, or the number of a pointer argument."""

PIPES = ("S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX")
S, V, M, MTE1, MTE2, MTE3, FIX, ALL = range(8)

_RECORD = struct.Struct("=2i4q")  # entry; memory, pipe or flag; rows or an op's name
_NAME = struct.Struct("=4q")
_USES: tuple[Use, ...] = ("reads", "writes", "adds to")
_OP, _OP_THROUGH_SCALAR, _SET, _WAIT, _BARRIER = range(3, 8)
_SPACES = ("vec", "mat", "left", "right", "acc", "bias", "scaling")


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
    may_use_scalar: bool = False
    """Whether it may hand over from V to S and back, with flags of its own."""


class Flag(NamedTuple):
    source: int
    target: int
    event: int

    def __str__(self) -> str:
        return f"PIPE_{PIPES[self.source]}, PIPE_{PIPES[self.target]}, EVENT_ID{self.event}"


class SetFlag(NamedTuple):
    pipe: int
    flag: Flag


class WaitFlag(NamedTuple):
    pipe: int
    flag: Flag


class Barrier(NamedTuple):
    pipe: int


Event = Operation | SetFlag | WaitFlag | Barrier


def decode(trace: bytes) -> list[Event]:
    events: list[Event] = []
    accesses: list[Access] = []
    for entry, subject, a, b, c, d in _RECORD.iter_unpack(trace):
        if entry < _OP:
            accesses.append(Access(_USES[entry], _SPACES[~subject] if subject < 0 else subject, a, b, c, d))
        elif entry < _SET:
            accesses = []
            events.append(Operation(subject, _name(a, b, c, d), accesses, entry == _OP_THROUGH_SCALAR))
        else:
            events.append(_synchronization(entry, subject))
    return events


@cache
def _name(*words: int) -> str:
    return _NAME.pack(*words).rstrip(b"\0").decode()


@cache
def _synchronization(entry: int, subject: int) -> Event:
    if entry == _BARRIER:
        return Barrier(subject)
    flag = Flag(subject & 7, subject >> 3 & 7, subject >> 6)
    return SetFlag(flag.source, flag) if entry == _SET else WaitFlag(flag.target, flag)
