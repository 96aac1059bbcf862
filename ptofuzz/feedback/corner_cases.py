"""The corner cases of one op: the words that say how its operands depart from the plainest case."""

import math
from collections.abc import Iterator
from functools import cache, lru_cache

from ptofuzz.programs.edit.flow import ACC_EXITS, TRANSFERS, transfer_roles
from ptoir.ir import Op, Value
from ptoir.rings import STEP, has_global_entries, init_of
from ptoir.types import Tile
from reference.geometry import tiles
from reference.numerics import Mode, select_mode
from reference.rules.facts import Facts

_AXES = ("rows", "cols")
_UNBOUNDED = frozenset({"value", "sizes", "callee", "name", "peer_func", "size", "base", "slot_size"})
"""Attributes whose values would each be a new feature, and say nothing of the path through a compiler."""


def corner_cases(op: Op, facts: Facts) -> set[str]:
    words = {f"{key}={value}" for key, value in op.attrs.items() if key not in _UNBOUNDED}
    if op.name in STEP and (init := init_of(facts.function).get(op)):
        words.update(_of_ring(op, init, facts))
    words.update(_of_roles(op.roles))
    operand_tiles = [
        value
        for value, role in zip(op.operands, op.roles, strict=True)
        if type(value.type) is Tile and role != "tmp"
    ]
    for value in operand_tiles:
        words.update(_of_tile_type(value.tile), _of_history(value, facts))
    if len(operand_tiles) > 1:
        if len(set(operand_tiles)) < len(operand_tiles):
            words.add("in-place")
        if len({value.tile.shape for value in operand_tiles}) > 1:
            words.add("shapes-differ")
    if "row" in op.roles:
        words.update(_of_offsets(op, facts))
    if op.name in TRANSFERS:
        words.update(_of_transfer(op, facts))
    if op.name == "scf.for":
        words.update(f"{role}-{_sort(facts.constant(op[role]))}" for role in ("lower", "upper", "step"))
    return words


def pre_quant_mode(op: Op, facts: Facts) -> str | None:
    """The mode by which an op takes data out of an accumulator."""
    if op.name == "pto.mte_l0c_gm":
        return str(op.attrs.get("pre_quant", "no_convert"))
    if STEP.get(op.name) == "push" and (init := init_of(facts.function).get(op)):
        return init.attrs.get("quant")
    if op.name not in ACC_EXITS or op["src"].tile.loc != "acc":
        return None
    is_store = op.name == "pto.tstore"
    mode = select_mode(
        op["src"].tile.element,
        (op["dst"].view if is_store else op["dst"].tile).element,
        "vec" if "fp" in op.roles else "scalar" if "quant" in op.roles else "none",
        facts.arch,
        "store" if is_store else "move",
    )
    return mode.name if isinstance(mode, Mode) else None


def _of_ring(op: Op, init: Op, facts: Facts) -> Iterator[str]:
    """These have no `=`, so that they are also counted in pairs."""
    yield f"split-{op.attrs['split']}"
    yield f"slots-{init.attrs.get('slot_num', 'default')}"
    conditions = {
        "two-way": init.attrs["dir_mask"] == 3,
        "global-entries": has_global_entries(init),
        "few-local-slots": init.attrs.get("local_slot_num", math.inf) < init.attrs.get("slot_num", 0),
        "fixpipe": "quant" in init.attrs,
        "among-rings": len(set(init_of(facts.function).values())) > 1,
        "given-lane": "lane" in op.roles,
        "called-end": facts.function.is_private,
    }
    yield from (word for word, holds in conditions.items() if holds)


def _sort(number: int | None) -> str:
    return "run-time" if number is None else "zero" if number == 0 else "one" if number == 1 else "many"


@cache
def _of_roles(roles: tuple[str, ...]) -> list[str]:
    return [f"with-{role}" for role in roles if role in ("tmp", "fp", "quant", "addr", "clip", "init")]


@lru_cache(maxsize=1024)
def _of_tile_type(tile: Tile) -> list[str]:
    return list(_departures(tile))


def _departures(tile: Tile) -> Iterator[str]:
    if (tile.loc, tiles.layout(tile)) != ("vec", "ND"):
        yield f"{tile.loc}-{tiles.layout(tile)}"
    for axis, size, valid in zip(_AXES, tile.shape, tile.valid, strict=True):
        if valid is None:
            yield f"dynamic-{axis}"
        elif valid == 1:
            yield f"unit-{axis}"
        elif valid < size:
            yield f"tail-{axis}"
    if tile.shape[1] * tile.element.size > tiles.REPEAT:  # The ISA takes another path for these.
        yield "long-rows"
    if tile.pad != "null":
        yield f"pad-{tile.pad}"


def _of_history(value: Value, facts: Facts) -> Iterator[str]:
    if "pto.set_validshape" in [use.name for use in facts.uses[value]]:
        yield "revalidated"
    maker = facts.definitions.get(value)
    if maker is None or maker.name != "pto.alloc_tile":
        yield f"via-{maker.name.partition('.')[2] if maker else 'argument'}"
    if maker and "row" in maker.roles:
        yield from _of_offsets(maker, facts)
        if value.tile.shape[1] < maker["src"].tile.shape[1]:
            yield "narrowed"


def _of_offsets(op: Op, facts: Facts) -> Iterator[str]:
    for axis, offset in zip(_AXES, facts.offsets(op), strict=True):
        if offset != 0:
            yield f"{'run-time' if offset is None else 'constant'}-offset-{axis}"


def _of_transfer(op: Op, facts: Facts) -> Iterator[str]:
    transfer = facts.transfer(op)
    window = facts.made_by(op[transfer_roles(op)[1]], "pto.partition_view")
    view = facts.made_by(window["src"], "pto.make_tensor_view") if window else None
    if transfer is None or window is None or view is None:
        yield "opaque-window"
        return
    offsets, (shape, strides) = facts.constants(window, "offsets"), facts.view_axes(view)
    conditions = {
        f"gm-{transfer.layout}": transfer.layout != "ND",
        f"rank-{len(shape)}": len(shape) != 2,
        "explicit-layout": transfer.is_explicit,
        "axes-moved": transfer.order is not None,
        "folded": any(extent != 1 for extent in transfer.window.shape[:3]),
        "run-time-stride": None in strides,
        "padded-stride": any(stride not in (None, 1, *shape) for stride in strides[-2:]),
        "huge-stride": any(stride and stride >= 1 << 16 for stride in strides),
        "run-time-size": None in transfer.window.shape,
        "run-time-window": None in offsets,
        "shifted-window": any(offsets),
        "shifted-pointer": view["src"] in facts.definitions,
    }
    yield from (word for word, holds in conditions.items() if holds)
