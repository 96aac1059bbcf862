"""A trace as a reader sees it: the names of its cores and memories, and the steps around a hazard."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise

from compiler.trace import (
    PIPE_NAMES,
    Access,
    Await,
    Core,
    Event,
    GetBuf,
    Operation,
    Raise,
    ReleaseBuf,
    SetFlag,
    WaitFlag,
)
from oracles.finding import Race, Step
from oracles.races.cores import Cores

_MOST_STEPS, _MARGIN = 40, 6
_MOST_CORES = 6
_BEFORE, _AFTER = 4, 2
"""The steps of its own core that are shown around an event, where several cores take part."""
_SIGNALS = {
    "ready": "ready (id {})",
    "credit": "credit (id {})",
    "flag": "flag {}",
    "syncall": "the barrier of cores",
    "notify": "a signal in GM",
}


def signal_of(event: Raise | Await) -> str:
    return _SIGNALS[event.purpose].format(event.counter)


class Excerpts:
    def __init__(self, events: Sequence[Event], issuers: Sequence[Core], arguments: Sequence[str]) -> None:
        """`arguments` are the names of the kernel's."""
        self.events, self.issuers, self._arguments = events, issuers, arguments
        self.cores = Cores.if_several(issuers)
        every = self.cores.positions if self.cores else ()
        self._has_ranks, self._has_blocks = (any(core[field] for core in every) for field in (0, 1))

    def name(self, core: Core) -> str:
        """Return what tells a core from the others of its launch."""
        parts = [{"cube": "the cube", "vector": f"lane {core.lane}", "both": "the core"}[core.kind]]
        parts += [f"block {core.block}"] * (self._has_blocks or core.block > 0)
        parts += [f"rank {core.rank}"] * (self._has_ranks or core.rank > 0)
        return " of ".join(parts)

    def pipe(self, position: int) -> str:
        """Return the pipe of an event, with its core if there are several."""
        core = f" of {self.name(self.issuers[position])}" if self.cores else ""
        return PIPE_NAMES[self.events[position].pipe] + core

    def memory(self, access: Access, position: int) -> str:
        """Return the memory that an op reaches, with the owner of a tile space if there are several cores."""
        if self.cores and isinstance(access.memory, str):
            return f"{access.memory} of {self.name(access.owner or self.issuers[position])}"
        return self._short(access)

    def race(self, marked: Sequence[int], where: str, missing: str, links: Sequence[int] = ()) -> Race:
        """Return the steps around some events. `links` are further ones that a reader needs to see."""
        shown = self._shown(marked, links)
        steps = tuple(self._step(*each) for each in shown)
        places = (index for index, (at, left_out) in enumerate(shown) if at in marked and not left_out)
        return Race(steps, tuple(places), where, missing)

    def text(self, position: int) -> str:
        match event := self.events[position]:
            case Operation():
                return f"{event.name} {self._operands(event)}".strip()
            case GetBuf() | ReleaseBuf():
                return str(event)
            case Raise():
                return f"{event.name} raises {signal_of(event)}"
            case Await():
                return f"{event.name} awaits {signal_of(event)}"
            case SetFlag():
                call = f"set_flag({event.flag})"
            case WaitFlag():
                call = f"wait_flag({event.flag})"
            case _:
                call = f"pipe_barrier(PIPE_{PIPE_NAMES[event.pipe]})"
        return f"{call} in {event.inside}" if event.inside else call

    def _shown(self, marked: Sequence[int], links: Sequence[int]) -> list[tuple[int, int]]:
        """Return positions in order, each with 0, or with how many steps of its core are left out there."""
        if not self.cores:
            return [*_with_gaps(range(len(self.events)), _between(marked, len(self.events)))]
        anchors: dict[Core, list[int]] = {}
        for position in (*marked, *links):
            core = self.issuers[position]
            anchors.setdefault(core, []).append(bisect_left(self.cores.positions[core], position))
        shown: list[tuple[int, int]] = []
        for core, places in [*anchors.items()][:_MOST_CORES]:
            own = self.cores.positions[core]
            near = {each for at in places for each in range(max(at - _BEFORE, 0), at + _AFTER + 1)}
            kept = _between(sorted(places), len(own)) if len(anchors) == 1 else sorted(near)
            shown += _with_gaps(own, [each for each in kept if each < len(own)])
        return sorted(shown)

    def _step(self, position: int, left_out: int) -> Step:
        core = self.name(self.issuers[position]) if self.cores else ""
        if left_out:
            return Step("ALL" if core else "S", f"({left_out} steps left out)", core)
        return Step(PIPE_NAMES[self.events[position].pipe], self.text(position), core)

    def _short(self, access: Access) -> str:
        if isinstance(access.memory, int):
            return f"%{self._arguments[access.memory]}"
        owner = access.owner
        return (
            f"{f'lane {owner.lane}' if owner.kind == 'vector' else 'cube'} {access.memory}"
            if owner
            else access.memory
        )

    def _operands(self, op: Operation) -> str:
        """Return where it starts to write, and to read."""
        written, read = (
            [
                *dict.fromkeys(
                    f"{self._short(each)}+{each.start}"
                    for each in op.accesses
                    if (each.use == "reads") == reads
                )
            ]
            for reads in (False, True)
        )
        has_shares = len({each.owner for each in op.accesses if each.use != "reads"}) > 1
        return " <- ".join(filter(None, (", ".join(written[: 1 + has_shares]), ", ".join(read[:3]))))


def _between(marked: Sequence[int], count: int) -> list[int]:
    """Return the places from before the first that is marked to after the last, without a long middle."""
    margin = max(_MARGIN, (_MOST_STEPS - 1 - (marked[-1] - marked[0])) // 2)
    shown = range(max(0, marked[0] - margin), min(count, marked[-1] + margin + 1))
    half = _MOST_STEPS // 2
    return [*shown] if len(shown) <= _MOST_STEPS else sorted({*shown[: half - 1], *marked, *shown[-half:]})


def _with_gaps(positions: Sequence[int], kept: Sequence[int]) -> Iterator[tuple[int, int]]:
    yield positions[kept[0]], 0
    for before, place in pairwise(kept):
        if left_out := place - before - 1:
            yield positions[before + 1], left_out if left_out > 1 else 0
        yield positions[place], 0
