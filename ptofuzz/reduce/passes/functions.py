"""Removing whole functions."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ptofuzz.reduce.moves import Draft, Move
from ptoir.ir import Function, Module


def drop_functions(module: Module) -> Iterator[Move]:
    if len(module.functions) < 2:
        return
    for kernel in module.kernels:
        yield Move(f"only @{kernel.name}", partial(_keeping, module, [kernel]))
    for function in module.functions:
        others = [each for each in module.functions if each is not function]
        yield Move(f"without @{function.name}", partial(_keeping, module, others))


def _keeping(module: Module, wanted: list[Function]) -> Draft:
    """Those functions, and all that they call."""
    called = {op.attrs.get("callee") for function in wanted for op in function.body.walk()}
    kept = [each for each in module.functions if each in wanted or each.name in called]
    return Draft(replace(module, functions=tuple(kept))) if kept == wanted else _keeping(module, kept)
