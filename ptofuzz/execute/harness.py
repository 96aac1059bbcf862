"""Taking programs the whole way: reference, compiler, g++, run, oracles."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import replace

from compiler.results import Compilation, Execution
from compiler.runner import Runner, Unit
from oracles.nondeterminism import canonical
from oracles.outcomes import check_execution
from oracles.precision import check_precision
from ptofuzz.execute.compiling import Compiling, Judged
from ptofuzz.execute.shim_gaps import shim_gap
from ptofuzz.execute.trial import CONFIRMING_REPEATS, OLD_FAILS, Case, Trial
from ptofuzz.support.stopwatch import Stopwatch
from ptofuzz.targets.compiler import Capabilities
from ptofuzz.targets.given import require_built
from ptofuzz.targets.target import Target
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
        self._is_patient = self._runs_reference = True

    @property
    def capabilities(self) -> Capabilities:
        return self.compiler.capabilities

    def on(self, target: Target) -> "Harness":
        """Return a harness for that target: this one, if it is the same. OLD is moved along with it."""
        if target == self.target:
            return self
        old = self.old and Harness(replace(target, ptoas=target.ptoas and self.old.target.ptoas))
        return Harness(target, old)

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

    def by_rules(self) -> "Harness":
        """Return the same harness for compiling alone: its reference checks the rules and runs nothing."""
        other = copy(self)
        other._runs_reference = False
        return other

    def judge(self, case: Case, judged: Judged | None = None) -> Judgement:
        return self._compiling.judge(case) if judged is None else self._compiling.judged_once(case, judged)

    @property
    def is_external(self) -> bool:
        """Whether only what the hardware's sources establish may be expected."""
        return not self.compiler.shares_our_choices or self.target.pto_isa is not None

    @property
    def _compiling(self) -> Compiling:
        return Compiling(
            self.compiler, self.stopwatch, self.is_external, self._is_patient, self._runs_reference
        )

    def run(self, cases: Iterable[Case], *, build: bool = True) -> list[Trial]:
        """Try cases in shared calls of the compiler and of g++. Without `build`, only compile them.

        Cases are drawn one at a time, so an iterator may stop at a deadline.
        """
        trials = self.compile(cases)
        return self.held_to_old(self.execute(trials) if build else trials, build=build)

    def held_to_old(self, tried: Sequence[Trial], *, build: bool = True) -> list[Trial]:
        """Skip the failures that OLD has too, so that a reduction cannot slide into a bug of both."""
        trials = list(tried)
        if self.old and (failed := [index for index, trial in enumerate(trials) if trial.finding]):
            earlier = self.old.run([trials[index].case for index in failed], build=build)
            for index in (index for index, before in zip(failed, earlier, strict=True) if not before.passes):
                trials[index] = replace(trials[index], finding=None, skipped=OLD_FAILS)
        return trials

    def compile(
        self, cases: Iterable[Case], judged: Judged | None = None, *, were_accepted: bool = False
    ) -> list[Trial]:
        """Take cases as far as their C++. Calls that are given one `judged` share their judgements.

        `were_accepted` says that the compiler has taken these programs under other options.
        """
        with self.kept_warm():
            return self._compiling.compile_all(
                cases, {} if judged is None else judged, were_accepted=were_accepted
            )

    @contextmanager
    def kept_warm(self) -> Iterator[None]:
        """Meanwhile, calls of the compiler may share its start."""
        with ExitStack() as warm:
            warm.enter_context(self.compiler.kept_warm(self.target.cxx))
            yield
            with self.stopwatch.stage("compiler"):  # A process's time is known only once it has ended.
                warm.close()

    def execute(self, compiled: Sequence[Trial]) -> list[Trial]:
        """Build and run those of the trials that can run, and return them all."""
        return self.standing_alone(self._with_runs(compiled))

    def sift(self, cases: Iterable[Case], *, build: bool) -> list[Trial]:
        """As `run`, but a finding has yet to pass `standing_alone` and `held_to_old`, which cost calls."""
        return self._with_runs(self.compile(cases)) if build else self.compile(cases)

    def _with_runs(self, compiled: Sequence[Trial]) -> list[Trial]:
        trials = dict(enumerate(compiled))
        return [*(trials | self._executed(trials)).values()]

    def standing_alone(self, ran: Sequence[Trial]) -> list[Trial]:
        """A finding must stand for its program alone, whatever its neighbours in the call did to the C++."""
        trials = dict(enumerate(ran))
        doubted = {index: each for index, each in trials.items() if each.was_joined and each.finding}
        alone = {index: self._compiling.compile(each.case, each.judgement) for index, each in doubted.items()}
        changed = {index: each for index, each in alone.items() if _code(each) != _code(doubted[index])}
        return [*(trials | changed | self._executed(changed)).values()]

    def rerun(self, trial: Trial, cpp: str) -> Trial:
        """Run a trial's launches on other C++."""
        edited = replace(trial, compilation=Compilation("accepted", cpp), finding=None, execution=None)
        return self._executed({0: edited}).get(0, edited)

    def _executed(self, trials: Mapping[int, Trial]) -> dict[int, Trial]:
        """Run those of the trials that can run, and return them."""
        units = {index: unit for index, trial in trials.items() if (unit := _unit(trial))}
        executions = self.runner.execute(list(units.values())) if units else []
        for each in executions:
            if self.target.cpp and not shim_gap(each.build_error):
                require_built(self.target.cpp, each)
        with self.stopwatch.stage("oracles"):
            return {index: _ran(trials[index], each) for index, each in zip(units, executions, strict=True)}


def _ran(trial: Trial, execution: Execution) -> Trial:
    if lack := execution.unsupported or shim_gap(execution.build_error):
        return trial if trial.finding else replace(trial, skipped=lack)
    found, unchecked = check_execution(
        trial.case.module, trial.judgement, execution, orders_gm=trial.orders_gm
    )
    cpp = trial.compilation.cpp if trial.compilation else ""
    found = found or check_precision(trial.case.module, trial.judgement, cpp)
    found = found and replace(found, options=trial.case.options)
    unchecked = tuple((*trial.judgement.unchecked, *each) for each in unchecked)
    # A wrong run matters more than a change of C++, unless that change is what is being confirmed.
    ranked = (trial.finding, found) if trial.case.repeats >= CONFIRMING_REPEATS else (found, trial.finding)
    return replace(trial, execution=execution, finding=ranked[0] or ranked[1], unchecked=unchecked)


def _code(trial: Trial) -> list[str]:
    return canonical(trial.compilation.cpp) if trial.compilation else []


def _unit(trial: Trial) -> Unit | None:
    if not (trial.compilation and trial.is_rightly_accepted and trial.is_runnable):
        return None
    return Unit(
        trial.compilation.cpp, trial.case.module, [each.launch for each in trial.judgement.expectations]
    )
