"""A tile that is alive throughout and fills most of vec, so that a planner must reuse the rest."""

from collections.abc import Callable

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.edit.storage import reserved_bytes
from ptoir.dialect import OPS
from ptoir.ir import Function, Op, Value, make_op
from ptoir.types import F32, INDEX, Arch, Scalar, Tile, View
from reference.geometry.tiles import USABLE
from reference.rules.liveness import peak, used_allocations
from reference.rules.rule import rounded_up

_ALIGNMENT = 256
"""What ptoas rounds the size of a vec tile up to."""
_COLUMNS, _VALID = _ALIGNMENT // F32.size, 8


def ballast_type(function: Function, arch: Arch, choices: Choices) -> Tile | None:
    """Return a tile that leaves room for all others, or only for as many as are alive at once; or None."""
    used = used_allocations(function, "vec")
    sizes = sorted((rounded_up(each.size, _ALIGNMENT) for each in used), reverse=True)
    most_alive, _ = peak((each.live, 1) for each in used)
    rooms = [sum(sizes[:count]) for count in range(max(most_alive, 2), len(sizes) + 1)]
    # A compiler needs room for each `tmp` that it adds. It may refuse only where the tiles overflow.
    if any(map(_lacks_tmp, function.body.walk())):
        rooms = [room for room in rooms if room < sum(each.size for each in used)]
    free = USABLE[arch]["vec"] - reserved_bytes(function, "vec")
    rows = [count for room in rooms if (count := (free - room) // _ALIGNMENT) > 0]
    return Tile("vec", F32, (choices.pick(rows), _COLUMNS), (1, _VALID)) if rows else None


def _lacks_tmp(op: Op) -> bool:
    return "tmp" not in op.roles and any(operand.role == "tmp" for operand in OPS[op.name].operands)


def ballast_ops(
    tile: Tile, pointer: Value, constant: Callable[[int | float, Scalar], Value]
) -> tuple[list[Op], list[Op]]:
    """Return the ops that fill the tile before all others, and those that store it after them."""
    zero, one, width = (constant(number, INDEX) for number in (0, 1, _VALID))
    ballast, view = Value(tile, "ballast"), Value(View((None, None), F32), "ballast_view")
    window = Value(View((1, _VALID), F32, is_partition=True), "ballast_window")
    return [
        make_op("pto.alloc_tile", [ballast]),
        make_op("pto.texpands", scalar=constant(0.5, F32), dst=ballast),
    ], [
        make_op("pto.make_tensor_view", [view], src=pointer, shape=[one, width], strides=[width, one]),
        make_op("pto.partition_view", [window], src=view, offsets=[zero, zero], sizes=[one, width]),
        make_op("pto.tstore", src=ballast, dst=window),
    ]
