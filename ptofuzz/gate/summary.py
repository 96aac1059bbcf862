"""A gate's result as JSON, for a terminal, and as a GitHub step summary."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from ptofuzz.gate.result import Result
from ptofuzz.gate.stored import Bug
from ptofuzz.store.markdown import Markdown, one_line
from ptofuzz.support.rows import STATUSES, Status, tally
from ptofuzz.triage.severities import FOLDED, HEADINGS, Listed, gravity, under_headings

_LISTED, _SORTS = 30, 5
# GitHub refuses a summary of over 1 MiB.
_MARKDOWN = Markdown(limit=100 * _LISTED)


def as_json(result: Result) -> dict[str, Any]:
    summary = {
        "passed": result.has_passed,
        "seed": result.seed,
        "programs": result.programs,
        "digest": result.digest,
        "counts": tally([row.status for row in result.rows]),
        "findings": [_finding(bug) for bug in _gravest_first(result)],
        "flaky": result.flaky,
        "features": result.covered,
        "lost": result.lost,
        "notes": [*result.notes, *_reach(result)],
        "stopped": result.is_stopped,
        **result.omissions.as_json(),
    }
    if compared := result.comparison:
        summary |= {"new": compared.new, "old": compared.old}
        summary |= {"differed": compared.differed, "differences": compared.differences}
        for key, programs in ("newly_failing", compared.newly_failing), ("newly_fixed", compared.newly_fixed):
            summary[key] = [{"name": name, "info": info} for name, info in programs]
    return summary


def _finding(bug: Bug) -> dict[str, Any]:
    standing = {"state": bug.standing, "ignore_reason": bug.ignore_reason}
    return bug.record.as_json() | standing | {"path": str(bug.path), "hits": bug.hits}


def _gravest_first(result: Result) -> list[Bug]:
    """Those that fail the gate come before all that are known."""
    return sorted(result.bugs, key=lambda bug: (not bug.fails_the_gate, gravity(bug.record)))


def _listed(bug: Bug) -> Listed:
    lines = [f"{one_line(bug.heading)}: {bug.record.title} (seen {bug.hits}x)"]
    if bug.fails_the_gate:
        lines += [f"  {one_line(each)}" for each in (bug.record.signature, bug.record.summary, bug.path)]
    return Listed(bug.record.severity, bug.standing, lines, bug.fails_the_gate)


def _table(bugs: Sequence[Bug]) -> str:
    rows = [
        [bug.heading, bug.record.severity, bug.record.title, bug.record.signature, bug.path] for bug in bugs
    ]
    return _MARKDOWN.table(["Finding", "Severity", "Title", "Signature", "Folder"], rows)


def _lists(result: Result) -> dict[str, Sequence[str]]:
    """Each under its heading."""
    lists: dict[str, Sequence[str]] = {}
    if compared := result.comparison:
        lists["Newly failing"] = [f"{name}: {info}" for name, info in compared.newly_failing]
        lists["Newly fixed"] = [f"{name}: {info}" for name, info in compared.newly_fixed]
    optional = {"Coverage lost": result.lost, "Flaky, so not held against it": result.flaky}
    lists |= {heading: lines for heading, lines in optional.items() if lines}
    return {
        f"{heading}: {len(lines)}": [*map(one_line, lines[:_LISTED])]
        + [f"and {len(lines) - _LISTED} more"] * (len(lines) > _LISTED)
        for heading, lines in lists.items()
    }


def _counts(result: Result) -> dict[str, Mapping[Status, int]]:
    if compared := result.comparison:
        return {"NEW": compared.new, "OLD": compared.old}
    stages = dict.fromkeys(row.stage for row in result.rows)
    return {stage: tally([row.status for row in result.rows if row.stage == stage]) for stage in stages}


def _verdict(result: Result) -> str:
    if result.has_passed or result.has_failed:
        return f"The gate {'passed' if result.has_passed else 'failed'}"
    return f"The gate {'was stopped' if result.is_stopped else 'judged nothing'}"


def _reach(result: Result) -> list[str]:
    """Say how much of the change the gate has seen."""
    if not (compared := result.comparison):
        return []
    commonest = ", ".join(f"{name} ({count})" for name, count in [*compared.differences.items()][:_SORTS])
    count = f"{compared.differed} of {compared.compared} programs differed between NEW and OLD"
    untested = "The change was not tested, beyond showing that it leaves these programs alone."
    varied = f"{compared.varied} programs differed only now and then, or only in a call that they shared."
    return [
        f"{count}: {commonest}." if commonest else f"{count}. {untested}",
        *[varied] * bool(compared.varied),
    ]


def _advice(result: Result) -> list[str]:
    advice = [*result.omissions.lines(), *result.notes, *_reach(result)]
    if result.lost:
        advice.append("If the loss of coverage is meant, accept it with --update-baseline.")
    if not result.comparison and any(bug.standing == "new" for bug in result.bugs):
        advice.append("To live with a new finding, move its folder into the crashes folder and commit it.")
    if not result.comparison and any(bug.standing == "regression" for bug in result.bugs):
        advice.append("To live with a regression, accept it with --update-baseline.")
    return advice


def in_words(result: Result) -> str:
    lines: list[str] = []
    for _, bugs in groupby(_gravest_first(result), lambda bug: bug.fails_the_gate):
        lines += under_headings(map(_listed, bugs), "--json lists them")
    for heading, listed in _lists(result).items():
        lines += [heading, *(f"  {line}" for line in listed)]
    for name, counts in _counts(result).items():
        lines.append(f"{name:9}" + "  ".join(f"{status}={count}" for status, count in counts.items()))
    covered = "" if result.covered is None else f"; the corpus covers {result.covered} features"
    last = f"{_verdict(result)}: {result.programs} programs from seed {result.seed}{covered}."
    return "\n".join([*lines, *_advice(result), last])


def in_markdown(result: Result) -> str:
    counts = [[name, *counts.values()] for name, counts in _counts(result).items()]
    parts = [f"## ptofuzz: {_verdict(result).lower()}", _MARKDOWN.table(["", *STATUSES], counts)]
    bugs = _gravest_first(result)
    if graver := [bug for bug in bugs if bug.record.severity != FOLDED]:
        parts.append(_table(graver))
    if checks := [bug for bug in bugs if bug.record.severity == FOLDED]:
        opened = " open" * checks[0].fails_the_gate
        parts += [f"<details{opened}><summary>{HEADINGS[FOLDED]}: {len(checks)}</summary>"]
        parts += [_table(checks), "</details>"]
    for heading, listed in _lists(result).items():
        parts += [f"### {heading}", *([_MARKDOWN.block("\n".join(listed))] if listed else [])]
    if advice := _advice(result):
        parts.append(_MARKDOWN.block("\n".join(advice)))
    return "\n\n".join(parts) + "\n"
