"""The one source of chance for generators and mutators, so that any engine can drive them."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")


class Choices:
    """Decisions drawn from `below(n)`, a number in 0..n-1. Zero always picks the simplest option."""

    def __init__(self, below: Callable[[int], int]) -> None:
        self.below = below

    @staticmethod
    def seeded(seed: int | str) -> "Choices":
        uniform = random.Random(seed).random
        return Choices(lambda bound: int(uniform() * bound))

    def between(self, low: int, high: int) -> int:
        """Return a number from `low` to `high`, both included."""
        return low + self.below(high - low + 1)

    def chance(self, percent: int) -> bool:
        return self.below(100) >= 100 - percent

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def weighted(self, weights: Mapping[T, int]) -> T:
        ticket = self.below(sum(weights.values()))
        for option, weight in weights.items():
            ticket -= weight
            if ticket < 0:
                return option
        raise AssertionError("a ticket is below the total weight")

    def shuffled(self, options: Sequence[T]) -> list[T]:
        left = list(options)
        return [left.pop(self.below(len(left))) for _ in options]
