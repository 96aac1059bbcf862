"""How soon a campaign from an empty state finds each planted fault, and how well it reports it."""

import argparse
import math
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

from ptofuzz.campaign.nightly.policy import Nightly
from ptofuzz.campaign.policy import Settings
from ptofuzz.execute.preflight import check_runtime
from ptofuzz.pool.local import available_cores
from ptofuzz.targets.target import PLANTED_FAULTS, Target
from ptoir.types import ARCHS

LIMIT_SECONDS = 120.0


@dataclass(frozen=True)
class Catch:
    """Infinite seconds if the fault was missed."""

    seconds: float
    ops: list[int]
    """Of each report's reproducer."""
    reduce_seconds: list[float]


class _Enough(Exception):
    pass


def hunt(fault: str, seed: int, limit: float, *, is_guided: bool, linger: float | None = None) -> Catch:
    """Stops at the first failure or, with `linger`, that long after the first reproducer is stored."""
    with tempfile.TemporaryDirectory(prefix="ptofuzz-hunt-") as folder:
        crashes, state = Path(folder, "crashes"), Path(folder, "state")
        target, jobs = Target(faults=(fault,)), available_cores()
        nightly = Nightly(Settings(target, ARCHS, seed, jobs, limit, is_guided=is_guided), crashes, state)
        clock = nightly.campaign.clock
        first_failure = first_report = math.inf

        def watch() -> None:
            nonlocal first_failure, first_report
            if nightly.failures.has_any:
                first_failure = min(first_failure, clock.elapsed)
            if nightly.failures.active:
                first_report = min(first_report, clock.elapsed)
            if clock.elapsed >= (first_failure if linger is None else first_report + linger):
                raise _Enough

        with suppress(_Enough):
            nightly.run(watch)
    entries = nightly.failures.active.values()
    return Catch(
        first_failure, [each.record.ops for each in entries], [each.reduce_seconds for each in entries]
    )


def _times(catches: list[Catch]) -> str:
    return " ".join(f"{each.seconds:5.1f}" if math.isfinite(each.seconds) else " MISS" for each in catches)


def _summary(label: str, catches: list[Catch]) -> str:
    times = [catch.seconds for catch in catches]
    found = [each for each in times if math.isfinite(each)]
    return (
        f"{label}: {len(found)} of {len(times)} found, median {median(times):.1f} s; "
        f"of those found, mean {mean(found or [math.inf]):.1f} s, slowest {max(found or [math.inf]):.1f} s"
    )


def main() -> int:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("faults", nargs="*", default=list(PLANTED_FAULTS))
    flags.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    flags.add_argument("--linger", type=float, default=10, help="seconds to go on, to count signatures")
    flags.add_argument("--unguided-limit", type=float, default=15, help="seconds, after which it is a miss")
    flags.add_argument("--guided-only", action="store_true")
    options = flags.parse_args()
    check_runtime(Target())  # Builds the runtime once, outside every timing.

    width = 6 * len(options.seeds)
    print(f"{'fault':36} {'guided, s':{width}}| {'unguided, s':{width}}| signatures, ops, reduction s")
    guided: list[Catch] = []
    unguided: list[Catch] = []
    reports: list[Catch] = []
    for fault in options.faults:
        first, *rest = options.seeds
        report = hunt(fault, first, LIMIT_SECONDS, is_guided=True, linger=options.linger)
        steered = [report, *(hunt(fault, seed, LIMIT_SECONDS, is_guided=True) for seed in rest)]
        blind_seeds = () if options.guided_only else options.seeds
        blind = [hunt(fault, seed, options.unguided_limit, is_guided=False) for seed in blind_seeds]
        quality = f"{len(report.ops)}  {report.ops}  {[round(each, 1) for each in report.reduce_seconds]}"
        print(f"{fault:36} {_times(steered):{width}}| {_times(blind):{width}}| {quality}", flush=True)
        guided, unguided, reports = guided + steered, unguided + blind, [*reports, report]

    print(_summary(f"guided, within {LIMIT_SECONDS:g} s", guided))
    if unguided:
        print(_summary(f"unguided, within {options.unguided_limit:g} s", unguided))
    if reported := [report for report in reports if report.ops]:
        print(
            f"reproducers: median {median(ops for each in reported for ops in each.ops):g} pto ops, "
            f"median reduction {median(s for each in reported for s in each.reduce_seconds):.1f} s, "
            f"{mean(len(each.ops) for each in reported):.2f} reports for each fault"
        )
    return 0 if all(math.isfinite(catch.seconds) for catch in guided) else 1


if __name__ == "__main__":
    sys.exit(main())
