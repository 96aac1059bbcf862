"""Recipes in which a branch or a loop hands a tile on, so that its name no longer says which bytes it is."""

from dataclasses import replace

from ptofuzz.programs.generate import operands, scalars, tiles
from ptofuzz.programs.generate.builder import Builder, Live
from ptofuzz.programs.generate.recipes import control
from ptoir.ir import Value


def _twins(b: Builder) -> tuple[Live, Live]:
    """Two tiles of one type, with different numbers. Each has two names soon, so neither may be written."""
    first = operands.source(b)
    if first.parent or not tiles.is_static(first):
        first = operands.fill(b, operands.fresh(b))
    twins = first, operands.fill(b, tiles.new_like(b, first))
    for tile in twins:
        tiles.read(b, tile)
        tile.storage.is_frozen = tile.storage.is_shared = True
    return twins


def _either(b: Builder, value: Value, first: Live, second: Live) -> Live:
    storage = replace(first.storage, estimate=first.estimate.join(second.estimate))
    b.scope.tiles.append(either := Live(value, first.valid, storage, first, is_unread=True))
    return either


def chosen_tile(b: Builder) -> None:
    first, second = _twins(b)
    (chosen,) = control.branch(b, scalars.condition(b), lambda: [first.value], lambda: [second.value])
    _either(b, chosen, first, second)


def ping_pong(b: Builder) -> None:
    """Two tiles change places in each trip."""
    first, second = _twins(b)

    def body(_trip: Value, front: Value, back: Value) -> list[Value]:
        _either(b, front, first, second)
        return [back, front]

    last, _ = control.carrying_loop(b, body, [first.value, second.value])
    _either(b, last, first, second)
