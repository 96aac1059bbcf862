"""What many programs left unchecked, counted so that a clean result can be weighed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from oracles.diagnostics import normalize
from ptofuzz.execute.restrictions import Restriction, in_words, listed
from ptofuzz.execute.trial import SAME_CPP, Trial

_SHOWN = 5
_RESTRICTED = "it meets a restriction, and cannot be written so as to avoid it"


@dataclass
class Omissions:
    launches: int = 0
    """Those that ran and were not fully checked."""
    sentences: Counter[str] = field(default_factory=Counter)
    """What was left out, with the number of launches."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Why the compiler was not judged, with the number of programs."""
    restrictions: Counter[Restriction] = field(default_factory=Counter)
    judged: Counter[str] = field(default_factory=Counter)
    unjudged: Counter[str] = field(default_factory=Counter)
    """The programs that have shown something of the compiler, and those that have not, by verdict."""

    @property
    def is_everything(self) -> bool:
        """Whether nothing was judged. Refusals alone do not count while there were valid programs to run."""
        return not (self.judged["valid"] if self.unjudged["valid"] else self.judged.total())

    @classmethod
    def of(cls, trial: Trial) -> Self:
        if trial.skipped == SAME_CPP:  # Nothing is lost: a run could not have told NEW from OLD.
            return cls(restrictions=Counter(trial.restrictions))
        omissions, old = cls(sum(map(bool, trial.unchecked))), trial.old
        omissions.sentences.update(sentence for launch in trial.unchecked for sentence in set(launch))
        is_restricted = trial.restrictions and not trial.is_rightly_accepted
        reason = _RESTRICTED if is_restricted else normalize(trial.skipped)
        when = "under further options: " * trial.case.is_sibling
        omissions.skipped.update([when + reason] if trial.skipped else [])
        omissions.restrictions.update(trial.restrictions)
        if trial.case.is_sibling:  # Its program is counted as judged already.
            return omissions
        counts = trial.was_judged and (old is None or old.passes)
        (omissions.judged if counts else omissions.unjudged)[trial.judgement.verdict] += 1
        return omissions

    def add(self, other: Self) -> None:
        self.launches += other.launches
        for name in ("sentences", "skipped", "restrictions", "judged", "unjudged"):
            getattr(self, name).update(getattr(other, name))

    def as_json(self) -> dict[str, Any]:
        return {
            "unchecked": self.launches,
            "unchecked_reasons": dict(self.sentences.most_common()),
            "skipped": self.skipped.total(),
            "skipped_reasons": dict(self.skipped.most_common()),
            "restrictions": listed(self.restrictions),
        }

    def lines(self) -> Iterator[str]:
        for heading, total, reasons in (
            ("Launches not fully checked", self.launches, self.sentences),
            ("Programs skipped", self.skipped.total(), self.skipped),
        ):
            if total:
                yield f"{heading}: {total}"
                yield from (f"  {count}x {reason}" for reason, count in reasons.most_common(_SHOWN))
        if rows := listed(self.restrictions):
            yield f"Restrictions, which the compiler intends: {len(rows)}"
            yield from (f"  {row['count']}x {words}" for row, words in zip(rows, in_words(rows), strict=True))
