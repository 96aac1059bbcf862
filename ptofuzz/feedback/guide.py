"""What a campaign has covered, and the programs worth mutating next."""

import random
from collections import Counter
from collections.abc import Sequence

from ptofuzz.execute.trial import Case
from ptofuzz.feedback.corpus import Corpus, Member, novelty
from ptofuzz.feedback.edges.guide import EdgeGuide
from ptoir.types import Arch

_PARENTS = 6
_TOURNAMENT = 4


class Guide:
    def __init__(self, seed: int, *, follows_edges: bool = True) -> None:
        self.edges = EdgeGuide(seed, steers=follows_edges)
        self.seen: Counter[str] = Counter()
        self.corpus = Corpus()
        self.own_kernels: list[Case] = []
        """A user's, which are never pruned and give half of the parents."""
        self._random = random.Random(seed)

    def add(self, features: Counter[str], novel: Sequence[Member]) -> None:
        self.seen.update(features)
        for member in novel:
            self.corpus.offer(member)

    def parents(self, arch: Arch) -> tuple[Case, ...]:
        own = [case for case in self.own_kernels if case.module.arch == arch]
        members = [member for member in self.corpus.members if member.case.module.arch == arch]
        rare = [self._rare_one(members) for _ in range(_PARENTS if members else 0)]
        return (*(self._random.choices(own, k=_PARENTS) if own else ()), *rare)

    def _rare_one(self, members: Sequence[Member]) -> Case:
        rivals = self._random.choices(members, k=_TOURNAMENT)
        return max(rivals, key=lambda member: novelty(member.features, self.seen)).case
