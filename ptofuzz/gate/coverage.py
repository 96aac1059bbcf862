"""Holding a run to the baseline, and making a run the baseline."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

from ptofuzz.campaign.engine import Campaign
from ptofuzz.execute.reproduce import STEADY_TRIES, answer
from ptofuzz.feedback.features import RULE, Features, program_features, rule_features
from ptofuzz.gate import corpus
from ptofuzz.gate.attempts import FINDINGS, Program, Tried, try_all
from ptofuzz.gate.baseline import Baseline, by_weight, write_baseline
from ptofuzz.gate.result import Result
from ptofuzz.gate.stored import Bug
from ptofuzz.support.rows import Row
from reference.rules import check

STAGE = "coverage"
_NAMED_IN_A_ROW = 5


class CorpusReplay:
    """The corpus and the stored findings as they ran. A compiler may not do the same twice."""

    def __init__(self, campaign: Campaign, programs: Sequence[Program]) -> None:
        self._campaign, self._programs = campaign, programs
        self._reruns = 1 if campaign.harness.compiler.is_deterministic else STEADY_TRIES
        self.tried: list[Tried] = []

    def run(self) -> Iterator[Tried]:
        for tried in try_all(self._campaign, self._programs):
            self.tried.append(tried)
            yield tried

    def hold_to(self, baseline: Baseline, result: Result) -> None:
        """A feature is lost only if no rerun reaches it."""
        reached = _reached(self.tried)
        for _ in range(self._reruns):
            failing = [
                program
                for program, tried in zip(self._programs, self.tried, strict=True)
                if program.stage == corpus.STAGE and tried.new.failure
            ]
            if baseline.features <= reached or not failing:
                break
            reached |= _reached(list(try_all(self._campaign, failing)))
        outdated = self._outdated(baseline) - reached
        if outdated:
            result.notes.append(
                f"{len(outdated)} features are not held, since this ptofuzz judges their programs otherwise "
                "than the one that wrote the baseline. Make it afresh with --renew-corpus."
            )
        result.covered, result.lost = len(reached), by_weight(baseline.features - reached - outdated)
        if lost := result.lost:
            info = f"{len(lost)} features lost: {'; '.join(lost[:_NAMED_IN_A_ROW])}"
            result.rows.append(Row(STAGE, "baseline", "FAIL", "\n".join([info, *lost[_NAMED_IN_A_ROW:]])))
            return
        result.rows.append(Row(STAGE, "baseline", "OK"))
        if gained := len(reached - baseline.features):
            result.notes.append(f"The corpus covers {gained} features more: --update-baseline keeps them.")

    def _outdated(self, baseline: Baseline) -> Features:
        """Return the features that a change of our rules, not of the compiler, may have taken away."""
        if baseline.release == version("ptofuzz"):
            return frozenset()
        outdated: set[str] = set()
        for (stage, _, case), tried in zip(self._programs, self.tried, strict=True):
            if stage == corpus.STAGE and tried.new.status == "OK":
                broken = rule_features(check(case.module))
                is_invalid_as_before = any(
                    name.startswith(RULE) for name in tried.reached & baseline.features
                )
                outdated |= broken if is_invalid_as_before else broken | program_features(case.module)
        return baseline.features & outdated

    def accept(
        self, path: Path, target: str, bugs: dict[str, Bug], before: Baseline | None, result: Result
    ) -> None:
        """Only what every rerun shows, or a later gate would fail by chance."""
        runs = [
            self.tried,
            *(list(try_all(self._campaign, self._programs)) for _ in range(self._reruns // 2)),
        ]
        features = frozenset.intersection(*map(_reached, runs))
        fixed, accepted = (set(before.fixed), set(before.accepted)) if before else (set(), set())
        for attempts in zip(*runs, strict=True):
            if attempts[0].stage != FINDINGS:
                continue
            bug = bugs[attempts[0].name]
            if bug.hits:
                fixed -= {*bug.record.names}
                if bug.was_fixed_in_state:
                    accepted.add(bug.record.signature)
            elif not bug.comes_and_goes and all(shows_a_fix(each, bug) for each in attempts):
                fixed.add(bug.record.signature)
                accepted -= {*bug.record.names}
        write_baseline(path, Baseline(target, features, frozenset(fixed), frozenset(accepted)))
        result.covered = len(features)
        change = f", {len(before.features - features)} given up" if before else ""
        result.notes.append(f"Wrote {path}: {len(features)} features{change}, {len(fixed)} fixed findings.")


def shows_a_fix(tried: Tried, bug: Bug) -> bool:
    return bool(
        bug.can_be_fixed and tried.trial and answer(bug.record.symptom, tried.trial).answer == "passes"
    )


def _reached(all_tried: Sequence[Tried]) -> Features:
    return frozenset().union(*(tried.reached for tried in all_tried if tried.stage == corpus.STAGE))
