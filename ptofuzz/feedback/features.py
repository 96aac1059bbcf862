"""A program's features: ops by element type and corner case, pairs of corner cases, and rules fired."""

import sys
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from itertools import combinations

from ptofuzz.feedback.corner_cases import corner_cases, pre_quant_mode
from ptoir.dialect import DATA_FAMILIES, OPS
from ptoir.ir import Block, Module, Op
from ptoir.types import INDEX, Arch, Scalar, element_of
from reference.results import Violation
from reference.rules.facts import Facts

Features = frozenset[str]

OP, MODE, RULE = "op ", "mode ", "rule "
"""The prefixes of the features that are counted by name."""

_CONVERTING = ("pto.tcvt", "pto.mte_l0c_gm")
_CONSTANT = frozenset({OP + "arith.constant"})


def program_features(module: Module, executed: Container[Op] | None = None) -> Features:
    """Of the ops that ran or, for a program that is yet to run, of all."""
    return frozenset().union(*{found for op, found in _by_op(module) if executed is None or op in executed})


def rule_features(violations: Sequence[Violation]) -> Features:
    by_op = (f"{each.op.name} breaks {each.rule}" for each in violations if each.op)
    return frozenset((*by_op, *(RULE + each.rule for each in violations)))


@lru_cache(maxsize=256)  # A batch asks twice: to choose a program, and after it has run.
def _by_op(module: Module) -> list[tuple[Op, Features]]:
    found = []
    for function in (each for each in module.functions if each.kernel_kind or each in module.kernels):
        facts = Facts(function, module)
        found += [(op, _of_op(op, within, facts)) for op, within in _in_context(function.body, ())]
    return found


def _in_context(block: Block, within: tuple[str, ...]) -> Iterator[tuple[Op, tuple[str, ...]]]:
    for op in block.ops:
        yield op, within
        for region in op.regions:
            yield from _in_context(region, (*within, f"in-{op.name.partition('.')[2]}"))


def _of_op(op: Op, within: tuple[str, ...], facts: Facts) -> Features:
    if op.name == "arith.constant":
        return _CONSTANT
    elements = tuple(dict.fromkeys(map(element_of, [value.type for value in op.operands + op.results])))
    words = frozenset(corner_cases(op, facts)).union(within)
    return _named(op.name, elements, facts.arch, words, pre_quant_mode(op, facts))


@lru_cache(maxsize=8192)
def _named(
    name: str, elements: tuple[Scalar, ...], arch: Arch, words: frozenset[str], mode: str | None
) -> Features:
    has_index = len(elements) == 1 or name.startswith("arith.")
    types = "/".join([element.name for element in elements if has_index or element is not INDEX][:2])
    found = [OP + name, f"{name} {types} {arch}", *(f"{name} {word}" for word in words)]
    if mode:
        found += [MODE + mode, *(f"{mode} {word}" for word in words)]
    if name in _CONVERTING:
        found += [f"{name} {types} {word}" for word in words if "=" in word]
    if (family := OPS[name].family) in DATA_FAMILIES or family == "views":
        # Most bugs that survive a test suite need two conditions at once. Ops of one family share code.
        group = name if family in ("memory", "views") else family
        shaping = sorted(word for word in words if "=" not in word)
        found += [f"{group} {first} {second}" for first, second in combinations(shaping, 2)]
    return frozenset(map(sys.intern, found))
