"""How a check of several files ends: the failures by cause, and the counts."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import get_args

from oracles.kinds import Severity
from ptofuzz.checking.files import MEANS_LITTLE
from ptofuzz.checking.results import Change, CheckResult, ReportedFinding
from ptofuzz.checking.wording import one_line, percent
from ptofuzz.support.rows import STATUSES

_LISTED = 10
"""Of a group's files. Each names its cause where it is printed."""
_CHANGES: dict[Change, str] = {
    "broken": "broken",
    "fixed": "fixed",
    "fails-too": "failing with both",
    "passes": "changed and passing",
    "not-compared": "not compared",
    "same-cpp": "with the same C++, and so not checked",
}

_Failure = tuple[str, ReportedFinding]
"""With its file."""


def totals(results: Sequence[CheckResult]) -> Iterator[str]:
    yield from _by_cause("Excused", ((each.file, found) for each in results for found in each.excused))
    yield from _by_cause("Failures", ((each.file, found) for each in results for found in each.findings))
    compared = [each.compared_share for each in results if each.compared_share is not None]
    executed = [each.executed_share for each in results if each.executed_share is not None]
    if compared:
        yield (
            f"median: {percent(statistics.median(compared))} of outputs compared, "
            f"{percent(statistics.median(executed))} of ops executed"
        )
    if unchecked := sum(each.status == "OK" and bool(each.unchecked) for each in results):
        yield f"warning: {unchecked} of the passes had launches that were not fully checked"
    if weak := sum(each.warning.startswith(MEANS_LITTLE) for each in results):
        yield f"warning: too little was compared or executed in {weak} of the passes; try --inputs or --arg"
    if restricted := sum(bool(each.restrictions) for each in results):
        yield f"warning: the compiler means to refuse {restricted} of the files as they are written"
    if changes := Counter(each.change for each in results if each.change):
        shown = (change for change in _CHANGES if changes[change] or change in ("broken", "same-cpp"))
        yield "since OLD: " + "; ".join(f"{changes[change]} {_CHANGES[change]}" for change in shown)
    counts, ignored = Counter(each.status for each in results), sum(each.is_ignored for each in results)
    yield ", ".join(f"{counts[status]} {status}" for status in STATUSES) + f" ({ignored} ignored)" * bool(
        ignored
    )


def _by_cause(heading: str, failures: Iterable[_Failure]) -> Iterator[str]:
    """The gravest first, then the most frequent. Missing verifier checks make one group."""
    groups: defaultdict[object, list[_Failure]] = defaultdict(list)
    for file, found in failures:
        cause = None if found.severity == "lax" else found.cause or found.signature
        groups[cause, found.excuse].append((file, found))
    if groups:
        yield from ("", f"{heading}, by cause:")
        for group in sorted(groups.values(), key=lambda group: (min(map(_rank, group)), -len(group))):
            yield from _group(group)
        yield ""


def _rank(failure: _Failure) -> int:
    return get_args(Severity).index(failure[1].severity)


def _group(group: list[_Failure]) -> Iterator[str]:
    gravest = min(group, key=_rank)[1]
    titles = Counter(found.title for _, found in group if found.severity == gravest.severity)
    is_folded, count = gravest.severity == "lax", len({file for file, _ in group})
    facts = [f"{count} file{'s' * (count != 1)}", *[f"cause {gravest.cause}"] * (not is_folded)]
    title = "missing verifier checks" if is_folded else titles.most_common(1)[0][0]
    yield f"{gravest.severity:11}{title} ({', '.join(facts)})"
    lines = [gravest.excuse] * bool(gravest.excuse)
    lines += [_place(file, found) + f": {found.title}" * is_folded for file, found in group[:_LISTED]]
    lines += [f"and {len(group) - _LISTED} more"] * (len(group) > _LISTED)
    yield from (f"{'':11}{one_line(line)}" for line in lines)


def _place(file: str, found: ReportedFinding) -> str:
    line = found.site.spots[0].ir_line if found.site and found.site.spots else None
    return f"{file}:{line}" if line else file
