"""What the text of a module says of the ops on its rings."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ptoir.cores import SECTIONS, Kind
from ptoir.ir import Block, Function, Op, Value
from ptoir.rings import DIRECTION, STEP, Direction, End, Step, entry_of, init_of, peer_of
from ptoir.types import Tile
from reference.geometry.rings import Slots, slots_of
from reference.rules.facts import Facts


class Place(NamedTuple):
    """Where an op stands in its function."""

    guard: Kind | None
    """The innermost section, or else the function's kind."""
    blocks: tuple[Block, ...]
    """Those that hold it, the innermost last."""
    number: int


class Use(NamedTuple):
    """An alloc, a push, a pop or a free, with the end of the ring that it works on."""

    op: Op
    init: Op
    direction: Direction
    slots: Slots

    @property
    def step(self) -> Step:
        return STEP[self.op.name]

    @property
    def split(self) -> int:
        return int(self.op.attrs["split"])

    @property
    def tile(self) -> Tile | None:
        entry = entry_of(self.op)
        return entry.type if entry and isinstance(entry.type, Tile) else None


@lru_cache(maxsize=64)
def places(function: Function) -> dict[Op, Place]:
    found: dict[Op, Place] = {}

    def visit(blocks: tuple[Block, ...], guard: Kind | None) -> None:
        for op in blocks[-1].ops:
            found[op] = Place(guard, blocks, len(found))
            for region in op.regions:
                visit((*blocks, region), SECTIONS.get(op.name, guard))

    visit((function.body,), function.kernel_kind)
    return found


def direction_of(op: Op, kind: Kind | None) -> Direction:
    """Return the way that an op on an entry serves, when it runs on a core of this kind."""
    is_producing = STEP[op.name] in ("alloc", "push")
    return DIRECTION.get(op.name) or ("c2v" if is_producing == (kind == "cube") else "v2c")


def use_of(op: Op, function: Function, facts: Facts) -> Use | None:
    """Return None for an op that has no init, or no guard to tell its direction."""
    init, guard = init_of(function).get(op), places(function)[op].guard
    if init is None or guard is None:
        return None
    return Use(op, init, direction_of(op, guard), slots_of(init, facts.arch))


def uses_at(end: End, facts: Facts) -> Iterator[Use]:
    for op, init in init_of(end.function).items():
        if init is end.init and op.name in STEP and (use := use_of(op, end.function, facts)):
            yield use


def counterparts(use: Use, facts: Facts) -> list[Use]:
    """Return the pushes that can feed a pop, or the pops that a push can feed."""
    peer, step = peer_of(facts.module, use.init), "push" if use.step == "pop" else "pop"
    others = uses_at(peer, facts) if peer else ()
    return [other for other in others if (other.step, other.direction) == (step, use.direction)]


def reservation_of(address: Value | None, facts: Facts) -> tuple[Function, Op] | None:
    """Return the `reserve_buffer` that gave an address, be it through an import, with its function."""
    maker = facts.definitions.get(address) if address else None
    if maker is None or maker.name != "pto.import_reserved_buffer":
        return (facts.function, maker) if maker and maker.name == "pto.reserve_buffer" else None
    for function in facts.module.functions:
        for op in function.body.walk() if function.name == maker.attrs["peer_func"] else ():
            if op.name == "pto.reserve_buffer" and op.attrs["name"] == maker.attrs["name"]:
                return function, op
    return None


def payload_setter(push: Op, function: Function) -> Op | None:
    """Return the last op before a push, and in its block, that sets a quant payload for its ring."""
    inits, ops = init_of(function), places(function)[push].blocks[-1].ops
    earlier = reversed(ops[: ops.index(push)])
    return next((op for op in earlier if op.name not in STEP and inits.get(op) is inits[push]), None)
