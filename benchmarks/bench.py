"""What a kernel costs on a real ptoas and on the builtin compiler. All figures come from one run."""

import argparse
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.coordinator import print_coordinator_cost
from ptofuzz.campaign.nightly.policy import Nightly
from ptofuzz.campaign.nightly.summary import summarize
from ptofuzz.campaign.policy import Settings
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.preflight import check_runtime
from ptofuzz.execute.trial import Case
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, generate
from ptofuzz.support.stopwatch import cpu_seconds
from ptofuzz.targets.compiler import Compiler
from ptofuzz.targets.target import Target
from ptoir.generations import APRIL, Syntax
from ptoir.types import ARCHS

_SHIM_CASES, _UPSTREAM_CASES, _UPSTREAM_TRIES = 20, 5, 40
_SIMULATOR_FLAGS = ("-std=c++23", "-D__CPU_SIM", "-D__DAV_VEC__", "-D__DAV_CUBE__", "-include", "cstdint")

Summary = dict[str, Any]


def campaign(settings: Settings, folder: Path) -> Summary:
    """The summary, with the CPU time of every process, the coordinator's included."""
    started = cpu_seconds()
    run = Nightly(settings, folder / "crashes", folder / "state")
    run.run()
    return summarize(run) | {"cpu": cpu_seconds() - started}


def on_builtin(jobs: int, seconds: float, seed: int) -> Summary:
    with tempfile.TemporaryDirectory(prefix="ptofuzz-bench-") as folder:
        return campaign(Settings(Target(), ARCHS, seed, jobs, seconds), Path(folder))


def resumed(target: Target, known: Path, state: Path | None, seconds: float, seed: int) -> Summary:
    """Run on copies of a compiler's findings and state."""
    with tempfile.TemporaryDirectory(prefix="ptofuzz-bench-") as folder:
        shutil.copytree(known, Path(folder, "crashes"))
        if state:
            shutil.copytree(state, Path(folder, "state"))
        return campaign(Settings(target, ARCHS, seed, 1, seconds), Path(folder))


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


def _print_cost(name: str, ones: list[Summary]) -> float:
    """Print and return the CPU time for each distinct kernel that was built, run and compared."""
    kernels, cpu = _total(ones, "kernels_run"), _total(ones, "cpu")
    ops, compared = (_for_each_program(ones, key) for key in ("mean_data_ops", "compared_share"))
    print(
        f"{name}: {kernels / cpu:.1f} kernels a CPU-second, {1000 * cpu / kernels:.1f} ms each, all included"
    )
    each = kernels / _total(ones, "valid")
    print(f"{each:.1f} kernels and {ops:.1f} data ops for each program, {compared:.1%} of outputs compared")
    stages: Counter[str] = Counter()
    for one in ones:
        stages.update(one["cpu_seconds"])
    for stage, seconds in [*stages.most_common(), ("the rest", cpu - stages.total())]:
        print(f"  {stage:12} {1000 * seconds / kernels:5.1f} ms {seconds / cpu:4.0%}")
    return cpu / kernels


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--seconds", type=float, default=60, help="for each campaign")
    flags.add_argument("--rounds", type=int, default=3, help="of one worker, upstream's way and two workers")
    flags.add_argument("--seed", type=int, default=1)
    flags.add_argument("--ptoas", help="the compiler of the leading figure")
    flags.add_argument("--ptoas-seconds", type=float, default=240, help="for each campaign on it")
    flags.add_argument("--crashes", type=Path, default=Path("crashes"), help="its known findings")
    flags.add_argument("--state", type=Path, help="that of the runs which found them")
    flags.add_argument("--pto-isa", type=Path, help="a checkout, for the ratio to upstream's way")
    flags.add_argument("--upstream-cxx", default="g++-14")
    options = flags.parse_args()
    if options.pto_isa and not options.ptoas:
        flags.error("--pto-isa needs --ptoas")
    if options.rounds < 1:
        flags.error("--rounds is at least 1")
    check_runtime(Target())  # Builds the runtime once, outside every timing.

    # In turns, since a machine's speed drifts from one minute to the next.
    ones, twos, alone, theirs, ours = [], [], [], [], []
    for seed in range(options.seed, options.seed + options.rounds):
        if options.ptoas:
            target = Target(tuple(shlex.split(options.ptoas)))
            ours.append(resumed(target, options.crashes, options.state, options.ptoas_seconds, seed))
        if options.pto_isa:
            headers = options.pto_isa / "include"
            theirs.append(upstream_way(target.compiler(), options.upstream_cxx, headers, seed))
        ones.append(on_builtin(1, options.seconds, seed))
        alone.append(one_shim_build_each(seed))
        twos.append(on_builtin(2, options.seconds, seed))

    if ours:
        cost = _print_cost("ptoas", ours)
    else:
        print("ptoas: not measured; give --ptoas")
    if theirs:
        each = mean(theirs)
        print(f"against one ptoas call and one pto-isa build ({each:.2f} s): {each / cost:.0f} times")
    cost = _print_cost("the builtin compiler", ones)
    slow, fast = (_total(each, "valid") / _total(each, "seconds") for each in (ones, twos))
    print(f"two workers against one: {fast / slow:.2f} times")
    largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"largest process: {largest:.0f} MiB, so a worker and its g++ take under {2 * largest:.0f} MiB")
    print(
        f"against one shim build for each case ({1000 * mean(alone):.0f} ms): {mean(alone) / cost:.1f} times"
    )
    if theirs:
        print(f"against one ptoas call and one pto-isa build: {mean(theirs) / cost:.0f} times")
    print_coordinator_cost(options.seed)


if __name__ == "__main__":
    main()
