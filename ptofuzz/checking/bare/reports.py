"""A failure of C++ without IR, as a finding that quotes its lines."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from compiler.runner.standalone import Site as Call
from compiler.runner.standalone import Standalone
from oracles.kinds import KINDS
from ptofuzz.checking.bare.failures import LEAK, Failure
from ptofuzz.checking.results import ReportedFinding
from ptofuzz.support.ignoring import Ignores, reason_to_ignore
from ptofuzz.support.text import printable
from ptofuzz.triage.record import first_id
from ptofuzz.triage.signature import Signature
from ptofuzz.triage.site import Manner, Site, Spot
from ptofuzz.triage.whereabouts import heading_of_one
from ptofuzz.triage.wording.messages import gist
from ptofuzz.triage.wording.races import race_sentence
from ptofuzz.triage.wording.sentence import Sentence

_OF_A_LEAK = ("The call that reads them", "The call that stores the result", "The call that left them so")
_OF_A_RACE = ("The earlier call", "The later call")
_MANNERS: dict[str, Manner] = {"race": "races", "fault": "traps", "divergence": "computes"}
_SIGNALS = ("SIG", "signal", "exit")
_LONGEST_QUOTATION = 200


class Reporter:
    def __init__(self, path: Path, cpp: Standalone, ignores: Ignores) -> None:
        self._path, self._cpp, self._ignores = path, cpp, ignores
        self._lines = cache(_lines_of)

    def is_ignored(self, failure: Failure) -> bool:
        return bool(self._ignores and self.finding(failure).ignore_reason)

    def finding(self, failure: Failure, summary: str = "") -> ReportedFinding:
        """Its cause goes by the text of its lines, and so outlasts an edit elsewhere in the file."""
        found, quoted = failure.finding, [*self._quoted(failure)]
        spots = tuple(Spot(line=call.line, cpp=self._text(call)) for _, call in quoted)
        signature = str(Signature(found.kind, found.key, tuple(call.call for _, call in quoted)))
        cause = first_id("\n".join([signature, *(spot.cpp for spot in spots)]))
        where = [
            line
            for heading, call in quoted
            for line in (f"{heading}:", printable(f"  {self.place(call)}: {self._text(call)}"))
        ]
        reported = ReportedFinding(
            found.kind,
            found.blame,
            signature,
            summary or found.summary,
            KINDS[found.kind].severity,
            flags=[],
            ruling="",
            title=_sentence(failure, [call.call for _, call in quoted]).with_phrases(()),
            cause=cause,
            line=spots[0].line if spots else None,
            site=Site(_MANNERS[found.kind], spots) if spots else None,
            where=where,
        )
        reason = reason_to_ignore(self._ignores, (signature, cause))
        return replace(reported, excuse=f"ignored: {reason}", ignore_reason=reason) if reason else reported

    def place(self, call: Call) -> str:
        is_own = Path(call.file).resolve() == self._path.resolve()
        return f"{'C++' if is_own else Path(call.file).name} line {call.line}"

    def places(self, sites: Sequence[int], most: int = 8) -> str:
        """Return words such as `lines 3, 9 and 12 more`."""
        calls = sorted(
            (self._cpp.sites[site] for site in sites if site >= 0), key=lambda call: (call.file, call.line)
        )
        names = [*dict.fromkeys(self.place(call).removeprefix("C++ line ") for call in calls)]
        more = f" and {len(names) - most} more" * (len(names) > most)
        return f"line{'s' * (len(names) > 1)} {', '.join(names[:most])}{more}" if names else "its start"

    def _quoted(self, failure: Failure) -> Iterator[tuple[str, Call]]:
        found = failure.finding
        headings: Sequence[str] = _OF_A_LEAK
        if found.kind == "fault":
            headings = [
                "The last call before it" if found.actual.startswith(_SIGNALS) else "The call that traps"
            ]
        elif found.kind == "race":
            headings = _OF_A_RACE if len(failure.sites) > 1 else [heading_of_one(found.key)]
        pairs = zip(headings, failure.sites, strict=False)
        yield from ((heading, self._cpp.sites[site]) for heading, site in pairs if site >= 0)

    def _text(self, call: Call) -> str:
        line = "".join(self._lines(Path(call.file))[call.line - 1 : call.line])
        return " ".join(line.split())[:_LONGEST_QUOTATION]


def _lines_of(file: Path) -> list[str]:
    return file.read_text(encoding="utf-8-sig", errors="replace").split("\n")


def _sentence(failure: Failure, calls: Sequence[str]) -> Sentence:
    found = failure.finding
    if found.kind == "race":
        return race_sentence(found.actual, found.race, None, "")
    if found.key == LEAK:
        return Sentence("", found.actual.partition(",")[0] + ", which reach an output")
    is_own = calls and not found.actual.startswith(_SIGNALS)
    return Sentence(calls[0] if is_own else "the kernel", "traps", gist(found.actual).text)
