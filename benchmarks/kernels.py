"""`ptofuzz check` on real kernels: how many match, how much is compared, and the rest by cause."""

import argparse
import re
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

from ptofuzz.checking.folders import check_files
from ptofuzz.checking.results import CheckResult
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.sources import pto_files
from ptofuzz.pool.local import available_cores
from ptofuzz.support.stopwatch import cpu_seconds
from ptofuzz.targets.target import Target, split_command

_GOOD_SHARE = 0.9


def distinct(files: list[Path]) -> list[Path]:
    """Upstream keeps copies of a kernel that differ only in comments and spacing."""
    first: dict[bytes, Path] = {}
    for file in files:
        first.setdefault(re.sub(rb"//.*|\s", b"", file.read_bytes()), file)
    return list(first.values())


def cause(result: CheckResult) -> str:
    """Empty for a kernel that is valid and matches. Without names and numbers, so that like causes meet."""
    if result.findings:
        return f"{result.findings[0].kind} (blame: {result.findings[0].blame})"
    if result.program == "valid" and result.status == "OK":
        return ""
    reason = re.sub(r"^[:\d]*\s*", "", result.reason.removeprefix(result.file))
    reason = re.sub(r"@\w+", "the kernel", re.sub(r" at line \d+|: \w+ is !pto.*", "", reason))
    return f"{result.program}: {reason}"


def main() -> int:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("folders", type=Path, nargs="+")
    flags.add_argument("--ptoas")
    flags.add_argument("--jobs", type=int, default=available_cores())
    options = flags.parse_args()
    files = distinct(pto_files(options.folders))
    harness = Harness(Target(split_command("--ptoas", options.ptoas)))

    start, start_cpu = time.monotonic(), cpu_seconds()
    by_cause = defaultdict(list)
    for number, result in enumerate(check_files(harness, files, None, {}, options.jobs), 1):
        print(f"{number}/{len(files)} {result.status} {result.file} {result.warning}", file=sys.stderr)
        by_cause[cause(result)].append(result)
    seconds, cpu = time.monotonic() - start, cpu_seconds() - start_cpu

    matched = by_cause.pop("", [])
    print(f"{len(matched)} of {len(files)} kernels are valid and match")
    print(f"{seconds:.0f} s with {options.jobs} jobs; {cpu:.0f} CPU-seconds")
    shares = {
        "outputs compared": [each.compared_share or 0 for each in matched],
        "ops executed": [each.executed_share or 0 for each in matched],
    }
    for name, each in shares.items() if matched else ():
        good = sum(share >= _GOOD_SHARE for share in each)
        print(
            f"{name}: median {statistics.median(each):.1%}, mean {statistics.mean(each):.1%}, "
            f"{_GOOD_SHARE:.0%} or more in {good} kernels"
        )
    for result in matched:
        if result.warning:
            by_cause[f"valid and matching, but {result.warning}"].append(result)
    for name, results in sorted(by_cause.items(), key=lambda item: -len(item[1])):
        print(f"\n{len(results)}  {name}", *(f"    {each.file}" for each in results), sep="\n")
    return int(any(each.findings or each.is_error for results in by_cause.values() for each in results))


if __name__ == "__main__":
    sys.exit(main())
