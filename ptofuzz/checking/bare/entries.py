"""What the search and the weighing have established of one entry."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ptofuzz.checking.bare.kernels import PARTNER
from ptofuzz.checking.bare.reports import Reporter
from ptofuzz.checking.bare.search import Search
from ptofuzz.checking.bare.weighing import Weighed, weigh
from ptofuzz.checking.results import ReportedFinding
from ptoir.types import Pointer

_GIVE = "give the real ones with --arg or --inputs"
_MOST_DOUBTS = 3


@dataclass
class Checked:
    findings: list[ReportedFinding] = field(default_factory=list)
    """The ignored ones too."""
    doubt: str = ""
    """A failure that may or may not be the kernel's."""
    lack: str = ""
    """Why nothing was established."""
    unchecked: list[str] = field(default_factory=list)
    covered: set[int] = field(default_factory=set)
    runs: int = 0


def check_entry(search: Search, reporter: Reporter) -> Checked:
    search.explore()
    weighed = weigh(search)
    attempts = search.attempts.values()
    checked = Checked(covered=search.covered, runs=len(attempts), lack=_lack(search, reporter))
    if checked.lack:
        checked.covered.update(*(each.done for each in attempts))
    for each in weighed:
        if each.weight == "fault":
            values = search.choices.in_words(each.attempt.choice)
            made_up = f" (with the made-up {values}; no other values did that work without it)" * bool(values)
            checked.findings.append(reporter.finding(each.failure, each.failure.finding.summary + made_up))
            checked.covered |= each.attempt.reached.keys()
        elif each.weight == "open" and not (checked.doubt or search.is_ignored(each.failure)):
            account, cure = _account(search, reporter, each), _cure(search, each)
            checked.doubt = f"{account}. That may be due only to what was made up: {cure}"
    doubts = (doubt for attempt in attempts if attempt.order for doubt in attempt.order.doubts)
    checked.unchecked = [*_made_up(search), *_avoided(search, reporter, weighed), *search.notes, *doubts]
    if not checked.findings and (padding := search.stored_padding()):
        said = f"at {reporter.places(padding.sites)}: {padding.finding.summary}"
        checked.unchecked.append(f"Not counted, since kernels often store padding on purpose: {said}.")
    return checked


def _lack(search: Search, reporter: Reporter) -> str:
    attempts, sites = search.attempts.values(), search.cpp.sites
    if not any(each.is_whole for each in attempts):
        hung = [each for each in attempts if each.status == "hung"]
        if not hung:
            return "no launch ran to its end"
        part = ", and no race showed in its first part" * any(each.order for each in hung)
        cure = f"; {_GIVE}" * search.choices.steers
        place = reporter.places([hung[0].last])
        return f"it did not end in {search.seconds:g} s, and was at or after {place}{part}{cure}"
    has_stores = any(sites[site].call == "store_scalar" for site in search.covered)
    if has_stores or any(each.is_whole and each.order and each.order.work.has_effect for each in attempts):
        return ""
    return (
        "no launch touched a tile or stored anything" + f" on made-up values; {_GIVE}" * search.choices.steers
    )


def _account(search: Search, reporter: Reporter, weighed: Weighed) -> str:
    values = search.choices.in_words(weighed.attempt.choice)
    place = reporter.places(weighed.failure.sites)
    return f"{f'with {values}, ' * bool(values)}at {place}: {weighed.failure.finding.summary}"


def _cure(search: Search, weighed: Weighed) -> str:
    needs = weighed.failure.needs & search.choices.made_up(weighed.attempt.launch)
    if PARTNER in needs:
        return f"include {PARTNER}"
    return f"give {' and '.join(sorted(needs))} with --arg or --inputs" if needs else _GIVE


def _made_up(search: Search) -> Iterator[str]:
    free, knobs = search.choices.free, search.choices.knobs
    numbers = [arg.name for arg in free if not isinstance(arg.type, Pointer)]
    numbers += [knob.name for knob in knobs if knob.role == "query"]
    if numbers:
        yield f"Only some made-up values were tried for {', '.join(numbers)}."
    if buffers := [arg.name for arg in free if isinstance(arg.type, Pointer)]:
        yield f"The data of {', '.join(buffers)} was made up, and no access was held to the real size."


def _avoided(search: Search, reporter: Reporter, weighed: Sequence[Weighed]) -> Iterator[str]:
    """A made-up size often traps, so those are only counted. A race or a leak is worth a look."""
    avoided = [each for each in weighed if each.weight == "avoidable" and not search.is_ignored(each.failure)]
    traps = [each for each in avoided if each.failure.finding.kind == "fault"]
    for each in [each for each in avoided if each not in traps][:_MOST_DOUBTS]:
        yield f"Not counted, since other values pass: {_account(search, reporter, each)}."
    if traps:
        count = sum(each.status == "trapped" for each in search.attempts.values())
        yield (
            f"Not counted, since other values get further: {count} of the launches stopped, "
            f"as {_account(search, reporter, traps[0])}."
        )
    hung = [each for each in search.attempts.values() if each.status == "hung" and not each.is_challenge]
    if hung and search.covered:
        values = search.choices.in_words(hung[0].choice)
        yield (
            f"{len(hung)} of the launches did not end in the time that they were given"
            + f", as with {values}" * bool(values)
            + "."
        )
