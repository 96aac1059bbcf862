"""The sizes and buffers of a ring, as one of its inits gives them in either form."""

from collections.abc import Iterator
from typing import Literal

from compiler.flow import Flow
from ptoir.cores import Kind
from ptoir.ir import Op
from ptoir.rings import DIRECTION, INITS, STEP, Direction, consumer_buffer, directions, has_global_entries
from ptoir.types import Arch

Route = Literal["staged", "direct", "global"]
"""A tile goes through GM or straight into its consumer's memory. A global entry stays in GM."""

FLAG_IDS = 16
RESERVATION_UNIT = 256
CONSUMER_LOCS: dict[Direction, str] = {"c2v": "vec", "v2c": "mat"}
PRODUCER_LOCS: dict[Direction, str] = {"c2v": "acc", "v2c": "vec"}


def slot_count(init: Op) -> int:
    return int(init.attrs.get("slot_num", 4 if init.attrs["dir_mask"] == 3 else 8))


def local_slot_count(init: Op) -> int:
    return int(init.attrs.get("local_slot_num", slot_count(init)))


def local_bytes(init: Op) -> int:
    """Return how much of the consumer's memory the slots of one direction take."""
    return int(init.attrs["slot_size"]) * local_slot_count(init)


def flag_count(init: Op) -> int:
    """Each direction has an id for ready and one for credit."""
    return 2 * len(directions(init))


def route_of(init: Op, arch: Arch) -> Route:
    if has_global_entries(init):
        return "global"
    is_staged = "gm" in init.roles if init.results else arch == "a3" or "gm_slot_tensor" in init.roles
    return "staged" if is_staged else "direct"


def payload_kind(init: Op) -> str | None:
    """Return `scalar` or `vec` for a fixpipe ring whose conversion takes a payload."""
    kind = str(init.attrs.get("quant", "")).rpartition("_")[2]
    return kind if kind in ("scalar", "vec") else None


def direction_of(op: Op, core: Kind | None) -> Direction:
    """Of an alloc, a push, a pop or a free that runs on this kind of core."""
    produces = STEP[op.name] in ("alloc", "push")
    return DIRECTION.get(op.name, "c2v" if produces == (core == "cube") else "v2c")


def held_ranges(flow: Flow) -> Iterator[tuple[str, int, int]]:
    """Yield the space, the start and the size of what a lowered function keeps for its rings."""
    for op in flow.ops:
        if op.name == "pto.reserve_buffer":
            yield op.attrs["location"], op.attrs["base"], op.attrs["size"]
        elif op.name in INITS:
            for direction in directions(op):
                address = consumer_buffer(op, direction)
                if address and (start := flow.constant(address)) is not None:
                    yield CONSUMER_LOCS[direction], start, local_bytes(op)
