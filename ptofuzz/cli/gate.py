"""`ptofuzz gate`."""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from ptofuzz.campaign.policy import Settings
from ptofuzz.cli import aims, options, signals
from ptofuzz.execute.sources import pto_files
from ptofuzz.gate.policy import PROGRAMS, PROGRAMS_WITH_OLD, Folders, Gate
from ptofuzz.gate.result import Result
from ptofuzz.gate.summary import as_json, in_markdown, in_words
from ptofuzz.pool.local import available_cores
from ptofuzz.publish.tables import write_junit, write_tsv
from ptofuzz.store import DEFAULT_FOLDER
from ptofuzz.store.folders import RECORD, prepare
from ptofuzz.support.errors import NothingJudged, UsageError
from ptofuzz.support.ignoring import Ignores
from ptofuzz.support.text import printable
from ptofuzz.targets.target import Target

_BASELINE = Path("gate")
_PROGRAMS_HELP = f"How many programs to fuzz. Default: {PROGRAMS}, or up to {PROGRAMS_WITH_OLD} with OLD."


@options.with_target
def gate(
    target: Target,
    ignores: Ignores,
    baseline_ptoas: options.BaselinePtoas = None,
    programs: Annotated[int | None, Option(min=1, help=_PROGRAMS_HELP)] = None,
    time: Annotated[
        str | None,
        Option(
            metavar="TIME", help="Fuzz for this long, such as 90 or 5m, and not the same programs each time."
        ),
    ] = None,
    seed: Annotated[int, Option(help="Which programs those are.")] = 1,
    jobs: options.Jobs = None,
    baseline: Annotated[Path, Option(metavar="DIR", help="Holds baseline.json and corpus/.")] = _BASELINE,
    update_baseline: Annotated[
        bool, Option("--update-baseline", help="Accept the coverage and the fixed findings as they are.")
    ] = False,
    renew_corpus: Annotated[
        bool, Option("--renew-corpus", help="Choose the corpus afresh, then update the baseline.")
    ] = False,
    crashes: Annotated[Path, Option(help="The known findings; only read.")] = Path("crashes"),
    state: Annotated[Path, Option(help="Says which are ignored or fixed; only read.")] = DEFAULT_FOLDER,
    output: Annotated[
        Path, Option("-o", "--output", metavar="DIR", help="For junit.xml, results.tsv and new-findings/.")
    ] = Path("gate-results"),
    ops: aims.Ops = None,
    kinds: aims.Kinds = None,
    corpus: aims.Corpus = None,
    vary: options.Vary = True,
    stop_at_first: Annotated[bool, Option("--stop-at-first", help="Stop once the gate has failed.")] = False,
    json_wanted: options.Json = False,
    arch: Annotated[options.ArchName | None, Option(help="Default: both.", rich_help_panel="Target")] = None,
) -> None:
    """Replay and fuzz, alike for the same builds. Fails on a new finding, a regression or lost coverage."""
    updates = update_baseline or renew_corpus
    seconds = None if time is None else options.seconds_of(time)
    old = target.baseline(baseline_ptoas)
    only_arch = options.common_arch(arch, target, old)
    if old and updates:
        raise UsageError("with --baseline-ptoas, OLD is the baseline: there is none to update")
    if baseline.is_file() or not (baseline.exists() or baseline == _BASELINE or updates):
        raise UsageError(f"--baseline takes the folder that holds baseline.json, and {baseline} is no folder")
    junit, tsv, new_findings = output / "junit.xml", output / "results.tsv", output / "new-findings"
    if new_findings.resolve() in (crashes.resolve(), *crashes.resolve().parents):
        raise UsageError(f"the gate empties {new_findings}, so --crashes cannot be there")
    settings = Settings(
        target,
        target.archs(only_arch),
        seed,
        jobs or available_cores(),
        seconds=seconds,
        programs=programs,
        stop_at_first=stop_at_first,
        varies_options=vary,
        old=old,
        ignores=ignores,
        aim=aims.aim_of(ops, kinds),
        kernels=tuple(pto_files(corpus or ())),
    )
    if "nondeterminism" in settings.aim.kinds:
        raise UsageError(
            "--kinds: C++ that varies would fail a gate by chance, so aim `run` at nondeterminism"
        )
    prepare(output)
    # What an earlier gate left would pass for this one's.
    for path in (junit, tsv):
        path.unlink(missing_ok=True)
    for record in new_findings.glob(f"*/{RECORD}"):
        shutil.rmtree(record.parent)
    folders = Folders(baseline, crashes, state, new_findings)
    policy = Gate(settings, folders, _say, updates=updates, renews=renew_corpus)
    result = policy.result
    try:
        with signals.handled_by(policy.campaign.stop):
            policy.run()
    except BaseException:
        if result.omissions.judged:
            _deliver(result, junit, tsv, json_wanted)
        raise
    _deliver(result, junit, tsv, json_wanted)
    if result.omissions.is_everything and not (result.has_failed or result.is_stopped):
        raise NothingJudged("OLD passes no valid program" if old else "every valid program was skipped")
    raise Exit(
        options.CLEAN if result.has_passed else options.FINDINGS if result.has_failed else options.ERROR
    )


def _deliver(result: Result, junit: Path, tsv: Path, json_wanted: bool) -> None:
    write_junit(junit, "ptofuzz gate", result.rows)
    write_tsv(tsv, result.rows)
    if step_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(step_summary).open("a", encoding="utf-8") as file:
            file.write(in_markdown(result))
    print(json.dumps(as_json(result)) if json_wanted else printable(in_words(result)))


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr)
