"""Regressions in a real ptoas: whether the default gate catches each, and how soon.

Plant the faults of `regressions.tsv` in builds of your own. In --ptoas, `{number}` stands for a fault.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

_FAULTS = Path(__file__).with_suffix(".tsv")
_MOST_SECONDS = 300


def gate(new: str, old: str, seed: int) -> dict[str, Any]:
    """Run the default gate with no findings and no corpus, and return its JSON with the time that it took."""
    command = [sys.executable, "-m", "ptofuzz", "gate", "--json", f"--seed={seed}"]
    with tempfile.TemporaryDirectory(prefix="ptofuzz-bench-") as folder:
        started = time.monotonic()
        ended = subprocess.run(
            [*command, "--ptoas", new, "--baseline-ptoas", old],
            cwd=folder,
            capture_output=True,
            text=True,
        )
    if ended.returncode not in (0, 1):
        sys.exit(ended.stderr)
    return dict(json.loads(ended.stdout), seconds=time.monotonic() - started)


def _line(name: str, result: dict[str, Any]) -> str:
    verdict = "passes" if result["passed"] else "fails"
    found = [each["signature"] for each in result["findings"]] or [
        it["info"] for it in result["newly_failing"]
    ]
    counts = (
        f"{result['programs']} programs, {result['differed']} differ, {len(result['newly_failing'])} fail"
    )
    return f"{name}: {verdict} in {result['seconds']:.0f} s; {counts}; {''.join(found[:1])[:100]}"


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--ptoas", help="NEW, with an absolute path. Without it, NEW is OLD")
    flags.add_argument("--baseline-ptoas", required=True, help="OLD, with an absolute path")
    flags.add_argument("--only", nargs="+", metavar="NUMBER")
    flags.add_argument("--seeds", nargs="+", type=int, default=[1])
    options = flags.parse_args()
    with _FAULTS.open(encoding="utf-8") as file:
        rows = [*csv.DictReader(file, delimiter="\t")]
    builds = {
        f"{row['number']} ({row['part']})": options.ptoas.replace("{number}", row["number"])
        for row in rows
        if options.ptoas and row["number"] in (options.only or [row["number"]])
    }
    results = []
    for seed in options.seeds:
        for name, new in (builds or {f"OLD, seed {seed}": options.baseline_ptoas}).items():
            results.append(gate(new, options.baseline_ptoas, seed))
            print(_line(name, results[-1]), flush=True)
    in_time = sum(not each["passed"] and each["seconds"] <= _MOST_SECONDS for each in results)
    print(f"{sum(each['passed'] for each in results)} of {len(results)} pass, and {in_time} fail in time")


if __name__ == "__main__":
    main()
