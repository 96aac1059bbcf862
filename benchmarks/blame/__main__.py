"""Sabotage one statement of a compiler's C++: does `ptofuzz compare` blame the compiler, at the right op?

The controls are outputs changed by hand, for which it must blame neither the kernel nor the compiler.
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.blame.asking import ask, write_files
from benchmarks.blame.cases import CONTROLS, BoardCase, controls, sabotaged
from benchmarks.blame.kernels import sound_kernels
from ptofuzz.execute.harness import Harness
from ptofuzz.targets.target import Target, split_command

_GOOD_SHARE = 0.9


def score(cases: Sequence[BoardCase], keep: Path | None) -> int:
    """Print each miss and a table by kind, and return how many cases are right."""
    drawn, blamed, right = Counter[str](), Counter[str](), Counter[str]()
    for number, case in enumerate(cases):
        drawn[case.kind] += 1
        name = f"{case.kind}-{drawn[case.kind]}"
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, name)
            report = ask(write_files(case, folder, prefers_raw=number % 2 == 0))
            blamed[case.kind] += report.get("blame") == ("compiler" if case.answers else "neither")
            right[case.kind] += case.is_right(report)
            if not case.is_right(report):
                miss = _miss(case, report)
                print(f"{name}: {miss}", flush=True)
                if keep:
                    (folder / "miss.txt").write_text(f"{miss}\n{json.dumps(report, indent=2)}\n")
                    shutil.copytree(folder, keep / name)
    print(f"\n{'':20}{'cases':>7}{'party':>7}{'right':>7}")
    for kind in drawn:
        print(f"{kind:20}{drawn[kind]:7}{blamed[kind]:7}{right[kind]:7}")
    print(f"{'all':20}{drawn.total():7}{blamed.total():7}{right.total():7}\n", flush=True)
    return right.total()


def _miss(case: BoardCase, report: Mapping[str, Any]) -> str:
    wanted = " or ".join(f"{name} on line {line}" for name, line in sorted(case.answers)) or "neither"
    got = report.get("error") or json.dumps({key: report.get(key) for key in ("legal", "blame", "op")})
    edits = "".join(
        f"\n    line {at + 1} of sound.cpp: {new or 'dropped'}" for at, new in case.changes.items()
    )
    return f"{case.kernel.name}{edits}\n    wanted {wanted}\n    got {got}"


def main() -> int:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("folders", type=Path, nargs="*", help="of further kernels; small ones are drawn")
    flags.add_argument("--ptoas")
    flags.add_argument("--seed", type=int, default=1)
    flags.add_argument("--cases", type=int, default=50)
    flags.add_argument("--controls", type=int, default=3, help="of each of their five kinds")
    flags.add_argument("--keep", type=Path, help="a new folder for the files of each miss")
    options = flags.parse_args()
    if options.keep and options.keep.exists():
        flags.error(f"{options.keep} exists already")
    harness = Harness(Target(split_command("--ptoas", options.ptoas)))
    kernels = sound_kernels(harness, options.folders, options.seed)
    cases = sabotaged(harness.runner, kernels, options.cases, Random(options.seed))
    others = controls(harness.runner, kernels, options.controls, Random(options.seed))

    traits = Counter(trait for case in cases for trait in case.kernel.traits)
    print(f"{len(cases)} of {options.cases} cases drawn, from {len({case.kernel for case in cases})} kernels")
    print(", ".join(f"{trait}: {number}" for trait, number in traits.items()))
    print(f"{sum(len(case.answers) == 1 for case in cases)} have only one answer that counts\n", flush=True)
    right, held = score(cases, options.keep), score(others, options.keep)
    wanted = options.controls * len(CONTROLS)
    print(f"{right} of {len(cases)} cases blame the compiler at the right op")
    print(f"{held} of {len(others)} controls blame neither ({wanted} were asked for)")
    return int(right < _GOOD_SHARE * options.cases or held < wanted)


if __name__ == "__main__":
    sys.exit(main())
