"""`ptofuzz run`."""

import json
import random
import signal
import sys
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from ptofuzz.campaign.coordinator import Campaign, Settings
from ptofuzz.campaign.summary import summarize
from ptofuzz.checking import pto_files, read_case
from ptofuzz.cli import options
from ptofuzz.cli.progress import progress_display
from ptofuzz.errors import UsageError
from ptofuzz.harness import Case
from ptofuzz.target import Target
from ptofuzz.workers import available_cores
from ptoir.errors import SourceError
from ptoir.types import ARCHS, Arch

_DEFAULT_SECONDS = 60.0


class Engine(StrEnum):
    features = "features"
    atheris = "atheris"


@options.with_target
def run(
    target: Target,
    time: Annotated[str | None, Option(help="How long: 90, 5m, 8h. Default: 60 s.", metavar="TIME")] = None,
    programs: Annotated[int | None, Option(min=1, help="Stop after this many programs.")] = None,
    seed: Annotated[int | None, Option(help="Default: a fresh one, which is printed.")] = None,
    jobs: options.Jobs = None,
    crashes: Annotated[Path, Option(help="Where findings go.")] = Path("crashes"),
    state: Annotated[Path, Option(help="Where the corpus is kept between runs.")] = Path(".ptofuzz"),
    corpus: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Your kernels, to try and mutate.")
    ] = None,
    engine: Annotated[Engine, Option(help="atheris adds edges of the builtin compiler.")] = Engine.features,
    guidance: Annotated[bool, Option(help="Steer by feature coverage.")] = True,
    stop_at_first: Annotated[bool, Option("--stop-at-first", help="Stop once there is a finding.")] = False,
    as_json: options.Json = False,
    arch: Annotated[options.ArchName | None, Option(help="Default: both.", rich_help_panel="Target")] = None,
) -> None:
    """Fuzz a compiler, and keep a reduced reproducer of each bug."""
    only_arch = target.choose_arch(options.arch_of(arch))
    campaign = Campaign(
        Settings(
            target,
            archs=(only_arch,) if only_arch else ARCHS,
            seed=random.randrange(1 << 31) if seed is None else seed,
            jobs=jobs or available_cores(),
            crashes=crashes,
            state=state,
            seconds=options.seconds_of(time) if time is not None else None if programs else _DEFAULT_SECONDS,
            programs=programs,
            stop_at_first=stop_at_first,
            is_guided=guidance,
            uses_atheris=engine == Engine.atheris,
            own_kernels=_own_kernels(corpus, only_arch),
        )
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), progress_display(campaign) as show:
        campaign.run(show)
    summary = summarize(campaign)
    print(json.dumps(summary) if as_json else _in_words(summary))
    if summary["findings"]:
        raise Exit(options.FINDINGS)
    raise Exit(options.ERROR if summary["internal_errors"] else options.CLEAN)


def _own_kernels(paths: list[Path] | None, arch: Arch | None) -> tuple[Case, ...]:
    cases = []
    for file in pto_files(paths or ()):
        try:
            cases.append(read_case(file, arch, {}))
        except SourceError as error:
            print(f"left out of the corpus: {error.located(str(file))}", file=sys.stderr)
    if paths and not cases:
        raise UsageError("no file of --corpus can be used")
    return tuple(cases)


def _in_words(summary: dict[str, Any]) -> str:
    lines = []
    for found in summary["findings"]:
        marks = [f"blame: {found['blame']}", f"{found['ops']} ops", f"seen {found['hits']}x"]
        marks += ["flaky"] * found["flaky"] + ["not fully reduced"] * (not found["reduced"])
        marks += ["already stored"] * (not found["new"])
        lines += [f"{found['kind']} ({', '.join(marks)})", f"  {found['summary']}", f"  {found['path']}"]
    count = len(summary["findings"])
    lines.append(
        f"{summary['programs']} programs in {summary['seconds']:.0f} s, seed {summary['seed']}: "
        f"{summary['valid']} valid and run, {summary['invalid']} invalid, "
        f"{summary['compared_share']:.1%} of outputs compared. {count or 'No'} finding{'s' * (count != 1)}."
    )
    if atheris := summary.get("atheris"):
        lines.append(f"Atheris reached {atheris['edges']} edges in {atheris['executions']} compilations.")
    return "\n".join(lines)
