"""A ptoas as a compiler under test, spoken to in the syntax and with the options that it has."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from compiler.results import Compilation, ToolError
from compiler.symbols import cpp_symbol
from ptofuzz.targets.compiler import UNTRIED, Capabilities, Compiled, Dumps, Halt, Job
from ptofuzz.targets.configuration import (
    OPTIONS,
    REPRINTED,
    SYNC,
    VPTO,
    Configuration,
    configure,
    named_in,
    unsuited,
    value_of,
)
from ptofuzz.targets.edges import Counts, FileLines, NoLines, Numbers, Recording
from ptofuzz.targets.lines import same_line
from ptofuzz.targets.ptoas.command import Command, UnknownWords, Watch
from ptofuzz.targets.ptoas.dumps import read_dumps
from ptofuzz.targets.ptoas.halts import find_halt
from ptofuzz.targets.ptoas.installation import loader_logging, logged_files
from ptofuzz.targets.ptoas.instrumented.lines import lines_of
from ptofuzz.targets.ptoas.instrumented.profiles import plumbing_edges, profiles_in, redirection, write_counts
from ptofuzz.targets.ptoas.joining import diagnosed_op
from ptofuzz.targets.ptoas.pass_log import AFTER_ALL
from ptofuzz.targets.ptoas.probe_cache import recall, remember
from ptofuzz.targets.ptoas.probing import declining_options, is_own_refusal, probe, unknown_op
from ptofuzz.targets.ptoas.queue import JoiningQueue
from ptofuzz.targets.ptoas.reprinting import compile_reprinted
from ptofuzz.targets.simple_kernel import simple_kernel, simplest_kernels
from ptoir.generations import unreadable_part
from ptoir.ir import Module
from ptoir.query import PLACING, has_micro_ops, uses_addresses
from ptoir.rewrite import rename_functions


class Ptoas:
    is_deterministic = shares_our_choices = False

    def __init__(self, command: Sequence[str], flags: Sequence[str] = (), time_limit: float = 10.0) -> None:
        self.command = Command(command, flags, time_limit)
        self._given = named_in(self.command.given)
        self.unknown_options: set[str] = set()
        """The options of ours that it has refused so far."""
        self.has_hung = False

    @property
    def version(self) -> str:
        return self.command.version

    @property
    def build(self) -> str:
        return self.command.installation.digest

    @cached_property
    def capabilities(self) -> Capabilities:
        if (known := recall(self.command.identity)) is None:
            known = probe(self)
            if known.compiles and not self.has_hung:
                remember(self.command.identity, known)
        self.unknown_options |= known.unknown_options
        return known

    @property
    def profiles(self) -> frozenset[int]:
        return self.command.profiles

    @contextmanager
    def recording(self, known: Numbers | None = None) -> Iterator[Recording]:
        self.command.recording = recording = Recording(known)
        try:
            yield recording
        finally:
            self.command.recording = None

    def plumbing_edges(self) -> Numbers:
        with self._profiles_of_a_call() as folder:
            return plumbing_edges(folder)

    def lines(self, counts: Counts) -> list[FileLines]:
        """The tools read profiles, so the counts go into those of one more call."""
        with self._profiles_of_a_call() as folder:
            if not profiles_in(folder):
                raise NoLines("The compiler wrote no counters for the simplest kernel.")
            loaded = {path.resolve() for path in (*logged_files(folder), *self.command.installation.files)}
            try:
                write_counts(folder, counts)
                return lines_of(folder, loaded)
            except (OSError, ValueError) as error:
                raise NoLines(f"The compiler's counters cannot be read: {error}.") from None

    @contextmanager
    def _profiles_of_a_call(self) -> Iterator[Path]:
        job = Job(next((each for each in simplest_kernels() if not self.conflict(each)), simple_kernel()))
        with tempfile.TemporaryDirectory(prefix="ptofuzz-") as name:
            folder = Path(name)
            self.watched(job, (), Watch(redirection(folder, is_read=True) | loader_logging(folder)))
            yield folder

    def note_passed(self, probes: Iterable[str]) -> None:
        passed = frozenset(probes).union(self.capabilities.passed_probes or ())
        self.capabilities = replace(self.capabilities, passed_probes=passed)
        remember(self.command.identity, self.capabilities)

    def configuration(self, job: Job) -> Configuration:
        return configure(job.module, job.options, self.command.given, self.unknown_options)

    def command_line(self, job: Job) -> list[str]:
        return self.command.all_words(self.configuration(job).words)

    def inserts_sync(self, job: Job) -> bool:
        """Whether it answers for races: the user can excuse it, but its refusal of the option cannot."""
        asked = self.command.all_words(configure(job.module, given=self.command.given).words)
        return any(OPTIONS[name].axis == SYNC for name in named_in(asked))

    def queue(self, *, is_patient: bool = True) -> JoiningQueue:
        return JoiningQueue(self, is_patient=is_patient)

    def kept_warm(self, cxx: str) -> AbstractContextManager[None]:
        return self.command.servers.kept(cxx)

    def compile(self, job: Job, *, is_patient: bool = True) -> Compiled:
        job = _with_cpp_names(job)
        if conflict := self.conflict(job.module):
            return Compiled(UNTRIED, excuse=conflict)
        if has_micro_ops(job.module):
            self.capabilities  # noqa: B018 (The probes say which back end takes it.)
        result = self.call(
            job, text := job.text or self.capabilities.spell(job.module), is_patient=is_patient
        )
        if refusal := result if job.text and result.status == "rejected" else None:
            # Refusing another generation's spelling is no bug, and would hide what it makes of the program.
            result = self.call(job, text := self.capabilities.spell(job.module), is_patient=is_patient)
        was_respelled = job.text not in (None, text) and result.status == "accepted"
        return self.compiled(job, text, result)._replace(was_respelled=was_respelled, text_refusal=refusal)

    def compiled(self, job: Job, text: str, result: Compilation) -> Compiled:
        """Return the outcome of a job with all that its configuration and its diagnostic say of it."""
        configuration = self.configuration(job)
        return Compiled(
            result,
            configuration.chosen,
            self._excuse(job.module, result),
            is_own_refusal=is_own_refusal(result),
            refused_op=diagnosed_op(text, result.diagnostic),
            declining=declining_options(result, self._given.union(configuration.chosen)),
            is_cpp=VPTO.isdisjoint(configuration.names),
            orders_gm="bufid-sync" not in (*configuration.names, *self._given),
        )

    def call(self, job: Job, text: str, *, is_patient: bool) -> Compilation:
        """Compile a text with the job's options, leaving out those that turn out to be unknown."""
        configuration = self.configuration(job)
        try:
            call = self.command.compile if job.is_fresh or job.text else self.command.compile_quickly
            if REPRINTED in configuration.names:
                result = compile_reprinted(self.command, text, configuration.words, is_patient=is_patient)
            else:
                result = call(text, configuration.words, is_patient=is_patient)
        except UnknownWords as refused:
            self.unknown_options |= {
                name for name in configuration.names if OPTIONS[name].word in refused.args
            }
            return self.call(job, text, is_patient=is_patient)
        self.has_hung |= is_patient and result.status == "hung"
        return result

    def halt(self, job: Job, outcome: Compilation, cxx: str) -> Halt:
        # A user's text that is refused is tried again in the compiler's own syntax, and that answer counts.
        sent = _with_cpp_names(job._replace(text=None) if outcome.status == "rejected" else job)
        halt = find_halt(self, sent, outcome, cxx)
        return halt._replace(line=same_line(halt.line, sent, job, self.capabilities))

    def dumps(self, job: Job) -> Dumps:
        if not self.capabilities.shows_passes:
            return Dumps()
        job, watch = _with_cpp_names(job), Watch(share=0.5)
        outcome = self.watched(job, [AFTER_ALL], watch)
        if job.text and outcome.status == "rejected":
            outcome = self.watched(job._replace(text=None), [AFTER_ALL], watch)
        return Dumps(outcome.cpp, read_dumps(outcome.log, job.module.arch)) if outcome.cpp else Dumps()

    def watched(self, job: Job, words: Sequence[str], watch: Watch) -> Compilation:
        """Compile with words that only make it say more. A compiler that they stop has an empty log."""
        ours = [*self.configuration(job).words, *words]
        try:
            return self.command.compile(job.text or self.capabilities.spell(job.module), ours, watch=watch)
        except (UnknownWords, ToolError):
            return UNTRIED

    def conflict(self, module: Module) -> str:
        """Say why it cannot take this program with the options that it has and is given; empty if it can."""
        for name in self.unknown_options.intersection(configure(module, given=self.command.given).names):
            if OPTIONS[name].is_essential:
                return f"this compiler has no {OPTIONS[name].word}"
        if word := unsuited(self.command.given, module.arch):
            return f"{word} is not for {module.arch}"
        modes = [name for name in self._given if OPTIONS[name].axis == SYNC]
        if modes and any(op.name == "pto.tassign" for op in module.walk()):
            return f"pto.tassign cannot be used with {OPTIONS[modes[0]].word}"
        level = value_of(self.command.given, OPTIONS["level3"].word)
        has_tiles = any(op.name in PLACING for op in module.walk())
        if level and has_tiles and (level == "level3") != uses_addresses(module):
            return f"at {level}, tiles {'need' if level == 'level3' else 'cannot have'} an addr"
        return ""

    def _excuse(self, module: Module, result: Compilation) -> str:
        is_refused = result.status == "rejected"
        if is_refused and (part := unknown_op(result) or unreadable_part(module, self.capabilities.syntax)):
            return f"this compiler has no {part}"
        return self.conflict(module)


def _with_cpp_names(job: Job) -> Job:
    """ptoas copies a name into its C++ as it is, and we build and run that."""
    if all(cpp_symbol(function.name) == function.name for function in job.module.functions):
        return job
    return job._replace(module=rename_functions(job.module, cpp_symbol), text=None)
