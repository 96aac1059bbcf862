"""The calls of one core, matched to its steps in the reference.

An op may have become several calls or none, and may have moved. So the first execution of each op takes
the calls that best fit its name, its result and the ops that follow. Later executions take the same lines.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from compiler.journal import Call
from oracles.races.circumstances import POP
from ptofuzz.triage.locate.quoting import likeness
from ptofuzz.triage.locate.results import TRANSFERS, Results
from ptoir.ir import Op
from reference.recording import Step

Group = tuple[Call, ...]

_LARGEST_GROUP, _FARTHEST_MOVE, _LOOKAHEAD, _MOST_SKIPPED = 4, 24, 6, 48
# What speaks for a group, and against it.
_RIGHT_RESULT, _SAME_NAME, _SAME_SEQUEL, _NO_GROUP = 4.0, 3.0, 3.0, 1.0
_FURTHER_CALL, _STRANGER, _MOVED, _PER_PLACE_MOVED, _REPEAT = 0.6, 1.0, 0.8, 0.01, 1.0

_likeness = cache(likeness)


class Matcher:
    def __init__(
        self, steps: Sequence[Step], calls: Sequence[Call], results: Results, owners: dict[int, Op]
    ) -> None:
        """`owners` has the op of each line. All cores fill it, since they run the same C++."""
        self._wanted, self._calls, self._results, self._owners = steps, calls, results, owners
        self._lines: dict[tuple[Op, ...], list[tuple[int, ...]]] = defaultdict(list)
        self._used: set[Call] = set()
        self._taken = self._next = 0
        self._skipped: list[int] = []

    @property
    def is_spent(self) -> bool:
        return self._next == len(self._calls)

    def take(self, step: Step) -> Group:
        """Return the calls of the core's next step."""
        span = self._as_before(step) or self._best(self._taken)
        group = self._group(span)
        self._taken += 1
        for call in group:
            self._used.add(call)
            self._owners[call.line] = step.op
        if group and (lines := tuple(call.line for call in group)) not in self._lines[_site(step)]:
            self._lines[_site(step)].append(lines)
        if span:
            passed = (*self._skipped, *range(self._next, span.start))
            self._skipped = [each for each in passed if each not in span][-_MOST_SKIPPED:]
            self._next = max(self._next, span.stop)
        return group

    def _group(self, span: range) -> Group:
        return tuple(self._calls[span.start : span.stop])

    def _starts(self) -> Iterator[int]:
        """Yield the calls that are free and near, the likeliest first."""
        end = min(self._next + _FARTHEST_MOVE, len(self._calls))
        lines = set()
        for start in (*range(self._next, end)[:1], *self._skipped, *range(self._next + 1, end)):
            # No op moves into another trip of its loop.
            if (line := self._calls[start].line) not in lines:
                lines.add(line)
                yield start

    def _as_before(self, step: Step) -> range | None:
        known = self._lines[_site(step)]
        for start in self._starts() if known else ():
            for lines in known:
                span = range(start, start + len(lines))
                if tuple(call.line for call in self._group(span) if call not in self._used) == lines:
                    return span
            # An op may have a line of its own for each case, in the arms of a branch that the compiler made.
            call = self._calls[start]
            if start == self._next and call.line not in self._owners and _likeness(step.op.name, call.name):
                return None
        return None

    def _best(self, number: int) -> range:
        step = self._wanted[number]
        lacks_calls = len(self._calls) - len(self._used) < len(self._wanted) - number
        best, most = range(0), _NO_GROUP * lacks_calls + self._sequel(number, self._next)
        for start in self._starts():
            for stop in range(start + 1, min(start + _LARGEST_GROUP, len(self._calls)) + 1):
                last = self._calls[stop - 1]
                if last in self._used or self._owners.get(last.line, step.op) is not step.op:
                    break
                name = max(_likeness(step.op.name, call.name) for call in self._calls[start:stop])
                if start != self._next and not name:
                    break
                if stop - start > 1 and self._has_intruder(number, range(start, stop)):
                    continue
                score = _SAME_NAME * name - _FURTHER_CALL * (stop - start - 1)
                score -= _STRANGER * self._strangers(number, self._group(range(start, stop)))
                score -= _REPEAT * self._repeats(number, start)
                score += self._sequel(number, max(stop, self._next))
                score -= (start != self._next) * (_MOVED + _PER_PLACE_MOVED * abs(start - self._next))
                if score + _RIGHT_RESULT > most:
                    score += _RIGHT_RESULT * self._evidence(number, range(start, stop), lacks_calls)
                if score > most:
                    best, most = range(start, stop), score
        return best

    def _repeats(self, number: int, start: int) -> bool:
        """Whether a call does again what the one before it did, where the step does something new."""
        if not (number and start) or self._wanted[number].op.operands == self._wanted[number - 1].op.operands:
            return False
        before, call = self._calls[start - 1 : start + 1]
        return bool(call.tiles) and (call.name, call.tiles) == (before.name, before.tiles)

    def _has_intruder(self, number: int, span: range) -> bool:
        """Whether several calls must not be one op's, since the last has the very name of an op."""
        step, group = self._wanted[number], self._group(span)
        if _likeness(step.op.name, group[-1].name) == 1:
            return not self._is_right(step, group)  # An earlier one may be what spoils it.
        # Two wrong ops can give what one should, as 1 / (b / a) does.
        followers = (each.op.name for each in self._wanted[number + 1 : number + 2])
        rest = self._calls[span.stop : span.stop + _LARGEST_GROUP]
        return any(
            _likeness(name, group[-1].name) == 1 and all(each.name != group[-1].name for each in rest)
            for name in followers
        )

    def _evidence(self, number: int, span: range, lacks_calls: bool) -> int:
        """Return 1 if the result of some calls speaks for this step, -1 if for a later one, and else 0."""
        step, group = self._wanted[number], self._group(span)

        def suits_a_later_step(reach: int) -> bool:
            later = self._wanted[number + 1 : number + 1 + reach]
            return any(each.op.name == step.op.name and self._is_right(each, group) for each in later)

        if not self._is_right(step, group):
            return -(lacks_calls and suits_a_later_step(1))
        # A kernel may do the same thing twice, and the second time rightly.
        is_overdue = span.start > self._next and _likeness(step.op.name, self._calls[self._next].name)
        return not (is_overdue and suits_a_later_step(_FARTHEST_MOVE))

    def _strangers(self, number: int, group: Group) -> int:
        """Count the signs that some calls of a group belong to other ops."""
        if len(group) == 1:
            return 0
        op, later = self._wanted[number].op, self._wanted[number + 1 : number + _LOOKAHEAD]
        named = sum(
            not _likeness(op.name, call.name)
            and any(_likeness(each.op.name, call.name) == 1 for each in later)
            for call in group
        )
        return named + sum(not _feeds(call, group[place:]) for place, call in enumerate(group[:-1], 1))

    def _is_right(self, step: Step, group: Group) -> bool:
        """Whether a group gives the step's result, and needs its last call for that."""
        if len(group) > 1 and self._is_right(step, group[:-1]):
            return False
        outcomes = self._results.outcomes(step, group)
        is_shown = step.op.name in TRANSFERS or any(each.compared for each in outcomes)
        is_shown &= not any(each.wrong.size for each in outcomes)
        has_effect = any(call.writes or call.name == POP for call in group)
        return is_shown and has_effect and not self._results.strays(step, group)

    def _sequel(self, number: int, start: int) -> float:
        """Return how well the steps after this one fit the calls from `start` on. The nearest count most."""
        steps: Sequence[Step] = self._wanted[number + 1 : number + 1 + _LOOKAHEAD]
        calls = self._calls[start : start + _LOOKAHEAD]
        fits = [_likeness(step.op.name, call.name) > 0 for step, call in zip(steps, calls, strict=False)]
        fits += [len(steps) == len(calls)] * (_LOOKAHEAD - len(fits))
        return _SAME_SEQUEL * sum(fit / 2**place for place, fit in enumerate(fits, 1))


def _feeds(call: Call, later: Group) -> bool:
    touches = [touch for each in later for touch in (*each.reads, *each.writes)]
    return any(write.is_near(touch) for write in call.writes for touch in touches)


def _site(step: Step) -> tuple[Op, ...]:
    """Return the op with the calls that lead to it, for each of which a compiler may inline a copy."""
    return step.op, *(frame.holder for frame in step.frames if frame.holder.name == "func.call")
