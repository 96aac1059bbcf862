"""What the cores of a launch issued, in order. compiler/shim/runtime/trace.cpp writes it."""

import struct
from functools import cache
from itertools import count
from typing import Literal, NamedTuple, get_args

Use = Literal["reads", "writes", "adds to"]
Memory = str | int
"""A tile space, or the number of a pointer argument."""
Inner = Literal["", "barrier", "last barrier", "flags"]
"""What a vector op has inside: a barrier somewhere, one at its end, or a handover to S and back."""
Purpose = Literal["ready", "credit", "flag", "syncall", "notify"]
"""Why one core signals another: a ring's entry or its free slots, a kernel's flag, a barrier, a signal."""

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
_CORE, _RAISE, _AWAIT, _TAKEN, _MISSING, _VALUES = range(13, 19)
_PURPOSES: tuple[Purpose, ...] = get_args(Purpose)
_FATAL = 2
_SPACES = ("vec", "mat", "left", "right", "acc", "bias", "scaling", "left scales", "right scales")


class Core(NamedTuple):
    rank: int = 0
    block: int = 0
    kind: Literal["cube", "vector", "both"] = "both"
    """A core of both kinds stands in where the IR places ops on no core."""
    lane: int = 0


def core_of_block(rank: int, block: int, part: int) -> Core:
    """Return the core that the shim numbers `part`: the cube, the two lanes, then one of both kinds."""
    kind, lane = _PARTS[part]
    return Core(rank, block, kind, lane)


_PARTS: tuple[tuple[Literal["cube", "vector", "both"], int], ...]
_PARTS = (("cube", 0), ("vector", 0), ("vector", 1), ("both", 0))


class Access(NamedTuple):
    """Rows of `length` bytes, `stride` apart, which do not overlap."""

    use: Use
    memory: Memory
    start: int
    length: int
    stride: int = 0
    rows: int = 1
    owner: Core | None = None
    """Whose tile space it is, if not that of the core that issued the op."""
    values: int | None = None
    """A digest of what it stores to GM. Only C++ without IR has one, and only on several cores."""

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
    inside: str = ""
    """The op that spans cores, such as TPUT, if it issued this between its own steps."""


class WaitFlag(NamedTuple):
    pipe: int
    flag: Flag
    inside: str = ""


class Barrier(NamedTuple):
    pipe: int
    inside: str = ""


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


class Raise(NamedTuple):
    """A count for other cores. It fires once its pipe has finished all that it was given."""

    pipe: int
    name: str
    """The call that raised it."""
    purpose: Purpose
    counter: int
    """The id that the call names, or 0 for a signal in GM."""
    number: int
    """How many raises of any core stand before it in the trace."""


class Await(NamedTuple):
    """A wait for other cores. It holds its pipe, and on S the whole core."""

    pipe: int
    name: str
    purpose: Purpose
    counter: int
    raises: tuple[int, ...] = ()
    """The numbers of the raises that it needs, all of which stand before it."""
    missing: tuple[Core, ...] | None = None
    """If it was never answered, the cores that owe a count: none for a signal, which any core may set."""


Event = Operation | SetFlag | WaitFlag | Barrier | GetBuf | ReleaseBuf | Raise | Await


class Timeline(NamedTuple):
    """The events of all cores, in the order in which the shim ran them."""

    events: list[Event]
    cores: list[Core]
    """For each event, the core that issued it."""


def decode(trace: bytes) -> list[Event]:
    return timeline(trace).events


def timeline(trace: bytes) -> Timeline:
    events: list[Event] = []
    cores: list[Core] = []
    accesses: list[Access] = []
    core, raises = Core(), count()
    for entry, subject, a, b, c, d in _RECORD.iter_unpack(trace):
        if entry < _OPERAND:
            memory, owner = (subject, None) if subject >= 0 else _tile_space(~subject, core)
            accesses.append(Access(_USES[entry], memory, a, b, c, d, owner))
        elif entry == _OP:
            accesses = []
            pipe, other_pipe, inner, has_phase = _manner(subject)
            events.append(Operation(pipe, _name(a, b, c, d), accesses, other_pipe, inner, has_phase))
        elif entry == _OPERAND:
            if type(op := events[-1]) is Operation and range(a, a + b) not in op.long_tiles:
                events[-1] = op._replace(long_tiles=(*op.long_tiles, range(a, a + b)))
        elif entry <= _RELEASE:
            events.append(_synchronization(entry, subject, _name(a, b, c, d) if a else ""))
        elif entry == _CORE:
            cores += [core] * (len(events) - len(cores))
            core = core_of_block(a, b, subject)
        elif entry in (_RAISE, _AWAIT):
            signal = subject & 7, _name(a, b, c, d), _PURPOSES[subject >> 3 & 7], subject >> 7
            missing = () if subject >> 6 & 1 else None
            events.append(Raise(*signal, next(raises)) if entry == _RAISE else Await(*signal, (), missing))
        elif entry == _TAKEN and type(wait := events[-1]) is Await:
            events[-1] = wait._replace(raises=(*wait.raises, *(a, b, c, d)[:subject]))
        elif entry == _MISSING and type(wait := events[-1]) is Await:
            events[-1] = wait._replace(missing=(*(wait.missing or ()), core_of_block(a, b, subject)))
        elif entry == _VALUES:
            accesses[:] = [each._replace(values=a) if _is_bare_store(each) else each for each in accesses]
    return Timeline(events, cores + [core] * (len(events) - len(cores)))


def _is_bare_store(access: Access) -> bool:
    return access.use == "writes" and isinstance(access.memory, int) and access.values is None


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
def _tile_space(number: int, issuer: Core) -> tuple[str, Core | None]:
    """Above a space's four bits stands 0, or one more than the part of the block that owns it."""
    part = (number >> 4) - 1
    return _SPACES[number & 15], None if part < 0 else core_of_block(issuer.rank, issuer.block, part)


@cache
def _manner(subject: int) -> tuple[int, int | None, Inner, bool]:
    pipe, other = subject & 7, subject >> 3 & 7
    return pipe, None if other == pipe else other, _INNERS[subject >> 6 & 3], bool(subject >> 8)


@cache
def _name(*words: int) -> str:
    return _NAME.pack(*words).rstrip(b"\0").decode()


@cache
def _synchronization(entry: int, subject: int, inside: str) -> Event:
    if entry == _BARRIER:
        return Barrier(subject, inside)
    if entry == _GET:
        return GetBuf(subject & 7, subject >> 4, subject >> 3 & 1)
    if entry == _RELEASE:
        return ReleaseBuf(subject & 7, subject >> 4)
    flag = Flag(subject & 7, subject >> 3 & 7, subject >> 6)
    return SetFlag(flag.source, flag, inside) if entry == _SET else WaitFlag(flag.target, flag, inside)
