"""What a batch is told of the edges so far. It is all that a worker knows of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from ptofuzz.feedback.edges.entry import Entry
from ptofuzz.feedback.edges.yields import option_lever
from ptofuzz.programs.generate.weights import EVERY_TOGGLE
from ptofuzz.targets.configuration import OPTIONS

_MOST_TOGGLE_PERCENT, _MOST_OPTION_PERCENT = 85, 60
"""What is nearly always on would hide what happens without it."""


@dataclass(frozen=True)
class Steering:
    settled: bytes
    """The edges that earn nothing any more, `packed`."""
    percents: Mapping[str, int] = field(default_factory=dict)
    barren: Mapping[str, int] = field(default_factory=dict)
    """These two are as in `Yields`."""
    accepted: tuple[Entry, ...] = ()
    refused: tuple[Entry, ...] = ()
    """These two are the parents to mutate."""
    replays: tuple[Entry, ...] = ()
    """Entries that have yet to earn their place on this build."""

    def scaled(self, lever: str, usual: float) -> float:
        return usual * self.percents.get(lever, 100) / 100

    @cached_property
    def weights(self) -> dict[str, int]:
        """The weights of the generator's profile."""
        most = {
            name: 100 * _MOST_TOGGLE_PERCENT // max(row.programs, 1) for name, row in EVERY_TOGGLE.items()
        }
        return {name: min(it, max(most.get(name, it), 100)) for name, it in self.percents.items()}


def option_percent(name: str, steering: Steering | None) -> int:
    """Return the share of programs that are to choose an option.

    It never falls, since a pass can still be wrong once all of its edges have been taken.
    """
    usual = OPTIONS[name].percent
    earned = round(steering.scaled(option_lever(name), usual)) if steering else usual
    return max(usual, min(earned, _MOST_OPTION_PERCENT))
