"""What a run takes from the state at its start, and gives back at each checkpoint."""

import time
from collections import Counter
from pathlib import Path

from compiler.results import ToolError
from ptofuzz.campaign.engine import Campaign
from ptofuzz.execute.restrictions import Restriction
from ptofuzz.feedback.edges import files as edge_files
from ptofuzz.store import Checkpoint, State
from ptofuzz.store.catalog import Catalog
from ptofuzz.store.folders import prepare
from ptofuzz.store.reading import Stored
from ptofuzz.targets.edges import FileLines, NoLines
from ptoir.generations import Syntax

_LOADING_SHARE = 1 / 4
_SHORTEST_SECONDS, _LONGEST_SECONDS = 3.0, 60.0
"""Between checkpoints. They thin out as a run goes on."""


class Checkpoints:
    def __init__(self, campaign: Campaign, crashes: Path, folder: Path, state: State) -> None:
        self.state = state
        self.catalog = Catalog(crashes, state)
        records, target = (each.record for each in self.catalog.findings.values()), campaign.settings.target
        self.catalog.untried = {
            it.signature for it in records if target.is_witness_of(it.compiler, it.runtime)
        }
        self.run = 0
        """Its number, once it has resumed."""
        self.loaded = 0
        """How many programs the corpus held then."""
        self.fixed: list[Stored] = []
        """The findings that this run has shown to be fixed."""
        self.replayed: dict[str, float] = {}
        self.lines: list[FileLines] = []
        self.why_no_lines = "The run was cut short. The next one counts its lines too."
        """These two are of an instrumented compiler."""
        self._campaign, self._folder, self._clock = campaign, folder, campaign.clock
        self.target = ""
        self._corpus: Path | None = None
        self._edges: Path | None = None
        self._coverage: Counter[str] = Counter()
        self._saved: Counter[str] = Counter()
        self._saved_restrictions: Counter[Restriction] = Counter()
        self._due = 0.0

    def resume(self, syntax: Syntax) -> int:
        """Load the corpus and the feature counts, and return the number of this run."""
        settings, guide = self._campaign.settings, self._campaign.guide
        self.target = settings.target.kind(syntax, settings.archs)
        self._coverage = self.state.coverage().get(self.target, Counter())
        # One for each generation and choice of archs, since a run can use no other's programs.
        folder = self._folder / "corpus" / "-".join([syntax.generation or "any", *settings.archs])
        if (compiler := self._campaign.harness.compiler).profiles:
            prepare(edges := folder / "edges")
            edge_files.load(guide.edges, edges, compiler)
            self._edges = edges
        if settings.is_guided:
            prepare(folder)
            guide.corpus.load(folder, self._clock.share(_LOADING_SHARE))
            self._corpus, self.loaded = folder, len(guide.corpus.members)
            # Only an unseen feature gets a program into the corpus, so one that is lost needs them all again.
            guide.seen.update(self._coverage if any(folder.glob("*.pto")) else ())
        self.run = self.state.begin_run(self.target, settings.seed)
        return self.run

    @property
    def is_due(self) -> bool:
        return self._clock.elapsed >= self._due

    def count_lines(self) -> None:
        """Turn the counters of all runs on this build into lines. It takes seconds, so it is done once."""
        if not self._edges:
            return
        self.save()
        compiler = self._campaign.harness.compiler
        try:
            self.lines, self.why_no_lines = compiler.lines(self._campaign.guide.edges.counts), ""
        except (NoLines, ToolError) as error:
            self.why_no_lines = str(error)
        self.state.set_lines(compiler.version, self.lines)

    def save(self) -> None:
        programs, seen = self._campaign.figures.programs, self._campaign.figures.features
        if not self.run:
            return
        if self._corpus:
            self._campaign.guide.corpus.save(self._corpus)
        if self._edges:
            self._campaign.guide.edges.prune()
            edge_files.save(self._campaign.guide.edges, self._edges, self._campaign.harness.compiler)
        gained = Counter(seen) - self._saved
        self._saved += gained
        self._coverage += gained
        statuses = [self.state.standing_of(each.record).status for each in self.catalog.findings.values()]
        still_open = sum(status not in ("fixed", "ignored") for status in statuses)
        elapsed = self._clock.elapsed
        point = Checkpoint(
            self.run, self.target, time.time(), elapsed, programs, len(self._coverage), still_open
        )
        self.state.checkpoint(point, {feature: self._coverage[feature] for feature in gained})
        met = self._campaign.figures.omissions.restrictions - self._saved_restrictions
        self._saved_restrictions += met
        self.state.add_restrictions(self._campaign.harness.compiler.version, met)
        self.state.note_replays(self.replayed)
        self.replayed = {}
        self._due = elapsed + min(max(elapsed, _SHORTEST_SECONDS), _LONGEST_SECONDS)
