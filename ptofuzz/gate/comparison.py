"""NEW against OLD."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from compiler.results import ToolError
from ptofuzz.campaign.ledger import Symptom, symptom
from ptofuzz.execute.harness import Case, Harness
from ptofuzz.execute.preflight import check_compiler
from ptofuzz.gate.attempts import Tried, subject_of
from ptofuzz.gate.result import Comparison, tally
from ptofuzz.gate.subject import Sober
from ptofuzz.pool.local import Workers
from ptofuzz.publish.tables import Row
from ptofuzz.targets.target import Target


def old_harness(target: Target, command: tuple[str, ...]) -> Harness:
    """Checked, since against an OLD that compiles nothing every NEW would pass."""
    try:
        harness = Sober(replace(target, ptoas=command))
        if found := check_compiler(harness).finding:
            raise ToolError(f"it fails on the simplest kernel: {found.summary}")
    except ToolError as error:
        raise ToolError("OLD: " + re.sub("--ptoas(?!-)", "--baseline-ptoas", str(error))) from None
    return harness


def compare(workers: Workers, all_tried: Sequence[Tried], rows: Sequence[Row]) -> Comparison:
    """One program that is fixed in every rerun vouches for the others with its symptom."""
    fixed: defaultdict[Symptom, list[tuple[Tried, Case, str]]] = defaultdict(list)
    for tried in all_tried:
        if tried.old and (failure := tried.old.failure) and tried.new.status == "OK":
            fixed[symptom(failure)].append((tried, failure.case, tried.old.detail))
    futures = [workers.submit(_has_steady_one, [case for _, case, _ in group]) for group in fixed.values()]
    steady = [group for group, future in zip(fixed.values(), futures, strict=True) if future.result()]
    return Comparison(
        new=tally([tried.new.status for tried in all_tried]),
        old=tally([tried.old.status for tried in all_tried if tried.old]),
        newly_failing=[
            (f"{row.stage}/{row.name}", row.info.partition("\n")[0]) for row in rows if row.status == "FAIL"
        ],
        newly_fixed=[(f"{it.stage}/{it.name}", detail) for group in steady for it, _, detail in group],
    )


def _has_steady_one(harness: Harness, cases: Sequence[Case]) -> bool:
    return any(map(subject_of(harness).is_steadily_fixed, cases))
