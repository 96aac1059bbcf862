"""Where a failed run or build begins, by measurement. docs/internals/locating.md has the method."""

import os
from collections.abc import Mapping, Sequence

from compiler.journal import Positions
from compiler.results import Run, ToolError
from compiler.runner import Runner, Unit
from oracles.kinds import RUN_TIME_KINDS
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Trial
from ptofuzz.triage.locate.inquiry import Inquiry, Search
from ptofuzz.triage.site import Site

__all__ = ["locate"]


def locate(
    harness: Harness, trials: Sequence[Trial], among: Mapping[int, Positions] | None = None
) -> list[Site | None]:
    """Return the site of each trial's finding, or None where it has none or nothing could be measured.

    `among` has the first bytes of the wrong elements that are to be explained, if not all of them are.
    """
    inquiries = {
        index: Inquiry(harness, trial, among)
        for index, trial in enumerate(trials)
        if trial.finding and trial.finding.kind in RUN_TIME_KINDS and trial.compilation
    }
    # Only the shim keeps a journal, so it stands in for the simulator.
    runner = Runner(
        harness.target.cxx, harness.target.shim_faults, harness.runner.time_limit, harness.stopwatch.stage
    )
    answers: dict[Search, Run | None] = dict.fromkeys(each.search() for each in inquiries.values())
    while units := {search: unit for search, run in answers.items() if (unit := _resume(search, run))}:
        executions = runner.execute(list(units.values()))
        answers = {
            search: next(iter(each.runs), None) for search, each in zip(units, executions, strict=True)
        }
    return [inquiries[index].site if index in inquiries else None for index in range(len(trials))]


def _resume(search: Search, run: Run | None) -> Unit | None:
    """Return the next C++ that a search needs to have run, or None if it has ended."""
    try:
        return search.send(run)
    except StopIteration:
        return None
    except ToolError:
        raise
    except Exception:
        # C++ of a form that nobody foresaw must cost a finding its site, and never the finding itself.
        if os.environ.get("PTOFUZZ_DEBUG"):
            raise
        return None
