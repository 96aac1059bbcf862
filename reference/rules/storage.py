"""Addresses and capacity (ruling 11)."""

from collections import Counter
from collections.abc import Iterator

from ptoir.ir import Op
from ptoir.query import uses_addresses
from ptoir.types import Tile
from reference.geometry.rings import RESERVATION_ALIGNMENT
from reference.geometry.slots import slot_type, spanned_bytes
from reference.geometry.tiles import BLOCK, CAPACITY, PLANNING_ALIGNMENT, USABLE
from reference.rules.facts import Facts
from reference.rules.implicit_scratch import implicit_bytes
from reference.rules.liveness import Allocation, first_fit_height, peak, used_allocations
from reference.rules.rule import Breach, function_rule, is_below, is_off_grid, op_rule, pto, rounded_up

_ALLOC = pto("alloc_tile alloc_multi_tile tassign")
_SLACK = RESERVATION_ALIGNMENT - BLOCK
"""What aligning a reservation after a tile may waste."""


def _unplaced(facts: Facts) -> list[Op]:
    return [op for op in facts.ops if op.name in _ALLOC and "addr" not in op.roles]


@function_rule("addr-mixed", "ruling", "Either every tile has an address or none has")
def addr_mixed(facts: Facts) -> Breach | None:
    unplaced = _unplaced(facts)
    if unplaced and uses_addresses(facts.module):
        return f"{unplaced[0].name}: it has no addr, while another tile of the module has one", unplaced[0]
    return None


@op_rule("addr-alignment", "hard", "An address is a multiple of 32", _ALLOC)
def addr_alignment(op: Op, facts: Facts) -> str | None:
    address = facts.constant(op.get("addr"))
    return f"addr {address} is no multiple of {BLOCK}" if is_off_grid(address, BLOCK) else None


def _end(op: Op, facts: Facts) -> int:
    return (facts.constant(op["addr"]) or 0) + spanned_bytes(op.result)


@op_rule("addr-range", "hard", "A placed tile lies within its space", _ALLOC)
def addr_range(op: Op, facts: Facts) -> str | None:
    if "addr" not in op.roles:
        return None
    loc, address = slot_type(op.result).loc, facts.constant(op["addr"])
    capacity = CAPACITY[facts.arch][loc]
    if is_below(address, 0) or _end(op, facts) > capacity:
        return f"bytes {address or 0} to {_end(op, facts)} leave the {capacity} bytes of {loc}"
    return None


@op_rule("addr-doubtful", "open", "An address is aligned as ptoas would plan it", _ALLOC)
def addr_doubtful(op: Op, facts: Facts) -> str | None:
    loc = slot_type(op.result).loc
    if is_off_grid(facts.constant(op.get("addr")), PLANNING_ALIGNMENT[loc]):
        return f"{loc} may need addresses that are multiples of {PLANNING_ALIGNMENT[loc]}"
    return None


@op_rule("addr-reserved", "optional", "A placed tile keeps out of the bytes that ptoas spares", _ALLOC)
def addr_reserved(op: Op, facts: Facts) -> str | None:
    if "addr" not in op.roles:
        return None
    loc = slot_type(op.result).loc
    usable = USABLE[facts.arch][loc]
    return f"{loc} may be reserved above byte {usable}" if _end(op, facts) > usable else None


def _carried_tiles(op: Op) -> int:
    return sum(isinstance(arg.type, Tile) for region in op.regions for arg in region.args)


def _callees(facts: Facts) -> list[Facts]:
    """The functions that this one calls, directly or through others."""
    functions = {each.name: each for each in facts.module.functions if not each.is_declaration}
    found = [facts]
    functions.pop(facts.function.name, None)
    for caller in found:
        for op in caller.ops:
            if op.name == "func.call" and (callee := functions.pop(op.attrs["callee"], None)):
                found.append(Facts(callee, facts.module))
    return found[1:]


def _largest_tmp(facts: Facts) -> int:
    return max((implicit_bytes(op, its) for its in (facts, *_callees(facts)) for op in its.ops), default=0)


def _added(facts: Facts) -> Counter[str]:
    """The bytes of each space that a planner needs beside the function's own tiles."""
    sizes: Counter[str] = Counter()
    for its in _callees(facts):
        for op in _unplaced(its):
            loc = slot_type(op.result).loc
            sizes[loc] += rounded_up(spanned_bytes(op.result), PLANNING_ALIGNMENT[loc])
    if (tmp := _largest_tmp(facts)) and not uses_addresses(facts.module):
        sizes["vec"] += tmp
    return sizes


def _widest_gap(facts: Facts) -> int:
    """The most bytes of vec in a row that no placed tile or reservation of the module names."""
    taken = [(USABLE[facts.arch]["vec"], 0)]
    for function in facts.module.functions:
        its = Facts(function, facts.module)
        for op in its.ops:
            if op.name in _ALLOC and "addr" in op.roles and slot_type(op.result).loc == "vec":
                taken.append((its.constant(op["addr"]) or 0, _end(op, its)))
            elif op.attrs.get("location") == "vec" and "base" in op.attrs:
                taken.append((op.attrs["base"], op.attrs["base"] + op.attrs["size"]))
    widest = reached = 0
    for start, end in sorted(taken):
        widest, reached = max(widest, min(start, USABLE[facts.arch]["vec"]) - reached), max(reached, end)
    return widest


def _reserved(facts: Facts) -> Counter[str]:
    """The bytes of each space that a planner must keep for reservations."""
    sizes: Counter[str] = Counter()
    for op in facts.ops:
        if op.name == "pto.reserve_buffer" and op.attrs["auto"] and op.attrs["location"] in ("vec", "mat"):
            sizes[op.attrs["location"]] += rounded_up(op.attrs["size"], RESERVATION_ALIGNMENT) + _SLACK
    return sizes


def _crowded_spaces(facts: Facts) -> Iterator[tuple[str, list[Allocation]]]:
    """The spaces whose tiles might not all lie side by side. Most programs have none, and pay nothing."""
    copies = 1 + sum(map(_carried_tiles, facts.ops))
    totals = _reserved(facts) + _added(facts)
    for op in _unplaced(facts):
        loc = slot_type(op.result).loc
        totals[loc] += spanned_bytes(op.result) + PLANNING_ALIGNMENT[loc]
    for loc, total in totals.items():
        if total * copies > USABLE[facts.arch][loc]:
            yield loc, used_allocations(facts.function, loc)


@function_rule("capacity", "ruling", "The tiles that hold data at one time fit their space")
def capacity(facts: Facts) -> Breach | None:
    for loc, allocations in _crowded_spaces(facts):
        limit = CAPACITY[facts.arch][loc]
        for each in allocations:
            if each.size > limit:
                return f"{each.op.name}: a tile of {each.size} bytes exceeds the {limit} of {loc}", each.op
        most, number = peak((span, each.size) for each in allocations for span in each.needed())
        if most > limit:
            op = facts.ops[number]
            return f"{op.name}: after it {most} bytes of tiles are needed, and {loc} has {limit}", op
    return None


@function_rule("capacity-planning", "optional", "A simple planner finds room for every tile")
def capacity_planning(facts: Facts) -> Breach | None:
    tmp = _largest_tmp(facts)
    if tmp and uses_addresses(facts.module) and tmp > _widest_gap(facts):
        return f"the placed tiles leave no {tmp} bytes of vec for a tmp that an op lacks", None
    for loc, allocations in _crowded_spaces(facts):
        usable = USABLE[facts.arch][loc] - _reserved(facts)[loc]
        height = first_fit_height(allocations, PLANNING_ALIGNMENT[loc])
        height += sum(each.size * each.older_generations for each in allocations) + _added(facts)[loc]
        if height > usable:
            return f"first fit takes {height} bytes of {loc}, of which {usable} are usable", None
        if facts.external and sum(each.size for each in allocations) > usable:
            most, number = peak((each.live, each.size) for each in allocations)
            if 4 * most > 3 * usable:
                return f"with {most} of {usable} bytes live, a planner may fragment {loc}", facts.ops[number]
    return None
