"""Builds emitted C++ against the shim and runs it."""

from typing import TYPE_CHECKING, Any

from compiler.runner.faults import SHIM_FAULTS
from compiler.runner.unit import Unit

if TYPE_CHECKING:
    from compiler.runner.runner import Runner

__all__ = ["SHIM_FAULTS", "Runner", "Unit"]


def __getattr__(name: str) -> Any:
    # The runner needs NumPy, which a command that only lists faults should not wait for.
    if name != "Runner":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from compiler.runner.runner import Runner

    return Runner
