"""Which calls of the kernel stand for which step of the reference, core by core."""

import math
from collections import defaultdict
from collections.abc import Hashable

from compiler.journal import Call, Journal
from ptofuzz.triage.locate.cores import counterpart
from ptofuzz.triage.locate.matching import Group, Matcher
from ptofuzz.triage.locate.results import Outcome, Results
from ptoir.dialect import OPS
from ptoir.ir import Op
from ptoir.rings import STEP
from reference.recording import Recording, Step

_NO_CALL = ("pto.load_scalar", "pto.print", "pto.tget_scale_addr")


class Pairing:
    def __init__(self, recording: Recording, journal: Journal, until: float = math.inf) -> None:
        """`until` is the moment of the last step that is of interest."""
        self.recording, self.journal, self.results = recording, journal, Results(recording, journal)
        self.calls: dict[Step, Group] = {}
        """Of each step that a kernel has a call for, as far as the journal goes."""
        self.steps: dict[Call, Step] = {}
        self._owners: dict[int, Op] = {}
        wanted = [step for step in recording.steps if _has_a_call(step)]
        matchers = self._matchers(wanted)
        for step in (each for each in wanted if each.moment <= until):
            matcher = matchers[step.core]
            if journal.is_whole or not matcher.is_spent:
                self.calls[step] = matcher.take(step)
                self.steps |= dict.fromkeys(self.calls[step], step)

    def outcomes(self, step: Step) -> list[Outcome]:
        """Return how the kernel did on each write of a step."""
        return self.results.outcomes(step, self.calls.get(step, ()))

    def differs(self, step: Step) -> bool:
        if step not in self.calls:
            return False
        outcomes = self.outcomes(step)
        if any(each.wrong.size for each in outcomes):
            return True
        # A load of other bytes does no harm if all that is defined came right.
        is_shown_right = (
            step.op.name == "pto.tload"
            and all(each.expected for each in step.writes)
            and any(each.compared for each in outcomes)
        )
        return not is_shown_right and self.results.strays(step, self.calls[step])

    def lines_of(self, op: Op) -> list[int]:
        return [line for line, owner in self._owners.items() if owner is op]

    def op_of(self, line: int) -> Op | None:
        return self._owners.get(line)

    def _matchers(self, wanted: list[Step]) -> dict[Hashable, Matcher]:
        """The two sides let their cores take turns in different orders, so each core is paired by itself."""
        steps: defaultdict[Hashable, list[Step]] = defaultdict(list)
        calls: defaultdict[Hashable, list[Call]] = defaultdict(list)
        for step in wanted:
            steps[step.core].append(step)
        for call in self.journal.calls:
            calls[counterpart(self.recording, call.core)].append(call)
        return {core: Matcher(own, calls[core], self.results, self._owners) for core, own in steps.items()}


def _has_a_call(step: Step) -> bool:
    """Of the ops on a ring, only a push or a pop of a tile moves or binds one."""
    if OPS[step.op.name].family == "ring":
        return STEP.get(step.op.name) in ("push", "pop") and bool(step.tiles)
    return step.op.name not in _NO_CALL
