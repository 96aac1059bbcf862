"""NEW against OLD."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ptofuzz.campaign.engine import Campaign
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.reproduce import Claim, is_steady
from ptofuzz.gate.attempts import Tried
from ptofuzz.gate.result import Comparison
from ptofuzz.support.rows import Row, tally


def compare(campaign: Campaign, all_tried: Sequence[Tried], rows: Sequence[Row]) -> Comparison:
    """Count both compilers' results. A program that is fixed in every rerun vouches for its whole symptom."""
    fixed: defaultdict[object, list[tuple[str, str, Claim]]] = defaultdict(list)
    for tried in all_tried:
        if tried.old and (trial := tried.old.failure) and tried.new.status == "OK":
            claim = Claim(trial.case, trial.failure.symptom)
            fixed[claim.symptom].append((f"{tried.stage}/{tried.name}", tried.old.detail, claim))
    are_steady = campaign.map(_has_steady_fix, ([claim for *_, claim in group] for group in fixed.values()))
    steady = [group for group, is_fixed in zip(fixed.values(), are_steady, strict=True) if is_fixed]
    return Comparison(
        new=tally(tried.new.status for tried in all_tried),
        old=tally(tried.old.status for tried in all_tried if tried.old),
        newly_failing=[
            (f"{row.stage}/{row.name}", row.info.partition("\n")[0]) for row in rows if row.status == "FAIL"
        ],
        newly_fixed=[(name, detail) for group in steady for name, detail, _ in group],
        compared=len(all_tried),
        differed=sum(bool(tried.difference) for tried in all_tried),
        differences=dict(Counter(each for it in all_tried for each in sorted(it.difference)).most_common()),
        varied=sum(tried.has_varied for tried in all_tried),
    )


def _has_steady_fix(harness: Harness, claims: Sequence[Claim]) -> bool:
    old, new = harness.old, harness.without_old()
    return old is not None and any(
        is_steady(old, each) and is_steady(new, each, fails=False) for each in claims
    )
