"""The first wrong number, from a run of the kernel and a run of the same program with probes."""

import re
from difflib import SequenceMatcher
from functools import cache, partial
from typing import NamedTuple

from compiler.journal import Journal, Number
from ptofuzz.triage.locate.cores import counterpart
from ptofuzz.triage.locate.listing import Listing, Statement
from ptofuzz.triage.locate.probes import FORMAT, Probe, Probed, is_same
from reference.recording import Recording

_ALIKE = 0.5
_PROBE = re.compile(rf'\s*\S*printf\("{FORMAT}(\d+)", (.*)\);\s*$')


class Watched(NamedTuple):
    """C++, and what its lines did."""

    listing: Listing
    journal: Journal


class WrongNumber(NamedTuple):
    probe: Probe
    moment: int
    shown: Number | None
    """What the kernel showed in its place. None if it had stopped."""

    @property
    def facts(self) -> tuple[str, ...]:
        op, value = self.probe
        if op is None:
            return ("argument of a function",)
        if op.name == "scf.for" and value in (None, op.regions[0].args[0]):
            return ("loop counter",)
        if value is None:
            return (f"condition of {op.name}",)
        if op.name in ("scf.for", "scf.while"):
            return (f"carried by {op.name}",)
        if op.regions and value not in op.results:
            return ("argument of a block",)
        return (f"result of {op.name}",) if op.regions or op.name == "func.call" else ()


def probe_lines(listing: Listing) -> dict[int, tuple[int, str]]:
    """Return the number and the expression of the probe on each line that has one."""
    found = ((line, _PROBE.match(listing.lines[line - 1])) for line in listing.statements)
    return {line: (int(probe[1]), probe[2]) for line, probe in found if probe}


def marked_with_probes(listing: Listing) -> str:
    return listing.marked(
        {line: f"pto::shim::note_value({code});" for line, (_, code) in probe_lines(listing).items()}
    )


def first_wrong_number(probed: Probed, run: Watched, recording: Recording, until: int) -> WrongNumber | None:
    """Return the first probe that differs before a moment of the reference's history."""
    lines = probe_lines(run.listing)
    expected = cache(partial(probed.expected, recording))
    for shown in (each for each in run.journal.numbers if each.line in lines):
        probe = probed.probes[lines[shown.line][0]]
        if probe.op and probe.value and probe.op.name == "arith.constant":
            if not is_same(probe.op.attrs["value"], shown.value[1], probe.value.scalar):
                return WrongNumber(probe, 0, shown)
            continue
        due = next(expected(counterpart(recording, shown.core)), None)
        if due is None or due.moment > until:
            continue  # Another core may still have something to show.
        if probed.probes[due.probe] != probe or due.probe != lines[shown.line][0]:
            # The two ways part at the start of a block or at the end of an op, which has probes for both.
            return WrongNumber(Probe(probed.probes[due.probe].op, None), due.moment, shown)
        if probe.value and not is_same(due.number, shown.value[1], probe.value.scalar):
            return WrongNumber(probe, due.moment, shown)
    return None


def line_of_number(wrong: WrongNumber, run: Watched, original: Listing) -> int | None:
    """Return the line of the original C++ that gives the wrong number, or takes the wrong way."""
    assert wrong.shown is not None
    listing, probes = run.listing, probe_lines(run.listing)
    own = (each for each in run.journal.numbers if each.core == wrong.shown.core)
    earlier = [each for each in own if each.turn < wrong.shown.turn and each.line not in probes]
    if wrong.probe.value is None:
        is_loop = wrong.probe.op is not None and wrong.probe.op.name == "scf.for"
        line = _header(listing, wrong.shown.line) if is_loop else None
        deciders = (
            each.line
            for each in reversed(earlier)
            if listing.statements[each.line].code.startswith(("if", "while"))
        )
        return _counterpart(line or next(deciders, None), listing, original)

    def last_setter(user: int) -> int | None:
        setters = set(listing.setters(listing.statements[user])) - {user}
        return next((each.line for each in reversed(earlier) if each.line in setters), None)

    line = last_setter(wrong.shown.line)
    # The probe of an index may have a cast of its own, which the original lacks.
    if line and listing.users(listing.statements[line]) == [wrong.shown.line]:
        line = last_setter(line) or line
    return _counterpart(line, listing, original)


def _header(listing: Listing, line: int) -> int | None:
    """Return the `for` of the loop whose body begins with this line, or that ends just before it."""
    depth, is_in_body = 0, True
    for above in range(line - 1, 0, -1):
        code = listing.quote(above)
        is_in_body &= not code.startswith("}")
        depth += code.count("}") - code.count("{")
        if code.startswith("for") and depth <= (-1 if is_in_body else 0):
            return above
    return None


def _counterpart(line: int | None, probed: Listing, original: Listing) -> int | None:
    """Return the line of the original C++ that does what this one does in the probed."""
    skipped = probe_lines(probed)
    ours = [each for each in probed.statements.values() if each.line not in skipped]
    theirs = list(original.statements.values())
    matcher = SequenceMatcher(
        None, [each.shape for each in ours], [each.shape for each in theirs], autojunk=False
    )
    near: dict[int, list[Statement]] = {}
    for tag, start, end, other_start, other_end in matcher.get_opcodes():
        for place in range(start, end):
            same = other_start + place - start
            near[ours[place].line] = (
                theirs[same : same + 1] if tag == "equal" else theirs[other_start:other_end]
            )
    while line is not None:
        statement = probed.statements[line]
        likeness = {
            each.line: SequenceMatcher(None, statement.shape, each.shape).ratio()
            for each in near.get(line, ())
        }
        if likeness and max(likeness.values()) >= _ALIKE:
            return max(likeness, key=likeness.__getitem__)
        # The original has it nested in the line that uses it.
        later = (each for each in probed.users(statement) if each > statement.line and each not in skipped)
        line = next(later, None)
    return None
