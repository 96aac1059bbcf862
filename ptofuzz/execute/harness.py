"""Taking programs the whole way: reference, compiler, g++, run, oracles."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace

from compiler.results import Compilation, Execution
from compiler.runner import Runner, Unit
from oracles.nondeterminism import canonical, check_repeat
from oracles.outcomes import check_compilation, check_execution
from ptofuzz.execute.trial import CONFIRMING_REPEATS, Case, Trial
from ptofuzz.support.stopwatch import Stopwatch
from ptofuzz.targets.compiler import Capabilities, Compiled
from ptofuzz.targets.target import Target
from reference.judge import judge
from reference.results import Judgement

_IMPATIENCE = 40


class Harness:
    def __init__(self, target: Target, old: "Harness | None" = None) -> None:
        """With an `old` compiler, `run` finds only what that one gets right."""
        self.target, self.old = target, old
        self.stopwatch = Stopwatch()
        self.runner = Runner(
            target.cxx, target.shim_faults, timed=self.stopwatch.stage, pto_isa=target.pto_isa
        )
        self.compiler = target.compiler()
        self._is_patient = True

    @property
    def capabilities(self) -> Capabilities:
        return self.compiler.capabilities

    def on(self, target: Target) -> "Harness":
        """Return a harness for that target: this one, if it is the same."""
        return self if target == self.target else Harness(target)

    def without_old(self) -> "Harness":
        other = copy(self)
        other.old = None
        return other

    def impatient(self) -> "Harness":
        """Return the same harness, but quick to give up on a kernel or a compiler."""
        other = copy(self)
        other._is_patient, other.runner = False, copy(self.runner)
        other.runner.time_limit /= _IMPATIENCE
        return other

    def judge(self, case: Case) -> Judgement:
        is_external = not self.compiler.shares_our_choices or self.target.pto_isa is not None
        with self.stopwatch.stage("reference"):
            return judge(
                case.module,
                seed=case.seed,
                external=is_external,
                suggestions=case.suggestions,
                fixed=case.fixed,
            )

    def run(self, cases: Iterable[Case], *, build: bool = True) -> list[Trial]:
        """Try cases in shared calls of the compiler and of g++. Without `build`, only compile them.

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
        # So a reduction cannot slide from what this compiler broke into a bug that both have.
        if self.old and (failed := [index for index, trial in trials.items() if trial.finding]):
            earlier = self.old.run([trials[index].case for index in failed], build=build)
            for index in (index for index, before in zip(failed, earlier, strict=True) if not before.passes):
                trials[index] = replace(trials[index], finding=None, skipped="OLD does not pass it")
        return [trials[index] for index in range(len(trials))]

    def _compile_all(self, cases: Iterable[Case]) -> tuple[dict[int, Trial], list[int]]:
        """Return the trials by position, and the positions of those that shared a call."""
        trials: dict[int, Trial] = {}
        queue = self.compiler.queue(is_patient=self._is_patient)
        for index, case in enumerate(cases):
            judgement = self.judge(case)
            # One refusal fails a shared call, so only programs that should be accepted wait for one.
            if case.is_alone or case.repeats or judgement.verdict != "valid" or judgement.violations:
                trials[index] = self._compile(case, judgement)
            else:
                trials[index] = Trial(case, judgement, skipped="the compiler hung on another program")
                with self.stopwatch.stage("compiler"):
                    queue.add(index, case.job)
        with self.stopwatch.stage("compiler"):
            compiled = queue.finish()
        for index, each in compiled.items():
            trials[index] = self._compiled(trials[index].case, trials[index].judgement, each)
        return trials, [index for index, each in compiled.items() if each.was_joined]

    def _compile(self, case: Case, judgement: Judgement) -> Trial:
        if judgement.verdict == "unsupported":
            return Trial(case, judgement, skipped=judgement.reason)
        first = self._call(case)
        trial = self._compiled(case, judgement, first)
        for _ in range(case.repeats if trial.passes and first.compilation.status == "accepted" else 0):
            again = self._call(case)
            if again.compilation.status in ("crashed", "hung"):
                return self._compiled(case, judgement, again)
            if difference := check_repeat(first.compilation, again.compilation):
                return replace(trial, finding=replace(difference, options=first.options))
        return trial

    def _call(self, case: Case) -> Compiled:
        with self.stopwatch.stage("compiler"):
            return self.compiler.compile(case.job, is_patient=self._is_patient)

    def _compiled(self, case: Case, judgement: Judgement, compiled: Compiled) -> Trial:
        compilation = compiled.compilation
        case = case if case.options == compiled.options else replace(case, options=compiled.options)
        if not compiled.excuse and (found := check_compilation(judgement, compilation)):
            return Trial(case, judgement, compilation, finding=replace(found, options=case.options))
        return Trial(
            case, judgement, compilation, skipped=compiled.excuse or self._doubt(judgement, compilation)
        )

    def _doubt(self, judgement: Judgement, compilation: Compilation) -> str:
        """Say why a refusal that is no finding is no pass either; empty if it is one."""
        if compilation.status != "rejected":
            return ""
        if judgement.verdict == "valid":
            rules = ", ".join(dict.fromkeys(each.rule for each in judgement.violations))
            return f"the compiler refused it, as {rules} allows: {compilation.diagnostic}"
        return "" if self.capabilities.compiles else "the compiler does not accept even the simplest kernel"

    def _executed(self, trials: Mapping[int, Trial]) -> dict[int, Trial]:
        """Run those of the trials that can run, and return them."""
        units = {index: unit for index, trial in trials.items() if (unit := _unit(trial))}
        executions = self.runner.execute(list(units.values())) if units else []
        with self.stopwatch.stage("oracles"):
            return {index: _ran(trials[index], each) for index, each in zip(units, executions, strict=True)}


def _ran(trial: Trial, execution: Execution) -> Trial:
    if execution.unsupported:
        return trial if trial.finding else replace(trial, skipped=execution.unsupported)
    found, unchecked = check_execution(trial.case.module, trial.judgement, execution)
    found = found and replace(found, options=trial.case.options)
    unchecked = tuple((*trial.judgement.unchecked, *each) for each in unchecked)
    # A wrong run matters more than a change of C++, unless that change is what is being confirmed.
    ranked = (trial.finding, found) if trial.case.repeats >= CONFIRMING_REPEATS else (found, trial.finding)
    return replace(trial, execution=execution, finding=ranked[0] or ranked[1], unchecked=unchecked)


def _code(trial: Trial) -> list[str]:
    return canonical(trial.compilation.cpp) if trial.compilation else []


def _unit(trial: Trial) -> Unit | None:
    if trial.judgement.verdict != "valid" or not trial.compilation or trial.compilation.status != "accepted":
        return None
    return Unit(
        trial.compilation.cpp, trial.case.module, [each.launch for each in trial.judgement.expectations]
    )
