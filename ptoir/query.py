"""Questions about a program's text that need no knowledge of what it means."""

from ptoir.ir import Function, Module, Op, Value


def definitions(function: Function) -> dict[Value, Op]:
    """The op that gives each result. Block arguments have none."""
    return {result: op for op in function.body.walk() for result in op.results}


def literals(function: Function) -> dict[Value, int | float]:
    """The number behind each result of `arith.constant`."""
    return {op.result: op.attrs["value"] for op in function.body.walk() if op.name == "arith.constant"}


def uses_addresses(module: Module) -> bool:
    return any(op.name == "pto.alloc_tile" and "addr" in op.roles for op in module.walk())


def places_own_flags(module: Module) -> bool:
    return any(op.name in ("pto.set_flag", "pto.wait_flag") for op in module.walk())


def count_pto_ops(module: Module) -> int:
    return sum(op.name.startswith("pto.") for op in module.walk())
