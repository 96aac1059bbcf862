"""Flags and barriers for a program that places its own: every data op waits for the one before it."""

from dataclasses import replace

from ptofuzz.programs.generate import events
from ptofuzz.programs.generate.builder import Builder
from ptoir.ir import Block, Op, make_op
from ptoir.op_table import USAGE, ops_that
from ptoir.rewrite import rewrite_block
from ptoir.types import Tile
from reference.geometry.tiles import is_scale_tile

_ALL = "ALL"
"""Stands for an op whose pipe is in doubt, or that uses several."""

_MOVES = {
    ("vec", "vec"): "V",
    ("mat", "left"): "MTE1",
    ("mat", "right"): "MTE1",
    ("mat", "bias"): "MTE1",
    ("mat", "scaling"): "FIX",
    ("acc", "mat"): "FIX",
}
_CORES = ({"V", "MTE2", "MTE3"}, {"MTE1", "MTE2", "M", "FIX"})
"""Flags join only pipes of one core."""


def _pipe(op: Op) -> str:
    src, dst = (
        value.type.loc if value and isinstance(value.type, Tile) else ""
        for value in map(op.get, ("src", "dst"))
    )
    if (src, dst) == ("mat", "scaling") and is_scale_tile(op["dst"].tile):
        return "MTE1"  # Scales travel with their factors.
    return {
        "load": "MTE2",
        "store": "MTE3" if src in ("vec", "mat") else "FIX",
        "route": _MOVES.get((src, dst), _ALL),
        "unit": {"acc": "M", "vec": "V"}.get(dst, _ALL),
    }.get(USAGE[op.name].pipe, _ALL)


def synchronized(b: Builder, ops: list[Op]) -> list[Op]:
    chained, _ = _chain(b, tuple(ops), None)
    return _with_token(events.Token(b), chained) if b.uses("buffer-ids") else chained


def _with_token(token: events.Token, ops: list[Op]) -> list[Op]:
    def held(op: Op) -> list[Op]:
        return [op] if (pipe := _pipe(op)) == _ALL else token.around(op, f"PIPE_{pipe}")

    return list(rewrite_block(Block(tuple(ops)), held).ops)


def _chain(b: Builder, ops: tuple[Op, ...], last: str | None) -> tuple[list[Op], str | None]:
    """`last` is the pipe that has waited for all earlier work, before these ops and after them."""
    chained: list[Op] = []
    for op in ops:
        if op.regions:
            last = last or _ALL
            op = replace(op, regions=tuple(_region(b, region, last) for region in op.regions))
        elif USAGE[op.name].pipe != "none":
            pipe = _pipe(op)
            chained += _order(b, last, pipe) if last else []
            last = pipe
        chained.append(op)
    return chained, last


def _region(b: Builder, region: Block, entry: str) -> Block:
    """It ends by handing back to the pipe that it began with, so it may run any number of times."""
    end = len(region.ops) - bool(region.ops and region.ops[-1].name in ops_that("ends"))
    ops, last = _chain(b, region.ops[:end], entry)
    back = _order(b, last, entry) if last and last != entry else []
    return replace(region, ops=(*ops, *back, *region.ops[end:]))


def _order(b: Builder, before: str, after: str) -> list[Op]:
    if before == after == "V" and b.arch == "a5":
        return []  # Ordered by the hardware, and the toolchain refuses the barrier.
    if before == after:
        return [events.barrier(b, f"PIPE_{before}")]
    if not any(core >= {before, after} for core in _CORES):
        return [make_op("pto.barrier", attrs={"pipe": "PIPE_ALL"})]
    return [] if b.uses("buffer-ids") else events.handshake(b, f"PIPE_{before}", f"PIPE_{after}")
