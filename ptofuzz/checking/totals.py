"""How a check of several files ends: the failures by cause, and the counts."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from ptofuzz.checking.results import MEANS_LITTLE, Change, CheckResult, ReportedFinding
from ptofuzz.checking.wording import one_line, percent
from ptofuzz.execute.sources import is_cpp
from ptofuzz.support.rows import STATUSES
from ptofuzz.triage.severities import FOLDED, HEADINGS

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
    yield from _by_cause("Excused: ", ((each.file, found) for each in results for found in each.excused))
    yield from _by_cause("", ((each.file, found) for each in results for found in each.findings))
    yield from [""] * any(each.findings or each.excused for each in results)
    compared = [each.compared_share for each in results if each.compared_share is not None]
    executed = [each.executed_share for each in results if each.executed_share is not None]
    if compared:
        yield (
            f"median: {percent(statistics.median(compared))} of outputs compared, "
            f"{percent(statistics.median(executed))} of ops executed"
        )
    passes = [each for each in results if each.status == "OK"]
    if alone := sum(each.program == "cpp" for each in passes):
        yield f"warning: {alone} of the passes are of C++ alone, whose values were not compared"
    if unchecked := sum(each.program != "cpp" and bool(each.unchecked) for each in passes):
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


def _by_cause(prefix: str, failures: Iterable[_Failure]) -> Iterator[str]:
    """The gravest first, then the most frequent. Missing verifier checks make one group."""
    groups: defaultdict[object, list[_Failure]] = defaultdict(list)
    for file, found in sorted(failures, key=lambda each: list(HEADINGS).index(each[1].severity)):
        cause = None if found.severity == FOLDED else found.cause or found.signature
        groups[cause, found.excuse].append((file, found))
    for severity, its_groups in groupby(groups.values(), lambda group: group[0][1].severity):
        yield from ("", f"== {prefix}{HEADINGS[severity]}")
        yield from (
            one_line(line) for group in sorted(its_groups, key=len, reverse=True) for line in _lines(group)
        )


def _lines(group: list[_Failure]) -> Iterator[str]:
    first, count = group[0][1], len({file for file, _ in group})
    files, is_folded = f"{count} file{'s' * (count != 1)}", first.severity == FOLDED
    ((title, _),) = Counter(found.title for _, found in group).most_common(1)
    yield files if is_folded else f"{title} ({files}, cause {first.cause})"
    yield from [f"  {first.excuse}"] * bool(first.excuse)
    for file, found in group[:_LISTED]:
        spot = found.site.spots[0] if found.site and found.site.spots else None
        line = spot and (spot.line if is_cpp(Path(file)) else spot.ir_line)
        yield f"  {file}" + f":{line}" * bool(line) + f": {found.title}" * is_folded
    yield from [f"  and {len(group) - _LISTED} more"] * (len(group) > _LISTED)
