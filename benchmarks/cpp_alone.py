"""`ptofuzz check FILE.cpp` on a compiler's C++ for real kernels: does it pass, and fail without one wait?

The C++ is saved under a name that says nothing, and checked with no option: no arguments, and no arch
unless `--with-arch` gives that of the kernel.
"""

import argparse
import re
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

from benchmarks.sync_deletions import is_dead
from ptofuzz.checking.files import check_sources
from ptofuzz.checking.results import CheckResult
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.sources import arch_of_file, pto_files, read_case
from ptofuzz.support.stopwatch import cpu_seconds
from ptofuzz.targets.target import Target, split_command
from ptoir.errors import SourceError
from ptoir.parser import read_text
from ptoir.types import Arch

_WAIT = re.compile(r"\bwait_flag\([^;\n]*\)")
_LEAST_PASSING = 0.9


def without_a_wait(cpp: str, random: Random) -> tuple[str, int] | None:
    """Return the C++ without a wait, and its line. It is drawn whether or not any launch reaches it."""
    waits = [each for each in _WAIT.finditer(cpp) if not is_dead(cpp, each.start())]
    if not waits:
        return None
    start, end = random.choice(waits).span()
    return cpp[:start] + cpp[end:], cpp.count("\n", 0, start) + 1


def _cpp_of(harness: Harness, file: Path) -> str:
    """Where the compiler refuses a kernel as written, what it asks for is written out, as `check` does."""
    try:
        case = read_case(file, None, {})
    except SourceError:
        return ""
    if cpp := harness.compiler.compile(case.job).compilation.cpp:
        return cpp
    (trial,) = harness.by_rules().compile([case])
    return trial.compilation.cpp if trial.compilation else ""


def _checked(harness: Harness, cpp: str, arch: Arch | None) -> CheckResult:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "kernel.cpp")).write_text(cpp)
        return check_sources(harness, [file], arch, {})[0]


def _why(result: CheckResult) -> str:
    return result.findings[0].summary if result.findings else result.reason or result.warning


def main() -> int:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("folders", type=Path, nargs="+")
    flags.add_argument("--ptoas")
    flags.add_argument("--kernels", type=int, help="how many to draw; default: all")
    flags.add_argument("--seed", type=int, default=0, help="of the draws")
    flags.add_argument("--with-arch", action="store_true", help="leave no arch to be guessed")
    options = flags.parse_args()
    harness, files = (
        Harness(Target(split_command("--ptoas", options.ptoas))),
        sorted(pto_files(options.folders)),
    )
    files = Random(options.seed).sample(files, min(options.kernels or len(files), len(files)))

    start, statuses, deletions, shares = cpu_seconds(), Counter[str](), Counter[str](), []
    for file in files:
        cpp = _cpp_of(harness, file)
        arch = arch_of_file(read_text(file)) if cpp and options.with_arch else None
        result = _checked(harness, cpp, arch) if cpp else None
        statuses[result.status if result else "not compiled"] += 1
        print(f"{result.status} {file} {_why(result)}" if result else f"not compiled: {file}", flush=True)
        if result is None or result.status != "OK":
            continue
        shares.append(result.executed_share or 0)
        if edit := without_a_wait(cpp, Random(f"{options.seed} {file.name}")):
            after = _checked(harness, edit[0], arch)
            is_caught = any(each.kind == "race" for each in after.findings)
            deletions["caught" if is_caught else f"missed, {after.status}"] += 1
            if not is_caught:
                print(f"    without the wait of line {edit[1]}: {after.status} {_why(after)}", flush=True)

    print(f"\n{statuses['OK']} of {len(files)} kernels pass: {dict(statuses)}")
    if shares:
        print(f"calls executed: median {statistics.median(shares):.0%}, mean {statistics.mean(shares):.1%}")
    print(f"{deletions['caught']} of {deletions.total()} deleted waits are caught: {dict(deletions)}")
    print(f"{cpu_seconds() - start:.0f} CPU-seconds")
    return int(statuses["OK"] < _LEAST_PASSING * len(files) or deletions["caught"] < deletions.total())


if __name__ == "__main__":
    sys.exit(main())
