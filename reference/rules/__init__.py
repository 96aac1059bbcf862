"""The rules that a program's text must keep. docs/reference/rules.md states each one exactly."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from ptoir.ir import Module
from ptoir.types import Tile, View
from reference.geometry.slots import slot_type
from reference.results import Violation
from reference.rules import (
    calls,
    control,
    cube,
    elements,
    events,
    indexed,
    masks,
    move_modes,
    moves,
    padding,
    pitches,
    precision,
    printing,
    quant,
    quantize,
    rearrange,
    ring_ends,
    ring_entries,
    ring_epilogues,
    scales,
    scratch,
    signals,
    slots,
    sort,
    storage,
    subtiles,
    tables,
    tiles,
    transfers,
    valid_shapes,
    vector,
    views,
)
from reference.rules.confined import is_confined
from reference.rules.facts import Facts
from reference.rules.rule import INVALIDATING, FunctionRule, OpRule, Rule, TileRule, pto

__all__ = ["INVALIDATING", "RULES", "Rule", "check"]

RULES: dict[str, Rule] = {
    rule.name: rule
    for family in (
        *(tiles, subtiles, storage, views, transfers, moves, padding, quant, elements),
        *(vector, valid_shapes, masks, rearrange, sort, scratch, cube, pitches, control, calls),
        *(slots, events),
        *(tables, indexed, precision, printing),
        *(move_modes, quantize, scales),
        *(ring_ends, ring_entries, ring_epilogues, signals),
    )
    for rule in vars(family).values()
    if isinstance(rule, Rule)
}

_TILE_RULES = [rule for rule in RULES.values() if isinstance(rule, TileRule)]
_FUNCTION_RULES = [rule for rule in RULES.values() if isinstance(rule, FunctionRule)]
_OP_RULES: dict[str, list[OpRule]] = defaultdict(list)
for _rule in RULES.values():
    if isinstance(_rule, OpRule):
        for _name in _rule.ops:
            _OP_RULES[_name].append(_rule)

_DECLARING_OPS = frozenset(
    pto("alloc_tile alloc_multi_tile declare_tile treshape bitcast tpop_from_aic tpop_from_aiv")
)


def check(module: Module, *, external: bool = False) -> list[Violation]:
    """Every broken rule. With `external`, also what is open only against a compiler other than ours."""
    return list(_checked(module, external))


@lru_cache(maxsize=64)  # Whoever makes a near miss or a mutant checks it soon before it is judged.
def _checked(module: Module, external: bool) -> tuple[Violation, ...]:
    return tuple(
        violation
        for function in module.functions
        for violation in _violations(Facts(function, module, external=external))
    )


def _violations(facts: Facts) -> Iterator[Violation]:
    for argument in facts.function.args:
        if isinstance(argument.type, Tile):
            for rule, fault in _tile_faults(argument.type):
                yield Violation(
                    rule.name, rule.grade, f"an argument of @{facts.function.name}: {fault}", None
                )
    for op in facts.ops:
        if op.name in _DECLARING_OPS and not isinstance(op.result.type, View):
            for rule, fault in _tile_faults(slot_type(op.result)):
                yield Violation(rule.name, rule.grade, f"{op.name}: {fault}", op)
        for op_rule in _OP_RULES.get(op.name, ()):
            if message := op_rule.test(op, facts):
                confined = is_confined(op_rule, op, facts)
                yield Violation(op_rule.name, op_rule.grade, f"{op.name}: {message}", op, confined)
    for function_rule in _FUNCTION_RULES:
        if breach := function_rule.test(facts):
            yield Violation(function_rule.name, function_rule.grade, *breach)


@lru_cache(maxsize=4096)
def _tile_faults(tile: Tile) -> tuple[tuple[Rule, str], ...]:
    return tuple((rule, f"{fault}, in {tile}") for rule in _TILE_RULES if (fault := rule.test(tile)))
