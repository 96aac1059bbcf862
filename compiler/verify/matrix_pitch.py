"""The rule that an op reads a left, right or acc tile at the pitch at which it was written."""

from collections.abc import Iterator

from compiler.flow import DATA_OPS, Flow
from compiler.storage import byte_size
from compiler.verify.cube import PRODUCTS
from compiler.verify.matrix_accesses import (
    MOVES,
    Access,
    allocation,
    constant_valid,
    reads,
    written,
)
from compiler.verify.rule import Rules
from ptoir.ir import Block, Op, Value
from ptoir.types import Tile

RULES = Rules()


def _address(flow: Flow, owner: Op) -> int | None:
    return flow.constant(owner["addr"]) if "addr" in owner.roles else None


def _lie_apart(flow: Flow, one: Op, other: Op) -> bool:
    if "addr" not in one.roles and "addr" not in other.roles:
        return one is not other
    first, second = _address(flow, one), _address(flow, other)
    if first is None or second is None:
        return False
    return first + byte_size(one.result.tile) <= second or second + byte_size(other.result.tile) <= first


def _coincide(flow: Flow, one: Op, other: Op) -> bool:
    first, second = (
        (_address(flow, op), op.result.tile.shape, op.result.tile.element.size) for op in (one, other)
    )
    return one is other or (first == second and first[0] is not None)


def _may_write(flow: Flow, op: Op, owner: Op) -> bool:
    target = op.get("dst") if op.name in DATA_OPS else None
    if target is None or not isinstance(target.type, Tile) or target.tile.loc != owner.result.tile.loc:
        return op.name == "func.call"
    other = allocation(flow, target)
    return other is None or not _lie_apart(flow, owner, other)


def _covers(flow: Flow, target: Value, source: Value, owner: Op) -> bool:
    """Whether the tile that is written and the tile that is read are sure to share elements."""
    other = allocation(flow, target)
    if other is None or not _coincide(flow, owner, other):
        return False
    reads_all = source is owner.result and constant_valid(flow, source) == source.tile.shape
    return target is source or target is other.result or reads_all


def _other_pitch(flow: Flow, writer: Op, read: Access, owner: Op) -> int | None:
    """The pitch of a writer that is sure to lay out the tile otherwise than the read expects."""
    write = written(flow, writer)
    if write is None or write.pitch == read.pitch or not _covers(flow, write.tile, read.tile, owner):
        return None
    return write.pitch


def _holders(block: Block, op: Op) -> Iterator[tuple[Block, Op]]:
    """Each block around an op, from the innermost, with its op that is or holds that op."""
    for holder in block.ops:
        for region in holder.regions:
            if op in region.walk():
                yield from _holders(region, op)
                yield block, holder
                return
    yield block, op


def _candidates(flow: Flow, reader: Op, owner: Op) -> list[Op]:
    """The writers whose data the reader may find: the last that is sure to run, and any later one."""
    ops = flow.ops
    for block, holder in _holders(flow.function.body, reader):
        if sure := [op for op in block.ops[: block.ops.index(holder)] if _may_write(flow, op, owner)]:
            last = [holder, *(op for region in holder.regions for op in region.walk())][-1]
            ops = ops[flow.positions[sure[-1]] : flow.positions[last] + 1]
            break
    return [op for op in ops if op is not reader and _may_write(flow, op, owner)]


@RULES.add("matrix-pitch", *PRODUCTS, *MOVES, "pto.tstore", reads_as_written=True)
def _pitch(flow: Flow, op: Op) -> str | None:
    for read in reads(flow, op):
        owner = allocation(flow, read.tile)
        assert owner is not None
        # The nearest writer is always a candidate, and nearly always agrees.
        earlier = (flow.ops[position] for position in reversed(range(flow.positions[op])))
        nearest = next((each for each in earlier if _may_write(flow, each, owner)), None)
        pitch = nearest and _other_pitch(flow, nearest, read, owner)
        if pitch and all(_other_pitch(flow, each, read, owner) for each in _candidates(flow, op, owner)):
            return (
                f"reads {read.tile.type} at a pitch of {read.pitch}, but it was written at a pitch of {pitch}"
            )
    return None
