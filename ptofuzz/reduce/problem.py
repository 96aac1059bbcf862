"""The one judge of what is simpler and still shows the same bug."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from oracles.finding import NEGATIVE_BOUND, NEVER_ENDS, Finding
from oracles.kinds import RUN_TIME_KINDS
from oracles.races.circumstances import NO_EVENT_ID, NO_TRIP, SHIFTED
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.own_races import own_races
from ptofuzz.execute.trial import CONFIRMING_REPEATS, Case, Trial
from ptofuzz.programs.edit.flags import unpaired
from ptofuzz.programs.traits import detail_traits, rounds_to_integral
from ptofuzz.reduce.inputs import carried
from ptofuzz.reduce.moves import numbered
from ptofuzz.reduce.size import size_of
from ptoir.generations import unreadable_part
from ptoir.ir import Module
from reference.rules import check
from reference.tally import writes_only_undefined

_CAUSES = frozenset({NO_TRIP, NO_EVENT_ID, SHIFTED, NEGATIVE_BOUND})
_COST_OF_A_HANG = 60


@dataclass
class Budget:
    """What a reduction may spend. A number of programs gives the same result on any machine."""

    deadline: float = math.inf
    programs: float = math.inf

    @property
    def is_spent(self) -> bool:
        return self.programs <= 0 or time.monotonic() >= self.deadline


class Problem:
    def __init__(
        self,
        harness: Harness,
        trial: Trial,
        budget: Budget,
        keep: Callable[[Trial], None] = lambda trial: None,
        admits: Callable[[Trial], bool] = lambda trial: True,
    ) -> None:
        """`keep` is given each program that becomes the best."""
        self.harness, self.admits, self._budget, self._keep = harness, admits, budget, keep
        assert trial.finding is not None
        self.needs_build = trial.finding.kind in RUN_TIME_KINDS
        is_endless = trial.finding.key == NEVER_ENDS or trial.finding.kind == "hang"
        self._searcher = harness.impatient() if is_endless else harness
        self._finding, self._verdict = trial.finding, trial.judgement.verdict
        self._other_symptom = trial.finding
        self._stores_only_undefined = writes_only_undefined(trial.judgement.expectations)
        self._details = detail_traits(trial.case.module).keys()
        (self._is_own_race,) = own_races(harness, [trial])
        self.adopt(trial)

    def adopt(self, trial: Trial) -> None:
        self.best = trial
        self._keep(trial)
        self.case = replace(carried(trial), module=numbered(trial.case.module))
        self.size = size_of(trial.case.module)
        self._rules = self.broken_rules(trial.case.module)

    def adopt_first(self, trials: Iterable[Trial]) -> bool:
        """Adopt the first that shows the same bug, and return whether one does."""
        if trial := next(filter(self.admits, filter(self.still_fails, trials)), None):
            self.adopt(trial)
        return trial is not None

    def allow_any_route(self) -> bool:
        """Whether it is a race of an unusual op, which from now on may lose that op."""
        self._other_symptom = self._finding.on_any_route()
        return not self._other_symptom.is_like(self._finding)

    @property
    def has_time(self) -> bool:
        return not self._budget.is_spent

    def broken_rules(self, module: Module) -> set[str]:
        return {each.rule for each in check(module, external=not self.harness.compiler.shares_our_choices)}

    def is_readable(self, module: Module) -> bool:
        return bool(module.kernels) and not unreadable_part(module, self.harness.capabilities.syntax)

    def is_worth_trying(self, module: Module) -> bool:
        """What the text alone shows. A new feature or a further broken rule could be another bug."""
        rules = self.broken_rules(module)
        is_escape = self._finding.kind == "verifier-escape"
        if not rules <= self._rules or (is_escape and self._finding.key not in rules):
            return False
        if self.harness.target.pto_isa and rounds_to_integral(module) > rounds_to_integral(self.case.module):
            return False  # The simulator's other bugs of conversion would all end in its bug there.
        is_own_conflict = self._is_own_race and self._finding.key.startswith("unordered")
        if is_own_conflict and not unpaired(module.walk()) <= unpaired(self.case.module.walk()):
            return False  # Half a pair is a second bug, which the first would hide.
        is_plainer = detail_traits(module).keys() <= self._details and size_of(module) < self.size
        return is_plainer and self.is_readable(module)

    def run(self, cases: Iterable[Case], *, is_thorough: bool = False) -> list[Trial]:
        """As many as there is time for."""
        in_time: Iterator[Case] = takewhile(lambda _: self.has_time, cases)
        return self.run_all(in_time, is_thorough=is_thorough)

    def sift(self, cases: Iterable[Case]) -> list[Trial]:
        """As `run`, but a failure counts only once it `is_proven`. Of many, mostly one is needed."""
        in_time = takewhile(lambda _: self.has_time, cases)
        return self._paid(self._searcher.sift(self._repeated(in_time, 1), build=self.needs_build))

    def is_proven(self, sifted: Trial) -> bool:
        """Whether it also fails in a call of its own, and not with OLD."""
        (trial,) = self._searcher.held_to_old(self._searcher.standing_alone([sifted]), build=self.needs_build)
        return trial is sifted or self.still_fails(trial)

    def run_all(self, cases: Iterable[Case], *, is_thorough: bool) -> list[Trial]:
        """Output that varies may agree by chance, and a kernel that seems endless may only be slow.

        That matters only where the result is taken for a fact.
        """
        cases = self._repeated(cases, CONFIRMING_REPEATS if is_thorough else 1)
        return self._paid(
            (self.harness if is_thorough else self._searcher).run(cases, build=self.needs_build)
        )

    def _repeated(self, cases: Iterable[Case], times: int) -> Iterable[Case]:
        is_unstable = self._finding.kind == "nondeterminism"
        return (replace(case, repeats=times) for case in cases) if is_unstable else cases

    def _paid(self, trials: list[Trial]) -> list[Trial]:
        hangs = sum(each.finding is not None and each.finding.kind == "hang" for each in trials)
        self._budget.programs -= len(trials) + hangs * _COST_OF_A_HANG
        return trials

    def with_fewer_options(self) -> list[tuple[str, Case]]:
        """Return the case without each of its chosen options in turn."""
        options = self.case.options
        return [(f"without {name}", replace(self.case, options=options - {name})) for name in sorted(options)]

    def still_fails(self, trial: Trial) -> bool:
        found = trial.finding
        if found is None or trial.judgement.verdict != self._verdict or trial.restrictions:
            return False
        if writes_only_undefined(trial.judgement.expectations) and not self._stores_only_undefined:
            return False  # A reader would blame the failure on the tile that is never set.
        if not (found.is_like(self._finding) or found.is_like(self._other_symptom)):
            return False
        if _CAUSES & (found.circumstances - self._finding.circumstances):
            return False  # A loop shrunk to no trip, say, may meet another bug.
        if own_races(self.harness, [trial]) != [self._is_own_race]:
            return False  # Dropping a program's own flags makes a race under any compiler.
        if self._is_own_race and _missing(found) != _missing(self._finding):
            return False  # Its author needs the flag that the kernel lacks, not one that a cut has lost.
        return self._finding.is_suspicion or not found.is_suspicion


def _missing(finding: Finding) -> str | None:
    return finding.race.missing if finding.race else None
