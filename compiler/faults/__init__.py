"""Bugs that can be planted in the builtin compiler, to measure how fast the fuzzer finds them."""

from compiler.faults import emitter, inference, passes, planner, reuse, sync, verifier
from compiler.faults.fault import Fault

__all__ = ["FAULTS", "Fault"]

FAULTS: dict[str, Fault] = {
    fault.name: fault
    for stage in (verifier, inference, passes, planner, emitter, sync, reuse)
    for fault in stage.FAULTS
}
