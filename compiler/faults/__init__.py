"""Bugs that can be planted in the builtin compiler, to measure how fast the fuzzer finds them."""

from collections.abc import Collection

from compiler.faults import cores, emitter, inference, passes, planner, reuse, rings, sync, verifier
from compiler.faults.fault import Fault
from compiler.pipeline import Pipeline

__all__ = ["FAULTS", "Fault", "plant"]

FAULTS: dict[str, Fault] = {
    fault.name: fault
    for stage in (verifier, inference, passes, planner, emitter, sync, reuse, rings, cores)
    for fault in stage.FAULTS
}


def _replaced_parts(fault: Fault) -> list[str]:
    """Return the rules and passes that a fault drops or replaces. Emitters are only ever wrapped."""
    clean = Pipeline()
    faulty = fault.plant(clean)
    rules = [f"the rule {name}" for name, rule in clean.rules.items() if faulty.rules.get(name) is not rule]
    return rules + [
        f"the pass {name}" for name, run in clean.passes.items() if faulty.passes[name] is not run
    ]


def plant(names: Collection[str]) -> Pipeline:
    """Return a pipeline with all of these faults, whatever their order.

    Raises `ValueError` for an unknown name, and for two faults of which one would undo the other.
    """
    for name in names:
        if name not in FAULTS:
            raise ValueError(f"no fault is named {name!r}; the compiler has {', '.join(FAULTS)}")
    pipeline = Pipeline()
    owners: dict[str, str] = {}
    for name in (name for name in FAULTS if name in names):
        for part in _replaced_parts(FAULTS[name]):
            if owners.setdefault(part, name) != name:
                raise ValueError(f"the faults {owners[part]} and {name} both replace {part}: drop one")
        pipeline = FAULTS[name].plant(pipeline)
    return pipeline
