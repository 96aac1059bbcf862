"""Rules on the allocs, pushes, pops and frees of rings, before they are lowered."""

from collections.abc import Iterator

from compiler.flow import ALIASES, DATA_OPS, Flow
from compiler.passes.lower_rings import steps_of
from compiler.rings import CONSUMER_LOCS, PRODUCER_LOCS, direction_of, route_of
from compiler.storage import byte_size, tile_format
from compiler.verify.rings import ends_of, view_bytes
from compiler.verify.rule import AXES, Rules, are_one_type
from compiler.windows import Extents, differ, product
from ptoir.ir import Op, Value
from ptoir.rings import (
    DIRECTION,
    FRONT_END_INITS,
    LOWERED_INITS,
    STEP,
    directions,
    entry_of,
    gm_area,
    init_of,
)
from ptoir.types import Tile, View

RULES = Rules()

PUSHES, POPS, FREES = ([name for name in STEP if STEP[name] == step] for step in ("push", "pop", "free"))
_SPLITS, _ODD_SPLITS = range(5), (3, 4)


def ring_of(flow: Flow, op: Op) -> Op:
    """Return the init of an op that keeps the rule `ring-use`."""
    return init_of(flow.function)[op]


def tile_of(op: Op) -> Tile | None:
    entry = entry_of(op)
    return entry.type if entry and isinstance(entry.type, Tile) else None


def _split_axis(op: Op) -> int | None:
    return (op.attrs["split"] - 1) % 2 if op.attrs["split"] else None


def _follows(flow: Flow, op: Op, first: Op) -> bool:
    """Whether an op comes after another in that one's block, at any depth."""
    return flow.positions[first] < flow.positions[op] and op in flow.blocks[first].walk()


@RULES.add("ring-use", *STEP)
def check_use(flow: Flow, op: Op) -> str | None:
    if op.attrs["split"] not in _SPLITS:
        return f"expects a split in 0..{_SPLITS[-1]}, but got {op.attrs['split']}"
    init = init_of(flow.function).get(op)
    if op.name not in DIRECTION:
        return None if init and init.name in LOWERED_INITS else "expects its ring to be the result of an init"
    if init is None or init.name not in FRONT_END_INITS or not _follows(flow, op, init):
        return f"expects exactly one init with the id {op.attrs.get('id', 0)}, before it and in scope"
    way = DIRECTION[op.name]
    return (
        None if way in directions(init) else f"goes {way}, but its ring has dir_mask {init.attrs['dir_mask']}"
    )


def _view_complaint(flow: Flow, op: Op, view: View) -> str | None:
    init = ring_of(flow, op)
    area = gm_area(init)
    if route_of(init, flow.arch) != "global" or area is None or not isinstance(area.type, View):
        return "takes a view only on a ring with global entries"
    slot = area.type
    if (slot.element, len(slot.shape)) != (view.element, len(view.shape)) or any(
        map(differ, slot.shape, view.shape)
    ):
        return f"expects an entry like the ring's {slot}, but got {view}"
    size, entry = init.attrs["slot_size"], view_bytes(view)
    fits = entry in (None, size) or (op.attrs["split"] and product(2, entry) == size)
    return None if fits else f"expects an entry of {size} bytes, or half that with a split, but got {view}"


@RULES.add("ring-operands", *STEP)
def _operands(flow: Flow, op: Op) -> str | None:
    entry, tile = entry_of(op), tile_of(op)
    locs = {"push": PRODUCER_LOCS, "pop": CONSUMER_LOCS}.get(STEP[op.name])
    if tile and locs and tile.loc not in locs.values():
        return f"expects a tile in {' or '.join(locs.values())}, but got {tile}"
    if "lane" in op.roles and not (tile and tile.loc == "vec" and op.attrs["split"]):
        return "takes aiv_subblockid only for a vec tile with a split"
    if "valid_row" in op.roles and not (tile and None in tile.valid):
        return f"takes a valid shape only for a tile with a '?', but got {op.result.type}"
    return _view_complaint(flow, op, entry.type) if entry and isinstance(entry.type, View) else None


def _parity_complaint(op: Op, sizes: Extents) -> str | None:
    axis, is_odd = _split_axis(op), op.attrs["split"] in _ODD_SPLITS
    if axis is None or len(sizes) != 2 or (size := sizes[axis]) is None or size % 2 == is_odd:
        return None
    return f"expects an {'odd' if is_odd else 'even'} number of {AXES[axis]} to split, but got {size}"


@RULES.add("ring-split", *STEP)
def _split(flow: Flow, op: Op) -> str | None:
    init, split, tile = ring_of(flow, op), op.attrs["split"], tile_of(op)
    route = route_of(init, flow.arch)
    if split in _ODD_SPLITS and (route, init.attrs["dir_mask"]) != ("staged", 1):
        return f"takes split {split} only on a ring of tiles that goes through gm to the lanes"
    if split in _ODD_SPLITS and op.name == "pto.tpop_from_aic" and "valid_row" not in op.roles:
        return f"expects a valid shape for split {split}"
    if STEP[op.name] != "push" or flow.guards[op] != "cube":
        return None
    if tile and (route, split) == ("direct", 2) and tile.shape[1] % 32:
        return f"expects a multiple of 32 columns for split 2, but got {tile}"
    return _parity_complaint(op, tile.valid if tile else op["src"].view.shape)


@RULES.add("ring-slot", *PUSHES, *POPS)
def _slot(flow: Flow, op: Op) -> str | None:
    init, tile = ring_of(flow, op), tile_of(op)
    route = route_of(init, flow.arch)
    if tile is None or (op.name in PUSHES and ("quant" in init.attrs or route == "global")):
        return None
    needed: int | None = byte_size(tile)
    if op.name in PUSHES and route == "staged":
        needed = product(*tile.valid, tile.element.size)
    if needed and op.name in PUSHES and op.attrs["split"]:
        needed = 2 * needed if flow.guards[op] == "vector" else needed // 2 if route == "direct" else needed
    size = init.attrs["slot_size"]
    return f"needs a slot of {needed} bytes for {tile}, but has {size}" if (needed or 0) > size else None


def _whole_entry(op: Op, sizes: Extents, is_on_lane: bool) -> Extents:
    """Return the sizes of the entry of which a tile of these sizes is one core's part."""
    shared = _split_axis(op) if is_on_lane else None
    factor = None if op.attrs["split"] in _ODD_SPLITS else 2
    return tuple(product(size, factor) if axis == shared else size for axis, size in enumerate(sizes))


def _disagreement(flow: Flow, pop: Op, push: Op) -> str | None:
    init, taken, given = ring_of(flow, pop), entry_of(pop), push["src"]
    if pop.attrs["split"] != push.attrs["split"]:
        return f"split {push.attrs['split']}"
    if not (taken and isinstance(taken.type, Tile) and isinstance(given.type, Tile)):
        return None
    if 0 in (*taken.type.valid, *given.type.valid):
        return None
    if "quant" not in init.attrs and not are_one_type(taken, given):
        return str(given.type)
    on_lane = flow.guards[pop] == "vector"
    if route_of(init, flow.arch) == "staged":
        ours, theirs, axes = taken.type.valid, given.type.valid, {1, _split_axis(pop)}
    else:
        ours, theirs, axes = taken.type.shape, given.type.shape, {int(tile_format(taken.type) == "nd")}
    wholes = zip(_whole_entry(pop, ours, on_lane), _whole_entry(push, theirs, not on_lane), strict=True)
    return (
        str(given.type) if any(axis in axes and differ(*sizes) for axis, sizes in enumerate(wholes)) else None
    )


def pushes_for(flow: Flow, pop: Op) -> list[Op]:
    """Return the pushes at the other end of a pop's ring."""
    init = ring_of(flow, pop)
    others = tuple(end for end in ends_of(flow, init) if end.init is not init)
    return [op for op in steps_of(others) if op.name in PUSHES]


@RULES.add("ring-agreement", *POPS)
def _agreement(flow: Flow, op: Op) -> str | None:
    found = [_disagreement(flow, op, push) for push in pushes_for(flow, op)]
    return f"does not take what its ring's pushes send: {found[0]}" if found and all(found) else None


def _pop_before(flow: Flow, free: Op) -> Op | None:
    """Return the pop that a free ends, if all pops and frees of its direction stand in pairs in one block."""
    inits, way = init_of(flow.function), direction_of(free, flow.guards[free])
    row = [
        op
        for op, init in inits.items()
        if init is inits[free] and op.name in (*POPS, *FREES) and direction_of(op, flow.guards[op]) == way
    ]
    pairs = dict(zip(row[1::2], row[::2], strict=False))
    are_paired = len(row) == 2 * len(pairs) and all(
        first.name in POPS and second.name in FREES and flow.blocks[first] is flow.blocks[second]
        for second, first in pairs.items()
    )
    return pairs[free] if are_paired else None


def _uses_after(flow: Flow, free: Op, entry: Value) -> Iterator[Op]:
    names = {entry}
    for op in flow.blocks[free].walk():
        is_later = flow.positions[op] > flow.positions[free]
        if is_later and op.name in POPS and entry_of(op) is entry:
            return
        if op.name in ALIASES and op["src"] in names:
            names.add(op.result)
        elif is_later and op.name in DATA_OPS and op.name not in FREES and not names.isdisjoint(op.operands):
            yield op


@RULES.add("ring-freed", *FREES)
def _freed(flow: Flow, op: Op) -> str | None:
    if route_of(ring_of(flow, op), flow.arch) == "staged":
        return None  # Its tile is a copy, which lives until a later pop takes the slot.
    pop = _pop_before(flow, op)
    entry = pop and entry_of(pop)
    user = next(_uses_after(flow, op, entry), None) if entry else None
    return f"frees an entry that {user.name} uses later" if user else None
