"""The list of transfers: which step comes next, and the loops and branches that all cores take alike."""

from collections.abc import Callable, Sequence
from functools import partial

from ptofuzz.programs.generate import scalars, transfers
from ptofuzz.programs.generate.cores import traffic, work
from ptofuzz.programs.generate.cores.builder import SpanBuilder
from ptofuzz.programs.generate.cores.rings import Channel
from ptofuzz.programs.generate.recipes import control, hazards, launch
from ptofuzz.programs.generate.weights import cores as weights
from ptoir.ir import Value

_DEEPEST, _MOST_RUNS_OF_A_BODY = 2, 18


class Walk:
    """Steps that leave as many entries under way as they found, so they may run any number of times."""

    def __init__(self, b: SpanBuilder, channels: Sequence[Channel], meet: Callable[[], None] | None) -> None:
        """`meet` writes a whole exchange that needs no ring."""
        self._b, self._channels, self._meet = b, channels, meet
        self._found = {channel: channel.queued for channel in channels}

    def whole_program(self) -> None:
        """Every channel is used, mostly in a loop that goes round its slots more than twice."""
        b = self._b
        self._steps(b.choices.pick(weights.STEPS_OUTSIDE) // 2)
        if b.chance("transfers-in-loop"):
            for channel in self._channels:
                if traffic.can_send(b, channel) and b.chance("sent-ahead"):
                    traffic.send(b, channel)
            self._loop(has_all=True)
        else:
            self._use_all()
        if b.uses("crowded-vec"):
            with b.on("vector"):
                (hazards.full_space if b.chance("filled-to-the-brim") else hazards.pressure)(b)
        self._steps(b.choices.pick(weights.STEPS_OUTSIDE))
        self._settle()
        for channel in (each for each in self._channels if not each.estimate):
            self._transfer(channel)
        self._settle()

    def _use_all(self) -> None:
        b = self._b
        for channel in b.choices.shuffled(self._channels):
            if not channel.estimate or channel.queued:
                self._transfer(channel)
            self._steps(b.choices.below(2))
        if self._meet:
            self._meet()
        elif not self._channels:
            self._work()

    def _steps(self, count: int) -> None:
        b, channels = self._b, self._channels
        for _ in range(count):
            if b.data_ops >= b.budget:
                return
            may_nest = b.depth < _DEEPEST
            options: dict[str, Sequence[Callable[[], None]]] = {
                "transfer": [partial(self._transfer, each) for each in channels],
                "send": [partial(traffic.send, b, each) for each in channels if traffic.can_send(b, each)],
                "take": [partial(traffic.take, b, each) for each in channels if traffic.can_take(b, each)],
                "release": [partial(traffic.release, b, each, channels) for each in channels if each.held],
                "work": [self._work],
                "meet": [self._meet] if self._meet else [],
                "loop": [self._loop] * (may_nest and b.uses("scf.for")),
                "branch": [self._branch] * (may_nest and b.uses("scf.if")),
            }
            step = b.choices.weighted({name: weights.STEPS[name] for name in options if options[name]})
            b.choices.pick(options[step])()

    def _work(self) -> None:
        b = self._b
        has_cube = any(kind == "cube" for kind in b.owners.values())
        with b.on("cube" if has_cube and not b.chance("vector-work") else "vector"):
            if b.syntax.has("cache-ops") and b.chance("fence-between-steps"):
                launch.cache(b)
            work.any_recipe(b)

    def _transfer(self, channel: Channel) -> None:
        """Send an entry and receive one, an earlier one if any is under way. At times hold a second."""
        self._release_all(channel)
        is_early = traffic.can_send(self._b, channel)
        if is_early:
            traffic.send(self._b, channel)
        traffic.take(self._b, channel)
        if not is_early and not traffic.can_send(self._b, channel):
            self._release_all(channel)
        if not is_early:
            traffic.send(self._b, channel)
        if traffic.can_hold_more(self._b, channel) and self._b.chance("two-held-at-once"):
            if not channel.queued:
                traffic.send(self._b, channel)
            traffic.take(self._b, channel)
        self._release_all(channel)

    def _receive(self, channel: Channel) -> None:
        traffic.take(self._b, channel)
        self._release_all(channel)

    def _release_all(self, channel: Channel) -> None:
        while channel.held:
            traffic.release(self._b, channel, self._channels)

    def _settle(self) -> None:
        """The cube's channels come first, since it may send on what it receives."""
        b = self._b
        for channel in sorted(self._channels, key=lambda each: each.direction == "c2v"):
            self._release_all(channel)
            while channel.queued > self._found[channel]:
                self._receive(channel)
            while channel.queued < self._found[channel]:
                traffic.send(b, channel)
        with b.on("vector"):
            transfers.flush(b)

    def _region(self, *, has_all: bool = False) -> None:
        """A channel with an entry that is held outside the region is left alone inside."""
        b, free = self._b, [each for each in self._channels if not each.held]
        pinned = [each for each in free if each.queued and not each.is_pinned]
        for channel in pinned:
            channel.is_pinned = True
        b.depth += 1
        inner = Walk(b, free, self._meet)
        if has_all:
            inner._use_all()
        inner._steps(b.choices.pick(weights.STEPS_INSIDE) - has_all)
        inner._settle()
        b.depth -= 1
        for channel in pinned:
            channel.is_pinned = False

    def _loop(self, *, has_all: bool = False) -> None:
        b = self._b
        slots = max((each.ring.slots for each in self._channels), default=1)
        trips = max(2, min(2 * slots + 1, _MOST_RUNS_OF_A_BODY // (b.scope.slot.high + 1)))
        if b.uses("scf.while"):
            control.while_loop(b, lambda _: self._region(has_all=has_all), trips)
            return

        def body(_trip: object) -> list[Value]:
            self._region(has_all=has_all)
            return []

        control.carrying_loop(b, body, (), most_trips=trips)

    def _branch(self) -> None:
        b = self._b
        control.branch(
            b, scalars.condition(b), self._region, self._region if b.chance("filled-else") else lambda: None
        )
