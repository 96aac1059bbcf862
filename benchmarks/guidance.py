"""The lines of an instrumented ptoas that edge guidance reaches, against feature guidance in equal time."""

import argparse
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ptofuzz.campaign.batch import BatchResult
from ptofuzz.campaign.nightly.policy import Nightly
from ptofuzz.campaign.policy import Settings
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.preflight import check_runtime
from ptofuzz.execute.survey import survey_ops
from ptofuzz.pool.local import available_cores
from ptofuzz.targets.edges import FileLines
from ptofuzz.targets.target import Target
from ptoir.types import ARCHS

GROUPS = {
    "PTO.cpp": r"IR/PTO\.cpp",
    "emitter": r"PTOToEmitC\.cpp",
    "sync": r"(InsertSync|GraphSyncSolver|BufidSync)/|BarrierAllSync|SyncToPipe|RedundantBarrier",
    "planning": r"PlanMemory|OptMemPlan",
    "layout": r"InferPTOLayout",
    "tmp": r"MaterializeImplicitTmp",
    "fusion": r"TileFusion/",
    "rings": r"FrontendPipe|ValidatePipeInit|ReservedBuffers|FixpipeVectorQuant|VerifyTFree",
}
"""Each takes whole `.cpp` files of upstream's `lib/PTO`, even those that no option of ours runs."""


class _Untriaged(Nightly):
    def take_in(self, result: BatchResult) -> None:
        """Drop the failures, so that the time goes to fuzzing however many bugs it meets."""


def campaign(policy: type[Nightly], settings: Settings, crashes: Path | None) -> Nightly:
    """Run from an empty state, and with a copy of these findings."""
    with tempfile.TemporaryDirectory(prefix="ptofuzz-bench-") as folder:
        if crashes:
            shutil.copytree(crashes, Path(folder, "crashes"))
        (run := policy(settings, Path(folder, "crashes"), Path(folder, "state"))).run()
    if not run.campaign.guide.edges.is_instrumented:
        sys.exit("this ptoas writes no profile: docs/reference/targets.md has the flags to build it with")
    if problem := run.checkpoints.why_no_lines:
        sys.exit(problem)
    return run


def by_group(files: Sequence[FileLines]) -> dict[str, list[FileLines]]:
    sources = [each for each in files if each.file.endswith(".cpp")]
    groups = {name: [it for it in sources if re.search(pattern, it.file)] for name, pattern in GROUPS.items()}
    return groups | {"all of these": [each for group in groups.values() for each in group]}


def _share(files: Sequence[FileLines]) -> str:
    reached, lines = sum(each.reached for each in files), sum(each.lines for each in files)
    return f"{reached:6} {reached / max(lines, 1):6.1%}"


def _print_table(seed: int, runs: dict[str, Nightly], *, lists_files: bool) -> None:
    columns = [by_group(run.checkpoints.lines) for run in runs.values()]
    print(f"{f'seed {seed}':40} {'lines':>6}", *(f"{name:>13}" for name in runs))
    for name, files in columns[0].items():
        print(f"{name:40} {sum(it.lines for it in files):6}", *(_share(each[name]) for each in columns))
        for index, file in enumerate(files if lists_files and name in GROUPS else ()):
            shares = (_share([each[name][index]]) for each in columns)
            print(f"  {Path(file.file).name:38} {file.lines:6}", *shares)
    campaigns = [run.campaign for run in runs.values()]
    print(f"{'edges':47}", *(f"{each.guide.edges.counts.edges.size:13}" for each in campaigns))
    print(f"{'programs':47}", *(f"{each.figures.programs:13}" for each in campaigns))
    print(f"{'of them built and run':47}", *(f"{each.figures.valid:13}" for each in campaigns), flush=True)


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--ptoas", required=True, help="an instrumented build")
    flags.add_argument("--seconds", type=float, default=600, help="for each campaign")
    flags.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    flags.add_argument("--jobs", type=int, default=available_cores())
    flags.add_argument("--crashes", type=Path, help="known findings, which then need no reduction")
    flags.add_argument("--no-triage", action="store_true", help="reduce no failure of the fuzzing")
    flags.add_argument("--files", action="store_true", help="list each file below its group")
    options = flags.parse_args()
    target = Target(tuple(shlex.split(options.ptoas)))
    # Both are cached, so the first campaign alone would pay for them.
    check_runtime(target)
    survey_ops(Harness(target), ARCHS, float("inf"))
    policy = _Untriaged if options.no_triage else Nightly
    for seed in options.seeds:
        settings = Settings(target, ARCHS, seed, options.jobs, options.seconds)
        runs = {
            name: campaign(policy, replace(settings, follows_edges=name == "edges"), options.crashes)
            for name in ("features", "edges")
        }
        _print_table(seed, runs, lists_files=options.files)


if __name__ == "__main__":
    main()
