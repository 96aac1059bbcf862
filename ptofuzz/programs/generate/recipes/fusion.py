"""Chains and diamonds of the ops that ptoas fuses on a5, and whose last reads it then marks."""

from collections.abc import Callable
from functools import partial

from ptofuzz.programs.generate import data, operands, scalars, scratch, sizes, tiles, transfers, weights
from ptofuzz.programs.generate.builder import ONE, ZERO, Builder, DeadEndError, Live, Size
from ptofuzz.programs.generate.estimates import Estimate, summed
from ptofuzz.programs.generate.recipes import hazards, views
from ptofuzz.programs.generate.recipes.elementwise import FORMULAS
from ptoir.ir import Value
from ptoir.types import F16, F32
from reference.rules.rule import pto

_SPAN = Estimate(0.5, 2)
"""Numbers that suit a divisor and an exponent, and that stay comparable along a chain."""
_RECENT = 3
"""How many of the last results an op picks from, which makes diamonds of the chain."""

Step = Callable[[Builder, Live, Live], Live]
"""Given two recent tiles, it writes a few ops and returns the tile to go on with."""


def _applicable(b: Builder, names: str, tile: Live, *others: Estimate) -> tuple[str, Estimate]:
    """Return one of the ops that keep these numbers comparable, with the range of its result."""
    results = {name: FORMULAS[name].apply(tile.element, tile.estimate, *others) for name in pto(names)}
    usable = {name: result for name, result in results.items() if result}
    if not usable:
        raise DeadEndError
    name = b.pick_op(usable)
    return name, usable[name]


def _into_any(b: Builder, name: str, result: Estimate, *sources: Live, **read: Value) -> Live:
    """Emit an op into a source, a tile that is spent, or a new one."""
    first = sources[0]
    if b.chance("fused-in-place") and len(sources) == 1 and tiles.can_write(b, first, result):
        dst = first
    else:
        dst = operands.destination(b, first.element, first.valid, result, in_place=sources)
    b.emit(name, **read, dst=tiles.write(b, dst, result))
    return dst


def _of_two(b: Builder, lhs: Live, rhs: Live) -> Live:
    name, result = _applicable(b, "tadd tsub tmul tdiv tmax tmin", lhs, rhs.estimate)
    return _into_any(b, name, result, lhs, rhs, src0=tiles.read(b, lhs), src1=tiles.read(b, rhs))


def _with_scalar(b: Builder, tile: Live, _other: Live) -> Live:
    name, result = _applicable(b, "tadds tsubs tmuls tdivs tmaxs tmins", tile, _SPAN)
    scalar = scalars.within(b, tile.element, _SPAN)
    return _into_any(b, name, result, tile, src=tiles.read(b, tile), scalar=scalar)


def _unary(names: str, b: Builder, tile: Live, _other: Live) -> Live:
    name, result = _applicable(b, names, tile)
    return _into_any(b, name, result, tile, src=tiles.read(b, tile))


def _exponential(b: Builder, tile: Live, other: Live) -> Live:
    is_small = FORMULAS["pto.texp"].apply(tile.element, tile.estimate)
    return _unary("texp", b, tile, other) if is_small else _of_two(b, tile, other)


def _with_constant(b: Builder, tile: Live, _other: Live) -> Live:
    scalar = scalars.within(b, tile.element, _SPAN)
    constant = operands.destination(b, tile.element, tile.valid, _SPAN, apart=(tile,))
    b.emit("pto.texpands", scalar=scalar, dst=tiles.write(b, constant, _SPAN))
    return _of_two(b, tile, constant)


def _reduced(b: Builder, tile: Live, axis: int) -> Live:
    total = summed(tile.estimate, tile.valid[axis].high, tile.element)
    kinds = ("max", "min", "sum") if total.fits(tile.element) else ("max", "min")
    name = b.pick_op(f"pto.t{('col', 'row')[axis]}{kind}" for kind in kinds)
    result = total if name.endswith("sum") else tile.estimate
    tmp = scratch.needed(b, name, tile) if axis else None
    valid = (tile.valid[0], ONE) if axis else (ONE, tile.valid[1])
    line = tiles.new_vec(b, tile.element, valid, "DN" if axis else "ND")
    b.emit(name, src=tiles.read(b, tile), tmp=tmp, dst=tiles.write(b, line, result))
    return line


def _by_rows(b: Builder, tile: Live, other: Live) -> Live:
    column = _reduced(b, other, axis=1)
    name, result = _applicable(b, "trowexpandsub trowexpandmul trowexpanddiv", tile, column.estimate)
    return _into_any(b, name, result, tile, src0=tiles.read(b, tile), src1=tiles.read(b, column))


def _by_columns(b: Builder, tile: Live, _other: Live) -> Live:
    _reduced(b, tile, axis=0)
    return tile


def _stored(b: Builder, tile: Live, _other: Live) -> Live:
    transfers.store(b, tile)
    return tile


def _reloaded(b: Builder, tile: Live, _other: Live) -> Live:
    spent = operands.destination(b, tile.element, tile.valid, _SPAN, apart=(tile,))
    return _of_two(b, tile, transfers.load(b, spent, data.uniform(_SPAN)))


def _aliased(b: Builder, tile: Live, _other: Live) -> Live:
    """Return another name for the same elements."""
    of = tile.value.tile
    if tiles.is_static(tile) and not tile.parent and b.chance("alias-by-reshape"):
        return views.rename(b, "pto.treshape", tile, of, tile.storage)
    rows, cols = (views.Cut(ZERO, size, valid) for size, valid in zip(of.shape, tile.valid, strict=True))
    return views.cut_out(b, tile, rows, cols)


_STEPS: dict[str, Step] = {
    "tiles": _of_two,
    "scalar": _with_scalar,
    "exponential": _exponential,
    "constant": _with_constant,
    "rows": _by_rows,
    "columns": _by_columns,
    "alias": _aliased,
}
_UNFUSABLE: tuple[Step, ...] = (partial(_unary, "tabs tneg"), _stored, _reloaded)


def _fusable_steps(b: Builder) -> list[Step]:
    return [_STEPS[b.choices.pick(weights.FUSED_STEPS)] for _ in range(b.choices.between(2, 4))]


def _follow(b: Builder, inputs: list[Live]) -> None:
    """Write two runs of fusable steps, mostly with an unfusable one between them."""
    recent, middle = list(inputs), [b.choices.pick(_UNFUSABLE)] * b.chance("unfusable-step")
    for step in (*_fusable_steps(b), *middle, *_fusable_steps(b)):
        tile = b.choices.pick(recent[-_RECENT:]) if b.chance("chain-forks") else recent[-1]
        others = [each for each in recent if each is not tile] or [tile]
        result = step(b, tile, b.choices.pick(others[-_RECENT:]))
        recent = [*(each for each in recent if each is not result), result]


def chain(b: Builder) -> None:
    """Tiles are loaded before the chain, so a loop around it reads them again after their last read."""
    element = operands.pick_element(b, (F32, F16))
    valid = operands.pick_valid(b, element)
    if b.chance("static-chain"):
        valid = Size.of(sizes.edge(b, 9)), Size.of(valid[1].high)
    with transfers.episode(b):
        first = tiles.new_vec(b, element, valid)
        inputs = [first, *(tiles.new_like(b, first) for _ in range(b.choices.between(1, 2)))]
        for tile in inputs:
            transfers.load(b, tile, data.uniform(_SPAN))
        hazards.region(b, partial(_follow, b, inputs), "region-around-chain")
