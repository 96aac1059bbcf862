"""What the bytes of an Atheris input mean, and what its child process says of them.

An input is a row of steps, each the seed of one source of choices. The first generates a program and
each later one mutates it, so an input that gains a step keeps the program that made it interesting.
"""

import random
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, Sample, generate
from ptofuzz.programs.mutate import mutate
from ptofuzz.programs.near_misses import near_miss
from ptoir.types import Arch

_STEP_BYTES = 6
_MAX_STEPS = 5
MAX_BYTES = _STEP_BYTES * _MAX_STEPS
_NEAR_MISS_PERCENT = 40
_FRESH_PERCENT = 35
_SPANNING_PERCENT = 18


class Progress(NamedTuple):
    executions: int
    edges: int
    find: bytes | None = None
    """An input that is worth the full path."""


def sample_of(data: bytes, archs: tuple[Arch, ...]) -> Sample:
    """A pure function, so that only bytes pass between the processes."""
    if len(data) > _STEP_BYTES and (choices := _last_step(data)).chance(_NEAR_MISS_PERCENT):
        sample = _valid_sample(data[:-_STEP_BYTES], archs)
        return replace(sample, module=near_miss(sample.module, choices, sample.syntax) or sample.module)
    return _valid_sample(data, archs)


@lru_cache(maxsize=256)
def _valid_sample(data: bytes, archs: tuple[Arch, ...]) -> Sample:
    choices = _last_step(data)
    if len(data) <= _STEP_BYTES:
        spans_cores = Choices.seeded(f"{data.hex()}/cores").chance(_SPANNING_PERCENT)
        return generate(choices, Profile(choices.pick(archs), spans_cores=spans_cores))
    sample = _valid_sample(data[:-_STEP_BYTES], archs)
    if choices.chance(_NEAR_MISS_PERCENT):
        return sample  # A near miss counts only as the last step.
    return replace(sample, module=mutate(sample.module, choices, sample.syntax) or sample.module)


def _last_step(data: bytes) -> Choices:
    return Choices.seeded(data[-_STEP_BYTES:].hex())


def next_input(data: bytes, max_size: int, seed: int) -> bytes:
    """libFuzzer's mutation: a fresh program, or one more step after those of a kept input."""
    rng = random.Random(seed)
    steps = 0 if rng.randrange(100) < _FRESH_PERCENT else min(len(data) // _STEP_BYTES, _MAX_STEPS - 1)
    return (data[: steps * _STEP_BYTES] + rng.randbytes(_STEP_BYTES))[:max_size]
