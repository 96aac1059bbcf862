"""Bring both forms of a ring to the lowered one, with every default filled in and its flag ids chosen.

Beyond what the dialect has, the `declare_tile` of a pop keeps the pop's valid sizes, that of a global entry
has the slot tensor as `src`, and a fixpipe push has its payload as `quant` or `fp`.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import Any

from compiler.flow import Flow
from compiler.rings import (
    direction_of,
    flag_count,
    local_slot_count,
    payload_kind,
    route_of,
    slot_count,
)
from ptoir.ir import Block, Function, Module, Op, Value, make_op
from ptoir.rewrite import map_functions
from ptoir.rings import (
    DIRECTION,
    FRONT_END_INITS,
    INITS,
    QUANT_SETTERS,
    STEP,
    End,
    consumer_buffer,
    directions,
    entry_of,
    gm_area,
    init_of,
    rings,
)
from ptoir.types import RingHandle, Scalar, Tile, element_of

LOWERED_AWAY = (*FRONT_END_INITS, *DIRECTION, *QUANT_SETTERS, "pto.import_reserved_buffer")
"""The ops that no emitter sees."""

DIRECTION_OF_ENTRY = "direction"
"""The attribute of an alloc, a push, a pop or a free that says which way its entry goes."""
POPPED_ELEMENT = "popped_element"
"""The attribute of a fixpipe ring's init that has the element type of its pops, if there is one."""

Ring = tuple[End, ...]


def steps_of(ring: Ring) -> list[Op]:
    """Return the allocs, pushes, pops and frees of all of a ring's ends."""
    return [
        op
        for function, init in ring
        for op, own in init_of(function).items()
        if own is init and op.name in STEP
    ]


def _rank(ring: Ring) -> tuple[bool, bool, int]:
    """Rings that state their flags come first, and then those with an id, in its order."""
    ids = [init.attrs.get("id", 0) for _, init in ring if init.name in FRONT_END_INITS]
    return all("flag_base" not in init.attrs for _, init in ring), not ids, min(ids, default=0)


def flag_bases(module: Module) -> dict[Ring, int]:
    """Return each ring's first flag id: the one that it states, or the lowest free in its functions."""
    used: dict[Function, set[int]] = defaultdict(set)
    bases = {}
    for ring in sorted(rings(module), key=_rank):
        width = flag_count(ring[0].init)
        taken = set().union(*(used[function] for function, _ in ring))
        stated = (init.attrs["flag_base"] for _, init in ring if "flag_base" in init.attrs)
        lowest = next(base for base in count(0, 2) if taken.isdisjoint(range(base, base + width)))
        bases[ring] = base = next(stated, lowest)
        for function, _ in ring:
            used[function].update(range(base, base + width))
    return bases


def _shared_attributes(ring: Ring, flag_base: int) -> dict[str, Any]:
    steps = steps_of(ring)
    stated = (init.attrs["nosplit"] for _, init in ring if "nosplit" in init.attrs)
    entries = (entry_of(op) for op in steps if STEP[op.name] == "pop")
    popped: Scalar | None = next((element_of(entry.type) for entry in entries if entry), None)
    is_whole = next(stated, any(op.attrs["split"] == 0 for op in steps))
    return {"flag_base": flag_base, "nosplit": is_whole, POPPED_ELEMENT: popped}


class _Lowering:
    def __init__(self, function: Function, module: Module, shared: Mapping[Op, Mapping[str, Any]]) -> None:
        self._arch = module.arch
        self._shared = shared
        self._inits = init_of(function)
        self._cores = Flow(function, module).guards
        self._handles = {init: Value(RingHandle()) for init in self._cores if init.name in FRONT_END_INITS}

    def block(self, block: Block) -> Block:
        ops: list[Op] = []
        payloads: dict[Op, Value] = {}
        for op in block.ops:
            if op.name in QUANT_SETTERS:
                payloads[self._inits[op]] = op.operands[0]
            elif op.name in INITS:
                ops.append(replace(self._init(op), position=op.position))
            elif op.name in STEP:
                steps = self._step(op, payloads.get(self._inits[op]))
                ops += (replace(each, position=op.position) for each in steps)
            elif op.regions:
                ops.append(replace(op, regions=tuple(map(self.block, op.regions))))
            else:
                ops.append(op)
        return Block(tuple(ops), block.args)

    def _init(self, op: Op) -> Op:
        through_gm = route_of(op, self._arch) != "direct"
        counts = {"slot_num": slot_count(op), "local_slot_num": local_slot_count(op)}
        local, peer_local = (*(consumer_buffer(op, each) for each in directions(op)), None)[:2]
        return make_op(
            "pto.initialize_l2g2l_pipe" if through_gm else "pto.initialize_l2l_pipe",
            op.results or [self._handles[op]],
            {**op.attrs, **counts, **self._shared[op]},
            gm=gm_area(op) if through_gm else None,
            local=local,
            peer_local=peer_local,
        )

    def _step(self, op: Op, payload: Value | None) -> Iterator[Op]:
        init, step, entry = self._inits[op], STEP[op.name], entry_of(op)
        if op.results and isinstance(op.result.type, Tile):
            valid = {role: op.get(role) for role in ("valid_row", "valid_col")}
            yield make_op("pto.declare_tile", op.results, None, (), **valid)
        elif op.results:
            yield make_op("pto.declare_global", op.results, src=gm_area(init))
        kind = payload_kind(init) if step == "push" else None
        yield make_op(
            f"pto.t{step}",
            attrs={"split": op.attrs["split"], DIRECTION_OF_ENTRY: direction_of(op, self._cores[op])},
            src=entry if step in ("push", "free") else None,
            dst=entry if step in ("alloc", "pop") else None,
            ring=op.get("ring") or self._handles[init],
            lane=op.get("lane"),
            quant=payload if kind == "scalar" else None,
            fp=payload if kind == "vec" else None,
        )


def lower_rings(module: Module) -> Module:
    if all(op.name not in INITS for op in module.walk()):
        return module
    shared = {
        init: _shared_attributes(ring, base) for ring, base in flag_bases(module).items() for _, init in ring
    }
    return map_functions(module, lambda f: replace(f, body=_Lowering(f, module, shared).block(f.body)))
