"""The runs that a program suggests. Between them they take every loop and branch each way."""

from collections.abc import Sequence
from itertools import combinations

from ptofuzz.programs.generate.builder import Builder, Switch
from ptofuzz.programs.generate.data import RUNS
from ptoir.ir import Module, Value
from ptoir.launch import BLOCKS, RANKS, block_queries
from reference.inputs import Suggestion

_MIXED_RUNS = 5
_PAIRED_RUNS, _MOST_PAIRED_RUNS = 6, 9
_BLOCKS: dict[str, Sequence[int]] = {
    "get_block_idx": (3, 0, 23),
    "get_block_num": (5, 1, 24),
    "get_subblock_idx": (1, 0, 0),
    "get_subblock_num": (2, 1, 2),
    BLOCKS: (1, 1, 1),
    RANKS: (1, 1, 1),
}
"""In the first run no two answers are equal, so that one query cannot pass for another."""

_Mix = dict[Value, int]
"""For each switch, the run whose arguments it takes. Switches share no argument, so any mix is defined."""


def suggestions(b: Builder, module: Module) -> tuple[Suggestion, ...]:
    given = {value: runs for value, runs in b.arguments.items() if runs is not None}
    given |= {query: (_BLOCKS | b.launch)[query.name] for query in block_queries(module)}
    kept = _kept(b) if any(each is not runs[0] for runs in given.values() for each in runs) else (0,)
    kept, mixes = ((), _paired_mixes(b)) if b.switches and b.uses("contention") else (kept, _extra_mixes(b))
    found = [{value.name: runs[run] for value, runs in given.items()} for run in kept]
    for number, mix in enumerate(mixes):
        taken = {argument: run for value, run in mix.items() for argument in b.switches[value].arguments}
        found.append({value.name: runs[taken.get(value, number % RUNS)] for value, runs in given.items()})
    return tuple(found)


def _kept(b: Builder) -> Sequence[int]:
    """The first and the last run take each size to both ends. Only switches and arithmetic need the third."""
    return range(RUNS) if b.switches or b.uses("arithmetic") else (0, RUNS - 1)


def _extra_mixes(b: Builder) -> list[_Mix]:
    """What lies in a region is not reached in every run. Contending pipes also get other combinations."""
    switches = b.switches
    mixes = [dict.fromkeys(switches, run) for run in range(RUNS)]

    def outcomes(mix: _Mix) -> list[int | None]:
        return [_outcome(switches, value, mix) for value in switches]

    def any_mix() -> _Mix:
        return {value: b.choices.below(RUNS) for value in switches}

    for value, switch in reversed(switches.items()):
        for run, outcome in enumerate(switch.outcomes):
            if all(_outcome(switches, value, mix) != outcome for mix in mixes):
                entering = {gate: _entering(switches[gate], is_taken) for gate, is_taken in switch.gates}
                mixes.append(any_mix() | entering | {value: run})
    if len(switches) > 1 and b.uses("hazards"):
        for mix in [any_mix() for _ in range(2 * _MIXED_RUNS)]:
            if len(mixes) < _MIXED_RUNS and outcomes(mix) not in map(outcomes, mixes):
                mixes.append(mix)
    return mixes[RUNS:]


def _paired_mixes(b: Builder) -> list[_Mix]:
    """Return few mixes in which each way through a switch is taken, and meets most ways through the others.

    A flag that stands in the wrong place shows when one region is skipped and the ops around it all run.
    """
    switches = b.switches
    fullest = {value: _entering(switch, True) for value, switch in switches.items()}
    candidates = [fullest]
    for value, switch in switches.items():
        entering = {gate: _entering(switches[gate], is_taken) for gate, is_taken in switch.gates}
        for run in range(RUNS):
            others = {
                each: its if b.chance("fullest-way") else b.choices.below(RUNS)
                for each, its in fullest.items()
            }
            candidates += [base | entering | {value: run} for base in (fullest, others)]
    ways = [
        {(value, way) for value in switches if (way := _outcome(switches, value, mix)) is not None}
        for mix in candidates
    ]
    pairs = [set(map(frozenset, combinations(each, 2))) for each in ways]
    chosen = [0]
    while len(chosen) < _MOST_PAIRED_RUNS:
        last_ways, last_pairs = ways[chosen[-1]], pairs[chosen[-1]]
        ways, pairs = [each - last_ways for each in ways], [each - last_pairs for each in pairs]
        best = max(range(len(candidates)), key=lambda at: (len(ways[at]), len(pairs[at])))
        if len(chosen) >= RUNS and not ways[best] and (not pairs[best] or len(chosen) >= _PAIRED_RUNS):
            break
        chosen.append(best)
    return [candidates[at] for at in chosen]


def _outcome(switches: dict[Value, Switch], value: Value, mix: _Mix) -> int | None:
    """None if the mix does not get there."""
    switch = switches[value]
    is_reached = all(bool(switches[gate].outcomes[mix[gate]]) == is_taken for gate, is_taken in switch.gates)
    return switch.outcomes[mix[value]] if is_reached else None


def _entering(gate: Switch, is_taken: bool) -> int:
    return gate.outcomes.index(max(gate.outcomes) if is_taken else 0)
