"""What a compiler did with a program, and what its output did when run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:  # It brings NumPy, which `ptofuzz compile` should not wait for.
    from ptoir.launch import Buffer

Status = Literal["finished", "trapped", "hung", "deadlocked"]
"""How a launch ended, in the order in which the shim's host numbers them."""
Cause = Literal["unwritten", "padding", "scratch", "overlap", "last use"]
"""Why bytes of a tile are garbage, in the shim's order: nothing wrote them, an op left them undefined, they
were an op's tmp, an op's operands shared them, or a mark gave them up."""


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


class GarbageRead(NamedTuple):
    site: int
    cause: Cause
    source: int
    """The site that left the bytes so, or -1."""


@dataclass(frozen=True, slots=True)
class RunSites:
    """What the numbered calls of C++ without IR did in one launch. In the place of a site, -1 is none."""

    reached: Mapping[int, int]
    """How often each site ran, on all cores together."""
    of_events: tuple[int, ...]
    """The site of each event of the trace."""
    last: int
    """The last that began, so the one at or after which a launch trapped or hung."""
    blocks: int
    """How many blocks a `<<<>>>` asked for, or 0."""
    excused: Mapping[int, str]
    """For each site that broke an assertion which pto-isa makes only under `_DEBUG`, what was wrong."""
    # The rest is noted only in a launch with a fill: see compiler/shim/runtime/garbage.hpp.
    garbage_reads: tuple[GarbageRead, ...] = ()
    lends_pointers: bool = False
    """Whether the kernel had a pointer into a tile space, through which it may have read unseen."""
    watched_store: int = -1
    rings: tuple[tuple[int, int, int], ...] = ()
    """The argument, offset and size of each ring's slots in global memory."""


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
    sites: RunSites | None = None
    """Only for C++ without IR."""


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
