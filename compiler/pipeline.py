"""The builtin compiler as three tables, whose entries a planted fault may replace."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from compiler.emit import EMITTERS, emit
from compiler.emit.surfaces import SURFACES
from compiler.emit.writer import Emitter
from compiler.passes.add_scratch import add_scratch
from compiler.passes.bind_scales import bind_scales
from compiler.passes.guard_lanes import guard_lanes
from compiler.passes.infer_layouts import infer_layouts
from compiler.passes.inline_calls import inline_calls
from compiler.passes.insert_sync import insert_sync
from compiler.passes.lower_rings import lower_rings
from compiler.passes.open_arguments import open_arguments
from compiler.passes.place_reservations import place_reservations
from compiler.passes.plan_memory import plan_memory
from compiler.passes.singleton_axes import mark_singleton_axes
from compiler.verify import (
    AFTER_INFERENCE,
    BEFORE_LOWERING,
    RULES,
    Verifier,
    verify_addresses,
    verify_reservations,
    verify_rule_by_rule,
    verify_signatures,
)
from compiler.verify.rule import Rule
from ptoir.generations import Generation
from ptoir.ir import Module

Pass = Callable[[Module], Module]

PASSES: Mapping[str, Pass] = {
    "lower-rings": lower_rings,
    "place-reservations": place_reservations,
    "guard-lanes": guard_lanes,
    "inline-calls": inline_calls,
    "infer-layouts": infer_layouts,
    "singleton-axes": mark_singleton_axes,
    "bind-scales": bind_scales,
    "plan-memory": plan_memory,
    "add-scratch": add_scratch,
    "insert-sync": insert_sync,
}


@dataclass(frozen=True)
class Pipeline:
    rules: Mapping[str, Rule] = field(default_factory=lambda: RULES)
    passes: Mapping[str, Pass] = field(default_factory=lambda: PASSES)
    emitters: Mapping[str, Emitter] = field(default_factory=lambda: EMITTERS)

    @cached_property
    def _verify_input(self) -> Verifier:
        apart = BEFORE_LOWERING | AFTER_INFERENCE
        early = {name: rule for name, rule in self.rules.items() if name not in apart}
        return Verifier({name: rule for name, rule in early.items() if not rule.reads_as_written})

    @cached_property
    def _verify_as_written(self) -> Verifier:
        return Verifier({name: rule for name, rule in self.rules.items() if rule.reads_as_written})

    @cached_property
    def _verify_transfers(self) -> Verifier:
        return Verifier({name: rule for name, rule in self.rules.items() if name in AFTER_INFERENCE})

    def run(self, module: Module, *, level: int, sync: bool, surface: Generation = "april") -> str:
        """The C++ of a module. Raises `Rejection`."""
        written = module
        verify_rule_by_rule(module, (rule for name, rule in self.rules.items() if name in BEFORE_LOWERING))
        verify_reservations(module, level)
        for name in ("lower-rings", "place-reservations", "guard-lanes", "inline-calls"):
            module = self.passes[name](module)
        verify_signatures(module)
        module = open_arguments(module)
        self._verify_input(module)
        self._verify_as_written(written)
        module = self.passes["infer-layouts"](module)
        module = self.passes["singleton-axes"](module)
        self._verify_transfers(module)
        verify_addresses(module, level)
        module = self.passes["bind-scales"](module)
        if level < 3:
            module = self.passes["plan-memory"](module)
        module = self.passes["add-scratch"](module)
        if sync:
            module = self.passes["insert-sync"](module)
        return emit(module, self.emitters, SURFACES[surface])
