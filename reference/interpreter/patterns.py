"""Ops that make a tile from scalars alone: a triangle of ones, and random words."""

import numpy as np

from ptoir.ir import Op
from ptoir.types import UI32
from reference.arithmetic.values import Values, unknown
from reference.geometry.tiles import REPEAT
from reference.interpreter.cells import Index
from reference.interpreter.machine import DataOp, Handler, Machine
from reference.interpreter.operands import handler
from reference.numerics import encode
from reference.numerics.formats import Array
from reference.rules.rule import rounded_up

_FARTHEST_DIAGONAL = {"a3": 1 << 30, "a5": (1 << 16) - 2}
"""a3 adds it to an int, and a5 finds the first row in 16 bits."""

_WORD = (1 << 32) - 1
_MULTIPLIERS, _KEY_STEPS = (0xD2511F53, 0xCD9E8D57), (0x9E3779B9, 0xBB67AE85)
"""The constants of Philox4x32."""
_LANES = REPEAT // UI32.size


def _leading(machine: Machine, op: Op) -> Index:
    """Return how many elements lead each row: the ones of a lower triangle, or the zeros of an upper one."""
    rows = np.arange(machine.tile(op, "dst").valid[0])[:, None]
    return rows + machine.integer(op["scalar"]) + (not op.attrs.get("upperOrLower"))


def _overrun(machine: Machine, op: Op) -> Index:
    """Return the places past each row's valid columns that a5 writes, within the row's last repeat."""
    tile = machine.tile(op, "dst")
    cols = tile.valid[1]
    past = np.arange(cols, rounded_up(cols, REPEAT // tile.element.size) if machine.arch == "a5" else cols)
    return np.asarray((tile.region[:, :1] + past)[past < _leading(machine, op)])


def _check_triangle(machine: Machine, op: Op) -> None:
    tile, diagonal, limit = (
        machine.tile(op, "dst"),
        machine.integer(op["scalar"]),
        _FARTHEST_DIAGONAL[machine.arch],
    )
    machine.require_range(diagonal, -limit, limit, "its diagonal is {}", diagonal)
    last = int(_overrun(machine, op).max(initial=0))
    machine.require_range(last, 0, tile.index.item(-1), "a5 writes a row past the end of dst")


def _triangle(machine: Machine, op: Op) -> None:
    tile = machine.tile(op, "dst")
    is_one = (np.arange(tile.valid[1]) < _leading(machine, op)) != bool(op.attrs.get("upperOrLower"))
    if (overrun := _overrun(machine, op)).size:
        tile.cells.forget(overrun, tile.element)
    tile.write(Values(tile.element, encode(is_one, tile.element)))


def philox(key: tuple[int, int], counter: int, steps: Index, rounds: int) -> Array:
    """Return the four words that each of `counter + steps` gives, along a new last axis."""
    words: list[Array] = []
    carry: Array = steps.astype(np.uint64)
    for place in range(4):
        total = carry + np.uint64(counter >> 32 * place & _WORD)
        words.append(total & _WORD)
        carry = total >> 32
    for turn in range(rounds):
        first, second = (
            np.uint64(word + turn * step & _WORD) for word, step in zip(key, _KEY_STEPS, strict=True)
        )
        even, odd = words[0] * np.uint64(_MULTIPLIERS[0]), words[2] * np.uint64(_MULTIPLIERS[1])
        words = [odd >> 32 ^ words[1] ^ first, odd & _WORD, even >> 32 ^ words[3] ^ second, even & _WORD]
    return np.stack(words, axis=-1).astype(np.uint32)


def _random(machine: Machine, op: Op) -> None:
    """Four columns share a counter. The last 256 of a row advance it by their count modulo 64, or by 64."""
    tile = machine.tile(op, "dst")
    (rows, cols), given = tile.valid, [machine.env[op[role]] for role in op.roles if role != "dst"]
    if None in given:
        tile.write(unknown(tile.element, tile.valid))
        return
    first, second, *parts = (word & _WORD for word in given)
    counter = sum(part << 32 * place for place, part in enumerate(parts))
    pitch = (cols - 1) // (4 * _LANES) * _LANES + (cols - 1) % _LANES + 1
    steps = np.arange(rows)[:, None] * pitch + np.arange(-(-cols // 4))
    words = philox((first, second), counter, steps, op.attrs.get("rounds", 10))
    tile.write(Values(UI32, np.ascontiguousarray(words.reshape(rows, -1)[:, :cols])))


OPS: dict[str, Handler] = {
    "pto.ttri": handler(DataOp(_check_triangle, _triangle)),
    "pto.trandom": handler(DataOp(lambda machine, op: None, _random)),
}
