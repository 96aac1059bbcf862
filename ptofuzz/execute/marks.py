"""Whether a wrong result comes from a `last_use` mark: it does, if it goes away with the marks."""

import re
from dataclasses import replace

from oracles.finding import LAST_USE
from oracles.kinds import WRONG_RUN_KINDS
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Trial

_MARK = re.compile(r"\[\[pto::last_use\([^)]*\)\]\]")


def with_marks_tried(harness: Harness, trial: Trial) -> Trial:
    """Return the trial with that circumstance, if it has it."""
    found, cpp = trial.finding, trial.compilation.cpp if trial.compilation else ""
    if found is None or found.kind not in WRONG_RUN_KINDS or (unmarked := _MARK.sub("", cpp)) == cpp:
        return trial
    again = harness.rerun(trial, unmarked)
    if not again.was_run or (again.finding and again.finding.kind in WRONG_RUN_KINDS):
        return trial
    return replace(trial, finding=replace(found, circumstances=found.circumstances | {LAST_USE}))
