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
    judged: Counter[str] = field(default_factory=Counter)
    unjudged: Counter[str] = field(default_factory=Counter)
    """The programs that have shown something of the compiler, and those that have not, by verdict."""

    @property
    def is_everything(self) -> bool:
        """Whether nothing was judged. Refusals alone do not count while there were valid programs to run."""
        return not (self.judged["valid"] if self.unjudged["valid"] else self.judged.total())

    @classmethod
    def of(cls, trial: Trial) -> Self:
        omissions, old = cls(sum(map(bool, trial.unchecked))), trial.old
        omissions.sentences.update(sentence for launch in trial.unchecked for sentence in set(launch))
        omissions.skipped.update([normalize(trial.skipped)] if trial.skipped else [])
        counts = trial.was_judged and (old is None or old.passes)
        (omissions.judged if counts else omissions.unjudged)[trial.judgement.verdict] += 1
        return omissions

    def add(self, other: Self) -> None:
        self.launches += other.launches
        for name in ("sentences", "skipped", "judged", "unjudged"):
            getattr(self, name).update(getattr(other, name))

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
