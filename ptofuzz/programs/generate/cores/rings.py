"""Planning rings, and writing their reservations and inits."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ptofuzz.programs.generate import sizes, tiles
from ptofuzz.programs.generate.builder import Live
from ptofuzz.programs.generate.cores import entries, epilogues
from ptofuzz.programs.generate.cores.builder import SpanBuilder
from ptofuzz.programs.generate.cores.entries import Entry
from ptofuzz.programs.generate.cores.epilogues import Epilogue
from ptofuzz.programs.generate.estimates import Estimate
from ptofuzz.programs.generate.weights import cores as weights
from ptoir.cores import KINDS, Kind
from ptoir.ir import Op, Value
from ptoir.rings import Direction
from ptoir.types import F32, I32, Tile, View
from reference.geometry.rings import ODD_SPLITS, RESERVATION_ALIGNMENT
from reference.geometry.tiles import byte_size

CONSUMERS: dict[Direction, Kind] = {"c2v": "vector", "v2c": "cube"}
_SPACES = {"c2v": "vec", "v2c": "mat"}
_DIRECTIONS: dict[int, tuple[Direction, ...]] = {1: ("c2v",), 2: ("v2c",), 3: ("c2v", "v2c")}
_INITS = dict(zip(KINDS, ("pto.aic_initialize_pipe", "pto.aiv_initialize_pipe"), strict=True))
_SPARE_BYTES = 512


@dataclass(eq=False)
class Ring:
    dir_mask: int
    slots: int
    local_slots: int
    ids: dict[Kind, int]
    is_global: bool
    """Whether its entries are views of the slots in global memory."""
    epilogue: Epilogue | None
    channels: list[Channel] = field(default_factory=list)
    payload_in: list[Op] | None = None
    """The ops of the block in which its payload was last set."""

    @property
    def is_split(self) -> bool:
        return bool(self.channels[0].entry.split)

    @property
    def flag_ids(self) -> int:
        return 2 * len(self.channels)

    def named(self, kind: Kind) -> dict[str, int]:
        return {"id": self.ids[kind]} if self.ids[kind] else {}


@dataclass(eq=False)
class Channel:
    """One direction of a ring, and the entries that are under way in it."""

    ring: Ring
    direction: Direction
    popped_types: dict[Entry, Tile]
    """For each kind of entry that it carries."""
    entry: Entry
    """The kind of those under way."""
    estimate: Estimate | None = None
    """Of all that it has been sent; None until then."""
    queued: int = 0
    held: list[Live | Value] = field(default_factory=list)
    """The tiles or views that are popped and not yet freed, the oldest first."""
    is_pinned: bool = False
    """Whether an open region began with entries under way, so that it must send the same kind."""


def plan(b: SpanBuilder, flag_ids: int) -> list[Ring]:
    """Pick rings that take no more than so many flag ids."""
    rings: list[Ring] = []
    count = b.choices.pick(weights.RING_COUNTS)
    numbers = {kind: b.choices.shuffled(range(count + 3)) for kind in KINDS}
    for number in range(count):
        # Global entries pair by id, so theirs are above all others.
        is_global = b.uses("global-entries")
        is_stray = b.uses("stray-ring-ids")
        ids = {kind: numbers[kind][number] if is_stray else number for kind in KINDS}
        if is_global and is_stray:
            ids = dict.fromkeys(KINDS, count + 3 + number)
        ring = _plan_one(b, ids, rings[-1].channels[-1].entry if rings else None, is_global=is_global)
        if b.next_flag + ring.flag_ids <= flag_ids:
            b.next_flag += ring.flag_ids
            rings.append(ring)
    return rings


def _plan_one(b: SpanBuilder, ids: dict[Kind, int], like: Entry | None, *, is_global: bool) -> Ring:
    epilogue = epilogues.pick(b) if not is_global and b.uses("fixpipe-pushes") else None
    is_odd = not (is_global or epilogue) and b.arch == "a3" and b.uses("odd-splits")
    dir_mask = 1 if epilogue or is_odd else b.choices.pick(weights.DIR_MASKS)
    if is_global:  # The sources disagree on the other ways through global memory.
        dir_mask = min(dir_mask, 2) if b.arch == "a3" else 1
    slots = b.choices.pick(weights.SLOT_NUMBERS)
    has_few = b.arch == "a3" and not is_global and b.uses("few-local-slots")
    ring = Ring(dir_mask, slots, b.choices.between(1, slots) if has_few else slots, ids, is_global, epilogue)
    is_split = not epilogue and (is_odd or not b.uses("unsplit-rings"))
    layout = epilogue.layout if epilogue else "ND"
    is_whole = is_global or layout != "ND"
    for direction in _DIRECTIONS[dir_mask]:
        popped_types = {}
        for _ in range(2 if not (is_global or epilogue) and b.uses("mixed-entries") else 1):
            split = b.choices.pick(ODD_SPLITS if is_odd else weights.SPLITS) if is_split else 0
            element = epilogue.element if epilogue else entries.pick_element(b, direction)
            source = epilogue.route.source if epilogue else element
            like = entries.plan(
                b, direction, (source, element), split, like, is_whole=is_whole, layout=layout
            )
            popped_types[like] = entries.popped_type(b, like, direction, layout)
        ring.channels.append(Channel(ring, direction, popped_types, next(iter(popped_types))))
    return ring


def initialize(b: SpanBuilder, ring: Ring, number: int) -> None:
    """Write both ends of a ring. An import names the kind of its peer, until the functions have names."""
    size = _slot_size(b, ring)
    attrs: dict[str, Any] = {"dir_mask": ring.dir_mask, "slot_size": size}
    if ring.epilogue:
        attrs |= ring.epilogue.attrs
    buffers = {} if ring.is_global else _buffers(b, ring, f"ring{number}", size)
    areas = _areas(b, ring, size)
    for kind in KINDS:
        stated = dict(attrs)
        if ring.slots != (4 if ring.dir_mask == 3 else 8) or not b.chance("default-slots"):
            stated["slot_num"] = ring.slots
        if ring.local_slots != ring.slots:
            stated["local_slot_num"] = ring.local_slots
        if ring.epilogue or b.chance("stated-nosplit"):
            stated["nosplit"] = not ring.is_split
        operands = {f"{direction}_consumer_buf": its[kind] for direction, its in buffers.items()}
        if len(operands) == 1 and "gm_slot_tensor" not in areas[kind] and b.chance("unused-buffer-operand"):
            operands = dict.fromkeys(("c2v_consumer_buf", "v2c_consumer_buf"), b.constant(0, I32)) | operands
        with b.on(kind):
            b.emit(_INITS[kind], (), ring.named(kind) | stated, **areas[kind], **operands)


def _slot_size(b: SpanBuilder, ring: Ring) -> int:
    carried = [each for channel in ring.channels for each in channel.popped_types.items()]
    size = max(max(entry.byte_size, byte_size(popped)) for entry, popped in carried)
    return size + _SPARE_BYTES * (not ring.is_global and b.chance("spare-slot-bytes"))


def _buffers(b: SpanBuilder, ring: Ring, stem: str, slot_size: int) -> dict[Direction, dict[Kind, Value]]:
    """Reserve each consumer's slots, and return their address as each kind of core knows it."""
    found: dict[Direction, dict[Kind, Value]] = {}
    for direction in _DIRECTIONS[ring.dir_mask]:
        size = slot_size * ring.local_slots + _SPARE_BYTES * b.chance("spare-reserved-bytes")
        name, owner, space = f"{stem}_{direction}", CONSUMERS[direction], _SPACES[direction]
        start = sizes.round_up(
            tiles.reserve(b, space, size + RESERVATION_ALIGNMENT).start, RESERVATION_ALIGNMENT
        )
        placed = {"auto": False, "base": start} if b.uses("addresses") else {"auto": True}
        found[direction] = {}
        for kind in KINDS:
            if kind == owner:
                op, attrs = "pto.reserve_buffer", {"size": size, "location": space, **placed}
            else:
                op, attrs = "pto.import_reserved_buffer", {"peer_func": owner}
            with b.on(kind):
                found[direction][kind] = b.define(op, I32, direction, {"name": name, **attrs})
    return found


def _areas(b: SpanBuilder, ring: Ring, slot_size: int) -> dict[Kind, dict[str, Value]]:
    """Return the operand by which each end names the slots in global memory, if the ring has any."""
    entry = ring.channels[0].entry
    if ring.is_global:
        area = b.pointer_of_block(entry.element, "ring")
        return {
            kind: {"gm_slot_tensor": _slot_view(b, area, entry_view(entry, kind), entry)} for kind in KINDS
        }
    if b.arch == "a5":
        return {kind: {} for kind in KINDS}
    if ring.dir_mask == 1 and slot_size == entry.byte_size and b.chance("area-as-view"):
        view = _slot_view(b, b.pointer_of_block(entry.element, "ring"), entry_view(entry, "cube"), entry)
        return {kind: {"gm_slot_tensor": view} for kind in KINDS}
    area = b.pointer_of_block(F32, "ring")
    return {kind: {"gm_slot_buffer": area} for kind in KINDS}


def entry_view(entry: Entry, kind: Kind) -> View:
    """Return the type of a global entry, of which a lane sees its share."""
    return View(entry.shape if kind == "cube" else entry.share_shape, entry.element)


def _slot_view(b: SpanBuilder, area: Value, view: View, entry: Entry) -> Value:
    shape = [b.constant(size or 0) for size in view.shape]
    strides = [b.constant(entry.shape[1]), b.constant(1)]
    return b.define("pto.make_tensor_view", view, "slot", src=area, shape=shape, strides=strides)
