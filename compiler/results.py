"""What a compiler did with a program, and what its output did when run."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:  # It brings NumPy, which `ptofuzz compile` should not wait for.
    from ptoir.launch import Buffer

Status = Literal["finished", "trapped", "hung", "deadlocked"]
"""How a launch ended, in the order in which the shim's host numbers them."""


class ToolError(Exception):
    """A program that ptofuzz needs is missing or unusable. The message says what to do."""


@dataclass(frozen=True, slots=True)
class Compilation:
    status: Literal["accepted", "rejected", "crashed", "hung"]
    cpp: str = ""
    diagnostic: str = ""
    """The lines that matter, without IR dumps."""
    log: str = field(default="", compare=False, repr=False)
    """All that the compiler printed, if it failed or was being watched."""
    edges: frozenset[int] = field(default=frozenset(), compare=False, repr=False)
    """The new edges of a compiler that is being recorded. Programs that shared a call share this object."""


@dataclass(frozen=True, slots=True)
class Run:
    """One launch."""

    status: Status
    """In a deadlock no core can move. The trace is then whole, and ends with the waits that are left."""
    buffers: dict[int, Buffer] = field(default_factory=dict)
    """Pointer arguments afterwards, by index: the launch's segments and every page that was written."""
    diagnostic: str = ""
    """For a trap or a deadlock: `<ISA op or signal>: <a fixed phrase>`, then the numbers after ` -- `."""
    trace: bytes = b""
    """For `compiler.trace.decode`. Empty on a runtime that traces nothing."""
    journal: tuple[bytes, bytes] = (b"", b"")
    """For `compiler.journal.Journal`. Empty unless the kernel's lines are marked."""


@dataclass(frozen=True, slots=True)
class Execution:
    """One C++ file, built and run on each of its launches."""

    build_error: str = ""
    """The C++ compiler's first error, free of paths; then there are no runs."""
    runs: tuple[Run, ...] = ()
    unsupported: str = ""
    """What this runtime lacks, through no fault of the C++; then there are no runs."""
    error_line: int | None = field(default=None, compare=False)
    """The line of the file at which `build_error` arose."""
