"""Bugs that can be planted in the builtin compiler, to measure how fast the fuzzer finds them."""

from compiler.faults import checks, emitter, inference, lowering, passes, planner, verifier
from compiler.faults.fault import Fault

__all__ = ["FAULTS", "Fault"]

FAULTS: dict[str, Fault] = {
    fault.name: fault
    for stage in (verifier, checks, inference, passes, planner, lowering, emitter)
    for fault in stage.FAULTS
}
