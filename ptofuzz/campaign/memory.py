"""What a run takes from the state at its start, and gives back at each checkpoint."""

import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from ptofuzz.campaign.clock import Clock
from ptofuzz.campaign.retest import is_evidence
from ptofuzz.campaign.settings import Settings
from ptofuzz.feedback.guide import Guide
from ptofuzz.store import Checkpoint, State
from ptofuzz.store.catalog import Catalog, Stored
from ptofuzz.store.folders import prepare
from ptoir.ir import Syntax

_LOADING_SHARE = 1 / 4
_SHORTEST_SECONDS, _LONGEST_SECONDS = 3.0, 60.0
"""Between checkpoints. They thin out as a run goes on."""


class Memory:
    def __init__(self, settings: Settings, state: State, guide: Guide, clock: Clock) -> None:
        self.state = state
        self.catalog = Catalog(settings.crashes, state)
        findings = self.catalog.findings.items()
        self.catalog.untried = {name for name, each in findings if is_evidence(settings.target, each.record)}
        self.run = 0
        """Its number, once it has resumed."""
        self.loaded = 0
        """How many programs the corpus held then."""
        self.fixed: list[Stored] = []
        """The findings that this run has shown to be fixed."""
        self.replayed: dict[str, float] = {}
        self._settings, self._guide, self._clock = settings, guide, clock
        self._target = ""
        self._corpus: Path | None = None
        self._coverage: Counter[str] = Counter()
        self._saved: Counter[str] = Counter()
        self._due = 0.0

    def resume(self, syntax: Syntax | None) -> None:
        settings, guide = self._settings, self._guide
        self._target = _kind_of_target(settings, syntax)
        self._coverage = self.state.coverage().get(self._target, Counter())
        if settings.is_guided:
            # One for each choice of syntax and archs, since a run can use no other's programs.
            folder = settings.state / "corpus" / "-".join([syntax or "any", *settings.archs])
            prepare(folder)
            guide.corpus.load(folder, self._clock.share(_LOADING_SHARE))
            self._corpus, self.loaded = folder, len(guide.corpus.members)
            # Only an unseen feature gets a program into the corpus, so one that is lost needs them all again.
            guide.seen.update(self._coverage if any(folder.glob("*.pto")) else ())
        self.run = self.state.begin_run(self._target, settings.seed)

    @property
    def is_due(self) -> bool:
        return self._clock.elapsed >= self._due

    def checkpoint(self, programs: int, seen: Mapping[str, int]) -> None:
        """`seen` counts the features of this run."""
        if not self.run:
            return
        if self._corpus:
            self._guide.corpus.save(self._corpus)
        gained = Counter(seen) - self._saved
        self._saved += gained
        self._coverage += gained
        statuses = [self.state.standing(name).status for name in self.catalog.findings]
        still_open = sum(status not in ("fixed", "ignored") for status in statuses)
        elapsed = self._clock.elapsed
        point = Checkpoint(
            self.run, self._target, time.time(), elapsed, programs, len(self._coverage), still_open
        )
        self.state.checkpoint(point, {feature: self._coverage[feature] for feature in gained})
        self.state.note_replays(self.replayed)
        self.replayed = {}
        self._due = elapsed + min(max(elapsed, _SHORTEST_SECONDS), _LONGEST_SECONDS)


def _kind_of_target(settings: Settings, syntax: Syntax | None) -> str:
    """Such as `builtin`, or `ptoas april simulator a5`. A new build of a ptoas is of the same kind."""
    target = settings.target
    words = ["ptoas" if target.ptoas else "builtin", syntax, "simulator" if target.pto_isa else None]
    return " ".join(filter(None, [*words, settings.archs[0] if len(settings.archs) == 1 else None]))
