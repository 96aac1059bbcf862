"""What the rest of ptofuzz knows of a compiler under test."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from compiler.results import Compilation
from ptofuzz.targets.edges import Counts, FileLines, Numbers, Recording
from ptoir.generations import EVERY_FORM, Syntax
from ptoir.ir import Module
from ptoir.printer import print_module

BUILTIN = "builtin"
"""The version of the builtin compiler."""
UNTRIED = Compilation("rejected")
"""The outcome for a program that the compiler is known not to take."""


class Job(NamedTuple):
    """One program to compile."""

    module: Module
    options: frozenset[str] = frozenset()
    """The rows of `configuration.OPTIONS` that are chosen for it."""
    text: str | None = None
    """A user's own spelling of the module, for a compiler that reads text."""
    is_fresh: bool = False
    """Whether it must have a process that is started for it, since the outcome is to stand as proof."""


class Compiled(NamedTuple):
    compilation: Compilation
    options: frozenset[str] = frozenset()
    """The chosen options that were in effect."""
    excuse: str = ""
    """Why the outcome says nothing of this compiler, such as an op that its release lacks."""
    was_joined: bool = False
    """Whether the program shared its call with others."""
    is_own_refusal: bool = False
    """Whether it refused in words that its authors wrote, and not in those of its framework."""
    refused_op: str = ""
    """The name of the op at which it points, if it refused."""
    declining: frozenset[str] = frozenset()
    """The options in effect whose pass has said that the program is beyond its limits."""
    was_respelled: bool = False
    """Whether it refused a user's text, and took the same program in its own syntax."""
    text_refusal: Compilation | None = None
    """Its answer to a user's text, if that was a refusal."""
    is_cpp: bool = True
    orders_gm: bool = True
    """Whether its sync pass answers for global memory. That by buffer ids is designed not to."""
    is_verdict: bool = True
    """Whether a compiler has judged the program. Given C++ does not show that one accepts an invalid one."""


class Halt(NamedTuple):
    """Where a compiler refused, died or hung. What cannot be seen is empty or None."""

    pass_name: str | None = None
    frames: tuple[str, ...] = ()
    line: int | None = None
    """The line of `Capabilities.text_of` the job at which its diagnostic points."""


class Dump(NamedTuple):
    """The whole program as one pass left it."""

    pass_name: str
    text: str
    as_cpp: Callable[[], str | None]
    """What it would be if all that follows were right; None if we cannot read it."""
    is_tile_ir: bool = True


class Dumps(NamedTuple):
    """One compilation, watched from pass to pass."""

    cpp: str = ""
    after: tuple[Dump, ...] = ()
    """In the order of the passes; empty if they cannot be seen."""


@dataclass(frozen=True)
class Capabilities:
    """What probes have shown of one build."""

    syntax: Syntax = EVERY_FORM
    """The forms that it reads."""
    options: frozenset[str] = frozenset()
    """The options that a campaign can vary."""
    unknown_options: frozenset[str] = frozenset()
    inserts_sync: bool = True
    enters_sole_function: bool = True
    """Whether a module's only function is its entry without a mark, as to ptoas 0.27."""
    saturation: str | None = None
    """The `sat_mode` of a `tcvt` that states none; None if its C++ leaves that to pto-isa."""
    compiles: bool = True
    """Whether it accepts the simplest kernel."""
    shows_passes: bool = False
    """Whether it prints its IR around each pass when asked."""
    passed_probes: frozenset[str] | None = None
    """The op probes that need no further try; None if it is known to have every op."""

    def spell(self, module: Module) -> str:
        """Return the text of a program in the syntax that this build reads."""
        return print_module(module, self.syntax.suited_to(module))

    def text_of(self, job: Job) -> str:
        return job.text or self.spell(job.module)


class Queue(Protocol):
    """Jobs that may share calls of the compiler."""

    def add(self, number: int, job: Job) -> None: ...

    def finish(self) -> dict[int, Compiled]:
        """Return the results by number. Jobs that were waiting when the compiler hung have none."""


class Compiler(Protocol):
    is_deterministic: bool
    """Whether one text is sure to give one C++."""
    shares_our_choices: bool
    """Whether it does as the reference does where the hardware's sources leave a result open."""

    @property
    def version(self) -> str: ...

    @property
    def build(self) -> str:
        """A hash of its files. Asking for it makes a later change of them an error."""

    @property
    def capabilities(self) -> Capabilities: ...

    @property
    def profiles(self) -> frozenset[int]:
        """The keys of the files of counters that its calls write; empty until one has, or if none does."""

    def recording(self, known: Numbers | None = None) -> AbstractContextManager[Recording]:
        """Sum the counters of the calls made meanwhile. Each `Compilation` names its edges beyond `known`."""

    def plumbing_edges(self) -> Numbers:
        """Return the edges within its containers, which are mostly chance, in one more call."""

    def lines(self, counts: Counts) -> list[FileLines]:
        """Return the lines of its source that these counts reach, in one more call. Raises NoLines."""

    def command_line(self, job: Job) -> list[str]:
        """Return every option word that the compiler gets for this job."""

    def compile(self, job: Job, *, is_patient: bool = True) -> Compiled:
        """Compile in a call of its own. Unless `is_patient`, a `hung` compiler may only be slow."""

    def queue(self, *, is_patient: bool = True) -> Queue: ...

    def kept_warm(self, cxx: str) -> AbstractContextManager[None]:
        """Meanwhile, calls may share the compiler's start. `cxx` builds what is needed for that."""

    def halt(self, job: Job, outcome: Compilation, cxx: str) -> Halt:
        """Say where it stopped on a job that it did not accept, in at most one more call.

        `cxx` builds what is needed to read the stack of a crash.
        """

    def dumps(self, job: Job) -> Dumps:
        """Compile a job that it accepts once more, within half the time limit, and keep each pass's IR."""

    def note_passed(self, probes: Iterable[str]) -> None:
        """Keep these op probes from being tried on this build again."""
