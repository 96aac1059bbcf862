"""Executed programs for each CPU-second, against one build for each case. All figures come from one run."""

import argparse
import math
import resource
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.coordinator import print_coordinator_cost
from ptofuzz.campaign.batch import Batch, try_batch
from ptofuzz.campaign.nightly.policy import Nightly
from ptofuzz.campaign.nightly.summary import summarize
from ptofuzz.campaign.policy import Settings
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.preflight import check_runtime
from ptofuzz.execute.trial import Case
from ptofuzz.feedback.supply import SupplySpec
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, generate
from ptofuzz.support.stopwatch import cpu_seconds
from ptofuzz.targets.compiler import Compiler
from ptofuzz.targets.target import Target
from ptoir.generations import APRIL, Syntax
from ptoir.types import ARCHS

_SHIM_CASES, _UPSTREAM_CASES, _UPSTREAM_TRIES = 20, 5, 40
_PTOAS_BATCH = 140
_SIMULATOR_FLAGS = ("-std=c++23", "-D__CPU_SIM", "-D__DAV_VEC__", "-D__DAV_CUBE__", "-include", "cstdint")

Summary = dict[str, Any]


def campaign(jobs: int, seconds: float, seed: int) -> Summary:
    """The summary, with the CPU time of every process, the coordinator's included."""
    with tempfile.TemporaryDirectory(prefix="ptofuzz-bench-") as folder:
        started = cpu_seconds()
        run = Nightly(Settings(Target(), ARCHS, seed, jobs, seconds), Path(folder, "c"), Path(folder, "s"))
        run.run()
        return summarize(run) | {"cpu": cpu_seconds() - started}


def through_ptoas(harness: Harness, seed: int) -> float:
    """Return the CPU time for each executed program, near misses included and reductions left out."""
    syntax, started, executed = harness.capabilities.syntax, cpu_seconds(), 0
    for arch in ARCHS:
        batch = Batch(SupplySpec(f"{seed}/{arch}", arch, syntax, seen={}), (), _PTOAS_BATCH, math.inf, ())
        executed += sum(each.runs > 0 for each in try_batch(harness, batch).outcomes)
    return (cpu_seconds() - started) / executed


def cases(seed: int, syntax: Syntax = APRIL) -> Iterator[Case]:
    for number in count():
        sample = generate(Choices.seeded(f"{seed}/{number}"), Profile(syntax=syntax))
        yield Case(sample.module, sample.suggestions)


def one_shim_build_each(seed: int) -> float:
    harness, started = Harness(Target()), cpu_seconds()
    for case in islice(cases(seed), _SHIM_CASES):
        harness.run([case])
    return (cpu_seconds() - started) / _SHIM_CASES


def upstream_way(ptoas: Compiler, cxx: str, headers: Path, seed: int) -> float:
    """One ptoas call and one build, unoptimized and not even linked. Cases that fail either do not count."""
    costs = []
    with tempfile.TemporaryDirectory(prefix="ptofuzz-bench-") as folder:
        build = [cxx, *_SIMULATOR_FLAGS, f"-I{headers}", "-c", "-xc++", "-", "-o", f"{folder}/kernel.o"]
        for case in islice(cases(seed, ptoas.capabilities.syntax), _UPSTREAM_TRIES):
            started = cpu_seconds()
            cpp = ptoas.compile(case.job).compilation.cpp
            if cpp and subprocess.run(build, input=cpp, text=True, capture_output=True).returncode == 0:
                costs.append(cpu_seconds() - started)
            if len(costs) == _UPSTREAM_CASES:
                return sum(costs) / len(costs)
    sys.exit(f"too few cases pass ptoas and {cxx}, which must be g++ 14 or later")


def _total(summaries: list[Summary], key: str) -> float:
    return float(sum(each[key] for each in summaries))


def _for_each_program(summaries: list[Summary], key: str) -> float:
    return sum(each[key] * each["valid"] for each in summaries) / _total(summaries, "valid")


def _print_cost(ones: list[Summary]) -> float:
    valid, cpu = _total(ones, "valid"), _total(ones, "cpu")
    ops, compared = (_for_each_program(ones, key) for key in ("mean_data_ops", "compared_share"))
    print(
        f"{valid / cpu:.1f} executed programs a CPU-second, {1000 * cpu / valid:.1f} ms each with near misses"
    )
    print(f"{ops:.1f} data ops in each, {compared:.1%} of outputs compared")
    stages = {stage: sum(one["cpu_seconds"][stage] for one in ones) for stage in ones[0]["cpu_seconds"]}
    stages["the rest"] = cpu - sum(stages.values())
    for stage, seconds in sorted(stages.items(), key=lambda item: -item[1]):
        print(f"  {stage:12} {1000 * seconds / valid:5.1f} ms {seconds / cpu:4.0%}")
    return cpu / valid


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--seconds", type=float, default=60, help="for each campaign")
    flags.add_argument("--rounds", type=int, default=3, help="of one worker, upstream's way and two workers")
    flags.add_argument("--seed", type=int, default=1)
    flags.add_argument("--ptoas", help="with --pto-isa, for the ratio to upstream's way")
    flags.add_argument("--pto-isa", type=Path, help="a checkout")
    flags.add_argument("--upstream-cxx", default="g++-14")
    options = flags.parse_args()
    if bool(options.ptoas) != bool(options.pto_isa):
        flags.error("--ptoas and --pto-isa go together")
    if options.rounds < 1:
        flags.error("--rounds is at least 1")
    check_runtime(Target())  # Builds the runtime once, outside every timing.

    # In turns, since a machine's speed drifts from one minute to the next.
    ones, twos, alone, theirs, ours = [], [], [], [], []
    for seed in range(options.seed, options.seed + options.rounds):
        ones.append(campaign(1, options.seconds, seed))
        if options.ptoas:
            harness = Harness(Target(tuple(shlex.split(options.ptoas))))
            ours.append(through_ptoas(harness, seed))
            theirs.append(
                upstream_way(harness.compiler, options.upstream_cxx, options.pto_isa / "include", seed)
            )
        alone.append(one_shim_build_each(seed))
        twos.append(campaign(2, options.seconds, seed))

    cost = _print_cost(ones)
    slow, fast = (_total(each, "valid") / _total(each, "seconds") for each in (ones, twos))
    print(f"two workers against one: {fast / slow:.2f} times")
    largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"largest process: {largest:.0f} MiB, so a worker and its g++ take under {2 * largest:.0f} MiB")
    print(
        f"against one shim build for each case ({1000 * mean(alone):.0f} ms): {mean(alone) / cost:.1f} times"
    )
    if theirs:
        each = mean(theirs)
        print(f"against one ptoas call and one pto-isa build ({each:.2f} s): {each / cost:.0f} times")
        print(f"the same, fuzzing that ptoas ({1000 * mean(ours):.0f} ms): {each / mean(ours):.0f} times")
    else:
        print("against upstream's way: not measured; give --ptoas and --pto-isa")
    print_coordinator_cost(options.seed)


if __name__ == "__main__":
    main()
