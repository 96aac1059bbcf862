"""`ptofuzz bisect`."""

import json
import math
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from compiler.runner.cxx import identify
from ptofuzz.cli import options, signals
from ptofuzz.execute.preflight import check_runtime
from ptofuzz.pool.temporary import temporary_folder
from ptofuzz.store import folders
from ptofuzz.store.markdown import one_line
from ptofuzz.store.naming import NAME_HELP, find_finding
from ptofuzz.store.reading import Stored
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.target import Target
from ptofuzz.triage.bisection.bisection import Bisection, Outcome, WrongEnds
from ptofuzz.triage.bisection.building import Builder
from ptofuzz.triage.bisection.journal import workspace_for
from ptofuzz.triage.bisection.judging import Judge
from ptofuzz.triage.bisection.repository import Repository, leave_callers_repository
from ptofuzz.triage.bisection.work_tree import WorkTree


@options.with_target
def bisect(
    target: Target,
    name: Annotated[str, Argument(metavar="FINDING", help=NAME_HELP)],
    repo: Annotated[Path, Option(metavar="DIR", help="The compiler's git repository, which is only read.")],
    good: Annotated[str, Option(metavar="REV", help="A commit without the bug.")],
    bad: Annotated[
        str, Option(metavar="REV", help="A commit with it. If it is the older, the fix is found.")
    ],
    build: Annotated[str, Option(metavar="COMMAND", help="A shell command that builds a checkout.")],
    crashes: Annotated[Path, Option(help="Where the findings are.")] = Path("crashes"),
    as_json: options.Json = False,
) -> None:
    """Find the commit that brought or fixed a bug. --build and --ptoas run in a checkout of its own."""
    stored = find_finding(name, crashes)
    claim, target = stored.claim(), _suited(target, stored)
    leave_callers_repository()
    source = Repository.at(repo)
    good, bad = _commit(source, "--good", good), _commit(source, "--bad", bad)
    if good == bad:
        raise UsageError(f"--good and --bad are the same commit, {good[:12]}")
    files = [stored.folder / each for each in (folders.REPRO, folders.INPUTS)]
    finding = [
        stored.record.symptom,
        stored.record.arch,
        *(each.read_bytes() for each in files if each.exists()),
    ]
    arguments = source.git_folder, good, bad, build, target, finding
    # The temporary folder comes first: it ends the build that a killed bisection has left running.
    with temporary_folder(), workspace_for(arguments) as workspace:
        tree = WorkTree(workspace.tree, source)
        builder, judge = Builder(workspace, tree, build, target), Judge(target, claim, stored.record)
        bisection = Bisection(workspace, tree, builder, judge, good, bad, _say)
        try:
            with signals.breaking_off(math.inf):
                if known := len(bisection.verdicts):
                    _say(f"resuming, with {known} commit{'s' * (known > 1)} judged")
                _say(f"working in {workspace.tree}; builds write to {workspace.logs}")
                outcome = bisection.run()
        except signals.BrokenOff:
            raise UsageError("stopped. The same command goes on from here") from None
        except WrongEnds:
            workspace.finish()
            raise
        facts = _facts(stored, bisection, outcome)
        if facts["commit"] and not outcome.is_fix:
            facts["recorded"] = _record(stored, facts["commit"])
        print(json.dumps(facts) if as_json else _in_words(facts), flush=True)
        workspace.finish()
    raise Exit(options.CLEAN if facts["commit"] else options.ERROR)


def _suited(target: Target, stored: Stored) -> Target:
    """Return the target, checked before the first build, with our own tools found from any folder."""
    record = stored.record
    if not target.ptoas:
        raise UsageError("bisect needs --ptoas: the command that runs what --build makes")
    if lack := target.lack(record.compiler, record.runtime):
        raise UsageError(f"{stored.folder} was {lack}")
    target.choose_arch(record.arch)
    pto_isa = target.pto_isa.absolute() if target.pto_isa and record.runtime == "simulator" else None
    target = replace(target, pto_isa=pto_isa)
    identify(target.cxx)  # It keeps the full path.
    if record.kind != "verifier-escape":  # An invalid program never reaches g++.
        check_runtime(target)
    return target


def _commit(source: Repository, option: str, revision: str) -> str:
    if commit := source.commit_named(revision):
        return commit
    raise UsageError(f"{option}: there is no commit '{revision}' in {source.top or source.git_folder}")


def _record(stored: Stored, commit: str) -> bool:
    """A folder that has gone or cannot be written must not cost the answer."""
    try:
        folders.record_commit(stored.folder, stored.record, commit)
    except (OSError, ValueError, TypeError) as error:
        _say(f"the commit is not recorded in {stored.folder}: {error}")
        return False
    return True


def _facts(stored: Stored, bisection: Bisection, outcome: Outcome) -> dict[str, Any]:
    commit = outcome.commits[0] if len(outcome.commits) == 1 else None
    return stored.record.as_json() | {
        "path": str(stored.folder),
        "commit": commit,
        "subject": bisection.subject(commit) if commit else None,
        "change": "fixed" if outcome.is_fix else "brought",
        "recorded": False,
        "candidates": [{"commit": each, "subject": bisection.subject(each)} for each in outcome.commits],
        "steps": [
            {"commit": each, "status": verdict.answer, "detail": verdict.detail, "log": verdict.log}
            for each, verdict in bisection.verdicts.items()
        ],
    }


def _in_words(facts: dict[str, Any]) -> str:
    if facts["commit"]:
        lines = [f"{facts['commit']} {facts['change']} the bug: {facts['subject']}"]
        lines += [f"recorded in {Path(facts['path'], folders.RECORD)}"] * facts["recorded"]
        return "\n".join(map(one_line, lines))
    count = len(facts["candidates"])
    lines = [f"Skipped commits leave no single answer. One of these {count} {facts['change']} the bug:"]
    skips = {step["commit"]: step for step in facts["steps"] if step["status"] == "skipped"}
    for each in facts["candidates"]:
        lines.append(one_line(f"{each['commit']} {each['subject']}"))
        if step := skips.get(each["commit"]):
            log = f"; see {step['log']}" if step["log"] else ""
            lines.append("  " + one_line(f"skipped: {step['detail']}{log}"))
    return "\n".join(lines)


def _say(text: str) -> None:
    indent = "  " * text.startswith(" ")
    print(indent + one_line(text.strip()), file=sys.stderr, flush=True)
