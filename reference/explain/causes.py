"""The ways in which an element first becomes undefined, and their wording."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from ptoir.ir import Op
from reference.interpreter.cells import Index
from reference.interpreter.errors import located

Kind = Literal["unwritten", "clobbered", "missing", "open", "values", "scratch", "unknown"]

_WORDING: dict[Kind, str] = {
    "unwritten": "{op} reads bytes that nothing has written",
    "clobbered": "{op} leaves bytes undefined, which {reader} then reads",
    "missing": "%{detail} was not given",
    "open": "the sources leave the result of {op} open, since {detail}",
    "values": "on these values, {op} has no result that the sources define and the reference can bound",
    "scratch": "they are the workspace of a ring, a barrier or an op, and no output",
    "unknown": "the op that made them undefined was not found",
}


class Cause(NamedTuple):
    kind: Kind
    op: Op | None = None
    reader: Op | None = None
    """The op that reads what `op` clobbered."""
    detail: str = ""
    """The argument that is missing, or what is open."""

    @property
    def is_kernels_fault(self) -> bool:
        return self.kind in ("unwritten", "clobbered")

    @property
    def rank(self) -> int:
        """An element with several causes goes to the lowest, so that no fault hides behind a doubt."""
        return 0 if self.is_kernels_fault else list(_WORDING).index(self.kind)

    def __str__(self) -> str:
        op, reader = (located(each) if each else "the launch" for each in (self.op, self.reader))
        return _WORDING[self.kind].format(op=op, reader=reader, detail=self.detail)


@dataclass(frozen=True, slots=True)
class Origin:
    """The undefined outputs that go back to one cause."""

    cause: Cause
    elements: dict[int, Index]
    """Their sorted positions, by the index of the argument."""

    @property
    def kind(self) -> Kind:
        return self.cause.kind

    @property
    def op(self) -> Op | None:
        return self.cause.op

    @property
    def message(self) -> str:
        return str(self.cause)

    @property
    def argument(self) -> str | None:
        """The one that was not given."""
        return self.cause.detail if self.kind == "missing" else None

    @property
    def is_kernels_fault(self) -> bool:
        return self.cause.is_kernels_fault
