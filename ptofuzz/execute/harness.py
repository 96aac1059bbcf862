"""Taking programs the whole way: reference, compiler, g++, run, oracles."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property

from compiler.builtin import BuiltinCompiler
from compiler.results import Compilation, Execution
from compiler.runner import Runner, Unit
from oracles.finding import Finding
from oracles.nondeterminism import canonical, check_repeat
from oracles.outcomes import check_compilation, check_execution
from ptofuzz.support.stopwatch import Stopwatch
from ptofuzz.targets.ptoas import Ptoas
from ptofuzz.targets.ptoas.compiler import External
from ptofuzz.targets.ptoas.joining import can_join
from ptofuzz.targets.ptoas.queue import Queue
from ptofuzz.targets.target import Target
from ptoir.generations import oldest_syntax
from ptoir.ir import Module, Syntax
from ptoir.printer import print_module
from reference.inputs import Suggestion
from reference.judge import judge
from reference.results import Judgement

CONFIRMING_REPEATS = 16
"""Enough to see again a difference that shows in one compilation of four."""
_REPEATS_OF_A_FILE = 2
_IMPATIENCE = 40


@dataclass(frozen=True)
class Case:
    """A program, with what is known of its inputs."""

    module: Module
    suggestions: Sequence[Suggestion] = ()
    fixed: Suggestion = field(default_factory=dict)
    seed: int = 0
    text: str | None = None
    """A user's own spelling of the module, which an external compiler gets unedited."""
    repeats: int = 0
    """How many more times to compile it, in search of a difference."""
    is_alone: bool = False
    """Whether it must have a call of the compiler to itself."""
    way: str = ""
    """Of a near miss, the feature that counts its mutation."""


@dataclass(frozen=True)
class Trial:
    case: Case
    judgement: Judgement
    compilation: Compilation | None = None
    execution: Execution | None = None
    finding: Finding | None = None
    skipped: str = ""
    """Why the compiler was not judged on this program."""
    unchecked: tuple[tuple[str, ...], ...] = ()
    """For each launch that ran, sentences on what could not be checked of it."""

    @property
    def was_compared(self) -> bool:
        return self.execution is not None and any(run.status == "finished" for run in self.execution.runs)

    @property
    def was_judged(self) -> bool:
        """Whether it shows anything of the compiler: a finding, a run, or a refusal that was due."""
        is_rightly_refused = self.judgement.verdict == "invalid" and not self.skipped
        return bool(self.finding) or self.was_compared or is_rightly_refused

    def pinned(self) -> Case:
        """The case as it best shows its finding again: alone, and with the inputs of the failing launch."""
        is_unstable = self.finding is not None and self.finding.kind == "nondeterminism"
        case = replace(self.case, repeats=CONFIRMING_REPEATS * is_unstable, is_alone=True)
        if self.finding is None or (launch := self.finding.launch) is None:
            return case
        inputs = launch.by_name(self.case.module)
        if len(self.case.module.kernels) > 1:
            return replace(case, suggestions=[inputs])
        return replace(case, suggestions=(), fixed=inputs)


class Harness:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.stopwatch = Stopwatch()
        self.runner = Runner(
            target.cxx, target.shim_faults, timed=self.stopwatch.stage, pto_isa=target.pto_isa
        )
        self.ptoas = Ptoas(target.ptoas, target.ptoas_flags, target.compile_seconds) if target.ptoas else None
        self.external = External(self.ptoas, self.spell) if self.ptoas else None
        self._builtin = BuiltinCompiler(target.compiler_faults)
        self._is_patient = True

    @cached_property
    def syntax(self) -> Syntax | None:
        """The one generation that the compiler reads; None if it reads both."""
        return self.external.learned.syntax if self.external else None

    def impatient(self) -> "Harness":
        """The same, but quick to give up on a kernel or a compiler."""
        other = copy(self)
        other._is_patient = False
        other.runner = copy(self.runner)
        other.runner.time_limit /= _IMPATIENCE
        return other

    def spell(self, module: Module) -> str:
        """The text of a program for this compiler."""
        return print_module(module, self.syntax or oldest_syntax(module))

    def run(self, cases: Iterable[Case], *, build: bool = True) -> list[Trial]:
        """They share calls of ptoas and of g++. Without `build`, only what the compiler shows is found.

        Cases are drawn one at a time, so an iterator may stop at a deadline.
        """
        trials, joined = self._compile_all(cases)
        if build:
            trials |= self._executed(trials)
            # A finding must stand for its program alone, whatever its neighbours in the call did to the C++.
            doubted = {index: trials[index] for index in joined if trials[index].finding}
            alone = {index: self._compile(each.case, each.judgement) for index, each in doubted.items()}
            changed = {index: each for index, each in alone.items() if _code(each) != _code(doubted[index])}
            trials |= changed | self._executed(changed)
        return [trials[index] for index in range(len(trials))]

    def judge(self, case: Case) -> Judgement:
        with self.stopwatch.stage("reference"):
            return judge(
                case.module,
                seed=case.seed,
                external=self.ptoas is not None or self.target.pto_isa is not None,
                suggestions=case.suggestions,
                fixed=case.fixed,
            )

    def _compile_all(self, cases: Iterable[Case]) -> tuple[dict[int, Trial], list[int]]:
        """The trials by position, and the positions of those that shared a call."""
        trials: dict[int, Trial] = {}
        queue = Queue(self.ptoas, self.spell, is_patient=self._is_patient) if self.ptoas else None
        judged = ((case, self.judge(case)) for case in cases)
        # A stage at a time keeps its code in the CPU's caches, but a ptoas is too slow to be put off.
        for index, (case, judgement) in enumerate(judged if queue else list(judged)):
            if queue and self._can_share_a_call(case, judgement):
                trials[index] = Trial(case, judgement, skipped="the compiler hung on another program")
                with self.stopwatch.stage("compiler"):
                    queue.add(index, case.module)
            else:
                trials[index] = self._compile(case, judgement)
        with self.stopwatch.stage("compiler"):
            compiled = queue.finish() if queue else {}
        for index, (compilation, _) in compiled.items():
            trials[index] = self._compiled(trials[index].case, trials[index].judgement, compilation)
        return trials, [index for index, each in compiled.items() if each.was_joined]

    def _can_share_a_call(self, case: Case, judgement: Judgement) -> bool:
        if case.is_alone or case.text or case.repeats or judgement.verdict != "valid" or judgement.violations:
            return False
        return can_join(case.module) and not (self.ptoas and self.ptoas.flags.conflict(case.module))

    def _compile(self, case: Case, judgement: Judgement) -> Trial:
        if judgement.verdict == "unsupported":
            return Trial(case, judgement, skipped=judgement.reason)
        if self.ptoas and (conflict := self.ptoas.flags.conflict(case.module)):
            return Trial(case, judgement, skipped=conflict)
        first = self._call(case)
        trial = self._compiled(case, judgement, first)
        if trial.finding or trial.skipped or first.status != "accepted":
            return trial
        for _ in range(max(case.repeats, _REPEATS_OF_A_FILE if case.text and self.ptoas else 0)):
            again = self._call(case)
            if again.status in ("crashed", "hung"):
                return self._compiled(case, judgement, again)
            if difference := check_repeat(first, again):
                return replace(trial, finding=difference)
        return trial

    def _call(self, case: Case) -> Compilation:
        with self.stopwatch.stage("compiler"):
            if self.external:
                return self.external.compile(case.module, case.text, is_patient=self._is_patient)
            return self._builtin.compile(case.module)

    def _compiled(self, case: Case, judgement: Judgement, compilation: Compilation) -> Trial:
        if self.external and (excuse := self.external.excuse(case.module, compilation)):
            return Trial(case, judgement, compilation, skipped=excuse)
        found = check_compilation(judgement, compilation)
        if found or compilation.status != "rejected":
            return Trial(case, judgement, compilation, finding=found)
        return Trial(case, judgement, compilation, skipped=self._empty_refusal(judgement, compilation))

    def _empty_refusal(self, judgement: Judgement, refusal: Compilation) -> str:
        """Why a refusal that is no finding is no pass either; empty if it is one."""
        if judgement.verdict == "valid":
            rules = ", ".join(dict.fromkeys(each.rule for each in judgement.violations))
            return f"the compiler refused it, as {rules} allows: {refusal.diagnostic}"
        if self.external and not self.external.learned.compiles:
            return "the compiler does not accept even the simplest kernel"
        return ""

    def _executed(self, trials: Mapping[int, Trial]) -> dict[int, Trial]:
        """Those of them that can run, after they have."""
        units = {index: unit for index, trial in trials.items() if (unit := _unit(trial))}
        executions = self.runner.execute(list(units.values())) if units else []
        with self.stopwatch.stage("oracles"):
            return {
                index: self._ran(trials[index], each) for index, each in zip(units, executions, strict=True)
            }

    def _ran(self, trial: Trial, execution: Execution) -> Trial:
        if execution.unsupported:
            return trial if trial.finding else replace(trial, skipped=execution.unsupported)
        found, unchecked = check_execution(trial.case.module, trial.judgement, execution)
        unchecked = tuple((*trial.judgement.unchecked, *each) for each in unchecked)
        # A wrong run matters more than a change of C++, unless that change is what is being confirmed.
        ranked = (
            (trial.finding, found) if trial.case.repeats >= CONFIRMING_REPEATS else (found, trial.finding)
        )
        return replace(trial, execution=execution, finding=ranked[0] or ranked[1], unchecked=unchecked)


def _code(trial: Trial) -> list[str]:
    return canonical(trial.compilation.cpp) if trial.compilation else []


def _unit(trial: Trial) -> Unit | None:
    if trial.judgement.verdict != "valid" or not trial.compilation or trial.compilation.status != "accepted":
        return None
    return Unit(
        trial.compilation.cpp, trial.case.module, [each.launch for each in trial.judgement.expectations]
    )
