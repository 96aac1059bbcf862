"""A differential fuzzer for the PTO tile compiler."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ptofuzz import strategies
    from ptofuzz.api import check, compare, evaluate
    from ptofuzz.checking.evaluation.made_up import MadeUpInputsWarning
    from ptofuzz.checking.pre_quant import pre_quant

__all__ = ["MadeUpInputsWarning", "check", "compare", "evaluate", "pre_quant", "strategies"]

_HOMES = dict.fromkeys(("check", "compare", "evaluate"), "ptofuzz.api") | {
    "pre_quant": "ptofuzz.checking.pre_quant",
    "MadeUpInputsWarning": "ptofuzz.checking.evaluation.made_up",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `ptofuzz compile` starts without NumPy."""
    if name == "strategies":
        return import_module("ptofuzz.strategies")
    if name not in _HOMES:
        raise AttributeError(f"module 'ptofuzz' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
