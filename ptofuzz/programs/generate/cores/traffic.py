"""The three steps of a transfer through a ring: sending an entry, taking it, and releasing its slot."""

from collections.abc import Callable, Sequence

from ptofuzz.programs.generate import tiles, transfers, windows
from ptofuzz.programs.generate.builder import Live, whole
from ptofuzz.programs.generate.cores import epilogues, work
from ptofuzz.programs.generate.cores.builder import SpanBuilder
from ptofuzz.programs.generate.cores.rings import CONSUMERS, Channel, entry_view
from ptofuzz.programs.generate.estimates import Estimate, summed, whole_range
from ptofuzz.programs.generate.recipes import control, cube, matrices
from ptoir.cores import Kind
from ptoir.ir import Value
from ptoir.types import F32
from reference.geometry.rings import ODD_SPLITS

_TYPICAL_SUMS = summed(Estimate(-49, 49, is_integral=True), 32, F32)


def can_send(b: SpanBuilder, channel: Channel) -> bool:
    """Whether a push is sure to have its credit, wherever in a batch of credits the ring stands."""
    ring = channel.ring
    batch = ring.slots if ring.slots <= 2 else ring.slots // 2
    return channel.queued + (0 if _pop_gives_credit(b, channel) else len(channel.held)) <= ring.slots - batch


def can_take(b: SpanBuilder, channel: Channel) -> bool:
    return channel.queued > 0 and can_hold_more(b, channel)


def can_hold_more(b: SpanBuilder, channel: Channel) -> bool:
    """Where the free gives the credit, it counts from the latest pop, so only one entry may be held."""
    return len(channel.held) < (channel.ring.local_slots if _pop_gives_credit(b, channel) else 1)


def _pop_gives_credit(b: SpanBuilder, channel: Channel) -> bool:
    return b.arch == "a3" and not channel.ring.is_global


def _attrs(channel: Channel, kind: Kind) -> dict[str, int]:
    return channel.ring.named(kind) | {"split": channel.entry.split}


def _note_sent(channel: Channel, estimate: Estimate) -> None:
    channel.estimate = channel.estimate.join(estimate) if channel.estimate else estimate
    channel.queued += 1


def send(b: SpanBuilder, channel: Channel) -> None:
    if not (channel.queued or channel.held or channel.is_pinned):
        channel.entry = b.choices.pick(list(channel.popped_types))
    if channel.direction == "c2v":
        with b.on("cube"):
            _set_payload(b, channel)
            with transfers.episode(b):
                _push_product(b, channel, work.product(b, channel.entry))
        return
    with b.on("vector"):
        if channel.entry.split or not b.has_both_lanes:
            _push_share(b, channel)
        else:
            _by_lane(b, lambda: _push_share(b, channel), lambda: _push_nothing(b, channel))


def _by_lane(b: SpanBuilder, first: Callable[[], None], second: Callable[[], None]) -> None:
    control.branch(b, b.is_first_lane(), first, second)


def _set_payload(b: SpanBuilder, channel: Channel) -> None:
    """A payload serves all later pushes of its block, so the compiler must bring it back after any other."""
    ring = channel.ring
    has_payload = ring.epilogue and ring.epilogue.route.payload != "none"
    if ring.epilogue and has_payload and not (ring.payload_in is b.scope.ops and b.chance("payload-kept")):
        epilogues.set_payload(b, ring.epilogue, ring.named("cube"), channel.entry.shape[1], _TYPICAL_SUMS)
        ring.payload_in = b.scope.ops


def _push_product(b: SpanBuilder, channel: Channel, acc: Live) -> None:
    epilogue, sent = channel.ring.epilogue, tiles.read(b, acc)
    if channel.ring.is_global:
        sent = _allocate(b, channel, "cube")
        b.emit("pto.tstore", src=acc.value, dst=_window(b, sent))
    b.emit("pto.tpush_to_aiv", (), _attrs(channel, "cube"), src=sent)
    is_converted = epilogue and epilogue.route.mode.recipe != "copy"
    _note_sent(channel, whole_range(channel.entry.element) if is_converted else acc.estimate)


def _push_share(b: SpanBuilder, channel: Channel) -> None:
    tile = work.share(b, channel.entry)
    if channel.ring.is_global:
        sent = _allocate(b, channel, "vector")
        b.emit("pto.tstore", src=tiles.read(b, tile), dst=_window(b, sent))
    else:
        sent = tiles.read(b, work.boxed(b, tile, channel.entry) if b.arch == "a5" else tile)
    b.emit("pto.tpush_to_aic", (), _attrs(channel, "vector"), src=sent, lane=_lane_operand(b, channel))
    _note_sent(channel, tile.estimate)


def _push_nothing(b: SpanBuilder, channel: Channel) -> None:
    """On a3 lane 1 must take part in a transfer that is not split, and on a5 it must not."""
    if b.arch == "a3":
        sent = (
            _allocate(b, channel, "vector") if channel.ring.is_global else work.empty_like(b, channel.entry)
        )
        b.emit("pto.tpush_to_aic", (), _attrs(channel, "vector"), src=sent)


def _allocate(b: SpanBuilder, channel: Channel, kind: Kind) -> Value:
    name = "pto.talloc_to_aiv" if kind == "cube" else "pto.talloc_to_aic"
    return b.define(name, entry_view(channel.entry, kind), "entry", _attrs(channel, kind))


def _window(b: SpanBuilder, entry: Value) -> Value:
    rows, cols = (size or 0 for size in entry.view.shape)
    return windows.partition(b, entry, windows.dense(rows, cols))


def _lane_operand(b: SpanBuilder, channel: Channel) -> Value | None:
    """On a3 this decides a lane's share, so the two may swap."""
    if not channel.entry.split or channel.ring.is_global or not b.uses("lane-operands"):
        return None
    if b.arch == "a3" and channel.entry.split not in ODD_SPLITS and b.chance("swapped-lanes"):
        return b.arith("xori", b.lane_word, 1, "other")
    return b.lane_word


def take(b: SpanBuilder, channel: Channel) -> None:
    """Pop an entry. Where only lane 0 may, its use and its release follow at once, in the same branch."""
    with b.on(CONSUMERS[channel.direction]):
        if channel.direction == "v2c" or channel.entry.split or b.arch == "a3" or not b.has_both_lanes:
            _pop(b, channel)
            return

        def all_at_once() -> None:
            _pop(b, channel)
            release(b, channel, ())

        _by_lane(b, all_at_once, lambda: None)


def _pop(b: SpanBuilder, channel: Channel) -> None:
    entry, kind = channel.entry, CONSUMERS[channel.direction]
    name = "pto.tpop_from_aic" if kind == "vector" else "pto.tpop_from_aiv"
    channel.queued -= 1
    if channel.ring.is_global:
        channel.held.append(b.define(name, entry_view(entry, kind), "entry", _attrs(channel, kind)))
        return
    tile, valid = channel.popped_types[entry], entry.share if kind == "vector" else entry.valid
    operands = {"lane": _lane_operand(b, channel)} if kind == "vector" else {}
    if None in tile.valid and not (valid == whole(tile.shape) and b.chance("open-whole-pop")):
        operands |= {"valid_row": b.index(valid[0]), "valid_col": b.index(valid[1])}
    value = b.define(name, tile, "popped", _attrs(channel, kind), **operands)
    channel.held.append(work.borrowed(b, value, valid, channel.estimate or cube.SMALL))


def release(b: SpanBuilder, channel: Channel, onward: Sequence[Channel]) -> None:
    """Use the oldest entry that is held, and free it. The cube may send its product on one of `onward`."""
    held, kind = channel.held.pop(0), CONSUMERS[channel.direction]
    name = "pto.tfree_from_aic" if kind == "vector" else "pto.tfree_from_aiv"
    named = held if isinstance(held, Value) else held.value if b.uses("freed-tiles-named") else None
    with b.on(kind):
        if kind == "vector":
            if isinstance(held, Value):
                _load(b, channel, held, tiles.new_vec(b, channel.entry.element, channel.entry.share))
            else:
                work.use_up(b, held)
            b.emit(name, (), _attrs(channel, kind), src=named)
            return
        entry = channel.entry
        relays = [each for each in onward if each.direction == "c2v" and can_send(b, each)]
        relays = [each for each in relays if work.can_relay(entry, each.entry)]
        relay = b.choices.pick(relays) if relays and b.chance("relayed-product") else None
        if relay:
            _set_payload(b, relay)
        with transfers.episode(b):
            if isinstance(held, Value):
                held = _load(b, channel, held, tiles.new(b, "mat", entry.element, "NZ", entry.shape))
            left = matrices.from_mat(b, "left", held)
            b.emit(name, (), _attrs(channel, kind), src=named)
            acc = work.product_of(b, left, relay.entry if relay else None)
            if relay:
                _push_product(b, relay, acc)
            else:
                transfers.store(b, acc)


def _load(b: SpanBuilder, channel: Channel, entry: Value, tile: Live) -> Live:
    b.emit("pto.tload", src=_window(b, entry), dst=tiles.write(b, tile, channel.estimate or cube.SMALL))
    return tile
