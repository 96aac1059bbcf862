"""Sorts and merges, in descending order. Among keys that may be equal, any order passes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ptoir.ir import Op
from ptoir.types import UI32
from reference.arithmetic.values import Values, anywhere, joined, union, unknown
from reference.geometry.tiles import BLOCK
from reference.interpreter.cells import Index
from reference.interpreter.conversions import scalar_values
from reference.interpreter.handles import TileRef
from reference.interpreter.machine import DataOp, Handler, Machine
from reference.interpreter.operands import handler, require_apart
from reference.interpreter.ties import one_of_each_run
from reference.numerics.formats import Mask
from reference.rules.rule import rounded_up
from reference.rules.sort import GROUP, PAIR, WAYS, block_fault


class Pairs(NamedTuple):
    """One list in each row."""

    keys: Values
    positions: Values

    def reshaped(self, shape: tuple[int, ...]) -> "Pairs":
        return Pairs(*(half.rearranged(lambda plane: plane.reshape(shape)) for half in self))

    def masked(self, undefined: Mask | None) -> "Pairs":
        return Pairs(*(half.masked(undefined) for half in self))


def _places(tile: TileRef) -> tuple[Index, Index]:
    """Where the keys of a valid region lie, in elements, and the positions, in words."""
    keys = tile.region[:, :: PAIR // tile.element.size]
    return keys, keys * tile.element.size // UI32.size + 1


def _read(tile: TileRef) -> Pairs:
    keys, positions = _places(tile)
    return Pairs(tile.cells.read(keys, tile.element), tile.cells.read(positions, UI32))


def _write(tile: TileRef, pairs: Pairs) -> None:
    """The padding after a 16-bit key is undefined."""
    places = _places(tile)
    tile.cells.forget(tile.region, tile.element)
    for index, half in zip(places, pairs.reshaped(places[0].shape), strict=True):
        tile.cells.write(index, half)


def sorted_rows(pairs: Pairs) -> tuple[Pairs, Index]:
    """Also the rank of each pair, which those share whose order among themselves is open."""
    low, high = pairs.keys.interval()
    order = np.argsort(-high, axis=1, kind="stable")
    order += np.arange(0, order.size, order.shape[1])[:, None]
    is_first = np.ones(order.shape, np.bool_)
    is_first[:, 1:] = np.minimum.accumulate(low.take(order), axis=1)[:, :-1] > high.take(order[:, 1:])
    starts, runs = np.flatnonzero(is_first), is_first.cumsum().reshape(order.shape) - 1

    def in_order(half: Values) -> Values:
        flat = half.rearranged(lambda plane: plane.take(order.ravel()))
        known = one_of_each_run(flat, starts).rearranged(lambda plane: plane[runs])
        # Each keeps its own value within the bounds, so that what `eval` writes is a permutation.
        return replace(known, data=flat.data.reshape(order.shape))

    result = Pairs(*map(in_order, pairs))
    ranks = np.empty_like(order)
    ranks.put(order, runs)
    return result.masked(anywhere(union(np.isnan(low), pairs.keys.undefined), axis=1)), ranks


def _sorted_part(machine: Machine, op: Op) -> TileRef:
    (rows, cols), destination = machine.tile(op, "src").valid, machine.tile(op, "dst")
    return destination.with_valid((rows, rounded_up(cols, GROUP) * PAIR // destination.element.size))


def _check_sort(machine: Machine, op: Op) -> None:
    for role in ("src", "indices"):
        require_apart(machine, machine.tile(op, role).whole(), _sorted_part(machine, op))


def _sort(machine: Machine, op: Op) -> None:
    source, indices = machine.tile(op, "src"), machine.tile(op, "indices")
    rows, cols = source.valid
    positions = (
        indices.with_valid((1 if indices.valid[0] == 1 else rows, cols)).read().broadcast((rows, cols))
    )
    pairs, padding = Pairs(source.read(), positions), (rows, -cols % GROUP)
    if cols % GROUP:
        last = scalar_values(-np.inf, source.element).broadcast(padding)
        pairs = Pairs(joined([pairs.keys, last]), joined([positions, unknown(UI32, padding)]))
    result = sorted_rows(pairs.reshaped((-1, GROUP)))[0].reshaped((rows, -1))
    _write(_sorted_part(machine, op), result.masked(np.arange(cols + padding[1]) >= cols))


def _check_merge(machine: Machine, op: Op) -> None:
    if "block_len" in op.roles:
        source = machine.tile(op, "src")
        fault = block_fault(machine.integer(op["block_len"]), source.valid[1])
        machine.require(fault is None, "{}", fault)
        require_apart(machine, source, machine.tile(op, "dst").with_valid(source.valid))


def _merged(pairs: Pairs, ends: Index, *, stops_early: bool) -> Pairs:
    """Each row holds lists that end at the same columns. One that is not sorted spoils its row."""
    result, ranks = sorted_rows(pairs)
    rises = np.diff(ranks, axis=1) < 0
    rises[:, ends[:-1] - 1] = False
    result = result.masked(anywhere(rises, axis=1))
    if not stops_early:
        return result
    # It stops once a list has run out, which is no sooner than the first place that its last pair may take.
    return result.masked(np.arange(ends[-1]) > np.count_nonzero(ranks < ranks[0, ends - 1].min()))


def _merge(machine: Machine, op: Op) -> None:
    sources: list[TileRef] = [machine.env[value] for value in op.all("src")]
    destination = machine.tile(op, "dst")
    size = destination.element.size
    if "block_len" in op.roles:
        length = machine.integer(op["block_len"]) * size // PAIR
        pairs = _read(sources[0]).reshaped((-1, WAYS * length))
        result = _merged(pairs, length * np.arange(1, WAYS + 1), stops_early=False)
        _write(destination.with_valid(sources[0].valid), result)
        return
    lists = [_read(source) for source in sources]
    ends = np.cumsum([each.keys.data.size for each in lists])
    pairs = Pairs(*map(joined, zip(*lists, strict=True)))
    result = _merged(pairs, ends, stops_early=bool(op.attrs.get("exhausted")))
    count = min(int(ends[-1]), destination.valid[1] * size // PAIR)
    # The merged list is copied from tmp in whole blocks, as far as dst is valid.
    destination.part((0, 0), (1, rounded_up(destination.valid[1], BLOCK // size))).forget()
    kept = Pairs(*(half.rearranged(lambda plane: plane[:, :count]) for half in result))
    _write(destination.with_valid((1, count * PAIR // size)), kept)


OPS: dict[str, Handler] = {
    "pto.tsort32": handler(DataOp(_check_sort, _sort)),
    "pto.tmrgsort": handler(DataOp(_check_merge, _merge)),
}
