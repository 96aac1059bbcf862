"""The gate's own programs. Neither the number of workers nor a failure has a say in them."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from itertools import islice

from ptofuzz.campaign.batch import BatchResult
from ptofuzz.campaign.variety import varied
from ptofuzz.execute.harness import Harness
from ptofuzz.feedback.corpus import Member
from ptofuzz.feedback.features import OP
from ptofuzz.feedback.guide import Guide
from ptofuzz.feedback.supply import Recipe, supply
from ptofuzz.gate.attempts import Program, Tried, try_programs
from ptofuzz.pool.local import Workers
from ptoir.ir import Syntax
from ptoir.printer import print_module
from ptoir.types import Arch

STAGE = "fuzz"
_BATCH = 50
_UNDER_WAY = 4
"""A batch is guided by all but the last three before it, even where those have ended."""


@dataclass
class _Batch:
    tried: list[Tried] = field(default_factory=list)
    guidance: BatchResult = field(default_factory=BatchResult)
    text: bytes = b""


class Fuzzing:
    def __init__(self, seed: int, count: int, archs: Sequence[Arch], syntax: Syntax | None) -> None:
        self._seed, self._count, self._archs, self._syntax = seed, count, archs, syntax
        self._guide = Guide(seed)
        self.digest = blake2b(digest_size=8)
        """Of the programs so far, by which two runs can be shown to have tried the same."""

    def batches(self, workers: Workers) -> Iterator[list[Tried]]:
        under_way: deque[Future[_Batch]] = deque()
        for number, start in enumerate(range(0, self._count, _BATCH)):
            if len(under_way) == _UNDER_WAY:
                yield self._take_in(under_way.popleft())
            arch = self._archs[number % len(self._archs)]
            seen, parents = dict(self._guide.seen), self._guide.parents(arch)
            recipe = Recipe(f"gate/{self._seed}/{number}", arch, self._syntax, seen, parents)
            under_way.append(workers.submit(_try, recipe, range(start, min(start + _BATCH, self._count))))
        yield from map(self._take_in, under_way)

    def _take_in(self, future: Future[_Batch]) -> list[Tried]:
        batch = future.result()
        self._guide.add(batch.guidance)
        self.digest.update(batch.text)
        return batch.tried


def _try(harness: Harness, recipe: Recipe, numbers: range) -> _Batch:
    at_each_level = varied(supply(recipe), frozenset(), is_external=harness.ptoas is not None)
    cases = [replace(case, repeats=0) for case in islice(at_each_level, len(numbers))]
    programs = [Program(STAGE, f"program-{n:04}", case) for n, case in zip(numbers, cases, strict=True)]
    batch = _Batch(text="".join(print_module(case.module) for case in cases).encode())
    seen: Counter[str] = batch.guidance.features
    for case, (tried, features) in zip(cases, try_programs(harness, programs), strict=True):
        batch.tried.append(tried)
        if features.difference(recipe.seen or (), seen) and any(name.startswith(OP) for name in features):
            batch.guidance.novel.append(Member(case, features))
        seen.update(features)
    return batch
