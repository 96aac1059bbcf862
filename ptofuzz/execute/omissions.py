"""What many programs left unchecked, counted so that a clean result can be weighed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from oracles.diagnostics import normalize
from ptofuzz.execute.trial import Trial

_SHOWN = 5


@dataclass
class Omissions:
    launches: int = 0
    """Those that ran and were not fully checked."""
    sentences: Counter[str] = field(default_factory=Counter)
    """What was left out, with the number of launches."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Why the compiler was not judged, with the number of programs."""

    @classmethod
    def of(cls, trial: Trial) -> Self:
        sentences = Counter(sentence for launch in trial.unchecked for sentence in set(launch))
        skipped = Counter([normalize(trial.skipped)] if trial.skipped else [])
        return cls(sum(map(bool, trial.unchecked)), sentences, skipped)

    def add(self, other: Self) -> None:
        self.launches += other.launches
        self.sentences.update(other.sentences)
        self.skipped.update(other.skipped)

    def as_json(self) -> dict[str, Any]:
        return {
            "unchecked": self.launches,
            "unchecked_reasons": dict(self.sentences.most_common()),
            "skipped": self.skipped.total(),
            "skipped_reasons": dict(self.skipped.most_common()),
        }

    def lines(self) -> Iterator[str]:
        for heading, total, reasons in (
            ("Launches not fully checked", self.launches, self.sentences),
            ("Programs skipped", self.skipped.total(), self.skipped),
        ):
            if total:
                yield f"{heading}: {total}"
                yield from (f"  {count}x {reason}" for reason, count in reasons.most_common(_SHOWN))
