"""Why a run gives no expectation, and the limits that keep one short."""

from ptoir.ir import Op

OP_LIMIT = 2_000_000
OP_WORK = 4
DATA_OP_WORK = 25
"""What an op on memory costs besides."""
WORK_LIMIT = OP_LIMIT * OP_WORK
ELEMENT_LIMIT = 1 << 30
"""The elements that the tile ops of a run may handle."""
ELEMENTS_PER_WORK = 128
CALL_DEPTH_LIMIT = 32
BUFFER_LIMIT = 1 << 36
"""The bytes that a buffer may span."""
TOUCHED_LIMIT = 1 << 27
"""The bytes that a run may touch, in buffers and in tiles without an address."""
WRITTEN_LIMIT = 1 << 23
"""The elements of global memory that a run may write. With its bounds, each can take us 80 bytes."""


def located(op: Op) -> str:
    return f"{op.name} at line {op.position.line}" if op.position else op.name


class Undefined(Exception):
    """The run has no defined behaviour, so nothing may be expected of it."""

    def __init__(self, reason: str, op: Op | None = None, *, miss: int = 1) -> None:
        super().__init__(reason)
        self.reason = reason
        self.op = op
        self.miss = miss
        """How far a number is from the range that it had to be in, which guides a search for arguments."""

    def __str__(self) -> str:
        return f"{located(self.op)}: {self.reason}" if self.op else self.reason


class Deadlock(Undefined):
    """No core can move. The reason says where each one waits."""

    def __str__(self) -> str:
        return self.reason


class Exhausted(Undefined):
    """The run passed a limit and was given up."""


class OutOfOps(Exhausted):
    """That limit is the one on executed ops."""


class OutOfBuffer(Undefined):
    """The run goes past the end of a buffer that it was handed and may not extend."""


class Footprint:
    """The memory that one run has used."""

    def __init__(self) -> None:
        self.touched = self.written = 0

    def touch(self, size: int) -> None:
        self.touched += size
        if self.touched > TOUCHED_LIMIT:
            raise Exhausted(f"the run passes the limit of {TOUCHED_LIMIT >> 20} MiB of touched memory")

    def write(self, count: int) -> None:
        self.written += count
        if self.written > WRITTEN_LIMIT:
            raise Exhausted(f"the run passes the limit of {WRITTEN_LIMIT:,} output elements")
