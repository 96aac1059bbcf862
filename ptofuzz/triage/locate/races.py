"""The site of a race: its two ops, and what lies between them."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from compiler.journal import Call, Touch
from oracles.finding import CORES_STUCK, FOREIGN_PIPE, Finding
from oracles.races.circumstances import PUSH, RING_END
from ptofuzz.triage.locate import paths
from ptofuzz.triage.locate.listing import Listing
from ptofuzz.triage.locate.pairing import Pairing
from ptofuzz.triage.locate.quoting import Quoter
from ptofuzz.triage.locate.results import argument_at
from ptofuzz.triage.site import Site
from reference.recording import TileOperand


def site_of_race(pairing: Pairing, quoter: Quoter, listing: Listing, found: Finding) -> Site | None:
    positions, where = found.events, found.race.where if found.race else ""
    events = [event for position in positions if (event := pairing.journal.event(position))]
    if not events or len(events) < len(positions):
        return None
    if found.key.startswith(CORES_STUCK) or found.key.endswith(FOREIGN_PIPE):
        # A run that stops midway leaves steps without calls, so the text is the surer guide.
        line = (
            _line_of_wait(found, listing, events[0][0]) if found.key.startswith(CORES_STUCK) else events[0][0]
        )
        return (
            Site("races", (quoter.spot(quoter.op_at(line) or pairing.op_of(line), line),)) if line else None
        )
    spots = tuple(quoter.spot(pairing.op_of(line), line) for line, _ in events)
    by_turn = {call.turn: call for call in pairing.journal.calls}
    calls = [by_turn[turn] for _, turn in events if turn in by_turn]
    if where and len(calls) == 2:
        return Site(
            "races", spots, paths.as_facts(_of_ops(pairing, calls[0], calls[1], is_global="%" in where))
        )
    is_wait = spots[-1].cpp.startswith(("wait", "get"))
    facts = [*_of_flag(pairing, events[-1][1], is_wait)]
    facts += ["a computed event id"] * ("_flag" in spots[-1].cpp and "EVENT_ID" not in spots[-1].cpp)
    return Site("races", spots, paths.as_facts(facts))


def _line_of_wait(found: Finding, listing: Listing, last: int) -> int | None:
    """Return the line of a wait, given the last that its core began. A destructor has none of its own."""
    call = found.key.rpartition(" ")[2]
    if call != RING_END:
        return last if call in listing.quote(last) else None
    pushes = {
        line: each.call[1].partition(",")[0]
        for line, each in listing.statements.items()
        if each.call and each.call[0] == PUSH and listing.guards.get(line) == listing.guards.get(last)
    }
    return max(pushes) if len({*pushes.values()}) == 1 else None


def _of_ops(pairing: Pairing, first: Call, second: Call, *, is_global: bool) -> Iterator[str]:
    steps = [pairing.steps[call] for call in (first, second) if call in pairing.steps]
    if len(steps) == 2 and steps[0] is steps[1]:
        yield "within one op"
        return
    if len(steps) == 2:
        yield from paths.of_path(pairing.recording, *steps)
    else:
        yield "a call that the compiler added"
    if is_global:
        yield paths.GLOBAL_MEMORY
        return
    if first.core != second.core:
        return  # Each core has its own names for its tiles.
    conflict = next((pair for pair in _conflicts(first, second) if pair[0].memory < 0), None)
    if conflict is None:
        return
    sides = [_operands(pairing, call, touch) for call, touch in zip((first, second), conflict, strict=True)]
    if any(side and not any(side) for side in sides):
        yield "through an operand that the compiler added"
    yield from paths.of_tiles(*([tile for tile in side if tile] for side in sides))


def _conflicts(first: Call, second: Call) -> Iterator[tuple[Touch, Touch]]:
    for these, those in (
        (first.writes, second.reads),
        (first.reads, second.writes),
        (first.writes, second.writes),
    ):
        for one, other in product(these, those):
            if (
                one.is_near(other)
                and not (one.is_poison or other.is_poison)
                and np.isin(one.positions(), other.positions()).any()
            ):
                yield one, other


def _operands(pairing: Pairing, call: Call, touch: Touch) -> list[TileOperand | None]:
    """Return the operands through which a call made an access."""
    if call not in pairing.steps:
        return []
    step, place = pairing.steps[call], (touch.memory, argument_at(call, touch))
    tiles = [tile for argument, tile in paths.operands_of(step, pairing.calls[step]) if argument[:2] == place]
    return [tile for tile in tiles if paths.is_written(tile) == (touch in call.writes)] or tiles


def _of_flag(pairing: Pairing, turn: int, is_wait: bool) -> Iterator[str]:
    """Yield what holds of the op that a flag guards: the one after a wait, or before a set."""
    calls = [call for call in pairing.steps if (call.turn > turn) == is_wait]
    if guarded := min(calls, key=lambda call: abs(call.turn - turn), default=None):
        step = pairing.steps[guarded]
        yield from {paths.THROUGH_A_SLOT}.intersection(paths.of_tiles(step.tiles))
        yield from (paths.ACROSS_BLOCKS for frame in step.frames if frame.holder.name == "scf.execute_region")
