"""The device's launch again, with a compiler's C++ on the shim."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from compiler.journal import Call, Journal
from compiler.results import Run
from compiler.runner import Unit
from compiler.trace import Event, Operation, Timeline, is_cut, timeline
from oracles.finding import Finding
from oracles.precision import PRECISION
from oracles.races import check_timeline
from oracles.races.clocks import Hazard, Rules, hazards
from oracles.races.cores import Cores, hazards_of_cores
from oracles.races.describe import finding_of
from oracles.races.excerpts import Excerpts
from oracles.races.readings import Verdict
from ptofuzz.checking.failures import lost_precision, wrong_result
from ptofuzz.comparing.feeding import Feeding
from ptofuzz.comparing.outputs import Elements, Observed, first_bytes
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import NOT_RUNNABLE, Case, Trial
from ptofuzz.triage.locate import locate
from ptofuzz.triage.locate.listing import Listing
from ptofuzz.triage.locate.quoting import Quoter
from ptofuzz.triage.site import Site, Spot
from reference.results import Expectation


class CannotRun(Exception):
    """The message says why, as the end of a sentence."""


class Reach(NamedTuple):
    """A flaw that leaves the shim's bytes right, and can spoil certain elements on a device."""

    finding: Finding | None
    held_up: Spot | None = None
    """Of a deadlock: the first op that feeds those elements and is issued after the wait."""
    is_sure: bool = True
    """Whether the whole launch could be followed."""


class ShimRun:
    """It compiles, builds and runs when it is made, and raises CannotRun if one of the three fails."""

    def __init__(self, harness: Harness, case: Case, expectation: Expectation) -> None:
        self.harness, self.expectation, self._text = harness, expectation, case.text
        compiled = harness.by_rules().compile([replace(case, is_alone=True)])[0]
        if compiled.judgement.verdict != "valid":
            raise CannotRun(f"the program is {compiled.judgement.verdict}: {compiled.judgement.reason}")
        if compiled.finding or compiled.skipped or not compiled.is_runnable:
            raise CannotRun(
                compiled.finding.summary if compiled.finding else compiled.skipped or NOT_RUNNABLE
            )
        judgement = replace(compiled.judgement, expectations=(expectation,))
        self.trial = trial = harness.execute([replace(compiled, judgement=judgement)])[0]
        if not (trial.execution and trial.execution.runs and trial.compilation):
            error = trial.execution and trial.execution.build_error
            raise CannotRun(f"it does not build against the shim: {error}" if error else trial.skipped)
        self.run: Run = trial.execution.runs[0]
        self.listing = Listing(trial.compilation.cpp)
        self.quoter = Quoter(case.module, case.text or "", self.listing)

    @cached_property
    def failure(self) -> Finding | None:
        """Its trap, its deadlock or its wrong result."""
        if self.run.status == "deadlocked":
            return self.trial.finding
        return self.trial.finding and wrong_result(self.trial, self.expectation, self.run)

    @cached_property
    def observed(self) -> Observed:
        buffers = self.run.buffers if self.run.status == "finished" else {}
        return Observed(self.trial.case.module, self.expectation, buffers, frozenset())

    @cached_property
    def flaw(self) -> Finding | None:
        """Its first race or stuck flag, or else a loss of precision, wherever that leads."""
        if self.trial.finding is None or self.run.status != "finished":
            return None
        hazard = self._verdict.hazard if self.run.trace else None
        return self._finding_of(hazard) if hazard else lost_precision(self.trial)

    def doubts(self) -> Iterator[str]:
        """Yield a sentence on each way in which a ptoas may have given the device other C++ than this."""
        trial, given = self.trial, self.harness.target.ptoas_flags
        if not self.harness.target.ptoas:
            return
        if trial.was_respelled or trial.restrictions:
            how = " ".join(each.reason for each in trial.restrictions) or "It is accepted in its own syntax."
            yield f"This ptoas refuses the file as it is, so the device ran another's C++. {how}"
        words = self.harness.compiler.command_line(trial.case.job)
        if given and (added := [word for word in words if word not in given]):
            yield (
                f"ptofuzz added {' '.join(added)} to your flags. If the device's build had less, "
                "give its C++ with --cpp."
            )

    def showing(self, found: Finding) -> Trial:
        return replace(self.trial, finding=found)

    def site_of(self, found: Finding, among: Elements | None = None) -> Site | None:
        starts = first_bytes(self.expectation, among) if among else None
        # The compiler may have got an edit of the program, but the lines to name are the user's.
        trial = replace(self.showing(found), case=replace(self.trial.case, text=self._text))
        return locate(self.harness, [trial], starts)[0]

    def reach(self, elements: Elements) -> Reach:
        """Return the first flaw that can spoil any of some elements."""
        if self.flaw is None:
            return Reach(None, is_sure=bool(self.run.trace) and not is_cut(self.run.trace))
        unit = Unit(self.listing.marked(), self.trial.case.module, [self.expectation.launch])
        marked = next(iter(self.harness.runner.execute([unit])[0].runs), None)
        if marked is None or marked.status != "finished" or not marked.journal[0]:
            return Reach(None, is_sure=False)
        journal = Journal(marked, sys.maxsize)
        feeding = Feeding(journal, self.listing, first_bytes(self.expectation, elements))
        if self.flaw.key == PRECISION:
            site = self.site_of(self.flaw)
            lines = {*map(self.listing.in_file, feeding.lines)}
            return Reach(self.flaw if site and site.spots[0].line in lines else None)
        by_turn = {call.turn: call for call in journal.calls}
        calls = [by_turn.get(turn) for _, turn in journal.events]
        unsure = Reach(None, is_sure=not is_cut(self.run.trace))
        return next(self._reaching(feeding, calls), unsure)

    def _reaching(self, feeding: Feeding, calls: list[Call | None]) -> Iterator[Reach]:
        """`calls` has the call that issued each event of the trace."""
        # Only the last reader of some bytes is held against their next writer, and it may be a dead end.
        events = [
            event if call in feeding else _without_reads(event)
            for event, call in zip(self._verdict.events, calls, strict=False)
        ]
        rules = Rules(self.trial.case.module.arch == "a3", is_cut(self.run.trace))
        cores = Cores.if_several(self._timeline.cores)
        for hazard in hazards_of_cores(events, cores, rules) if cores else hazards(events, rules):
            if hazard.kind == "unordered":
                first, second = (calls[position] for position in hazard.positions)
                if (
                    first
                    and second
                    and (feeding.is_spoilt(first, second) or feeding.is_spoilt(second, first))
                ):
                    yield Reach(self._finding_of(hazard))
            elif hazard.kind == "deadlock" and (call := self._held_up(hazard.positions[0], feeding, calls)):
                yield Reach(self._finding_of(hazard), self.quoter.spot(None, call.line))

    def _held_up(self, wait: int, feeding: Feeding, calls: list[Call | None]) -> Call | None:
        """Return the first call after a wait that feeds the elements, on the wait's own pipe if any is."""
        events, cores = self._verdict.events, self._timeline.cores
        later = [at for at in range(wait, min(len(calls), len(events))) if calls[at] in feeding]
        own = (at for at in later if (cores[at], events[at].pipe) == (cores[wait], events[wait].pipe))
        return calls[next(own, later[0])] if later else None

    @cached_property
    def _timeline(self) -> Timeline:
        return timeline(self.run.trace)

    @cached_property
    def _verdict(self) -> Verdict:
        return check_timeline(self._timeline, self.trial.case.module.arch, cut=is_cut(self.run.trace))

    def _finding_of(self, hazard: Hazard) -> Finding:
        names = [arg.name for arg in self.trial.case.module.function(self.expectation.launch.kernel).args]
        excerpts = Excerpts(self._verdict.events, self._timeline.cores, names)
        return finding_of(hazard, excerpts, self.expectation)


def _without_reads(event: Event) -> Event:
    """The reads stay with no rows, since the spaces that an op names tell its kind of core."""
    if type(event) is not Operation:
        return event
    emptied = [each._replace(rows=0, stride=1) if each.use == "reads" else each for each in event.accesses]
    return event._replace(accesses=emptied)
