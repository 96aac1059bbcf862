"""Taking programs the whole way: reference, compiler, g++, run, oracles."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from compiler.builtin import BuiltinCompiler
from compiler.ptoas import Ptoas
from compiler.results import Compilation, Execution
from compiler.runner import Runner, Unit
from oracles.finding import Finding
from oracles.outcomes import check_compilation, check_execution
from ptofuzz.probe import probe_syntax
from ptofuzz.stopwatch import Stopwatch
from ptofuzz.target import Target
from ptoir.generations import oldest_syntax, unreadable_part
from ptoir.ir import Module, Syntax
from ptoir.printer import print_module
from reference.inputs import Suggestion
from reference.judge import judge
from reference.results import Judgement

_UNKNOWN_OP = re.compile(r"custom op '([\w.]+)' is unknown")


@dataclass(frozen=True)
class Case:
    """A program, with what is known of its inputs."""

    module: Module
    suggestions: Sequence[Suggestion] = ()
    fixed: Suggestion = field(default_factory=dict)
    seed: int = 0
    text: str | None = None
    """A user's own spelling of the module, which an external compiler gets unedited."""


@dataclass(frozen=True)
class Trial:
    case: Case
    judgement: Judgement
    compilation: Compilation | None = None
    execution: Execution | None = None
    finding: Finding | None = None
    skipped: str = ""
    """Why the compiler was not judged on this program."""

    @property
    def was_compared(self) -> bool:
        return self.execution is not None and any(run.status == "finished" for run in self.execution.runs)

    def pinned(self) -> Case:
        """The case with the inputs of the failing launch, where the finding has one."""
        if self.finding is None or (launch := self.finding.launch) is None:
            return self.case
        kernel = self.case.module.function(launch.kernel)
        inputs = {arg.name: value for arg, value in zip(kernel.args, launch.args, strict=True)}
        if len(self.case.module.kernels) > 1:
            return replace(self.case, suggestions=[inputs])
        return replace(self.case, suggestions=(), fixed=inputs)


class Harness:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.stopwatch = Stopwatch()
        self.runner = Runner(
            target.cxx, target.shim_faults, timed=self.stopwatch.stage, pto_isa=target.pto_isa
        )
        self.ptoas = Ptoas(target.ptoas, target.ptoas_flags, target.compile_seconds) if target.ptoas else None
        self._builtin = BuiltinCompiler(target.compiler_faults)

    @cached_property
    def syntax(self) -> Syntax | None:
        """The one generation that the compiler reads; None if it reads both."""
        return probe_syntax(self.ptoas) if self.ptoas else None

    def spell(self, module: Module) -> str:
        """The text of a program for this compiler."""
        return print_module(module, self.syntax or oldest_syntax(module))

    def run(self, cases: Iterable[Case], *, build: bool = True) -> list[Trial]:
        """All share one g++ call. Without `build`, only what the compiler itself shows is found.

        Cases are drawn one at a time, so an iterator may stop at a deadline.
        """
        trials = [self._compile(case) for case in cases]
        units = {index: unit for index, trial in enumerate(trials) if build and (unit := _unit(trial))}
        executions = self.runner.execute(list(units.values())) if units else []
        with self.stopwatch.stage("oracles"):
            for index, execution in zip(units, executions, strict=True):
                trial = trials[index]
                if execution.unsupported:
                    trials[index] = replace(trial, skipped=execution.unsupported)
                    continue
                finding = check_execution(trial.case.module, trial.judgement, execution)
                trials[index] = replace(trial, execution=execution, finding=finding)
        return trials

    def judge(self, case: Case) -> Judgement:
        with self.stopwatch.stage("reference"):
            return judge(
                case.module,
                seed=case.seed,
                external=self.ptoas is not None or self.target.pto_isa is not None,
                suggestions=case.suggestions,
                fixed=case.fixed,
            )

    def _compile(self, case: Case) -> Trial:
        judgement = self.judge(case)
        if judgement.verdict == "unsupported":
            return Trial(case, judgement, skipped=judgement.reason)
        if self.ptoas and (conflict := self.ptoas.level_conflict(case.module)):
            return Trial(case, judgement, skipped=conflict)
        with self.stopwatch.stage("compiler"):
            compilation = (
                self._by_ptoas(self.ptoas, case) if self.ptoas else self._builtin.compile(case.module)
            )
        if compilation.status == "rejected" and (part := self._unknown_part(case.module, compilation)):
            return Trial(case, judgement, compilation, skipped=f"this compiler has no {part}")
        return Trial(case, judgement, compilation, finding=check_compilation(judgement, compilation))

    def _by_ptoas(self, ptoas: Ptoas, case: Case) -> Compilation:
        compilation = ptoas.compile(case.module, case.text or self.spell(case.module))
        if case.text and compilation.status == "rejected":
            # Refusing another generation's spelling is no bug, and would hide what it makes of the program.
            return ptoas.compile(case.module, self.spell(case.module))
        return compilation

    def _unknown_part(self, module: Module, refusal: Compilation) -> str | None:
        if unknown := _UNKNOWN_OP.search(refusal.diagnostic):
            return unknown[1]
        return unreadable_part(module, self.syntax) if self.syntax else None


def _unit(trial: Trial) -> Unit | None:
    if trial.judgement.verdict != "valid" or not trial.compilation or trial.compilation.status != "accepted":
        return None
    return Unit(
        trial.compilation.cpp, trial.case.module, [each.launch for each in trial.judgement.expectations]
    )
