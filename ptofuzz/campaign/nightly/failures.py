"""Which failures deserve the cost of a reduction, and what its result means."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ptofuzz.campaign.nightly.active import ActiveFindings
from ptofuzz.campaign.nightly.lessons import Lessons
from ptofuzz.triage.causes.audits import Audits
from ptofuzz.triage.causes.cause import Cause, Lead, lead_of
from ptofuzz.triage.causes.diagnosis import Diagnosis
from ptofuzz.triage.causes.explaining import Explained
from ptofuzz.triage.record import Triaged
from ptoir.query import count_pto_ops

_WAITING_PER_LEAD = 6


class Suspect(NamedTuple):
    failure: Diagnosis
    found_after: float
    is_audit: bool = False
    """Whether a known bug has explained it, and has been given the hit."""
    is_cleared: bool = False
    """Whether a known bug looks like it, and has failed to explain it."""


class Failures:
    def __init__(self) -> None:
        self.active = ActiveFindings()
        self.unsettled = 0
        """The failures that nothing has explained, and that no finding stands for."""
        self._waiting: defaultdict[Lead, list[Suspect]] = defaultdict(list)
        self._owed: list[Suspect] = []
        self._reducing: dict[Lead, Suspect] = {}
        self._audits: Audits[float] = Audits()
        self._reductions: Counter[Lead] = Counter()
        self._repeats: Counter[Lead] = Counter()
        self._passed_over: Counter[Lead] = Counter()
        self.audit_seconds = 0.0
        """The CPU time that audits of this build have had, in this run and earlier ones."""
        self.second_tries: dict[str, float] = {}
        """As in `Lessons`."""

    def recall(self, lessons: Lessons) -> None:
        self.active.learnt, self.audit_seconds = lessons.guises, lessons.audit_seconds
        self.second_tries = dict(lessons.second_tries)
        self._repeats = lessons.repeats_to_start_with()
        self._audits.tested.update(dict(lessons.audited))

    def lessons(self, build: str, findings: Iterable[str]) -> Lessons:
        repeats, audited = [*(+self._repeats).items()], [*self._audits.tested.items()]
        return Lessons(
            self.active.guises(),
            build,
            sorted(findings),
            repeats,
            audited,
            self.audit_seconds,
            self.second_tries,
        )

    @property
    def has_finding(self) -> bool:
        """Of this run's own programs, and not ignored."""
        return any(entry.is_met and entry.status != "ignored" for entry in self.active.values())

    @property
    def has_any(self) -> bool:
        return self.has_finding or bool(self._reducing or self._owed) or any(self._waiting.values())

    @property
    def has_unreported(self) -> bool:
        """Whether a lead that has had no reduction yet waits for its turn."""
        return bool(self._ready(only_unreported=True))

    def add(self, failures: Iterable[Explained], elapsed: float) -> None:
        for failure, cause in failures:
            if cause:
                self._count(failure, cause, elapsed)
                continue
            self.unsettled += 1
            if self._is_due(lead := lead_of(failure)):
                waiting = self._waiting[lead]
                waiting.append(Suspect(failure, elapsed, is_cleared=self._seems_known(failure)))
                waiting.sort(key=lambda each: count_pto_ops(each.failure.trial.case.module))
                del waiting[_WAITING_PER_LEAD:]

    def add_probes(self, failures: Iterable[Diagnosis], elapsed: float) -> None:
        """None may be passed over, since no later program will use what they probe."""
        self._owed += (owed := [Suspect(failure, elapsed) for failure in failures])
        self.unsettled += len(owed)

    def _seems_known(self, failure: Diagnosis) -> bool:
        return any(each.fits(failure) for each in self.active.known)

    def _count(self, failure: Diagnosis, cause: Cause, elapsed: float) -> None:
        self.active.hit(cause.signature)
        self._audits.add(failure, cause, elapsed)

    def _is_due(self, lead: Lead) -> bool:
        """Each reduction that brings nothing new halves how often that lead gets another."""
        self._passed_over[lead] += 1
        return self._passed_over[lead] % (1 << min(self._repeats[lead], 8)) == 0

    def next_to_reduce(self, *, only_unreported: bool, takes_turns: bool = True) -> Suspect | None:
        """Return the smallest program of the lead that has had the fewest reductions, rare kinds first."""
        kinds = Counter[str](each.kind for each in self.active)

        def urgency(lead: Lead) -> tuple[int, int]:
            return self._reductions[lead], kinds[self._waiting[lead][0].failure.finding.kind]

        self._call_in_probes()
        while leads := self._ready(only_unreported=only_unreported, takes_turns=takes_turns):
            lead = min(leads, key=urgency)
            suspect = self._waiting[lead].pop(0)
            if cause := self._decided(suspect.failure):
                self.unsettled -= 1
                self._count(suspect.failure, cause, suspect.found_after)
                self._call_in_probes()
            else:
                self._reducing[lead] = suspect
                return suspect
        return None

    def next_to_audit(self) -> Suspect | None:
        due = self._audits.next()
        return Suspect(*due, is_audit=True) if due else None

    def _decided(self, failure: Diagnosis) -> Cause | None:
        """Return a bug that has become known since, if it explains the failure without an experiment."""
        return next((each for each in self.active.known if each.is_decisive and each.fits(failure)), None)

    def _call_in_probes(self) -> None:
        """One at a time for each lead, whose reduction will mostly explain the others."""
        owed, self._owed = self._owed, []
        for suspect in owed:
            lead = lead_of(suspect.failure)
            (self._owed if self._waiting[lead] or lead in self._reducing else self._waiting[lead]).append(
                suspect
            )

    def abandon(self) -> list[Suspect]:
        """Return a program for each place and op that nothing known fits, to be kept unreduced."""
        while self.next_to_reduce(only_unreported=True, takes_turns=False):
            pass
        left = [
            suspect
            for lead, suspect in self._reducing.items()
            if suspect.is_cleared or not (self._reductions[lead] or self._seems_known(suspect.failure))
        ]
        left.sort(key=lambda each: -len(each.failure.marks))
        return list({(it.failure.place, it.failure.route or it.failure.culprit): it for it in left}.values())

    def _ready(self, *, only_unreported: bool, takes_turns: bool = True) -> list[Lead]:
        """Leads at one place take turns, since the first reduction there mostly explains the rest."""
        busy = {lead[0] for lead in self._reducing if takes_turns}
        leads = (lead for lead, waiting in self._waiting.items() if waiting and lead not in self._reducing)
        return [it for it in leads if it[0] not in busy and not (only_unreported and self._reductions[it])]

    def settle(self, suspect: Suspect, result: Triaged | Explained) -> None:
        """`result` is an explanation if a bug that became known while the suspect waited has given one."""
        lead, is_owed = lead_of(suspect.failure), not suspect.is_audit
        if is_owed:
            del self._reducing[lead]
        if isinstance(result, Explained):
            self.unsettled -= 1
            self.add([result], suspect.found_after)
            return
        is_first = not (self._reductions[lead] or any(each.lead == lead for each in self.active.known))
        self._reductions[lead] += is_owed
        is_reduced, cause = result.record.reduced, result.cause
        if known := self.active.same_as(cause):
            self.active.hit(known, is_owed)
            if is_reduced and not self.active[known].record.reduced:
                self.active.improve(self.active[known].record.signature, result)
            else:
                self._repeats[lead] += is_owed
        # A half-reduced program has too many traits to tell whether it shows a second bug.
        elif is_reduced or (is_owed and (is_first or suspect.is_cleared)):
            known = self.active.add(result, suspect.found_after)
            cause = self.active[known].cause if known else cause
            self._repeats[lead] += not (known and is_reduced)
        else:
            self._repeats[lead] += is_owed
        self.unsettled -= is_owed and known is not None
        if known and is_reduced:
            self.active.learn(known, suspect.failure, cause)
