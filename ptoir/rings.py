"""Which ops make up a ring, and which functions its ends tie together. Whether they agree is not asked."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from ptoir.ir import Function, Module, Op, Value

Direction = Literal["c2v", "v2c"]
Step = Literal["alloc", "push", "pop", "free"]

FRONT_END_INITS = ("pto.aic_initialize_pipe", "pto.aiv_initialize_pipe")
LOWERED_INITS = ("pto.initialize_l2g2l_pipe", "pto.initialize_l2l_pipe")
INITS = (*FRONT_END_INITS, *LOWERED_INITS)
RESERVATIONS = ("pto.reserve_buffer", "pto.import_reserved_buffer")
QUANT_SETTERS = ("pto.set_quant_scalar", "pto.set_quant_vector")
DIRECTION: dict[str, Direction] = {
    **{f"pto.t{name}": "c2v" for name in ("alloc_to_aiv", "push_to_aiv", "pop_from_aic", "free_from_aic")},
    **{f"pto.t{name}": "v2c" for name in ("alloc_to_aic", "push_to_aic", "pop_from_aiv", "free_from_aiv")},
}
"""Of the front-end ops. That of a lowered op follows from its step and its core."""
_STEPS: tuple[Step, ...] = ("alloc", "push", "pop", "free")
STEP: dict[str, Step] = {
    name: step for step in _STEPS for name in (*DIRECTION, f"pto.t{step}") if name.startswith(f"pto.t{step}")
}
"""What each op on an entry does, in either form."""
_DIRECTIONS: dict[int, tuple[Direction, ...]] = {1: ("c2v",), 2: ("v2c",), 3: ("c2v", "v2c")}


class End(NamedTuple):
    """One function's side of a ring."""

    function: Function
    init: Op


def directions(init: Op) -> tuple[Direction, ...]:
    """Return what an init's `dir_mask` stands for, which is nothing if it is out of range."""
    return _DIRECTIONS.get(init.attrs["dir_mask"], ())


def ring_id(init: Op) -> int | None:
    """Return an init's id. A lowered one has none, unless it says what it was made from."""
    return init.attrs.get("id", 0) if init.name in FRONT_END_INITS else init.attrs.get("frontend_id")


def gm_area(init: Op) -> Value | None:
    """Return the pointer or the view that an init names for its slots in global memory."""
    return init.get("gm_slot_buffer") or init.get("gm_slot_tensor") or init.get("gm")


def consumer_buffer(init: Op, direction: Direction) -> Value | None:
    """Return the address of the consumer's slots for one of the init's directions."""
    if direction not in directions(init):
        return None
    if init.name in FRONT_END_INITS:
        return init.get(f"{direction}_consumer_buf")
    return init.get("peer_local" if directions(init).index(direction) else "local")


def has_global_entries(init: Op) -> bool:
    """Whether its entries are views of the slots in global memory, and not tiles."""
    return gm_area(init) is not None and not any(consumer_buffer(init, each) for each in directions(init))


def entry_of(op: Op) -> Value | None:
    """Return the tile or the view that an alloc, a push, a pop or a free names."""
    return op.result if op.results else op.get("src") or op.get("dst")


@lru_cache(maxsize=64)
def init_of(function: Function) -> Mapping[Op, Op]:
    """Return the init of each op on an entry, and of each setter of a quant payload.

    An op is left out unless exactly one init has its id, or a lowered init gives its handle.
    """
    by_key: dict[int | Value | None, list[Op]] = defaultdict(list)
    for op in function.body.walk():
        if op.name in INITS:
            for key in {*op.results, ring_id(op)} - {None}:
                by_key[key].append(op)
    users = (op for op in function.body.walk() if op.name in STEP or op.name in QUANT_SETTERS)
    found = {op: by_key[op.get("ring") or op.attrs.get("id", 0)] for op in users}
    return MappingProxyType({op: inits[0] for op, inits in found.items() if len(inits) == 1})


def reservation_name(function: Function, op: Op) -> tuple[str, str]:
    """Return the owner and the name of the buffer that an op of `function` reserves or imports."""
    return op.attrs.get("peer_func", function.name), op.attrs["name"]


@lru_cache(maxsize=64)
def rings(module: Module) -> tuple[tuple[End, ...], ...]:
    """Return the ends of each ring, in the order of the text. A sound ring has two.

    Ends belong together if they name one reservation for one direction, or have global entries and one id.
    Lowered ends with neither are a ring if just two, one on each kind of core, agree and state a `flag_base`.
    """
    found = [End(each, op) for each in module.functions for op in each.body.walk() if op.name in INITS]
    order = {end: place for place, end in enumerate(found)}
    keyed = {end: set(_keys(end)) for end in found}
    keyed |= _keyed_by_flags([end for end in found if not keyed[end]])
    groups: list[tuple[set[Hashable], list[End]]] = []
    for end, keys in keyed.items():
        ends = [end]
        for group in [group for group in groups if group[0] & keys]:
            groups.remove(group)
            keys, ends = keys | group[0], ends + group[1]
        groups.append((keys, sorted(ends, key=order.__getitem__)))
    return tuple(sorted((tuple(ends) for _, ends in groups), key=lambda ends: order[ends[0]]))


def peer_of(module: Module, init: Op) -> End | None:
    """Return the other end of an init's ring, unless the ring has more or fewer than two."""
    ends = next(ends for ends in rings(module) if any(end.init is init for end in ends))
    return next(end for end in ends if end.init is not init) if len(ends) == 2 else None


def _keys(end: End) -> Iterator[Hashable]:
    function, init = end
    if ring_id(init) is not None and has_global_entries(init):
        yield ring_id(init), init.attrs["dir_mask"]
    reserved = {op.result: op for op in function.body.walk() if op.name in RESERVATIONS}
    for direction in directions(init):
        if (address := consumer_buffer(init, direction)) and address in reserved:
            yield *reservation_name(function, reserved[address]), direction


def _keyed_by_flags(ends: list[End]) -> dict[End, set[Hashable]]:
    """ptoas does not pair such ends, so no rule on a ring's ends binds them: those that differ stay apart.

    Its own IR has them once addresses are resolved.
    """
    by_terms: dict[Hashable, list[End]] = defaultdict(list)
    for end in (end for end in ends if "flag_base" in end.init.attrs):
        users = (op for op, init in init_of(end.function).items() if init is end.init and op.name in STEP)
        stated = {key: word for key, word in end.init.attrs.items() if key != "frontend_id"}
        by_terms[end.init.name, *stated.items(), any(op.attrs["split"] for op in users)].append(end)
    return {
        end: {terms}
        for terms, alike in by_terms.items()
        if len(alike) == 2 and {each.function.kernel_kind for each in alike} == {"cube", "vector"}
        for end in alike
    }
