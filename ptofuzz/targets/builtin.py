"""The builtin compiler, in this process, as a compiler under test."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext

from compiler.builtin import BuiltinCompiler
from compiler.results import Compilation
from ptofuzz.targets.builtin_stages import WatchedCompiler, staged
from ptofuzz.targets.compiler import BUILTIN, Capabilities, Compiled, Compiler, Dumps, Halt, Job
from ptofuzz.targets.configuration import VPTO, configure
from ptofuzz.targets.edges import Counts, FileLines, NoLines, Numbers, Recording, numbers
from ptofuzz.targets.frames import printed_frames
from ptofuzz.targets.lines import line_of


class Builtin:
    is_deterministic = shares_our_choices = True
    version = build = BUILTIN
    capabilities = Capabilities(shows_passes=True)
    profiles: frozenset[int] = frozenset()

    def __init__(self, faults: Sequence[str]) -> None:
        self._faults, self._compiler = faults, BuiltinCompiler(faults)

    def recording(self, known: Numbers | None = None) -> nullcontext[Recording]:
        return nullcontext(Recording())

    def plumbing_edges(self) -> Numbers:
        return numbers()

    def lines(self, counts: Counts) -> list[FileLines]:
        raise NoLines("The builtin compiler has no counters.")

    def command_line(self, job: Job) -> list[str]:
        return configure(job.module, unknown=VPTO).words

    def compile(self, job: Job, *, is_patient: bool = True) -> Compiled:
        return Compiled(self._compiler.compile(job.module))

    def queue(self, *, is_patient: bool = True) -> "OneByOne":
        return OneByOne(self)

    def kept_warm(self, cxx: str) -> nullcontext[None]:
        return nullcontext()

    def halt(self, job: Job, outcome: Compilation, cxx: str) -> Halt:
        watched = WatchedCompiler(self._faults)
        again, op = watched.refused_op(job.module)
        if again.status != outcome.status:
            return Halt()
        line = line_of(op, job.module, self.capabilities.text_of(job))
        return Halt(watched.stage, printed_frames(outcome.diagnostic), line)

    def dumps(self, job: Job) -> Dumps:
        return Dumps(self._compiler.compile(job.module).cpp, staged(job.module, self._faults))

    def note_passed(self, probes: Iterable[str]) -> None:
        """It has every op, and is not probed."""


class OneByOne:
    """Jobs wait until the end, since one stage at a time keeps its code in the CPU's caches."""

    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler
        self._jobs: dict[int, Job] = {}

    def add(self, number: int, job: Job) -> None:
        self._jobs[number] = job

    def finish(self) -> dict[int, Compiled]:
        return {number: self._compiler.compile(job) for number, job in self._jobs.items()}
