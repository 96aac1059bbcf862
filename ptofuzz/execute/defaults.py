"""Judging a program by a default that differs between releases."""

from collections.abc import Callable
from dataclasses import replace

from ptofuzz.programs.edit.editor import with_attrs
from ptofuzz.targets.compiler import Capabilities
from ptoir.ir import Module, Op
from ptoir.rewrite import map_functions, rewrite
from reference.results import Judgement


def _is_open(op: Op) -> bool:
    return op.name == "pto.tcvt" and "sat_mode" not in op.attrs


def relies_on_default(module: Module) -> bool:
    return any(map(_is_open, module.walk()))


def changed_saturation(new: Capabilities, old: Capabilities) -> str:
    """Say how the default differs between two builds; empty if it does not."""
    if not (new.saturation and old.saturation) or new.saturation == old.saturation:
        return ""
    return (
        f"A tcvt without sat_mode has {new.saturation} in NEW and {old.saturation} in OLD. "
        "Each is held to its own default, but kernels that rely on it change their results."
    )


def with_saturation(module: Module, default: Callable[[], str | None]) -> Module:
    """Return a program in which each `tcvt` states the compiler's default, which is asked for only then."""
    mode = default() if relies_on_default(module) else None
    if mode is None:
        return module

    def stated(op: Op) -> list[Op]:
        return [with_attrs(op, sat_mode=mode) if _is_open(op) else op]

    return map_functions(module, lambda function: rewrite(function, stated))


def judged_with_saturation(
    module: Module, default: Callable[[], str | None], judge: Callable[[Module], Judgement]
) -> Judgement:
    """Judge a program `with_saturation`, in terms of its own ops."""
    explicit = with_saturation(module, default)
    if explicit is module:
        return judge(module)
    judgement, original = judge(explicit), dict(zip(explicit.walk(), module.walk(), strict=True))
    return replace(
        judgement,
        violations=tuple(replace(each, op=each.op and original[each.op]) for each in judgement.violations),
        expectations=tuple(
            replace(each, executed=frozenset(original.get(op, op) for op in each.executed))
            for each in judgement.expectations
        ),
    )
