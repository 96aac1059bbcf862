"""A program's features: ops by element type and edge class, pairs of edge classes, and rules fired."""

from collections.abc import Container, Iterator, Sequence
from itertools import combinations

from ptofuzz.coverage.edges import edge_classes, pre_quant_mode
from ptoir.dialect import DATA_FAMILIES, OPS
from ptoir.ir import Block, Module, Op
from ptoir.types import Scalar
from reference.results import Violation
from reference.rules.facts import Facts

Features = frozenset[str]

OP, MODE = "op ", "mode "
"""The prefixes of the features that a campaign's summary counts."""

_CONVERTING = ("pto.tcvt", "pto.mte_l0c_gm")


def program_features(module: Module, executed: Container[Op] | None = None) -> Features:
    """Of the ops that ran or, for a program that is yet to run, of all."""
    found: set[str] = set()
    for function in module.kernels:
        facts = Facts(function, module)
        for op, within in _in_context(function.body, frozenset()):
            if executed is None or op in executed:
                found.update(_of_op(op, within, facts))
    return frozenset(found)


def rule_features(violations: Sequence[Violation]) -> Features:
    return frozenset(f"rule {each.rule} {each.op.name if each.op else ''}".rstrip() for each in violations)


def _in_context(block: Block, within: frozenset[str]) -> Iterator[tuple[Op, frozenset[str]]]:
    for op in block.ops:
        yield op, within
        for region in op.regions:
            yield from _in_context(region, within | {f"in-{op.name.partition('.')[2]}"})


def _of_op(op: Op, within: frozenset[str], facts: Facts) -> Iterator[str]:
    yield OP + op.name
    if op.name == "arith.constant":
        return
    family = OPS[op.name].family
    values = (*op.operands, *op.results)
    types = (value.type if isinstance(value.type, Scalar) else value.type.element for value in values)
    elements = dict.fromkeys(each.name for each in types if each.kind != "index" or family == "scalar")
    typed = f"{op.name} {'/'.join(list(elements)[:2])}".rstrip()
    yield f"{typed} {facts.arch}"
    words = edge_classes(op, facts) | within
    if mode := pre_quant_mode(op, facts):
        yield MODE + mode
        yield from (f"{mode} {word}" for word in words)
    if op.name in _CONVERTING:
        yield from (f"{typed} {key}={value}" for key, value in op.attrs.items())
    yield from (f"{op.name} {word}" for word in words)
    if family in DATA_FAMILIES or family == "views":
        # Most bugs that survive a test suite need two conditions at once. Ops of one family share code.
        group = op.name if family in ("memory", "views") else family
        shaping = sorted(word for word in words if "=" not in word)
        yield from (f"{group} {first} {second}" for first, second in combinations(shaping, 2))
