"""What a race is, in a clause."""

import re

from oracles.finding import Race
from ptofuzz.triage.wording.messages import op_of_call
from ptofuzz.triage.wording.traits import short

_CONFLICT = re.compile(r"(\w+) on (\w+) (\w+) .*? of (.+?), and (\w+) on (\w+) (\w+) them")
_FLAG = re.compile(r"set_flag\(PIPE_(\w+), PIPE_(\w+),")
_UNITS = {"S": "a scalar", "V": "a vector", "M": "a cube"}


def race_clause(actual: str, race: Race | None, odd_op: str) -> str:
    """`odd_op` is the instruction whose pipe is not that of its family, if the race has one."""
    conflict = _CONFLICT.match(actual)
    if conflict is None:
        return _stuck_flag(actual)
    first, source, first_use, memory, second, target, second_use = conflict.groups()
    earlier, later = short(op_of_call(first)), short(op_of_call(second))
    for name, pipe, taken_for in _mistaken_pipes(race, (first, source), (second, target)):
        if name == odd_op:
            unit = _UNITS.get(taken_for, f"an {taken_for}")
            return f"{short(op_of_call(name))} runs on {pipe} but is synchronized as {unit} op"
    what = "global memory" if memory.startswith("%") else "a tile"
    if source == target:
        return f"no barrier on {source} parts {later} from the {earlier} before it"
    verb = "reads" if second_use == "reads" else "overwrites"
    done = "read" if first_use == "reads" else "written"
    return f"{later} ({target}) {verb} {what} before {earlier} ({source}) has {done} it"


def _mistaken_pipes(
    race: Race | None, first: tuple[str, str], second: tuple[str, str]
) -> list[tuple[str, str, str]]:
    """Return each op, its pipe, and an idle pipe that a flag between the two ops names in its place."""
    if race is None or len(race.marked) != 2:
        return []
    busy = {step.pipe for step in race.steps if step.text[:1].isupper() or step.text.startswith("(")}
    between = race.steps[race.marked[0] : race.marked[1]]
    flags = [found.groups() for step in between if (found := _FLAG.match(step.text))]
    return [
        *((*first, source) for source, target in flags if target == second[1] and source not in busy),
        *((*second, target) for source, target in flags if source == first[1] and target not in busy),
    ]


def _stuck_flag(actual: str) -> str:
    flag = re.search(r"_flag\(PIPE_(\w+), PIPE_(\w+),", actual)
    if flag is None:
        return re.split(r", since |: (?=.* is missing)", actual)[0].replace("deadlock: ", "")
    if actual.startswith("deadlock"):
        return f"{flag[2]} waits for ever for a flag from {flag[1]}"
    if "set again" in actual:
        return f"a flag from {flag[1]} to {flag[2]} is set again before it is waited for"
    return f"a flag from {flag[1]} to {flag[2]} is set and never waited for"
