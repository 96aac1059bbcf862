"""Choosing a corpus: the most coverage that fits a small folder."""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice

from ptofuzz.campaign.engine import Campaign
from ptofuzz.feedback.features import MODE, OP, RULE, Features, program_features, rule_features
from ptofuzz.feedback.supply import SupplySpec, supply
from ptofuzz.gate import corpus
from ptofuzz.gate.attempts import Program, features_of, try_all
from ptoir.generations import Syntax
from ptoir.types import Arch
from reference.judge import judge
from reference.rules import INVALIDATING, check

_MOST_BYTES = 120_000
_BATCH, _ROUNDS = 100, 3
# Losing a whole op, mode or rule matters far more than losing one pair of corner cases.
_WORTH = {OP: 200, MODE: 25, RULE: 50}


def choose(campaign: Campaign, count: int, syntax: Syntax) -> list[str]:
    """Choose among `count` new programs. Only the best are run, and one that falls short gives way."""
    features = _candidates(campaign.settings.seed, count, campaign.settings.archs, syntax)
    proven: dict[str, Features] = {}
    for _ in range(_ROUNDS):
        texts = [text for text in _cover(features) if text not in proven]
        programs = [Program(corpus.STAGE, "", corpus.case_of(text)) for text in texts]
        for text, (*_, case), tried in zip(texts, programs, try_all(campaign, programs), strict=True):
            # What rests on the builtin compiler's own choices would be lost to it as `--ptoas`.
            strictly = judge(case.module, external=True, suggestions=case.suggestions)
            is_strict = not campaign.harness.compiler.shares_our_choices
            is_portable = is_strict or features_of(case.module, strictly) == tried.reached
            features[text] = proven[text] = tried.reached if is_portable else frozenset()
    return _cover(proven)


def _candidates(seed: int, count: int, archs: Sequence[Arch], syntax: Syntax) -> dict[str, Features]:
    """Each text, with the features that it has if all its ops run."""
    candidates: dict[str, Features] = {}
    seen: Counter[str] = Counter()
    for number, start in enumerate(range(0, count, _BATCH)):
        spec = SupplySpec(f"corpus/{seed}/{number}", archs[number % len(archs)], syntax, dict(seen))
        for case in islice(supply(spec), min(_BATCH, count - start)):
            violations = check(case.module)
            is_invalid = any(each.grade in INVALIDATING for each in violations)
            found = rule_features(violations) if is_invalid else program_features(case.module)
            candidates[corpus.spell(case)] = found
            seen.update(found)
    return candidates


def _cover(features: Mapping[str, Features]) -> list[str]:
    """Greedily, by gain for each byte. Each has a feature of its own, so that removing it is a loss."""
    holders: Counter[str] = Counter()

    def cost(text: str) -> float:
        unseen = (name.partition(" ")[0] + " " for name in features[text] if not holders[name])
        return -sum(_WORTH.get(prefix, 1) for prefix in unseen) / len(text)

    chosen, room = [], _MOST_BYTES
    queue = sorted((cost(text), text) for text in features)
    while queue:
        promised, text = heapq.heappop(queue)
        if (actual := cost(text)) > promised:
            heapq.heappush(queue, (actual, text))
        elif actual and len(text) <= room:
            chosen.append(text)
            holders.update(features[text])
            room -= len(text)
    for text in list(chosen):
        if all(holders[name] > 1 for name in features[text]):
            chosen.remove(text)
            holders.subtract(features[text])
    return chosen
