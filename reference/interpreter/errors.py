"""Why a run gives no expectation, and the limits that keep one short."""

from ptoir.ir import Op

WORK_LIMIT = 1_000_000
"""For one run. A data op costs DATA_OP_WORK more than others, and 1 for each ELEMENTS_PER_WORK."""
OP_WORK = 4
DATA_OP_WORK = 25
ELEMENTS_PER_WORK = 128
CALL_DEPTH_LIMIT = 32
BUFFER_LIMIT = 1 << 36
"""The bytes that a buffer may span."""
TOUCHED_LIMIT = 1 << 27
"""The bytes of one buffer that a run may touch."""


class Undefined(Exception):
    """The run has no defined behaviour, so nothing may be expected of it."""

    def __init__(self, reason: str, op: Op | None = None, *, miss: int = 1) -> None:
        super().__init__(reason)
        self.reason = reason
        self.op = op
        self.miss = miss
        """How far a number is from the range that it had to be in, which guides a search for arguments."""

    def __str__(self) -> str:
        if self.op is None:
            return self.reason
        line = f" at line {self.op.position.line}" if self.op.position else ""
        return f"{self.op.name}{line}: {self.reason}"


class Exhausted(Undefined):
    """The run passed a limit and was given up."""


class OutOfBuffer(Undefined):
    """The run goes past the end of a buffer that it was handed and may not extend."""
