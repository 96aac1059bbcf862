"""A campaign's progress on standard error: a live display on a terminal, else a plain line now and then."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from ptofuzz.campaign.nightly.policy import Nightly
from ptofuzz.support.text import printable
from ptofuzz.triage.severities import gravity

_LOG_SECONDS, _LONGEST_SILENCE = 15.0, 300.0
_FINDINGS_SHOWN = 10


@contextmanager
def progress_display(nightly: Nightly) -> Iterator[Callable[[], None]]:
    console = Console(stderr=True)
    # Rich alone would take FORCE_COLOR for a terminal, and fill a night's log with redrawn bars.
    if not (sys.stderr.isatty() and console.is_interactive):
        yield _Log(nightly).update
        return
    # No refresh thread, because the workers are forked while this shows.
    starting = Text("Building the runtime and checking the tools...")
    with Live(starting, console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        live.refresh()
        yield lambda: live.update(_panel(nightly), refresh=True)


def _status(nightly: Nightly) -> str:
    figures, elapsed = nightly.campaign.figures, nightly.campaign.clock.elapsed
    return (
        f"{elapsed:.0f} s  {figures.programs} programs ({figures.programs / elapsed:.0f}/s)  "
        f"{figures.valid} run  {figures.compared_share:.0%} compared  {len(nightly.failures.active)} findings"
    )


def _panel(nightly: Nightly) -> Group:
    settings = nightly.campaign.settings
    by_time = nightly.campaign.clock.elapsed / settings.seconds if settings.seconds else 0
    by_programs = nightly.campaign.figures.programs / settings.programs if settings.programs else 0
    findings = [
        Text(f"{entry.hits:5}x {entry.record.title}", "red", no_wrap=True, overflow="ellipsis")
        for entry in sorted(nightly.failures.active.values(), key=lambda entry: gravity(entry.record))
    ]
    bar = ProgressBar(1, max(by_time, by_programs), width=72)
    return Group(*findings[:_FINDINGS_SHOWN], Text(_status(nightly)), bar)


class _Log:
    def __init__(self, nightly: Nightly) -> None:
        self._nightly = nightly
        self._due = _LOG_SECONDS
        self._announced: set[str] = set()
        self._has_begun = False

    def update(self) -> None:
        if not self._has_begun:
            nightly, self._has_begun = self._nightly, True
            run, seed, kept = (
                nightly.checkpoints.run,
                nightly.campaign.settings.seed,
                nightly.checkpoints.loaded,
            )
            print(
                f"run {run} on {nightly.state_folder}, seed {seed}, {kept} programs in the corpus",
                file=sys.stderr,
            )
        for entry in self._nightly.failures.active.values():
            if (signature := entry.record.signature) not in self._announced:
                print(f"found {printable(signature)} ({entry.status}): {entry.record.title}", file=sys.stderr)
                self._announced.add(signature)
        if (elapsed := self._nightly.campaign.clock.elapsed) >= self._due:
            print(_status(self._nightly), file=sys.stderr)
            self._due = elapsed + min(max(_LOG_SECONDS, elapsed / 10), _LONGEST_SILENCE)
