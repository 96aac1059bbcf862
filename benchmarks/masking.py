"""Whether a known bug hides a second one, and how many reports each bug gets."""

import argparse
import math
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import Any

from benchmarks.wrappers import PAIRS as WRAPPED_PAIRS
from benchmarks.wrappers import WRAPPERS
from compiler.faults import FAULTS, Fault
from compiler.pipeline import Pipeline
from ptofuzz.campaign.nightly.active import ActiveFinding
from ptofuzz.campaign.nightly.policy import Nightly
from ptofuzz.campaign.policy import Settings
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.preflight import check_runtime
from ptofuzz.execute.reproduce import reproduce
from ptofuzz.pool.local import available_cores
from ptofuzz.store.reading import Stored
from ptofuzz.targets.target import PLANTED_FAULTS, Target
from ptoir.ir import Module
from ptoir.types import ARCHS

_SECONDS_BY_FIRST = {
    "subtile-loses-stride": "column-offset-by-valid-rows subset-valid-stale subtile-not-live",
    "k-tail-dropped": "compact-dropped acc-stride-from-valid-rows fp-store-as-cast scale-by-row",
    "gap-too-small": "store-attributes-dropped first-valid-dropped outer-strides-dense",
    "back-edge-not-live": "back-edge-unsynced offset-in-32-bits",
    "axes-not-canonicalized": "axes-canonicalized-for-store",
    "padded-dn-inferred-nd": "dn-axes-not-canonicalized operands-need-same-shape strides-not-moved",
    "tstore-window-unchecked": "dynamic-axis-hides-window subset-may-grow",
    "store-attributes-dropped": "ties-away byte-tail-not-padded",
}
"""Planted faults that show alike or need the same ops. Two in one pass cannot be on together."""
PAIRS = [(first, second) for first, seconds in _SECONDS_BY_FIRST.items() for second in seconds.split()]


@dataclass(frozen=True)
class _Wrapped(Pipeline):
    edits: tuple[Callable[[str], str], ...] = ()

    def run(self, module: Module, **options: Any) -> str:
        cpp = super().run(module, **options)
        for edit in self.edits:
            cpp = edit(cpp)
        return cpp


def _wrap(edit: Callable[[str], str], inner: Pipeline) -> Pipeline:
    wrapped = inner if isinstance(inner, _Wrapped) else _Wrapped(inner.rules, inner.passes, inner.emitters)
    return replace(wrapped, edits=(*wrapped.edits, edit))


class _Enough(Exception):
    pass


def _campaign(
    faults: tuple[str, ...], folder: Path, seed: int, limit: float, until: Callable[[Nightly], bool]
) -> Nightly:
    settings = Settings(Target(faults=faults), ARCHS, seed, available_cores(), limit)
    nightly = Nightly(settings, folder / "crashes", folder / "state")

    def watch() -> None:
        if until(nightly):
            raise _Enough

    with suppress(_Enough):
        nightly.run(watch)
    return nightly


def learn(fault: str, folder: Path, seed: int, limit: float, night: float) -> list[ActiveFinding]:
    """Return the reports of one fault alone, from the first run of `night` seconds that has any."""
    for _ in range(math.ceil(limit / night)):
        if active := _campaign((fault,), folder, seed, night, lambda nightly: False).failures.active:
            return list(active.values())
    return []


def uncover(first: str, second: str, folder: Path, seed: int, limit: float) -> tuple[float, str]:
    """Return when the second fault got a reduced report of its own, and its signature.

    Its own means that the reproducer fails as reported with the second alone, and not with the first alone.
    """
    tried: set[str] = set()
    found = math.inf, ""

    def is_reported(nightly: Nightly) -> bool:
        nonlocal found
        for entry in nightly.failures.active.values():
            if entry.is_new and entry.record.reduced and entry.record.signature not in tried:
                tried.add(entry.record.signature)
                claim = Stored(entry.path, entry.record).claim()
                alone = [reproduce(Harness(Target(faults=(each,))), claim)[0] for each in (first, second)]
                if alone[1].answer == "fails" and alone[0].detail != alone[1].detail:
                    found = nightly.campaign.clock.elapsed, entry.record.signature
        return math.isfinite(found[0])

    _campaign((first, second), folder, seed + 1, limit, is_reported)
    return found


def main() -> int:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("seconds", nargs="*", help="only the pairs with these second faults")
    flags.add_argument("--seed", type=int, default=1)
    flags.add_argument("--limit", type=float, default=120, help="seconds, after which a fault is missed")
    flags.add_argument("--night", type=float, default=20, help="seconds of the run that learns a first fault")
    options = flags.parse_args()
    for (
        name,
        edit,
    ) in WRAPPERS.items():  # In this process and its forks, which spares a start for each program.
        FAULTS[name], PLANTED_FAULTS[name] = Fault(name, "", partial(_wrap, edit)), ""
    check_runtime(Target())

    pairs = [pair for pair in (*PAIRS, *WRAPPED_PAIRS) if not options.seconds or pair[1] in options.seconds]
    reports: dict[str, int] = {}
    times: list[float] = []
    with tempfile.TemporaryDirectory(prefix="ptofuzz-masking-") as root:
        for first, second in pairs:
            if first not in reports:
                entries = learn(first, Path(root, first), options.seed, options.limit, options.night)
                reports[first] = len(entries)
                print(f"{first}: {'; '.join(each.record.signature for each in entries) or 'MISSED'}")
            folder = shutil.copytree(Path(root, first), Path(root, f"{first}+{second}"))
            seconds, signature = uncover(first, second, folder, options.seed, options.limit)
            times.append(seconds if reports[first] else math.inf)
            print(f"  + {second:34} {seconds:5.1f} s  {signature or 'HIDDEN'}", flush=True)
    found = sum(map(math.isfinite, times))
    print(f"{found} of {len(times)} second faults reported on their own, median {median(times):.1f} s")
    print(f"{mean(reports.values()):.2f} reports for each of {len(reports)} first faults")
    return 0 if found == len(times) else 1


if __name__ == "__main__":
    sys.exit(main())
