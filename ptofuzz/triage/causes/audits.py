"""Which of the failures that seem known are reduced all the same, so that a mistake corrects itself."""

from collections import Counter
from typing import Generic, TypeVar

from ptofuzz.programs.traits import STRUCTURE
from ptofuzz.triage.causes.cause import Cause
from ptofuzz.triage.causes.diagnosis import Diagnosis
from ptofuzz.triage.causes.trigger import present_in
from ptofuzz.triage.signature import Signature
from ptoir.query import count_pto_ops

Tag = TypeVar("Tag")
Doubt = tuple[Signature, str]
"""A known bug, and something that a failure has beyond what that bug needs. A second bug may need it."""

_GROWTH, _DECISIVE_RARITY = 3, 32


class Audits(Generic[Tag]):
    """A doubt is tested on its first failure, and then each time that its failures have tripled."""

    def __init__(self) -> None:
        self._seen: Counter[Doubt] = Counter()
        self.tested: Counter[Doubt] = Counter()
        self._waiting: dict[Doubt, tuple[Diagnosis, Cause, Tag]] = {}

    def add(self, failure: Diagnosis, cause: Cause, tag: Tag) -> None:
        for doubt in _doubts(failure, cause):
            self._seen[doubt] += 1
            rarity = _DECISIVE_RARITY if cause.is_decisive else 1
            if self._seen[doubt] >= rarity * _GROWTH ** self.tested[doubt]:
                rival = self._waiting.get(doubt)
                if rival is None or _size(failure) < _size(rival[0]):
                    self._waiting[doubt] = failure, cause, tag

    def next(self) -> tuple[Diagnosis, Tag] | None:
        """Return the failure of the least tested doubt. One that many failures share is the likelier."""
        if not self._waiting:
            return None

        def urgency(doubt: Doubt) -> tuple[bool, int, int]:
            return self._waiting[doubt][1].is_decisive, self.tested[doubt], -self._seen[doubt]

        failure, cause, tag = self._waiting[min(self._waiting, key=urgency)]
        for doubt in _doubts(failure, cause):
            self.tested[doubt] += 1
            self._waiting.pop(doubt, None)
        return failure, tag


def _doubts(failure: Diagnosis, cause: Cause) -> list[Doubt]:
    if cause.is_decisive:
        return [(cause.signature, "")]
    structure = present_in(failure.trial.case) & STRUCTURE - cause.trigger
    return [
        (cause.signature, each)
        for each in ("", *sorted(failure.marks - failure.racing_ops - cause.marks), *sorted(structure))
    ]


def _size(failure: Diagnosis) -> int:
    return count_pto_ops(failure.trial.case.module)
