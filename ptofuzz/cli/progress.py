"""A campaign's progress on standard error: a live display on a terminal, else a plain line now and then."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from ptofuzz.campaign.coordinator import Campaign
from ptofuzz.publish.tables import printable

_LOG_SECONDS, _LONGEST_SILENCE = 15.0, 300.0
_FINDINGS_SHOWN = 10


@contextmanager
def progress_display(campaign: Campaign) -> Iterator[Callable[[], None]]:
    console = Console(stderr=True)
    # Rich alone would take FORCE_COLOR for a terminal, and fill a night's log with redrawn bars.
    if not (sys.stderr.isatty() and console.is_interactive):
        yield _Log(campaign).update
        return
    # No refresh thread, because the workers are forked while this shows.
    starting = Text("Building the runtime and checking the tools...")
    with Live(starting, console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        live.refresh()
        yield lambda: live.update(_panel(campaign), refresh=True)


def _status(campaign: Campaign) -> str:
    figures, elapsed = campaign.figures, campaign.elapsed
    return (
        f"{elapsed:.0f} s  {figures.programs} programs ({figures.programs / elapsed:.0f}/s)  "
        f"{figures.valid} run  {figures.compared_share:.0%} compared  {len(campaign.ledger.entries)} findings"
    )


def _panel(campaign: Campaign) -> Group:
    settings = campaign.settings
    by_time = campaign.elapsed / settings.seconds if settings.seconds else 0
    by_programs = campaign.figures.programs / settings.programs if settings.programs else 0
    findings = [
        Text(f"{entry.hits:5}x {signature}", "red", no_wrap=True, overflow="ellipsis")
        for signature, entry in campaign.ledger.entries.items()
    ]
    bar = ProgressBar(1, max(by_time, by_programs), width=72)
    return Group(*findings[-_FINDINGS_SHOWN:], Text(_status(campaign)), bar)


class _Log:
    def __init__(self, campaign: Campaign) -> None:
        self._campaign = campaign
        self._due = _LOG_SECONDS
        self._announced: set[str] = set()
        self._has_begun = False

    def update(self) -> None:
        if not self._has_begun and (memory := self._campaign.memory):
            settings, self._has_begun = self._campaign.settings, True
            kept = f"{memory.loaded} programs in the corpus"
            print(f"run {memory.run} on {settings.state}, seed {settings.seed}, {kept}", file=sys.stderr)
        for entry in self._campaign.ledger.entries.values():
            if (signature := entry.record.signature) not in self._announced:
                print(f"found {printable(signature)} ({entry.status})", file=sys.stderr)
                self._announced.add(signature)
        if (elapsed := self._campaign.elapsed) >= self._due:
            print(_status(self._campaign), file=sys.stderr)
            self._due = elapsed + min(max(_LOG_SECONDS, elapsed / 10), _LONGEST_SILENCE)
