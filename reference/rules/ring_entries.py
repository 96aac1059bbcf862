"""The allocs, pushes, pops and frees of a ring."""

import math
from collections.abc import Callable, Iterable, Iterator

from ptoir.ir import Op, Value
from ptoir.rings import FRONT_END_INITS, STEP, End, directions, entry_of, gm_area, init_of
from ptoir.types import Extent, Tile, View
from reference.geometry.rings import LANES, ODD_SPLITS, split_axis
from reference.geometry.tiles import BLOCK, byte_size, layout
from reference.numerics import signless
from reference.results import Grade
from reference.rules.dtypes import elements
from reference.rules.facts import Facts
from reference.rules.moves import CUBE_ELEMENTS
from reference.rules.ring_facts import Use, counterparts, places, use_of, uses_at
from reference.rules.rule import AXES, DATA_OPS, OpRule, differ, first_of, op_rule, pto, spelled

UseTest = Callable[[Use, Facts], Iterator[str]]

PUSHES, POPS, FREES = ([name for name in STEP if STEP[name] == step] for step in ("push", "pop", "free"))
SPLIT_COLUMNS = 32
"""a5 halves only the columns of an accumulator that has a multiple of this many."""
_OPPOSITE = {"c2v": "v2c", "v2c": "c2v"}
_RENAMING = pto("subset subview treshape bitcast partition_view")
_ACCUMULATORS = elements("i32 f32")
_STAGED_ELEMENTS = elements("8 16 32 f16 bf16 f32")


def use_rule(name: str, grade: Grade, summary: str, ops: Iterable[str]) -> Callable[[UseTest], OpRule]:
    """Declare a rule that means nothing until an op has a ring, a direction on it and a split."""

    def declare(test: UseTest) -> OpRule:
        @op_rule(name, grade, summary, ops)
        def rule(op: Op, facts: Facts) -> str | None:
            use = use_of(op, facts.function, facts)
            is_sound = use and use.direction in directions(use.init) and 0 <= use.split <= ODD_SPLITS[-1]
            return next(test(use, facts), None) if use and is_sound else None

        return rule

    return declare


@op_rule("ring-use", "hard", "An op on an entry follows the init of a ring that goes its way", STEP)
@first_of
def ring_use(op: Op, facts: Facts) -> Iterator[str]:
    init, where = init_of(facts.function).get(op), places(facts.function)
    if not 0 <= op.attrs["split"] <= ODD_SPLITS[-1]:
        yield f"split is {op.attrs['split']}, outside 0..{ODD_SPLITS[-1]}"
    if "ring" in op.roles:
        yield from () if init else ["its ring does not come straight from an init"]
    elif init is None or init.name not in FRONT_END_INITS:
        yield f"the function has not exactly one init with the id {op.attrs.get('id', 0)}"
    elif where[init].number > where[op].number or where[init].blocks[-1] not in where[op].blocks:
        yield "its ring's init does not come before it on every path"
    elif (use := use_of(op, facts.function, facts)) and directions(init) == (_OPPOSITE[use.direction],):
        yield f"a ring of dir_mask {init.attrs['dir_mask']} has no direction {use.direction}"


@use_rule("ring-operands", "hard", "An entry suits its op and its ring", STEP)
def ring_operands(use: Use, facts: Facts) -> Iterator[str]:
    op, tile, entry = use.op, use.tile, entry_of(use.op)
    spaces = {"push": ("acc", "vec"), "pop": ("vec", "mat")}.get(use.step)
    if tile and spaces and tile.loc not in spaces:
        yield f"its tile lies in {tile.loc}, and not in {' or '.join(spaces)}"
    if "lane" in op.roles and not (use.split and tile and tile.loc == "vec"):
        yield "only a vec tile with a split takes aiv_subblockid"
    if "valid_row" in op.roles and not (tile and None in tile.valid):
        yield "only a tile with a `?` takes a valid shape"
    if not entry or not isinstance(view := entry.type, View):
        return
    area = gm_area(use.init)
    if use.slots.route != "global" or not area or not isinstance(slot := area.type, View):
        yield "its entry is a view, and its ring has no global entries"
    elif (slot.element, len(slot.shape)) != (view.element, len(view.shape)) or any(
        map(differ, slot.shape, view.shape)
    ):
        yield f"its entry is {view}, and the ring's slot {slot}"
    held = math.prod(extent or 0 for extent in view.shape) * view.element.size
    if held and use.slots.size not in (held, LANES * held if use.split else held):
        yield f"its entry has {held} bytes, which is not its share of a slot of {use.slots.size}"


@use_rule("ring-split", "hard", "An entry can be split as its op says", STEP)
def ring_split(use: Use, facts: Facts) -> Iterator[str]:
    op, tile, entry, is_odd = use.op, use.tile, entry_of(use.op), use.split in ODD_SPLITS
    if is_odd and (directions(use.init) != ("c2v",) or use.slots.route != "staged"):
        yield f"split {use.split} needs a ring of tiles through gm, with dir_mask 1"
    if is_odd and op.results and "valid_row" not in op.roles:
        yield f"a pop with split {use.split} needs its lane's valid shape"
    if (use.step, use.direction) != ("push", "c2v") or not use.split or not entry:
        return
    axis, extents = split_axis(use.split), tile.valid if tile else entry.view.shape
    if len(extents) == 2 and (size := extents[axis]) is not None and size % 2 != is_odd:
        yield f"split {use.split} needs an {'odd' if is_odd else 'even'} number of {AXES[axis]}, not {size}"
    if tile and (use.slots.route, use.split) == ("direct", 2) and tile.shape[1] % SPLIT_COLUMNS:
        yield f"a5 cannot halve {tile.shape[1]} columns, which are no multiple of {SPLIT_COLUMNS}"


def _whole(use: Use, extents: tuple[Extent, Extent]) -> list[Extent]:
    """Return the shape of the entry of which a lane's tile, or the cube's, has these extents."""
    whole = list(extents)
    is_lane = (use.direction == "c2v") == (use.step == "pop")
    if is_lane and use.split:
        size = whole[split_axis(use.split)]
        whole[split_axis(use.split)] = None if size is None or use.split in ODD_SPLITS else LANES * size
    return whole


def _disagreement(pop: Use, push: Use) -> str | None:
    popped, pushed = pop.tile, push.tile
    if pop.split != push.split:
        return f"it has split {pop.split}, and the push split {push.split}"
    if not popped or not pushed or 0 in popped.valid + pushed.valid:
        return None
    is_converted = "quant" in push.init.attrs
    if signless(popped.element) != signless(pushed.element) and not is_converted:
        return f"it takes {popped.element}, and the push gives {pushed.element}"
    is_direct = pop.slots.route == "direct"
    ours, theirs = (
        _whole(use, t.shape if is_direct else t.valid) for use, t in ((pop, popped), (push, pushed))
    )
    # Lines lie a pitch apart, and a lane's share starts where the other's ends.
    axes = {int(layout(popped) == "ND" or not is_direct)}
    if pop.split and not is_direct:
        axes.add(split_axis(pop.split))
    if any(differ(ours[axis], theirs[axis]) for axis in axes):
        return f"it takes an entry of {spelled(ours)}, and the push gives {spelled(theirs)}"
    return None


@use_rule("ring-agreement", "ruling", "Some push gives what a pop takes", POPS)
def ring_agreement(use: Use, facts: Facts) -> Iterator[str]:
    faults = [_disagreement(use, push) for push in counterparts(use, facts)]
    if faults and all(faults):
        yield str(faults[0])


def _needed_bytes(use: Use, tile: Tile) -> int:
    """Return the least room that the text shows a pushed or popped tile to take of its slot."""
    if use.step == "pop":
        return byte_size(tile)
    if "quant" in use.init.attrs:
        return 0  # The pop's tile tells the size after the conversion.
    if use.slots.route == "direct" and use.direction == "c2v":
        return byte_size(tile) // (LANES if use.split else 1)
    extents = _whole(use, tile.shape if use.slots.route == "direct" else tile.valid)
    return math.prod(extent or 0 for extent in extents) * tile.element.size


@use_rule("ring-slot", "ruling", "A tile fits its slot", (*PUSHES, *POPS))
def ring_slot(use: Use, facts: Facts) -> Iterator[str]:
    needed = _needed_bytes(use, use.tile) if use.tile and use.slots.route != "global" else 0
    if needed > use.slots.size > 0:
        yield f"its entry takes {needed} bytes, and a slot has {use.slots.size}"


@use_rule("ring-freed", "ruling", "An entry is not used after its free", FREES)
def ring_freed(use: Use, facts: Facts) -> Iterator[str]:
    if use.slots.route == "staged":
        return  # The free does nothing there, and a model kernel stores its tile afterwards.
    where = places(facts.function)
    block = where[use.op].blocks[-1]
    steps = [
        each
        for each in uses_at(End(facts.function, use.init), facts)
        if each.direction == use.direction and each.step in ("pop", "free")
    ]
    # Only where pops and frees alternate does the text show which entry a free gives up.
    pairs = list(zip(steps[::2], steps[1::2], strict=False))
    if len(steps) % 2 or any(
        (pop.step, free.step) != ("pop", "free") or where[pop.op].blocks != where[free.op].blocks
        for pop, free in pairs
    ):
        return
    entry = next(entry_of(pop.op) for pop, free in pairs if free.op is use.op)
    names: set[Value | None] = {entry}
    for op in block.walk():
        if op.name in _RENAMING and op["src"] in names:
            names.add(op.result)
        elif where[op].number > where[use.op].number and not names.isdisjoint(op.operands):
            if op.name in POPS:
                return
            if entry and op.name in DATA_OPS and op.name not in FREES:
                yield f"{op.name} uses %{entry.name} after this free"


@use_rule("ring-entry-form", "open", "An entry is one that the sources describe", STEP)
def ring_entry_form(use: Use, facts: Facts) -> Iterator[str]:
    tile, entry, route = use.tile, entry_of(use.op), use.slots.route
    if "dst" in use.op.roles and not any(
        facts.made_by(use.op["dst"], name) for name in pto("declare_tile declare_global")
    ):
        yield "it binds an entry that does not come straight from a declaration"
    if not tile:
        if entry is None and route == "global":
            yield "a free without its entry gives a3 no credit"
        if entry and None in entry.view.shape:
            yield f"the size of {entry.view} is not established"
        return
    if route == "global":
        yield "a ring of global entries has no slots for a tile"
    form = tile.loc, layout(tile)
    if "quant" in use.init.attrs or use.step == "free":
        return
    if use.direction == "c2v":
        wanted, known = ("acc", "NZ") if use.step == "push" else ("vec", "ND"), _ACCUMULATORS
    elif route == "direct":
        wanted, known = ("vec" if use.step == "push" else "mat", "NZ"), CUBE_ELEMENTS["a5"]
    else:
        wanted, known = ("vec", "ND") if use.step == "push" else ("mat", "NZ"), _STAGED_ELEMENTS
    if form != wanted:
        yield f"this ring is established for {wanted[1]} tiles in {wanted[0]}, and not for {tile}"
    if tile.element not in known:
        yield f"an entry of {tile.element} is not established"
    if (route, use.direction, use.step) == ("direct", "v2c", "push"):
        if use.split == 2 and (tile.valid[1] or 0) * tile.element.size % BLOCK:
            yield f"a5 joins only rows of whole {BLOCK}-byte blocks"
        if (_whole(use, tile.shape)[0] or 0) * tile.element.size % BLOCK:
            yield f"pto-isa builds only an entry whose columns are whole {BLOCK}-byte blocks"
