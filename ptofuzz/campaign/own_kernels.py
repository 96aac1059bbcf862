"""A user's kernels in a campaign. Workers read them a few at a time, so that a start stays quick."""

import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ptofuzz.campaign.policy import Plan, Settings
from ptofuzz.execute.cuts import cuts_of, is_light
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.sources import looks_damaged, read_case, with_repeats
from ptofuzz.execute.trial import Case
from ptofuzz.feedback.aim import Aim
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, profile_like
from ptofuzz.support.errors import UsageError
from ptofuzz.support.text import printable
from ptoir.errors import SourceError
from ptoir.generations import Syntax, unreadable_part
from ptoir.parser import parse, read_text
from ptoir.types import Arch

_FIRST_OPENED, _FIRST_HEAVY = 128, 8
"""The start opens so many kernels, or fewer once so many are heavy: cutting those is what takes time."""
_PLACES_PER_KERNEL, _PLACES_PER_WHOLE = 6, 16
"""For so many places in a batch, one kernel is opened, and one heavy kernel is tried whole."""
_BATCHES_PER_REOPENING = 4
_IMITATED_AT_ONCE = 12

_log = logging.getLogger(__name__)


class Handle(NamedTuple):
    """A kernel that is yet to be parsed. It has the text, since a worker need not share our disk."""

    name: str
    source: str | Case


@dataclass(frozen=True)
class Opening:
    """A worker's task."""

    handles: tuple[Handle, ...]
    seed: str
    archs: tuple[Arch, ...]
    syntax: Syntax
    aim: Aim
    repeats: bool = True
    """Whether C++ that varies from call to call is looked for. A gate would then fail by chance."""


class Opened(NamedTuple):
    handle: Handle
    light: tuple[Case, ...] = ()
    """The kernel if it is light, and otherwise cuts of it."""
    heavy: Case | None = None
    likeness: Profile | None = None
    """None if it does not suit the campaign."""
    error: str = ""


def open_kernels(harness: Harness, opening: Opening) -> list[Opened]:
    return [_open(harness, handle, opening) for handle in opening.handles]


def _open(harness: Harness, handle: Handle, opening: Opening) -> Opened:
    only_arch = None if opening.archs[1:] else opening.archs[0]
    try:
        case = handle.source if isinstance(handle.source, Case) else read_case(handle.source, only_arch, {})
    except SourceError as error:
        return Opened(handle, error=error.located(handle.name))
    module = case.module
    if module.arch not in opening.archs or unreadable_part(module, opening.syntax):
        return Opened(handle)
    if not opening.aim.admits(module):
        return Opened(handle)
    file, likeness = printable(handle.name), profile_like(module, opening.syntax)
    whole = replace(with_repeats(case, harness.compiler) if opening.repeats else case, file=file)
    if isinstance(handle.source, Case) or is_light(module):
        return Opened(handle, (whole,), likeness=likeness)
    choices = Choices.seeded(f"{opening.seed}/{Path(handle.name).name!a}")
    cuts = tuple(replace(each, file=file) for each in cuts_of(case, harness, choices, opening.aim.ops))
    return Opened(handle, cuts, whole, likeness)


class OwnKernels:
    """Hands out the kernels to open and the programs to try, and keeps the parents that they give."""

    def __init__(self, settings: Settings, plan: Plan, parents: list[Case]) -> None:
        """`parents` is kept up to date."""
        self._settings, self._plan, self._parents = settings, plan, parents
        self._kernels = list({it if isinstance(it, Path) else id(it): it for it in settings.kernels}.values())
        self._unreadable = self._unsuited = self._openings = self._turns = 0
        handles = Choices.seeded(f"{plan.stream}/kernels").shuffled(self._handles())
        self._unopened = deque(sorted(handles, key=lambda handle: not self._may_have_an_op(handle)))
        self._reopenable: deque[Handle] = deque()
        self._light: deque[Case] = deque()
        self._heavy: deque[Case] = deque()
        self._by_name: dict[str, tuple[Case, ...]] = {}
        self._likenesses: dict[str, Profile] = {}

    def open_first(self, harness: Harness) -> None:
        """Open enough for the first batches here. Raises UsageError if no file can be read."""
        while self._unopened and not self._has_enough_to_start:
            self.take_in(open_kernels(harness, self._opening(self._unopened, 1)))
        if self._kernels and self._unreadable == len(self._kernels):
            raise UsageError("no file of --corpus can be used")

    def next_opening(self, size: int) -> Opening | None:
        """Return the task that goes with a batch of this size. Once all are open, some are cut anew."""
        self._turns += 1
        may_reopen = self._turns % _BATCHES_PER_REOPENING == 0
        handles = self._unopened or (self._reopenable if may_reopen else None)
        is_needed = len(self._light) < size
        return self._opening(handles, -(-size // _PLACES_PER_KERNEL)) if handles and is_needed else None

    def take_in(self, results: Sequence[Opened] | None) -> None:
        for handle, light, heavy, likeness, error in results or ():
            if error:
                self._leave_out(error)
            elif likeness is None:
                self._unsuited += 1
            else:
                self._heavy += [heavy] if heavy and handle.name not in self._by_name else []
                self._reopenable += [handle] if heavy and light else []
                self._by_name[handle.name], self._likenesses[handle.name] = light, likeness
                self._light += light
        self._parents[:] = [case for cases in self._by_name.values() for case in cases]

    def take(self, size: int) -> list[Case]:
        """Return the programs for a batch of this size. Heavy kernels wait until all have been opened."""
        wholes = 0 if self._unopened else min(-(-size // _PLACES_PER_WHOLE), len(self._heavy))
        others = min(-(-size // 2) - wholes, len(self._light))
        return [
            *(self._heavy.popleft() for _ in range(wholes)),
            *(self._light.popleft() for _ in range(others)),
        ]

    def likenesses(self, arch: Arch, seed: str) -> tuple[Profile, ...]:
        """Return the profiles of a few kernels for a batch to imitate: of its arch, if there are any."""
        every, choices = list(self._likenesses.values()), Choices.seeded(seed)
        suited = [each for each in every if each.arch == arch] or every
        return tuple(replace(choices.pick(suited), arch=arch) for _ in suited[:_IMITATED_AT_ONCE])

    def notes(self) -> list[str]:
        """Say how many of the kernels were used, and why the others were not."""
        if not (total := len(self._kernels)):
            return []
        used = len(self._by_name)
        counts = {
            "could not be read": self._unreadable,
            "do not suit the compiler, the arch or --ops": self._unsuited,
            "were not reached": total - used - self._unreadable - self._unsuited,
            "are large and were not tried whole, as `check` would try them": len(self._heavy),
        }
        rest = "".join(f"; {count} {words}" for words, count in counts.items() if count)
        return [f"Of {total} kernels of --corpus, {used} were taken up{rest}."]

    @property
    def _has_enough_to_start(self) -> bool:
        return len(self._by_name) + self._unsuited >= _FIRST_OPENED or len(self._heavy) >= _FIRST_HEAVY

    def _opening(self, handles: deque[Handle], most: int) -> Opening:
        settings, self._openings = self._settings, self._openings + 1
        taken = tuple(handles.popleft() for _ in range(min(most, len(handles))))
        seed = f"{self._plan.stream}/opening {self._openings}"
        return Opening(taken, seed, settings.archs, self._plan.syntax, settings.aim, not self._plan.describe)

    def _handles(self) -> list[Handle]:
        """Read the files. Only one that looks damaged is parsed now, so that even a short run names it."""
        handles = []
        for number, kernel in enumerate(self._kernels):
            if isinstance(kernel, Case):
                handles.append(Handle(str(number), kernel))
                continue
            try:
                if looks_damaged(text := read_text(kernel)):
                    parse(text)
                handles.append(Handle(str(kernel), text))
            except SourceError as error:
                self._leave_out(error.located(str(kernel)))
            except OSError as error:
                self._leave_out(f"{kernel}: {error.strerror}")
        return handles

    def _may_have_an_op(self, handle: Handle) -> bool:
        return isinstance(handle.source, Case) or any(op in handle.source for op in self._settings.aim.ops)

    def _leave_out(self, reason: str) -> None:
        self._unreadable += 1
        _log.warning("left out of the corpus: %s", printable(reason))
