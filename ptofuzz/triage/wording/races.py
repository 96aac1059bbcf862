"""What a race is, in a sentence."""

import re
from typing import NamedTuple

from oracles.finding import Race
from oracles.races.circumstances import WITHIN_V
from ptofuzz.triage.site import Site
from ptofuzz.triage.wording.messages import op_of_call
from ptofuzz.triage.wording.sentence import Sentence
from ptofuzz.triage.wording.traits import short

_CONFLICT = re.compile(r"(\w+) on (\w+) .*?, and (\w+) on (\w+) \w+ them")
_FLAG = re.compile(r"(?:set|wait)_flag\(PIPE_(\w+), PIPE_(\w+),")
_UNITS = {"S": "a scalar", "V": "a vector", "M": "a cube", "FIX": "a FIX"}
_ONE_OP = "within one op"


class _Side(NamedTuple):
    call: str
    pipe: str
    op: str


def race_sentence(actual: str, race: Race | None, site: Site | None, route: str) -> Sentence:
    """`route` names the instruction whose pipe or operands are not those of its family, if there is one."""
    conflict = _CONFLICT.match(actual)
    if conflict is None:
        return _stuck_flag(actual)
    ops = [spot.op for spot in site.spots] if site and len(site.spots) == 2 else ["", ""]
    first, second = (
        _Side(call, pipe, short(op or op_of_call(call)))
        for call, pipe, op in zip(conflict.groups()[::2], conflict.groups()[1::2], ops, strict=True)
    )
    told = [route, WITHIN_V, _ONE_OP, f"{first.pipe} to {second.pipe}", f"within {first.pipe}"]
    odd_call, _, oddity = route.partition(" ")
    for side, taken_for in _mistaken_pipes(race, first, second):
        if side.call == odd_call:
            unit = _UNITS.get(taken_for, f"an {taken_for}")
            subject = side.op if oddity.startswith("on ") else f"{side.op} {oddity}"
            return Sentence(subject, f"runs on {side.pipe} but is synchronized as {unit} op", told=told)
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
    if actual.startswith("deadlock"):
        return Sentence("", f"{target} waits for ever for a flag from {source}", told=told)
    fate = "is set again before it is waited for" if "set again" in actual else "is set and never waited for"
    return Sentence("", f"a flag from {source} to {target} {fate}", told=told)
