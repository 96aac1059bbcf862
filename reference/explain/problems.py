"""Why a launch has no result, and whether that is the kernel's fault."""

from dataclasses import dataclass
from typing import Literal

from ptoir.ir import Op
from reference.explain.causes import Cause
from reference.interpreter.errors import (
    Deadlock,
    Exhausted,
    OutOfBounds,
    Race,
    Undefined,
    Unsettled,
    located,
)
from reference.results import Judgement
from reference.rules import INVALIDATING

Kind = Literal["rule", "bounds", "race", "deadlock", "undefined", "open", "unsupported", "limit", "missing"]

_KERNELS_OWN: tuple[Kind, ...] = ("rule", "bounds", "race", "deadlock", "undefined")
_KIND_OF_FAULT: dict[type[Undefined], Kind] = {
    OutOfBounds: "bounds",
    Race: "race",
    Deadlock: "deadlock",
    Exhausted: "limit",
    Unsettled: "open",
    Undefined: "rule",
}


@dataclass(frozen=True, slots=True)
class Problem:
    kind: Kind
    message: str
    op: Op | None = None
    rule: str | None = None
    argument: str | None = None
    """The one whose buffer is left, or that is missing."""
    needed_bytes: int | None = None
    """How far into that buffer the whole launch reaches, if it passes the end."""
    given_bytes: int | None = None

    @property
    def is_kernels_fault(self) -> bool:
        """If not, nothing can be said of the launch."""
        return self.kind in _KERNELS_OWN

    def __str__(self) -> str:
        is_placed = self.kind == "deadlock" or (self.op and self.message.startswith(located(self.op)))
        return f"{located(self.op)}: {self.message}" if self.op and not is_placed else self.message


def of_refusal(judgement: Judgement) -> Problem:
    """Return the problem of a program that its text alone keeps from running."""
    broken = (each for each in judgement.violations if each.message == judgement.reason)
    if violation := next(broken, None):
        kind: Kind = "rule" if violation.grade in INVALIDATING else "open"
        message = violation.message.removeprefix(f"{violation.op.name}: " if violation.op else "")
        return Problem(kind, message, violation.op, violation.rule)
    return Problem("unsupported", judgement.reason)


def of_fault(fault: Undefined) -> Problem:
    kind = next(kind for known, kind in _KIND_OF_FAULT.items() if isinstance(fault, known))
    argument = fault.argument if isinstance(fault, OutOfBounds) else None
    return Problem(kind, fault.reason, fault.op, fault.rule, argument)


def of_steering(fault: Undefined, cause: Cause | None) -> Problem:
    """Return the problem of a run that an undefined number steers, given what made it so."""
    if cause is None:
        return Problem("open", f"{fault.reason}, or is known only within bounds", fault.op)
    if cause.kind == "missing":
        return Problem("missing", f"{fault.reason}, since {cause}", fault.op, argument=cause.detail)
    if cause.is_kernels_fault and fault.op:
        return Problem("undefined", f"{cause}, so {fault.reason} in {located(fault.op)}", cause.op)
    return Problem("open", f"{fault.reason}: {cause}", fault.op)
