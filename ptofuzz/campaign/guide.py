"""What a campaign has covered, and the programs worth mutating next."""

import random
from collections import Counter
from collections.abc import Sequence

from ptofuzz.campaign.batch import BatchResult
from ptofuzz.coverage.corpus import Corpus, novelty
from ptofuzz.harness import Case

_PARENTS = 6
_TOURNAMENT = 4


class Guide:
    def __init__(self, seed: int) -> None:
        self.seen: Counter[str] = Counter()
        self.corpus = Corpus()
        self.own_kernels: Sequence[Case] = ()
        """A user's, which are never pruned and give half of the parents."""
        self._random = random.Random(seed)

    def add(self, result: BatchResult) -> None:
        self.seen.update(result.features)
        for member in result.novel:
            self.corpus.offer(member)

    def parents(self) -> tuple[Case, ...]:
        own = self._random.choices(self.own_kernels, k=_PARENTS) if self.own_kernels else []
        return (*own, *(self._rare_member() for _ in range(_PARENTS if self.corpus.members else 0)))

    def _rare_member(self) -> Case:
        rivals = self._random.choices(self.corpus.members, k=_TOURNAMENT)
        return max(rivals, key=lambda member: novelty(member.features, self.seen)).case
