"""Which of a file's failures count. Behind each one that is excused, the next is looked at."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ptofuzz.checking.baseline import Baseline
from ptofuzz.checking.failures import likeness
from ptofuzz.checking.results import ReportedFinding
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Trial
from ptofuzz.support.ignoring import Ignores
from ptofuzz.triage.record import Record
from ptofuzz.triage.steps import described

OLD_TOO = "OLD has this failure too"
MAY_HIDE = "An excused failure may hide another that it spoils or cuts short."


@dataclass
class Sifted:
    findings: list[ReportedFinding] = field(default_factory=list)
    excused: list[ReportedFinding] = field(default_factory=list)


def sift(harness: Harness, failures: Iterable[Trial], ignores: Ignores, old: Baseline | None) -> Sifted:
    """Go through the failures up to the first that fails the file."""
    sifted, seen = Sifted(), set()
    for trial in failures:
        is_shared = old is not None and old.shares(trial)
        # Describing takes seconds, and one example does for what OLD has too.
        if (key := (is_shared, trial.failure.symptom if is_shared else likeness(trial))) in seen:
            continue
        seen.add(key)
        found = _weighed(described(harness, trial), ignores, old, is_shared=is_shared)
        if not found.excuse:
            sifted.findings.append(found)
            break
        if all((each.cause, each.excuse) != (found.cause, found.excuse) for each in sifted.excused):
            sifted.excused.append(found)
    return sifted


def _weighed(record: Record, ignores: Ignores, old: Baseline | None, *, is_shared: bool) -> ReportedFinding:
    found, reason = ReportedFinding.of(record), record.ignored_by(ignores)
    if old and is_shared and not old.crashes_elsewhere(record):
        return replace(found, excuse=OLD_TOO, ignore_reason=reason)
    # If OLD has the ignored bug and gives other results, the difference is another bug's.
    is_more = reason and record.mismatch and old and old.record and old.record.cause == record.cause
    if reason and not is_more:
        return replace(found, excuse=f"ignored: {reason}", ignore_reason=reason)
    if old and old.inability and not (old.has_compiled and record.severity in ("crash", "refusal")):
        return replace(found, excuse=f"OLD cannot try it: {old.inability}")
    return found
