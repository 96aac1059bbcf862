"""What has become of a file between OLD and NEW, in a word and in sentences."""

from collections.abc import Iterator
from dataclasses import replace

from ptofuzz.checking.baseline import Baseline
from ptofuzz.checking.results import Change, CheckResult
from ptofuzz.checking.sifting import OLD_TOO
from ptofuzz.execute.defaults import changed_saturation, relies_on_default
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Trial


def with_change(result: CheckResult, new: Harness, trial: Trial, old: Baseline) -> CheckResult:
    change = _change(result, old)
    notes = list(_notes(change, result, old))
    if relies_on_default(trial.case.module) and (
        sentence := changed_saturation(new.capabilities, old.capabilities)
    ):
        notes.append(sentence)
    return replace(result, change=change, notes=notes)


def _change(result: CheckResult, old: Baseline) -> Change:
    """A file that is broken by an ignored bug fails nothing, and is broken all the same."""
    is_new = any(each.excuse != OLD_TOO for each in result.excused)
    if result.findings or (is_new and not old.inability):
        return "broken"
    if result.status == "OK":
        return "fixed" if old.trial.finding else "passes"
    return "fails-too" if result.excused and not is_new else "not-compared"


def _notes(change: Change, result: CheckResult, old: Baseline) -> Iterator[str]:
    if found := old.trial.finding:
        before = f"{found.kind}: {found.summary}"
        if change == "fixed" and result.program == "invalid" and found.kind == "verifier-escape":
            yield "OLD takes it, and NEW rightly refuses it: the kernel must be mended."
        elif change == "fixed":
            yield f"NEW has fixed what OLD got wrong: {before}"
        elif not (result.findings or result.excused):
            yield f"OLD fails on it: {before}"
        elif change != "fails-too":
            yield f"OLD fails too, but not in the same way: {before}"
    elif change == "passes" and old.inability:
        yield f"OLD cannot try it: {old.inability}"
    elif change == "passes" and result.unchecked and not any(old.trial.unchecked) and old.trial.was_run:
        yield "It is fully checked with OLD, and not with NEW."
