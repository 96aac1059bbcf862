"""Proving the tools and learning the compiler, within a campaign's time."""

import time
from dataclasses import dataclass

from ptofuzz.campaign.clock import Clock, limited
from ptofuzz.campaign.settings import Settings
from ptofuzz.execute.harness import Case, Harness, Trial
from ptofuzz.execute.preflight import check_compiler, check_runtime
from ptofuzz.execute.survey import Survey, survey_ops
from ptofuzz.pool.tasks import require_room
from ptoir.generations import unreadable_part
from ptoir.ir import Syntax

_FIRST_BUILD_SECONDS = 300.0
_SURVEY_SHARE, _OWN_KERNELS_SHARE = 1 / 4, 1 / 2


@dataclass(frozen=True)
class Subject:
    """The target, and what the probes have shown of it."""

    harness: Harness
    syntax: Syntax | None
    left_out: frozenset[str]
    failures: list[Trial]


def examine(settings: Settings, clock: Clock) -> Subject:
    target = settings.target
    require_room()
    latest = max(clock.end, time.monotonic() + _FIRST_BUILD_SECONDS)
    with limited(latest, f"the time ran out while {target.cxx} built the runtime. Check --cxx."):
        harness = Harness(target)
        check_runtime(target)
    clock.restart_if_late()
    advice = "Give more --time, or a shorter --compile-timeout."
    with limited(clock.end, f"the time ran out while the compiler was being checked. {advice}"):
        probe = check_compiler(harness)
        syntax = harness.syntax
        survey = (
            Survey() if probe.finding else survey_ops(harness, settings.archs, clock.share(_SURVEY_SHARE))
        )
    require_room()
    return Subject(harness, syntax, survey.left_out, [probe] if probe.finding else [*survey.failed.values()])


def own_kernels(settings: Settings, clock: Clock, syntax: Syntax | None) -> list[Case]:
    """Those that suit the target, as far as there is time to read them."""
    latest, kernels = clock.share(_OWN_KERNELS_SHARE), []
    for case in settings.own_kernels:
        if case.module.arch in settings.archs and not (syntax and unreadable_part(case.module, syntax)):
            kernels.append(case)
        if latest.has_passed:
            break
    return kernels
