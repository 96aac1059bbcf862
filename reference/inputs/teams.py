"""The inputs of a kernel that spans cores: how many blocks and ranks run, and how a rank knows itself."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from ptoir.cores import guarded_ops, placement
from ptoir.ir import Function, Module, Op, Value
from ptoir.launch import BLOCKS, DEFAULTS, MOST, RANKS, block_queries, launch_args
from ptoir.query import literals
from ptoir.types import I64, Pointer
from reference.inputs.styles import RankContext, Style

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


def wider_launches(module: Module, kernel: Function) -> Iterator[dict[str, int]]:
    """Yield the launches of several blocks or ranks that could show what one does not."""
    asked = _asked(module)
    if BLOCKS in asked:
        meets = any(op.name in ("pto.syncall", "pto.set_cross_block", "pto.sync.set") for op in module.walk())
        if meets or not placement(module, kernel).is_one_core:
            yield {BLOCKS: 2}
    if rank_contexts(module, kernel):
        yield {RANKS: 2}
