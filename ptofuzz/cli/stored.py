"""`ptofuzz reduce` and `ptofuzz replay`."""

import json
import sys
import time as clock
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from msgspec import to_builtins
from typer import Argument, Exit, Option

from ptofuzz.campaign.retest import retest
from ptofuzz.cli import options, signals
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.sources import read_case, with_repeats
from ptofuzz.reduce import Budget
from ptofuzz.store import DEFAULT_FOLDER, State
from ptofuzz.store import folders as store
from ptofuzz.store.markdown import one_line
from ptofuzz.store.reading import Stored, read_record, stored_findings
from ptofuzz.support.errors import NothingJudged, UsageError
from ptofuzz.support.ignoring import Ignores
from ptofuzz.support.text import printable
from ptofuzz.targets.target import Target
from ptofuzz.triage.record import Triaged
from ptofuzz.triage.severities import Listed, gravity, under_headings
from ptofuzz.triage.steps import Triage
from ptoir.errors import SourceError
from ptoir.query import count_pto_ops

_CONFIRMING_SHARE, _MOST_CONFIRMING_SECONDS = 1 / 5, 20.0
"""The end of a reduction's time is kept for blame, reruns and neighbours."""
_LEAST_SECONDS, _LEAST_SIMULATOR_SECONDS = 5.0, 60.0
"""A shorter --time cuts the search, and still leaves this for running the program as it is."""


@options.with_target
def reduce(
    target: Target,
    file: Annotated[Path, Argument(help="A .pto file on which the target fails.")],
    output: Annotated[Path | None, Option("-o", "--output", help="Default: standard output.")] = None,
    crashes: Annotated[Path | None, Option(help="Also keep it there as a finding, with its inputs.")] = None,
    time: Annotated[str, Option(help="The limit on it all; the best so far is kept.", metavar="TIME")] = "2m",
    arg: options.Args = None,
    inputs: options.Inputs = None,
    as_json: options.Json = False,
    arch: options.ArchOption = None,
) -> None:
    """Minimize one failing file. Exits with 1 if it fails, and with 0 if there is nothing to reduce."""
    seconds = options.seconds_of(time)
    harness = Harness(target)
    if crashes:
        store.prepare(crashes)
    if output:
        # Before the work, which a missing folder would otherwise lose.
        output.parent.mkdir(parents=True, exist_ok=True)
    started, work, ending = clock.monotonic(), None, "the time ran out"
    deadline = started + seconds - min(seconds * _CONFIRMING_SHARE, _MOST_CONFIRMING_SECONDS)
    limit = max(seconds, _LEAST_SIMULATOR_SECONDS if target.pto_isa else _LEAST_SECONDS)
    try:
        with signals.breaking_off(limit):
            case = read_case(file, target.choose_arch(options.arch_of(arch)), options.given_of(inputs, arg))
            (trial,) = harness.run([with_repeats(case, harness.compiler)])
            if not trial.was_judged:
                raise NothingJudged(
                    f"{file}: {trial.skipped or trial.judgement.reason or 'it has no kernel'}"
                )
            if trial.finding is None:
                _say(f"{file}: {trial.judgement.verdict}, and no finding: there is nothing to reduce")
                raise Exit(options.CLEAN)
            work = Triage(harness, trial)
            if clock.monotonic() >= deadline:
                ending = f"one run of it took {clock.monotonic() - started:.1f} s; give a longer --time"
            work.run(Budget(deadline))
    except SourceError as error:
        raise UsageError(error.located(str(file))) from None
    except signals.BrokenOff as stop:
        ending = ending if stop.is_out_of_time else "it was stopped"
        if work is None:
            too_slow = f"one run of it takes over {limit:g} s; give a longer --time"
            cause = too_slow if stop.is_out_of_time else "it was stopped in its first run"
            raise UsageError(f"{file} is not reduced, nor known to fail: {cause}") from None
    except Exception:
        ending = "an error ended it"
        raise
    finally:
        if work:
            _deliver(work.triaged(), count_pto_ops(case.module), ending, output, crashes, as_json)
    raise Exit(options.FINDINGS)


def _deliver(
    triaged: Triaged, ops: int, ending: str, output: Path | None, crashes: Path | None, as_json: bool
) -> None:
    """Write a reduction's result. Files come first, since Ctrl-C also ends the reader of a pipe."""
    record = triaged.record
    is_written, kept = False, None
    try:
        if output:
            is_written = bool(output.write_text(triaged.repro, encoding="utf-8"))
        if crashes:
            stored = [each.record for each in stored_findings(crashes)]
            triaged = triaged.apart_from((), stored)
            kept, record = store.store(crashes, triaged)[0], triaged.record
    finally:
        _say(record.title)
        # A simpler program may be longer, as when a load takes the place of a rare op.
        _say(
            f"{record.signature}: {ops} ops {'simplified' if record.ops > ops else 'reduced'} to {record.ops}"
        )
        if not record.reduced:
            _say(f"not fully reduced: {ending}")
        if kept:
            _say(f"kept in {kept}")
        if as_json or not is_written:
            print(
                json.dumps(to_builtins(record) | record.as_json() | {"repro": triaged.repro})
                if as_json
                else triaged.repro.rstrip()
            )


def _say(text: str) -> None:
    print(one_line(text), file=sys.stderr)


@options.with_target
def replay(
    target: Target,
    ignores: Ignores,
    crashes: Annotated[Path, Argument(help="A folder of findings, or one finding.")] = Path("crashes"),
    state: Annotated[
        Path | None,
        Option(help=f"Record there what is fixed or back. Default: {DEFAULT_FOLDER}, if it exists."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Run stored findings again, on the target given here, and say which still fail."""
    folders = sorted(store.finding_folders(crashes), key=_rank)
    results: list[dict[str, Any]] = []
    is_recorded = state is not None or DEFAULT_FOLDER.is_dir()
    with State.open(state or DEFAULT_FOLDER, ignores) if is_recorded else State.empty(ignores) as memory:
        harness = Harness(target)

        def replayed() -> Iterator[Listed]:
            """Print those that need no heading, and yield the others."""
            for folder in folders:
                results.append(facts := _replayed(harness, folder, memory, is_recorded=is_recorded))
                lines = [json.dumps(facts)] if as_json else _in_words(facts, is_recorded=is_recorded)
                if as_json or facts["status"] == "unreadable":
                    print(printable("\n".join(lines)), flush=True)
                else:
                    yield Listed(facts["severity"], facts["status"], lines, facts["status"] != "fails")

        for line in under_headings(replayed(), "--json lists them"):
            print(printable(line), flush=True)
    counts = Counter(facts["status"] for facts in results)
    if not as_json:
        print(
            ", ".join(f"{count} {status}" for status, count in counts.items()) or f"No findings in {crashes}."
        )
    if counts.keys() == {"skipped"}:
        raise NothingJudged("every finding was skipped")
    still_fails = any(each["status"].startswith("fails") and each["state"] != "ignored" for each in results)
    raise Exit(options.ERROR if counts["unreadable"] else options.FINDINGS if still_fails else options.CLEAN)


def _rank(folder: Path) -> tuple[int, ...]:
    """The gravest first, after those that cannot be read."""
    try:
        return gravity(read_record(folder))
    except UsageError:
        return ()


def _in_words(facts: dict[str, Any], *, is_recorded: bool) -> list[str]:
    mark = f" ({facts['state']})" if is_recorded and facts["signature"] else ""
    mark = f" (ignored: {facts['ignore_reason']})" if facts["ignore_reason"] else mark
    details = filter(None, (facts.get("title"), facts["detail"]))
    return [f"{facts['status']:10} {facts['path']}{mark}", *(f"{'':10} {detail}" for detail in details)]


def _replayed(harness: Harness, folder: Path, state: State, *, is_recorded: bool) -> dict[str, Any]:
    facts: dict[str, Any] = {
        "path": str(folder),
        "status": "unreadable",
        "id": "",
        "signature": "",
        "kind": "",
    }
    facts |= {"state": "known", "ignore_reason": None}
    try:
        record = read_record(folder)
        standing = state.standing(record.signature) if is_recorded else None
        result = retest(harness, Stored(folder, record).claim(), record, standing)
    except UsageError as error:
        return facts | {"detail": str(error)}
    if result.proof == "fails":
        state.saw(record.signature, compiler=result.compiler)
    elif result.proof == "fixed":
        state.mark_fixed(record.signature, result.compiler)
    elif result.proof == "intended":
        state.mark_intended(record.signature)
    after = state.standing_of(record)
    facts |= {"state": after.status, "ignore_reason": after.ignore_reason}
    return facts | record.as_json() | {"status": result.answer, "detail": result.detail}
