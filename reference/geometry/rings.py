"""How a ring is laid out: its slots, its route, each lane's share of an entry, and its flags."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

from ptoir.ir import Module, Op
from ptoir.rings import FRONT_END_INITS, directions, has_global_entries, ring_id, rings
from ptoir.types import Arch

Route = Literal["staged", "direct", "global"]
"""A staged tile passes through a slot in global memory, and a direct one goes straight to the consumer's
memory. A global entry is that slot itself."""

FLAG_IDS = 16
LANES = 2
ODD_SPLITS = (3, 4)
RESERVATION_ALIGNMENT = 256


class Slots(NamedTuple):
    """The slots of one direction of a ring."""

    route: Route
    size: int
    """In bytes."""
    number: int
    local: int
    """How many of them the consumer's tile memory holds."""

    @property
    def batch(self) -> int:
        """The entries that one credit stands for."""
        return self.number if self.number <= 2 else self.number // 2


def slots_of(init: Op, arch: Arch) -> Slots:
    number = init.attrs.get("slot_num", 4 if init.attrs["dir_mask"] == 3 else 8)
    if has_global_entries(init):
        return Slots("global", init.attrs["slot_size"], number, 0)
    if init.name in FRONT_END_INITS:
        is_direct = arch == "a5" and "gm_slot_tensor" not in init.roles
    else:
        is_direct = init.name == "pto.initialize_l2l_pipe"
    local = init.attrs.get("local_slot_num", number)
    return Slots("direct" if is_direct else "staged", init.attrs["slot_size"], number, local)


def split_axis(split: int) -> int:
    """Return the axis that a split other than 0 cuts."""
    return (split + 1) % 2


def share(shape: tuple[int, int], split: int, lane: int) -> tuple[slice, slice]:
    """Return the rows and the columns of an entry that go to a lane. Lane 0 gets the larger half."""
    parts = [slice(0, size) for size in shape]
    if split:
        size = shape[split_axis(split)]
        middle = (size + 1) // 2
        parts[split_axis(split)] = slice(middle, size) if lane else slice(0, middle)
    return parts[0], parts[1]


@lru_cache(maxsize=64)
def flag_ids(module: Module) -> Mapping[Op, range]:
    """Return the cross-core flags of each init: those that it states, or the lowest that both ends have free.

    Rings choose in the order of their ids. The flags of a broken program may clash or pass the last.
    """

    def turn(inits: list[Op]) -> tuple[int, ...]:
        ids = [number for number in map(ring_id, inits) if number is not None]
        return (0, min(ids), inits[0].attrs["dir_mask"]) if ids else (1,)

    taken: defaultdict[str, set[int]] = defaultdict(set)
    found: dict[Op, range] = {}
    for ends in sorted(rings(module), key=lambda ends: turn([end.init for end in ends])):
        width = 2 * max(len(directions(ends[0].init)), 1)
        used = set().union(*(taken[end.function.name] for end in ends))
        stated = [end.init.attrs["flag_base"] for end in ends if "flag_base" in end.init.attrs]
        base = stated[0] if stated else 0
        while not stated and not used.isdisjoint(range(base, base + width)):
            base += 2
        for function, init in ends:
            found[init] = range(base, base + width)
            taken[function.name].update(found[init])
    return found
