"""Whether the compiler of one commit has the bug, lacks it, or cannot tell."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from compiler.results import ToolError
from oracles.finding import Finding
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.reproduce import Claim, Reproduction, reproduce
from ptofuzz.execute.trial import Trial
from ptofuzz.programs.edit.sub_tiles import with_sub_tiles_of
from ptofuzz.targets.compiler import Capabilities
from ptofuzz.targets.configuration import OPTIONS, SYNC, named_in
from ptofuzz.targets.ptoas.compiler import Ptoas
from ptofuzz.targets.ptoas.probing import is_unread, probe
from ptofuzz.targets.target import Target
from ptofuzz.triage.bisection.journal import Symptom, Verdict
from ptofuzz.triage.record import Record

_FAILURES_TO_SEE, _HANGS_TO_SEE = 8, 3
"""From so many failures at the bad end comes the estimate of how often the bug shows."""
_TRIES_TO_SEE_ONE, _MOST_TRIES = 24, 160
_BATCH = 8
_RISK = 1e-4
"""The chance that a commit with the bug passes all its tries."""


class _UncachedPtoas(Ptoas):
    """The cache of probes knows a build by its code, while a commit may change only its data."""

    @cached_property
    def capabilities(self) -> Capabilities:
        return probe(self)


class Judge:
    """Tries a finding on the compiler that the target names from the working folder."""

    def __init__(self, target: Target, claim: Claim, record: Record) -> None:
        self._target, self._claim, self._record = target, claim, record

    def study(self) -> tuple[Verdict, Symptom | None]:
        """Judge the bad end, and learn how the bug shows there and how often."""
        wanted = _HANGS_TO_SEE if self._record.kind == "hang" else _FAILURES_TO_SEE
        tries: list[Reproduction] = []
        failures: list[Reproduction] = []
        try:
            harness = self._harness()
            claim = self._claim_for(harness)
            while len(failures) < wanted and len(tries) < (_MOST_TRIES if failures else _TRIES_TO_SEE_ONE):
                tries += reproduce(harness, claim, wanted - len(failures) if tries else 1)
                failures = [each for each in tries if each.answer == "fails"]
                if not (failures or self._record.flaky) and tries[0].answer != "passes":
                    break
        except ToolError as error:
            return Verdict("skipped", str(error)), None
        if not failures:
            doubt = next(filter(None, map(_why_no_pass, tries)), "")
            return Verdict("skipped" if doubt else "passes", doubt), None
        rate = f" in {len(failures)} of {len(tries)} tries"
        if len(failures) < wanted:
            return Verdict("skipped", f"it fails only{rate}, too seldom to tell a pass from luck"), None
        manners = {_manner(each.trial.failure) for each in failures}
        symptom = Symptom(
            sorted({*manners, _manner(self._record)} - {""}) if len(manners) == 1 else [],
            sorted(self._options(harness, failures[0].trial)),
            _tries_for_a_pass(len(failures), len(tries)),
        )
        detail = failures[0].detail + f" ({rate.strip()})" * (len(failures) < len(tries))
        if _manner(self._record) not in (*manners, ""):
            detail = f"not quite as in the finding, so this may be another bug: {detail}"
        return Verdict("fails", detail), symptom

    def judge(self, symptom: Symptom) -> Verdict:
        """Judge another commit. One failure shows the bug, while only many passes show that it is gone."""
        doubt = ""
        try:
            harness = self._harness()
            for each in self._tries(harness, symptom.tries):
                if lacking := sorted({*symptom.options} - self._options(harness, each.trial)):
                    return Verdict("skipped", f"this compiler has no {OPTIONS[lacking[0]].word}")
                if each.answer == "fails" and _is_like(each.trial.failure, symptom):
                    return Verdict("fails", each.detail)
                if doubt := _why_no_pass(each):
                    break
        except ToolError as error:
            doubt = str(error)
        return Verdict("skipped" if doubt else "passes", doubt)

    def _tries(self, harness: Harness, count: int) -> Iterator[Reproduction]:
        """Most commits that do not pass show it at once. Later tries share their calls of g++."""
        claim = self._claim_for(harness)
        yield from reproduce(harness, claim)
        for done in range(1, count, _BATCH):
            yield from reproduce(harness, claim, min(_BATCH, count - done))

    def _claim_for(self, harness: Harness) -> Claim:
        """The compiler respells what it refuses, but `subset` and `subview` differ by more than spelling."""
        case = self._claim.case
        if not any(op.name in ("pto.subset", "pto.subview") for op in case.module.walk()):
            return self._claim  # Probes are costly, and most builds read the reproducer as it is.
        module = with_sub_tiles_of(case.module, harness.capabilities.syntax)
        return (
            self._claim
            if module is case.module
            else self._claim._replace(case=replace(case, module=module, text=None))
        )

    def _harness(self) -> Harness:
        harness, target = Harness(self._target), self._target
        harness.compiler = _UncachedPtoas(target.ptoas, target.ptoas_flags, target.compile_seconds)
        return harness

    def _options(self, harness: Harness, trial: Trial) -> set[str]:
        """Return the reproducer's own options that were in effect. Those that a build lacks are left out."""
        passed = named_in(harness.compiler.command_line(trial.case.job))
        return {name for name in passed if name in self._claim.case.options or OPTIONS[name].axis == SYNC}


def _why_no_pass(tried: Reproduction) -> str:
    if tried.answer != "passes":
        return f"it fails in another way: {tried.detail}" if tried.trial.finding else tried.detail
    # An invalid program passes by any refusal, but one by the parser has not reached the verifier.
    compilation = tried.trial.compilation
    if compilation and is_unread(compilation):
        return f"this compiler cannot read the reproducer: {compilation.diagnostic}"
    return ""


def _manner(failure: Finding | Record) -> str:
    """Return what tells two bugs apart on the same inputs, since all wrong results have one symptom."""
    if failure.mismatch:
        wrong = failure.mismatch
        return f"{wrong.argument}[{wrong.index}] = {wrong.got}, {wrong.wrong} wrong"
    return failure.race.missing if failure.race else ""


def _is_like(failure: Finding, symptom: Symptom) -> bool:
    return not symptom.manners or _manner(failure) in symptom.manners


def _tries_for_a_pass(failures: int, tries: int) -> int:
    """Return how many passes in a row are too many for chance, by Laplace's rule of succession."""
    passes, chance = 0, 1.0
    while chance > _RISK:
        chance *= (tries - failures + passes + 1) / (tries + passes + 2)
        passes += 1
    return passes
