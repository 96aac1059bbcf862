"""A planted fault, and the ways in which one changes a pipeline."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from compiler.emit.writer import Emitter, Writer
from compiler.pipeline import Pass, Pipeline
from compiler.verify.rule import Check
from ptoir.ir import Op

Plant = Callable[[Pipeline], Pipeline]


@dataclass(frozen=True, slots=True)
class Fault:
    name: str
    description: str
    plant: Plant


def without_rules(*names: str) -> Plant:
    return lambda p: replace(p, rules={name: rule for name, rule in p.rules.items() if name not in names})


def with_check(name: str, check: Check) -> Plant:
    return lambda p: replace(p, rules={**p.rules, name: replace(p.rules[name], check=check)})


def with_pass(name: str, replacement: Pass) -> Plant:
    return lambda p: replace(p, passes={**p.passes, name: replacement})


def around_emitter(wrapper: Callable[[Emitter, Writer, Op], None], *ops: str) -> Plant:
    """The wrapper is handed the emitter that it replaces."""
    return lambda p: replace(
        p, emitters={**p.emitters, **{op: partial(wrapper, p.emitters[op]) for op in ops}}
    )
