"""Give each allocation an address, reusing the space of tiles that are dead."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from compiler.diagnostics import Rejection
from compiler.flow import ALLOCATIONS, Flow
from compiler.passes.liveness import Lifetime, lifetimes
from compiler.passes.open_arguments import IS_ARGUMENT
from compiler.rings import held_ranges
from compiler.scratch import lacking_scratch
from compiler.storage import alignment, byte_size, capacity, footprint, round_up, slot_of, unreserved
from ptoir.ir import Function, Module, Op, Value, make_op
from ptoir.query import places_own_flags
from ptoir.rewrite import map_functions, replace_ops
from ptoir.types import I64

Fit = Callable[[Iterable[tuple[int, int]], int, int], int]
Held = tuple[str, int, int]


class _Slot(NamedTuple):
    tile: Value
    lifetime: Lifetime
    start: int


def first_fit(taken: Iterable[tuple[int, int]], size: int, unit: int) -> int:
    """The lowest aligned address at which `size` bytes miss every (start, size) that is taken."""
    address = 0
    for start, length in sorted(taken):
        if address + size <= start:
            break
        address = max(address, round_up(start + length, unit))
    return address


def _kept_apart(flow: Flow, live: dict[Value, Lifetime]) -> dict[Value, Lifetime]:
    """Every tile lives throughout, in the spaces that have room for that."""
    needed: Counter[str] = Counter()
    for loc, start, size in held_ranges(flow):
        needed[loc] = max(needed[loc], start + size)
    needed["vec"] += max((byte_size(tile) for tile, _ in lacking_scratch(flow).values()), default=0)
    for value, lifetime in live.items():
        loc = slot_of(value).loc
        needed[loc] += round_up(footprint(value), alignment(loc)) * (1 + len(lifetime.holders))
    roomy = {loc for loc, size in needed.items() if size <= unreserved(flow.arch, loc)}
    return {
        value: lifetime._replace(first=0, last=len(flow.ops)) if slot_of(value).loc in roomy else lifetime
        for value, lifetime in live.items()
    }


def _place(flow: Flow, live: dict[Value, Lifetime], fit: Fit, held: Sequence[Held]) -> dict[Value, list[int]]:
    order = sorted(live, key=lambda tile: live[tile].first)
    # A loop that carries a tile into the iteration that allocates it anew needs room for both.
    spares = [tile for tile in order for _ in live[tile].holders]
    slots: list[_Slot] = []
    addresses: dict[Value, list[int]] = {}
    rivals: list[_Slot] = []
    for position, value in enumerate(order + spares):
        loc, size = slot_of(value).loc, footprint(value)
        # In order of birth, a tile that has died for one is dead for the rest.
        rivals = [
            slot for slot in (rivals if position < len(order) else slots) if slot.lifetime.meets(live[value])
        ]
        taken = ((slot.start, footprint(slot.tile)) for slot in rivals if slot_of(slot.tile).loc == loc)
        start = fit([*taken, *(each[1:] for each in held if each[0] == loc)], size, alignment(loc))
        if start + size > (limit := capacity(flow.arch, loc)):
            raise Rejection(flow.definitions[value], f"{loc} overflow: needs {start + size} bytes of {limit}")
        slots.append(_Slot(value, live[value], start))
        rivals.append(slots[-1])
        addresses.setdefault(value, []).append(start)
    return addresses


def with_addresses(alloc: Op, addresses: list[int], holders: tuple[Value, ...] = ()) -> list[Op]:
    """An allocation at the first of some addresses that none of the holders is using, after its constants."""
    constants = [make_op("arith.constant", [Value(I64)], {"value": address}) for address in addresses]
    operands = (*(constant.result for constant in constants), *holders, *alloc.operands)
    roles = (*["addr"] * len(addresses), *["holder"] * len(holders), *alloc.roles)
    return [*constants, replace(alloc, operands=operands, roles=roles)]


def plan_memory(
    module: Module,
    liveness: Callable[[Flow], dict[Value, Lifetime]] = lifetimes,
    fit: Fit = first_fit,
    held: Callable[[Flow], Iterable[Held]] = held_ranges,
) -> Module:
    def plan(function: Function) -> Function:
        flow = Flow(function, module)
        live = liveness(flow)
        # Whoever placed the flags could not know which tiles would share bytes.
        addresses = _place(flow, _kept_apart(flow, live) if has_flags else live, fit, list(held(flow)))
        planned = {
            op: with_addresses(op, addresses[op.result], live[op.result].holders)
            if op.result in live
            else with_addresses(op, [0])
            for op in flow.ops
            if op.name in ALLOCATIONS and IS_ARGUMENT not in op.attrs
        }
        return replace_ops(function, planned)

    has_flags = places_own_flags(module)
    return map_functions(module, plan)
