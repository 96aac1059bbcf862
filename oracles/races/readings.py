"""One trace under each reading that the sources allow. What fails under all of them is a hazard."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

from compiler.trace import PIPES, Event, Flag, Operation, SetFlag, WaitFlag
from oracles.races.clocks import DOUBTS, Doubt, Hazard, Rules, hazards
from oracles.races.cores import Cores, hazards_of_cores

_MOST_COMPARED = 64
"""Of the hazards of each reading, in search of one that all have."""
_REASONS: dict[Doubt, str] = {
    "chain": "the vector pipe chains an exact read to a write of 16 repeats or more",
    "inner order": "a flag or barrier inside an op orders them",
    "bare set": "a set_flag between them acts as a barrier",
    "phase": "their accumulator phases order them",
    "two cores": "the two kinds of core are ordered in a way that the trace does not show",
    "nested token": "a get_buf waits for an rls_buf that is issued after it",
}
_BETWEEN_CORES: dict[Doubt, str] = {
    "drain": "a barrier on one pipe finishes its work before a signal that another pipe sends",
    "twins": "two cores that run the same store write equal values",
}

_Route = tuple[str, int, int]
"""An op's name, and the two pipes on which the sources put it."""


class Verdict(NamedTuple):
    events: Sequence[Event]
    """With each op on the pipe that the hazard supposes."""
    hazard: Hazard | None = None
    doubts: tuple[str, ...] = ()
    """A sentence for each open question whose answer decides whether there is a hazard."""


class _Reading(NamedTuple):
    answers: frozenset[_Route | None]
    """The routes whose ops take their second pipe, and None if a second set of a raised flag is lost."""
    events: Sequence[Event]
    rules: Rules
    cores: Cores | None

    def hazards(self, trusted: frozenset[Doubt]) -> Iterator[Hazard]:
        rules = self.rules._replace(trusted=trusted)
        return hazards_of_cores(self.events, self.cores, rules) if self.cores else hazards(self.events, rules)

    def first(self, trusted: frozenset[Doubt]) -> Hazard | None:
        return next(self.hazards(trusted), None)


def judge(events: Sequence[Event], rules: Rules, cores: Cores | None = None) -> Verdict:
    """Return the hazard that every reading has, or else the doubts on which one depends.

    `cores` is for a trace that has several.
    """
    parts = [dict(cores.events_of(core, events)) for core in cores.positions] if cores else []
    questions = [_open_questions(part.items()) for part in parts] or [_open_questions(enumerate(events))]
    routes = [*dict.fromkeys(route for each in questions for route in each.routes)]
    second_sets = {position: flag for each in questions for position, flag in each.second_sets.items()}
    readings = list(_readings(_Reading(frozenset(), events, rules, cores), routes, frozenset(second_sets)))
    doubts = [
        f"The flag ({flag}) does not join two pipes, so its sets and waits were not paired."
        for each in questions
        for flag in each.odd_flags
    ]
    # More order only takes hazards away, so most traces are done after one pass that trusts nothing.
    suspects = [each for each in readings if each.first(frozenset())]
    failing = [each for each in suspects if each.first(DOUBTS)]
    if len(failing) == len(readings):
        return _most_telling(failing)
    if second_sets and not rules.is_cut:
        for part, each in zip(parts or [dict(enumerate(events))], questions, strict=True):
            if unpaired := _unpaired(part, each.second_sets):
                return Verdict(events, unpaired)
    outcomes = {each.answers: any(each is other for other in failing) for each in readings}
    for question in (*routes, *[None] * bool(second_sets)):
        if any(outcomes[answers] != outcomes[answers ^ {question}] for answers in outcomes):
            doubts.append(
                _on_route(question) if question else _on_second_set(next(iter(second_sets.values())))
            )
    for reading in suspects:
        if not outcomes[reading.answers]:
            doubts += _orders_relied_on(reading)
    return Verdict(events, None, tuple(dict.fromkeys(doubts)))


class _Questions(NamedTuple):
    """What is open in the trace of one core."""

    routes: list[_Route]
    second_sets: dict[int, Flag]
    """The sets of a flag that is raised as they are issued, by position."""
    odd_flags: list[Flag]


def _open_questions(events: Iterable[tuple[int, Event]]) -> _Questions:
    routes: dict[_Route, None] = {}
    second_sets = {}
    raised: Counter[Flag] = Counter()
    for position, event in events:
        if type(event) is SetFlag:
            if raised[event.flag] > 0 and event.flag.joins_two_pipes:
                second_sets[position] = event.flag
            else:
                raised[event.flag] += 1
        elif type(event) is WaitFlag:
            raised[event.flag] -= 1
        elif type(event) is Operation and event.other_pipe is not None:
            routes[event.name, event.pipe, event.other_pipe] = None
    return _Questions([*routes], second_sets, [flag for flag in raised if not flag.joins_two_pipes])


def _unpaired(events: dict[int, Event], second_sets: dict[int, Flag]) -> Hazard | None:
    """Return two sets of a flag with no wait between them, if it has fewer waits than sets in the end.

    That breaks the rule that they come in pairs, whatever becomes of the second set.
    """
    surplus = Counter(event.flag for event in events.values() if type(event) is SetFlag)
    surplus.subtract(event.flag for event in events.values() if type(event) is WaitFlag)
    for position, flag in second_sets.items():
        if surplus[flag] > 0:
            first = next(at for at in reversed(events) if at < position and events[at] == events[position])
            return Hazard("left raised", (first, position))
    return None


def _readings(plain: _Reading, routes: Sequence[_Route], second_sets: frozenset[int]) -> Iterator[_Reading]:
    _, events, rules, cores = plain
    for picks in product((False, True), repeat=len(routes)):
        moved = frozenset(route for route, is_moved in zip(routes, picks, strict=True) if is_moved)
        placed = [_placed(event, moved) for event in events] if moved else events
        yield _Reading(moved, placed, rules, cores)
        if second_sets:
            yield _Reading(moved | {None}, placed, rules._replace(absent=second_sets), cores)


def _placed(event: Event, moved: frozenset[_Route]) -> Event:
    if type(event) is not Operation or event.other_pipe is None:
        return event
    is_moved = (event.name, event.pipe, event.other_pipe) in moved
    return event._replace(pipe=event.other_pipe, other_pipe=event.pipe) if is_moved else event


def _most_telling(readings: Sequence[_Reading]) -> Verdict:
    """Return the first hazard that all readings have, or else the first of the likeliest reading."""
    likeliest, *others = readings
    found = list(islice(likeliest.hazards(DOUBTS), _MOST_COMPARED))
    shared = set(found).intersection(*(islice(each.hazards(DOUBTS), _MOST_COMPARED) for each in others))
    first, *rest = [each for each in found if each in shared] or found
    # No op can use a scaling tile before a move has filled it, so a race of that move would hide theirs.
    if _uses_scaling(likeliest.events, first, "writes"):
        first = next((each for each in rest if _uses_scaling(likeliest.events, each, "reads")), first)
    return Verdict(likeliest.events, first)


def _uses_scaling(events: Sequence[Event], hazard: Hazard, use: str) -> bool:
    last = events[hazard.positions[-1]]
    return isinstance(last, Operation) and any(access[:2] == (use, "scaling") for access in last.accesses)


def _orders_relied_on(reading: _Reading) -> Iterator[str]:
    """Yield a sentence for each doubt in a smallest set that the reading must trust to have no hazard."""
    trusted = DOUBTS
    for doubt, reason in (_REASONS | _BETWEEN_CORES if reading.cores else _REASONS).items():
        if hazard := reading.first(trusted - {doubt}):
            ops = (reading.events[position] for position in hazard.positions)
            names = " and ".join(op.name for op in ops if type(op) is Operation)
            yield f"{names or 'The pipes'} race unless {reason}, which is not established."
        else:
            trusted -= {doubt}


def _on_route(route: _Route) -> str:
    name, pipe, other = route
    return f"{name} may run on {PIPES[pipe]} or on {PIPES[other]}, and is ordered for only one of them."


def _on_second_set(flag: Flag) -> str:
    return (
        f"set_flag({flag}) is set again while it is raised, "
        "and whether the kernel is right depends on whether that set is lost or counted."
    )
