"""Where a finding lies, in the same words for a terminal, a report and a test."""

from typing import NamedTuple

from oracles.finding import CORES_STUCK, FOREIGN_PIPE
from oracles.races.circumstances import RING_END
from ptofuzz.support.text import printable
from ptofuzz.triage.locate.origins import EXTRA
from ptofuzz.triage.record import Record
from ptofuzz.triage.site import Manner, Site, Spot

_HEADINGS: dict[Manner, tuple[str, str]] = {
    "overwritten": ("The first op that differs", "The op that spoils its operand"),
    "sequence": ("The first op that differs", "The op that runs out of turn"),
    "traps": ("The op that traps", "With"),
    "races": ("The earlier op", "The later op"),
    "builds": ("The op that does not build", "With"),
    "compiles": ("The op that the compiler points at", "With"),
}
"""Of the first spot, and of any other."""
_FIRST_DIFFERENCE = ("The first op that differs", "With")


class Quotation(NamedTuple):
    heading: str
    lines: list[str]


def quotations(record: Record) -> list[Quotation]:
    """Return each located op with its line of IR and of C++, then a crash's frames. A line is printable."""
    found = []
    if site := record.site:
        found = [*map(Quotation, headings_of(site, record.key), map(quoted, site.spots))]
    frames = [f"#{depth} {_one_line(frame)}" for depth, frame in enumerate(record.frames)]
    return [each for each in (*found, Quotation("The top of the stack", frames)) if each.lines]


def headings_of(site: Site, key: str) -> list[str]:
    """Return a heading for each spot of a site, whose finding has this key."""
    first, other = _HEADINGS.get(site.manner, _FIRST_DIFFERENCE)
    if EXTRA in site.facts:
        other = "The op whose result it spoils"
    if site.manner == "races" and len(site.spots) == 1:
        first = heading_of_one(key)
    further = ("With" if spot.op == "arith.constant" else other for spot in site.spots[1:])
    return [first, *further][: len(site.spots)]


def heading_of_one(key: str) -> str:
    """Return the heading for a race that has one spot."""
    if key.startswith(CORES_STUCK):
        return "The push that gets no credit" if key.endswith(RING_END) else "The wait that is never answered"
    return f"The {key.partition(' ')[0] if key.endswith(FOREIGN_PIPE) else 'flag'} at fault"


def where_lines(record: Record) -> list[str]:
    """Return plain lines on the pass, the commit, the located ops and the frames, where they are known."""
    facts = {"Pass": record.pass_name, "Commit": record.commit}
    lines = [f"{label}: {_one_line(value)}" for label, value in facts.items() if value]
    for heading, its_lines in quotations(record):
        lines += [f"{heading}:", *(f"  {line}" for line in its_lines)]
    return lines


def quoted(spot: Spot) -> list[str]:
    sources = (("IR", spot.ir_line, spot.ir or spot.op), ("C++", spot.line, spot.cpp))
    return [
        f"{f'{name} line {number}:' if number else f'{name}:':13} {_one_line(text)}".rstrip(": ")
        for name, number, text in sources
        if number or text
    ]


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))
