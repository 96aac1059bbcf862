"""The inputs of a kernel that spans cores: how many blocks and ranks run, and how a rank knows itself."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from ptoir.cores import guarded_ops, placement
from ptoir.ir import Function, Module, Op, Value
from ptoir.launch import BETWEEN_RANKS, BLOCKS, DEFAULTS, MOST, RANKS, block_queries, launch_args
from ptoir.query import literals
from ptoir.types import I32, I64, Pointer, View
from reference.inputs.styles import Integers, RankContext, Style

_BLOCK_QUERIES = ("get_block_idx", "get_block_num")
_LANE_QUERIES = ("get_subblock_idx", "get_subblock_num")


def _asked(module: Module) -> list[str]:
    return [query.name for query in block_queries(module)]


@lru_cache(maxsize=1)
def steered_ops(module: Module, kernel: Function) -> list[Op]:
    """Return the ops whose paths a search pursues: a kernel's own, or those of all of its cores."""
    if len(module.functions) == 1 or (where := placement(module, kernel)).is_one_core:
        return list(kernel.body.walk())
    reached = {op for function in where.pair or (kernel,) for op, _ in guarded_ops(module, function)}
    return [op for op in module.walk() if op in reached]


def settled_queries(module: Module, kernel: Function, given: Mapping[int, int | float]) -> dict[int, int]:
    """Return the answers that no search should turn: the counts, and what several cores answer themselves.

    They go by index among the parameters, as do the numbers that are `given`.
    """
    indices = {name: len(launch_args(kernel)) + index for index, name in enumerate(_asked(module))}
    settled = set(MOST)
    if not indices.keys().isdisjoint(_LANE_QUERIES) and placement(module, kernel).has_both_lanes:
        settled.update(_LANE_QUERIES)
    if BLOCKS in indices and given.get(indices[BLOCKS], 1) > 1:
        settled.update(_BLOCK_QUERIES)
    return {index: DEFAULTS[name] for name, index in indices.items() if name in settled}


def open_queries(module: Module, kernel: Function, given: Collection[str], blocks: int = 1) -> list[str]:
    """Return what a kernel asks about its launch, where neither the `given` names nor its cores answer."""
    answered = set(given)
    if BLOCKS in given or blocks > 1:
        answered.update(_BLOCK_QUERIES)
    elif "get_block_idx" in given:
        answered.add(BLOCKS)
    if placement(module, kernel).has_both_lanes:
        answered.update(_LANE_QUERIES)
    return [name for name in _asked(module) if name not in answered]


def rank_contexts(module: Module, kernel: Function) -> dict[int, Style]:
    """Return a style for each argument from which a kernel with ops between ranks loads its own rank."""
    if RANKS not in _asked(module):
        return {}
    words = (each for each in enumerate(kernel.args) if each[1].type == Pointer(I64))
    return {index: RankContext() for index, arg in words if _gives_rank(module, kernel, arg, {arg})}


def _gives_rank(module: Module, function: Function, pointer: Value, seen: set[Value]) -> bool:
    numbers = literals(function)
    for op in (op for op in function.body.walk() if pointer in op.operands):
        if op.name == "pto.load_scalar" and numbers.get(op["offset"]) == RankContext.RANK_WORD:
            return True
        if op.name == "func.call" and (callee := module.function(op.attrs["callee"])).args:
            passed = callee.args[op.operands.index(pointer)]
            if passed not in seen and _gives_rank(module, callee, passed, seen | {passed}):
                return True
    return False


def notified_signals(module: Module, kernel: Function, given: Mapping[int, int | float]) -> dict[int, Style]:
    """Return a style for each argument through which the cores of a launch notify each other.

    It starts at 0, as on a board. Any other number could let a wait pass before its data has come.
    """
    if RANKS not in (asked := _asked(module)):
        return {}
    numbers = {name: given.get(index, 1) for index, name in enumerate(asked, len(launch_args(kernel)))}
    where = placement(module, kernel)
    is_alone = where.is_one_core and numbers.get(BLOCKS, 1) == 1
    if numbers[RANKS] == 1 and (is_alone or rank_contexts(module, kernel)):
        return {}  # Its peers are not launched, so a search presets what they would have sent.
    starts = [(kernel, index, arg) for index, arg in enumerate(kernel.args)]
    if pair := where.pair:
        passed = zip(pair.vector_args, pair.vector.args, strict=True)
        starts += ((pair.vector, index, arg) for index, arg in passed if isinstance(index, int))
    return {
        index: Integers(0, 0)
        for function, index, arg in starts
        if arg.type == Pointer(I32) and _is_notified(module, function, arg, set())
    }


def _is_notified(module: Module, function: Function, memory: Value, seen: set[Value]) -> bool:
    seen.add(memory)
    for op in (op for op in function.body.walk() if memory in op.operands):
        if op.name == "pto.comm.tnotify":
            return True
        owner, names = function, [each for each in op.results if isinstance(each.type, Pointer | View)]
        if op.name == "func.call" and (owner := module.function(op.attrs["callee"])).args:
            names = [arg for arg, given in zip(owner.args, op.operands, strict=True) if given is memory]
        if any(name not in seen and _is_notified(module, owner, name, seen) for name in names):
            return True
    return False


class Widening(NamedTuple):
    """Launches of several blocks or ranks, which could show what a launch of one does not."""

    name: str
    counts: Sequence[int]
    """To be tried in turn, since a kernel may be written for just one of them."""
    is_owed: bool
    """Whether the kernel is plainly meant for several, so that to run none of them is worth a note."""
    meetings: Collection[str] = ()
    """Ops of which a launch must run one, or it has only gone round what could not work with that count."""


def widenings(module: Module, kernel: Function) -> Iterator[Widening]:
    asked = _asked(module)
    if BLOCKS in asked:
        meets = any(op.name in ("pto.syncall", "pto.set_cross_block", "pto.sync.set") for op in module.walk())
        if meets or not placement(module, kernel).is_one_core:
            yield Widening(BLOCKS, [2], "get_block_idx" in asked)
    if rank_contexts(module, kernel):
        yield Widening(RANKS, range(2, MOST[RANKS] + 1), True, BETWEEN_RANKS)
