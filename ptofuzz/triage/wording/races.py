"""What a race is, in a sentence."""

import re
from typing import NamedTuple

from oracles.finding import Race
from oracles.races.circumstances import RING_END, WITHIN_V
from ptofuzz.triage.site import Site
from ptofuzz.triage.wording.messages import op_of_call
from ptofuzz.triage.wording.sentence import Sentence
from ptofuzz.triage.wording.traits import short

_CORE = r"(?: of (the cube|the core|lane \d)((?: of (?:block|rank) \d+)*))?"
_CONFLICT = re.compile(rf"(\w+) on (\w+){_CORE} .*?, and (\w+) on (\w+){_CORE} (?:\w+|adds to) them")
_STANDS = re.compile(
    rf"deadlock: \w+{_CORE} stands at (\S+), which awaits (.+?)(?: \(id \d+\))?(?: from |, for)"
)
_LACKS = re.compile(r"(\w+).* runs on .*, but a (\w+) core has no pipe (\w+)")
_BESIDE_A_SIGNAL = re.compile(r" (before|after) (\S+) is missing")
_FLAG = re.compile(r"(?:set|wait)_flag\(PIPE_(\w+), PIPE_(\w+),")
_UNITS = {"S": "a scalar", "V": "a vector", "M": "a cube", "FIX": "a FIX"}
_ONE_OP = "within one op"


class _Side(NamedTuple):
    call: str
    pipe: str
    core: str | None
    block: str | None
    """With its rank."""
    op: str


def race_sentence(actual: str, race: Race | None, site: Site | None, route: str) -> Sentence:
    """`route` names the instruction whose pipe or operands are not those of its family, if there is one."""
    conflict = _CONFLICT.match(actual)
    if conflict is None:
        return _stuck_cores(actual) or _foreign_pipe(actual, site) or _stuck_flag(actual)
    ops = [spot.op for spot in site.spots] if site and len(site.spots) == 2 else ["", ""]
    first, second = (
        _Side(call, pipe, core, block, short(op or op_of_call(call)))
        for (call, pipe, core, block), op in zip(
            (conflict.groups()[:4], conflict.groups()[4:]), ops, strict=True
        )
    )
    if (first.core, first.block) != (second.core, second.block):
        return _between_cores(actual, first, second)
    told = [route, WITHIN_V, _ONE_OP, f"{first.pipe} to {second.pipe}", f"within {first.pipe}"]
    odd_call, _, oddity = route.partition(" ")
    for side, taken_for in _mistaken_pipes(race, first, second):
        if side.call == odd_call:
            unit = _UNITS.get(taken_for, f"an {taken_for}")
            subject = side.op if oddity.startswith("on ") else f"{side.op} {oddity}"
            return Sentence(subject, f"runs on {side.pipe} but is synchronized as {unit} op", told=told)
    if site and _ONE_OP in site.facts and first.call == second.call and first.pipe != second.pipe:
        return Sentence(first.op, "meets a raised flag of the id that it uses inside", told=told)
    if site and _ONE_OP in site.facts:
        lack = "a barrier" if first.pipe == second.pipe else "a flag"
        return Sentence(first.op, f"lacks {lack} between its {first.call} and its {second.call}", told=told)
    earlier, later = (
        f"{side.op} {oddity}" if side.call == odd_call and not oddity.startswith("on ") else side.op
        for side in (first, second)
    )
    if first.pipe == second.pipe:
        return Sentence("", f"no barrier orders {earlier} before {later} (both {first.pipe})", told=told)
    return Sentence("", f"nothing orders {earlier} ({first.pipe}) before {later} ({second.pipe})", told=told)


def _between_cores(actual: str, first: _Side, second: _Side) -> Sentence:
    """Which lane or block it hits is chance, so a title names only how the two cores stand to each other."""
    told = [" to ".join(re.findall(r"PIPE_(\w+)", actual)), "within ALL"]
    one, other = _kind(first.core), _kind(second.core)
    if first.block != second.block:
        ranks = {str(side.block).partition("rank")[2] for side in (first, second)}
        other = "another rank" if len(ranks) > 1 else "another block"
    elif one == other:
        other = "the other lane"
    if beside := _BESIDE_A_SIGNAL.search(actual):
        signal = short(op_of_call(beside[2]))
        if beside[1] == "before":
            return Sentence(
                "", f"{signal} signals {other} before {first.op} ({first.pipe}) is done", told=told
            )
        return Sentence(
            "", f"{second.op} ({second.pipe}) overtakes the wait of {signal} for {one}", told=told
        )
    return Sentence("", f"nothing orders {first.op} on {one} before {second.op} on {other}", told=told)


def _kind(core: str | None) -> str:
    return "a lane" if core and core.startswith("lane") else core or "the core"


def _stuck_cores(actual: str) -> Sentence | None:
    if (stands := _STANDS.match(actual)) is None:
        return None
    core, _, call, signal = stands.groups()
    end = "a core that has ended" if " has ended" in actual else ""
    place = "at the end of its ring" if call == RING_END else f"in {short(op_of_call(call))}"
    said = f"{_kind(core)} waits for ever {place} for {signal.rstrip('0123456789 ')}"
    return Sentence(
        "",
        said.replace("for flag", "for a flag").replace("for ready", "for an entry")
        + f" from {end}" * bool(end),
    )


def _foreign_pipe(actual: str, site: Site | None) -> Sentence | None:
    if (lacks := _LACKS.match(actual)) is None:
        return None
    call, kind, pipe = lacks.groups()
    op = short(next((spot.op for spot in site.spots if spot.op), "") if site else "")
    return Sentence(op or short(op_of_call(call)), f"uses {pipe} on a {kind} core, which has no such pipe")


def _mistaken_pipes(race: Race | None, first: _Side, second: _Side) -> list[tuple[_Side, str]]:
    """Return each op with an idle pipe that a flag between the two ops names in the place of its own."""
    if race is None or len(race.marked) != 2 or any(step.text.startswith("(") for step in race.steps):
        return []  # Where steps are left out, no pipe is known to be idle.
    busy = {step.pipe for step in race.steps if step.text[:1].isupper()}
    between = race.steps[race.marked[0] : race.marked[1]]
    flags = [found.groups() for step in between if (found := _FLAG.match(step.text))]
    return [
        *((first, source) for source, target in flags if target == second.pipe and source not in busy),
        *((second, target) for source, target in flags if source == first.pipe and target not in busy),
    ]


def _stuck_flag(actual: str) -> Sentence:
    flag = _FLAG.search(actual)
    if flag is None:
        said = re.split(r", since |: (?=.* is missing)", actual.removeprefix("deadlock: "))[0]
        return Sentence("", said.strip() or "the pipes are not kept in order")
    source, target = flag.groups()
    told = [f"{source} to {target}"]
    if "its set runs on" in actual:
        return Sentence("", "a local flag is set on one core and waited for on another", told=told)
    if actual.startswith("deadlock"):
        return Sentence("", f"{target} waits for ever for a flag from {source}", told=told)
    fate = "is set again before it is waited for" if "set again" in actual else "is set and never waited for"
    return Sentence("", f"a flag from {source} to {target} {fate}", told=told)
