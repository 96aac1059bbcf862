"""Comparisons and selections. A mask has one bit for each element, from the lowest bit of a row on."""

import numpy as np

from ptoir.ir import Op
from ptoir.types import UI8
from reference.arithmetic.values import Values, either, union
from reference.interpreter.handles import Pair, TileRef
from reference.interpreter.machine import DataOp, Handler, Machine
from reference.interpreter.operands import handler, require_apart, require_apart_or_in_place, require_packed
from reference.interpreter.scalar import as_element, coerced
from reference.numerics.formats import Array, Mask


def _sources(machine: Machine, op: Op) -> list[TileRef]:
    return [machine.tile(op, role) for role in ("src", "src0", "src1") if role in op.roles]


def _operands(machine: Machine, op: Op) -> list[Values]:
    tiles = _sources(machine, op)
    scalars = [
        as_element(machine, each, tiles[0].element).broadcast(tiles[0].valid) for each in op.all("scalar")
    ]
    return [*(tile.read() for tile in tiles), *scalars]


def _bytes_for(mask: TileRef, shape: Pair) -> TileRef:
    return mask.with_valid((shape[0], -(-shape[1] // 8)))


def _check(machine: Machine, op: Op) -> None:
    sources, destination = _sources(machine, op), machine.tile(op, "dst")
    for scalar in op.all("scalar"):
        coerced(machine.env[scalar], sources[0].element)
    if "mask" in op.roles:
        require_apart(machine, _bytes_for(machine.tile(op, "mask"), destination.valid), destination)
    else:
        require_packed(machine, destination)
    for source in sources:
        if "mask" in op.roles:
            require_apart_or_in_place(machine, source, destination)
        else:
            require_apart(machine, source, destination.whole())


def _ends(values: Values) -> tuple[Array, Array]:
    """Exact integers stay integers, which keeps all 64 bits."""
    return values.interval() if values.element.is_float or values.bounded is not None else (values.data,) * 2


def _outcome(mode: str, lhs: Values, rhs: Values) -> tuple[Mask, Mask]:
    """Where it surely holds, and where it surely fails. No source says what a NaN gives."""
    if mode in ("gt", "ge"):
        lhs, rhs = rhs, lhs
    (lhs_low, lhs_high), (rhs_low, rhs_high) = _ends(lhs), _ends(rhs)
    if mode in ("lt", "gt"):
        return lhs_high < rhs_low, lhs_low >= rhs_high
    if mode in ("le", "ge"):
        return lhs_high <= rhs_low, lhs_low > rhs_high
    is_equal, is_apart = (
        (lhs_low == rhs_high) & (lhs_high == rhs_low),
        (lhs_high < rhs_low) | (lhs_low > rhs_high),
    )
    return (is_equal, is_apart) if mode == "eq" else (is_apart, is_equal)


def _compare(machine: Machine, op: Op) -> None:
    lhs, rhs = _operands(machine, op)
    holds, fails = _outcome(op.attrs.get("cmpMode", "eq"), lhs, rhs)
    is_lost = union(~(holds | fails), lhs.undefined, rhs.undefined)
    assert is_lost is not None
    bits, lost_bits = (np.packbits(plane, axis=1, bitorder="little") for plane in (holds, is_lost))
    (rows, cols), mask = holds.shape, machine.tile(op, "dst")
    # Hardware writes bits for whole vectors, and a3 inverts whole rows.
    mask.part((0, 0), (rows, mask.type.shape[1])).forget()
    written = _bytes_for(mask, (rows, cols))
    written.write(Values(UI8, bits).masked(lost_bits != 0))
    if cols % 8 and machine.arch == "a3":  # a5 clears the spare bits of the last byte.
        mask.cells.keep_low_bits(written.region[:, -1], cols % 8)


def _select(machine: Machine, op: Op) -> None:
    destination = machine.tile(op, "dst")
    mask = _bytes_for(machine.tile(op, "mask"), destination.valid)
    bits, is_known = (plane[:, : destination.valid[1]] for plane in mask.cells.read_bits(mask.region))
    first, second = _operands(machine, op)
    destination.write(either(first, second, is_known & bits, is_known & ~bits))


OPS: dict[str, Handler] = {
    **dict.fromkeys(("pto.tcmp", "pto.tcmps"), handler(DataOp(_check, _compare))),
    **dict.fromkeys(("pto.tsel", "pto.tsels"), handler(DataOp(_check, _select))),
}
