"""Executed programs for each CPU-second, against one build for each case. All figures come from one run."""

import argparse
import resource
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

from benchmarks.coordinator import print_coordinator_cost
from compiler.ptoas import Ptoas
from ptofuzz.campaign.coordinator import Campaign, Settings
from ptofuzz.campaign.summary import summarize
from ptofuzz.choices import Choices
from ptofuzz.generate import Profile, generate
from ptofuzz.harness import Case, Harness
from ptofuzz.preflight import check_runtime
from ptofuzz.stopwatch import cpu_seconds
from ptofuzz.target import Target
from ptoir.printer import print_module
from ptoir.types import ARCHS

_SHIM_CASES, _UPSTREAM_CASES, _UPSTREAM_TRIES = 20, 5, 40
_SIMULATOR_FLAGS = ("-std=c++23", "-D__CPU_SIM", "-D__DAV_VEC__", "-D__DAV_CUBE__", "-include", "cstdint")


def campaign(jobs: int, seconds: float, seed: int) -> dict[str, Any]:
    """The summary, with the CPU time of every process, the coordinator's included."""
    with tempfile.TemporaryDirectory(prefix="ptofuzz-bench-") as folder:
        started = cpu_seconds()
        run = Campaign(Settings(Target(), ARCHS, seed, jobs, Path(folder, "c"), Path(folder, "s"), seconds))
        run.run()
        return summarize(run) | {"cpu": cpu_seconds() - started}


def cases(seed: int) -> Iterator[Case]:
    for number in count():
        sample = generate(Choices.seeded(f"{seed}/{number}"), Profile(syntax="april"))
        yield Case(sample.module, sample.suggestions)


def one_shim_build_each(seed: int) -> float:
    harness, started = Harness(Target()), cpu_seconds()
    for case in islice(cases(seed), _SHIM_CASES):
        harness.run([case])
    return (cpu_seconds() - started) / _SHIM_CASES


def upstream_way(ptoas: Ptoas, cxx: str, headers: Path, seed: int) -> float:
    """One ptoas call and one build, unoptimized and not even linked. Cases that fail either do not count."""
    costs = []
    with tempfile.TemporaryDirectory(prefix="ptofuzz-bench-") as folder:
        build = [cxx, *_SIMULATOR_FLAGS, f"-I{headers}", "-c", "-xc++", "-", "-o", f"{folder}/kernel.o"]
        for case in islice(cases(seed), _UPSTREAM_TRIES):
            started = cpu_seconds()
            cpp = ptoas.compile(case.module, print_module(case.module)).cpp
            if cpp and subprocess.run(build, input=cpp, text=True, capture_output=True).returncode == 0:
                costs.append(cpu_seconds() - started)
            if len(costs) == _UPSTREAM_CASES:
                return sum(costs) / len(costs)
    sys.exit(f"too few cases pass ptoas and {cxx}, which must be g++ 14 or later")


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--seconds", type=float, default=90, help="for each of the two campaigns")
    flags.add_argument("--seed", type=int, default=1)
    flags.add_argument("--ptoas", help="with --pto-isa, for the ratio to upstream's way")
    flags.add_argument("--pto-isa", type=Path, help="a checkout")
    flags.add_argument("--upstream-cxx", default="g++-14")
    options = flags.parse_args()
    if bool(options.ptoas) != bool(options.pto_isa):
        flags.error("--ptoas and --pto-isa go together")
    check_runtime(Target())  # Builds the runtime once, outside every timing.

    def upstream_cost(seed: int) -> float:
        if not options.ptoas:
            return 0
        ptoas = Ptoas(shlex.split(options.ptoas))
        return upstream_way(ptoas, options.upstream_cxx, options.pto_isa / "include", seed)

    # On both sides of the campaign that it is compared with, since a machine's speed drifts.
    before = upstream_cost(options.seed)
    one = campaign(1, options.seconds, options.seed)
    theirs = (before + upstream_cost(options.seed + 1)) / 2
    two = campaign(2, options.seconds, options.seed)
    cost = one["cpu"] / one["valid"]
    print(f"{1 / cost:.1f} executed programs a CPU-second, {1000 * cost:.1f} ms each, near misses included")
    print(f"{one['mean_data_ops']} data ops in each, {one['compared_share']:.1%} of outputs compared")
    stages = one["cpu_seconds"] | {"the rest": one["cpu"] - sum(one["cpu_seconds"].values())}
    for stage, seconds in sorted(stages.items(), key=lambda item: -item[1]):
        print(f"  {stage:12} {1000 * seconds / one['valid']:5.1f} ms {seconds / one['cpu']:4.0%}")
    scaling = two["valid"] / two["seconds"] / (one["valid"] / one["seconds"])
    print(f"two workers against one: {scaling:.2f} times")
    largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"largest process: {largest:.0f} MiB, so a worker and its g++ take under {2 * largest:.0f} MiB")

    alone = one_shim_build_each(options.seed)
    print(f"against one shim build for each case ({1000 * alone:.0f} ms): {alone / cost:.1f} times")
    if options.ptoas:
        print(f"against one ptoas call and one pto-isa build ({theirs:.2f} s): {theirs / cost:.0f} times")
    else:
        print("against upstream's way: not measured; give --ptoas and --pto-isa")
    print_coordinator_cost(options.seed)


if __name__ == "__main__":
    main()
