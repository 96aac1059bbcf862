"""`ptofuzz run`."""

import json
import random
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from compiler.results import ToolError
from ptofuzz.campaign.nightly.policy import Nightly
from ptofuzz.campaign.nightly.summary import edges_in_words, summarize
from ptofuzz.campaign.policy import Settings
from ptofuzz.cli import aims, options, signals
from ptofuzz.cli.progress import progress_display
from ptofuzz.execute.omissions import Omissions
from ptofuzz.execute.sources import pto_files
from ptofuzz.pool.local import available_cores
from ptofuzz.store import DEFAULT_FOLDER
from ptofuzz.store.rows import NEWS
from ptofuzz.support.errors import NothingJudged
from ptofuzz.support.ignoring import Ignores
from ptofuzz.support.text import printable
from ptofuzz.targets.configuration import OPTIONS, varied_options
from ptofuzz.targets.target import Target
from ptofuzz.triage.severities import SEE_FINDINGS, Listed, under_headings

_DEFAULT_SECONDS = 60.0
_VARIED_WORDS = {OPTIONS[name].word for name in varied_options()}


class Engine(StrEnum):
    features = "features"
    atheris = "atheris"


@options.with_target
def run(
    target: Target,
    ignores: Ignores,
    time: Annotated[str | None, Option(help="How long: 90, 5m, 8h. Default: 60 s.", metavar="TIME")] = None,
    programs: Annotated[int | None, Option(min=1, help="Stop after this many programs.")] = None,
    seed: Annotated[int | None, Option(help="Default: a fresh one, which is printed.")] = None,
    jobs: options.Jobs = None,
    crashes: Annotated[Path, Option(help="Where findings go.")] = Path("crashes"),
    state: Annotated[Path, Option(help="What is kept between runs; a run resumes from it.")] = DEFAULT_FOLDER,
    scheduler: Annotated[
        str | None, Option(metavar="URL", help="Use the workers of this Dask scheduler, and not --jobs.")
    ] = None,
    ops: aims.Ops = None,
    kinds: aims.Kinds = None,
    corpus: aims.Corpus = None,
    engine: Annotated[Engine, Option(help="atheris adds edges of the builtin compiler.")] = Engine.features,
    guidance: Annotated[bool, Option(help="Steer by feature coverage.")] = True,
    baseline_ptoas: options.BaselinePtoas = None,
    vary: options.Vary = True,
    stop_at_first: Annotated[bool, Option("--stop-at-first", help="Stop once there is a finding.")] = False,
    as_json: options.Json = False,
    arch: Annotated[options.ArchName | None, Option(help="Default: both.", rich_help_panel="Target")] = None,
) -> None:
    """Fuzz a compiler, and keep a reduced reproducer of each bug."""
    old = target.baseline(baseline_ptoas)
    only_arch = options.common_arch(arch, target, old)
    settings = Settings(
        target,
        archs=target.archs(only_arch),
        seed=random.randrange(1 << 31) if seed is None else seed,
        jobs=jobs or available_cores(),
        seconds=options.seconds_of(time) if time is not None else None if programs else _DEFAULT_SECONDS,
        programs=programs,
        stop_at_first=stop_at_first,
        is_guided=guidance,
        varies_options=vary,
        uses_atheris=engine == Engine.atheris,
        scheduler=scheduler,
        old=old,
        ignores=ignores,
        aim=aims.aim_of(ops, kinds),
        kernels=tuple(pto_files(corpus or ())),
    )
    nightly = Nightly(settings, crashes, state)
    campaign = nightly.campaign
    with signals.handled_by(campaign.stop), progress_display(nightly) as show:
        nightly.run(show)
    summary = summarize(nightly)
    print(json.dumps(summary) if as_json else printable(_in_words(summary, campaign.figures.omissions)))
    if any(found["state"] != "ignored" for found in summary["findings"]):
        raise Exit(options.FINDINGS)
    if campaign.stall:
        raise ToolError(f"{campaign.stall}. Check the workers and the compiler.")
    if campaign.figures.omissions.is_everything:
        raise NothingJudged(
            "every valid program was skipped" if summary["programs"] else "no program came back"
        )
    raise Exit(options.ERROR if summary["internal_errors"] else options.CLEAN)


def _listed(found: dict[str, Any]) -> Listed:
    marks = [found["state"], f"blame: {found['blame']}", f"{found['ops']} ops", f"seen {found['hits']}x"]
    marks += ["flaky"] * found["flaky"] + ["not fully reduced"] * (not found["reduced"])
    marks += [f"in {found['pass']}"] * bool(found["pass"])
    marks += [f"with {word}" for word in found["flags"] if word in _VARIED_WORDS]
    details = [f"{found['kind']} ({', '.join(marks)})", found["summary"], found["path"]]
    details += [f"ignored: {found['ignore_reason']}"] * bool(found["ignore_reason"])
    details += [found["ruling"]] * bool(found["ruling"])
    details += [f"also as: {twin}" for twin in found["twins"]]
    lines = [found["title"], *(f"  {detail}" for detail in details)]
    return Listed(found["severity"], found["state"], lines, found["state"] in NEWS)


def _in_words(summary: dict[str, Any], omissions: Omissions) -> str:
    lines = [*under_headings(map(_listed, summary["findings"]), SEE_FINDINGS)]
    for fixed in summary["fixed"]:
        lines += [f"fixed: {fixed['signature']}", f"  {fixed['path']}"]
    count = len(summary["findings"])
    lines.append(
        f"{summary['programs']} programs in {summary['seconds']:.0f} s, seed {summary['seed']}: "
        f"{summary['valid']} valid and run, {summary['invalid']} invalid, "
        f"{summary['compared_share']:.1%} of outputs compared. {count or 'No'} finding{'s' * (count != 1)}."
    )
    lines += [*summary["notes"], *omissions.lines()]
    if left := summary["not_reduced"]:
        lines.append(f"Failures that were neither explained nor reduced, and may be further bugs: {left}")
    if unfinished := summary["unfinished_tasks"]:
        lines.append(f"Tasks that the workers had not ended when the time was up: {unfinished}")
    if left_out := summary["left_out"]:
        lines.append(f"Left out, since the compiler lacks them or fails their probe: {', '.join(left_out)}.")
    if atheris := summary.get("atheris"):
        lines.append(f"Atheris reached {atheris['edges']} edges in {atheris['executions']} compilations.")
    return "\n".join([*lines, *edges_in_words(summary)])
