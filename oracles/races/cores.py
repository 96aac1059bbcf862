"""The trace of a kernel that has code for both kinds of core, taken apart. One thread played both."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from compiler.trace import Event, Memory, Operation, Use
from oracles.races.history import History, conflict
from ptoir.ir import Function, Module

_KINDS = {"cube", "vector"}


class Share(NamedTuple):
    """What one core does not own of a trace, by position."""

    absent: frozenset[int] = frozenset()
    """The other core's ops."""
    foreign: frozenset[int] = frozenset()
    """The flags and barriers that do not stand between two of its ops, with none of the other's between."""


def spans_two_cores(module: Module, kernel: Function) -> bool:
    has_calls = any(op.name == "func.call" for op in kernel.body.walk())
    functions = module.functions if has_calls else (kernel,)
    sections = {op.name.removeprefix("pto.section.") for each in functions for op in each.body.walk()}
    return {*sections, *(each.kernel_kind for each in functions)} >= _KINDS


def shares(events: Sequence[Event]) -> Iterator[Share]:
    """Yield the share of each core that ran an op. The trace does not say whose a flag or a barrier is."""
    on_vector = _on_vector(events)
    if len(cores := set(on_vector.values())) < 2:
        yield Share()
        return
    for core in sorted(cores):
        own = {position for position, each in on_vector.items() if each == core}
        between = {each for a, b in pairwise(on_vector) if a in own and b in own for each in range(a, b)}
        others = frozenset(range(len(events))) - on_vector.keys() - between
        yield Share(frozenset(on_vector.keys() - own), frozenset(others))


def first_exchange(events: Sequence[Event]) -> tuple[str, str] | None:
    """Return the names of the first two ops on different cores that share a byte which one of them writes."""
    histories: defaultdict[tuple[bool, Memory], defaultdict[Use, History]]
    histories = defaultdict(lambda: defaultdict(History))
    ops = {position: event for position, event in enumerate(events) if type(event) is Operation}
    for position, core in _on_vector(events).items():
        for access in ops[position].accesses:
            for use, history in histories[not core, access.memory].items():
                if conflict(use, access.use) and (earlier := history.last_to_touch(access)) >= 0:
                    return ops[earlier].name, ops[position].name
            histories[core, access.memory][access.use].add(position, access)
    return None


def _on_vector(events: Sequence[Event]) -> dict[int, bool]:
    """Return whether each op that touches a tile runs on a vector core. A move runs where its source is."""
    cores = {}
    for position, event in enumerate(events):
        if type(event) is Operation and (tiles := [a for a in event.accesses if isinstance(a.memory, str)]):
            cores[position] = min(tiles, key=lambda access: access.use != "reads").memory == "vec"
    return cores
