"""Why a run gives no expectation, and the limits that keep one short."""

from typing import NamedTuple

from ptoir.ir import Op

OP_WORK = 4
DATA_OP_WORK = 25
"""What an op on memory costs besides."""
ELEMENTS_PER_WORK = 128
CALL_DEPTH_LIMIT = 32
BUFFER_LIMIT = 1 << 36
"""The bytes that a buffer may span."""


class Limits(NamedTuple):
    """What one run may use, on all its cores together."""

    ops: int
    elements: int
    """Those that its tile ops handle."""
    touched: int
    """The bytes that it touches, in buffers and in tiles without an address."""
    written: int
    """The elements of global memory that it writes. With its bounds, each can take us 80 bytes."""

    @property
    def work(self) -> int:
        return self.ops * OP_WORK


FUZZING = Limits(ops=2_000_000, elements=1 << 30, touched=1 << 27, written=1 << 23)
"""For launches that we choose, where a smaller one serves as well."""
REAL_LAUNCH = Limits(ops=40_000_000, elements=1 << 35, touched=1 << 31, written=1 << 26)
"""For a launch that a user has made, for which no other can stand in."""
WORK_LIMIT = FUZZING.work


def located(op: Op) -> str:
    return f"{op.name} at line {op.position.line}" if op.position else op.name


class Undefined(Exception):
    """The run has no defined behaviour, so nothing may be expected of it."""

    def __init__(self, reason: str, op: Op | None = None, *, miss: int = 1, rule: str | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.op = op
        self.rule = rule
        """The validity rule that the numbers of the run break, if it is one of those."""
        self.miss = miss
        """How far a number is from the range that it had to be in, which guides a search for arguments."""

    def __str__(self) -> str:
        return f"{located(self.op)}: {self.reason}" if self.op else self.reason


class Unsettled(Undefined):
    """The sources do not say what happens, or it is not modelled. So the kernel need not be at fault."""


class UndefinedOperand(Undefined):
    """A number that steers control or an address is undefined, or known only within bounds."""


class Race(Undefined):
    """Nothing orders what two cores do to one element of global memory."""


class Deadlock(Undefined):
    """No core can move. The reason says where each one waits."""

    def __str__(self) -> str:
        return self.reason


class Exhausted(Undefined):
    """The run passed a limit and was given up."""


class OutOfOps(Exhausted):
    """That limit is the one on executed ops."""


class OutOfBounds(Undefined):
    """The run leaves the buffer of an argument."""

    def __init__(self, reason: str, argument: str = "", *, miss: int = 1) -> None:
        super().__init__(reason, miss=miss)
        self.argument = argument


class OutOfBuffer(OutOfBounds):
    """The run goes past the end of a buffer that it was handed and may not extend."""


class Footprint:
    """The memory that one run has used."""

    def __init__(self, limits: Limits = FUZZING) -> None:
        self._limits = limits
        self.touched = self.written = 0

    def touch(self, size: int) -> None:
        self.touched += size
        if self.touched > self._limits.touched:
            raise Exhausted(f"the run passes the limit of {self._limits.touched >> 20} MiB of touched memory")

    def write(self, count: int) -> None:
        self.written += count
        if self.written > self._limits.written:
            raise Exhausted(f"the run passes the limit of {self._limits.written:,} output elements")
