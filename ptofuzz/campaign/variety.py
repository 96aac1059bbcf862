"""Fitting a campaign's programs to what the probes found, and varying how they are compiled."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ptofuzz.execute.harness import Case
from ptofuzz.programs.op_kernels import PROBED_OPS, probe_name
from ptoir.ir import Module

_PROBED = frozenset(PROBED_OPS)
_LEVEL1_ONE_IN, _TWICE_ONE_IN = 4, {True: 6, False: 25}
_MOST_LEFT_OUT_IN_A_ROW = 20


def varied(cases: Iterable[Case], left_out: frozenset[str], *, is_external: bool) -> Iterator[Case]:
    """Programs of one batch share their level, so that they can share a call."""
    is_level1, dropped = None, 0
    for case in cases:
        # The limit keeps a campaign going on a compiler that fails nearly every probe.
        if left_out and _needs(case.module, left_out) and (dropped := dropped + 1) < _MOST_LEFT_OUT_IN_A_ROW:
            continue
        dropped = 0
        if is_level1 is None:
            is_level1 = is_external and case.seed % _LEVEL1_ONE_IN == 0
        if is_level1:
            case = replace(case, module=replace(case.module, is_level1=True))
        is_sampled = case.seed // _LEVEL1_ONE_IN % _TWICE_ONE_IN[is_external] == 0
        yield replace(case, repeats=1) if is_sampled else case


def _needs(module: Module, left_out: frozenset[str]) -> bool:
    return any(
        op.name in left_out or (op.name in _PROBED and probe_name(op, module.arch) in left_out)
        for op in module.walk()
    )
