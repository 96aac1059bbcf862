"""The arguments and data that are made up for a kernel, and the values that are tried for them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from random import Random
from typing import Literal, NamedTuple

import numpy as np

from compiler.trace import Access
from ptofuzz.checking.bare.kernels import PARTNER, Kernel
from ptoir.launch import BLOCKS, DEFAULTS, RANKS, Argument, Buffer, Launch, Segment
from ptoir.types import I32, Pointer, Scalar
from reference.numerics.formats import dtype_of, integer_range

Choice = tuple[int, ...]
"""A value for each knob."""

BUFFER_BYTES = 1 << 34
"""Of a made-up buffer. Only its start has data, and the zeros after that cost nothing."""
_DATA_BYTES, _MOST_CHUNKS = 1 << 17, 16
_LADDER = (0, 1, 2, 3, 4, 8, 16, 32, 64, 128, 256, 1024, 4096)
_UNIFORM = (1, 2, 4, 16, 3, 128)
_STEPS = (0, 1, 16, 256)
_MOST_BLOCKS, _LARGEST_LITERAL = 4, 1 << 20
_LITERAL = re.compile(r"(0[xX][\da-fA-F]{1,8}|[1-9]\d{0,8})[uUlL]*")
_OF_BLOCKS = {"get_block_idx", "get_block_num", "block_idx", "block_num", "GetBlockIdx", "GetBlockNum"}
_OF_LANES = {"get_subblockid", "get_subblockdim", "GetSubBlockIdx", "GetSubBlockNum"}
_WEIGHTS = {"scalar": 6, "query": 4, "start": 3, "step": 1, "floats": 0.5}
_COUNTS = {"get_block_idx": "get_block_num", "get_subblock_idx": "get_subblock_num"}


class Knob(NamedTuple):
    """One number that is made up. A buffer of integers holds `start`, `start + step` and so on."""

    name: str
    role: Literal["scalar", "start", "step", "query", "floats"]
    most: int
    least: int = 0


class Choices:
    def __init__(self, kernel: Kernel, fixed: Mapping[str, Argument]) -> None:
        self._kernel, self._fixed = kernel, fixed
        self.free = [arg for arg in kernel.function.args if arg.name not in fixed]
        self._asks_for_block = not kernel.words.isdisjoint(_OF_BLOCKS)
        self.knobs = [*self._knobs_of_arguments(), *self._knobs_of_cores()]
        literals = {int(found[1], 0) for word in kernel.words if (found := _LITERAL.fullmatch(word))}
        self._literals = sorted(each for each in literals - {*_LADDER} if each <= _LARGEST_LITERAL)

    @property
    def steers(self) -> bool:
        """Whether an integer is made up, which may be a size, an index or a count."""
        return any(knob.role != "floats" for knob in self.knobs)

    def made_up(self, launch: Launch) -> set[str]:
        """Return the names of the inputs that neither the user nor a `<<<>>>` has given."""
        is_stated = self._kernel.entry.is_launcher and launch.blocks > 1
        counts = {RANKS, BLOCKS} if self._asks_for_block and not is_stated else {RANKS}
        return {PARTNER, *(arg.name for arg in self.free)} | (counts - self._fixed.keys())

    def first(self) -> Iterator[Choice]:
        """Yield choices in which all numbers are alike. A last scalar is often a step, and so is never 0."""
        last = next((knob for knob in reversed(self.knobs) if knob.role == "scalar"), None)
        for turn, value in enumerate(_UNIFORM if self.steers else _UNIFORM[:1]):
            yield self._choice({knob: _uniform(knob, value, turn) for knob in self.knobs})
            if turn == 0 and self.steers:
                yield self._choice({knob: int(knob is last) for knob in self.knobs})

    def near(self, choice: Choice, random: Random) -> Choice:
        """Return a choice with other values for a few knobs, or for most."""
        values = dict(zip(self.knobs, choice, strict=True))
        weights = [_WEIGHTS[knob.role] for knob in self.knobs]
        for knob in random.choices(self.knobs, weights, k=random.choice((1, 1, 2, 3, 2 * len(values)))):
            literal = random.choice(self._literals or _LADDER)
            # A length is often a constant of the file times a count.
            product = random.choice([literal, *self._literals]) * random.choice(choice)
            small = random.choice((0, 1, -1))
            options = small, random.choice(_LADDER), literal, literal + small, product, 2 * values[knob]
            values[knob] = random.choice(_STEPS if knob.role == "step" else options)
        return self._choice(values)

    def around(self, choice: Choice) -> Iterator[Choice]:
        """Yield the choices that differ from one in a knob, or in all scalars alike, the nearest first."""
        values = dict(zip(self.knobs, choice, strict=True))
        scalars = [knob for knob in self.knobs if knob.role in ("scalar", "start")]
        for knob, value in values.items():
            yield from (self._choice(values | {knob: each}) for each in (value + 1, 2 * value))
        knobs = [knob for knob in self.knobs if knob.role != "floats"]
        for value in sorted((*_LADDER, *self._literals)):
            suited = (knob for knob in knobs if knob.role != "step" or value in _STEPS)
            for knob in suited:
                yield self._choice(values | {knob: value})
                if knob.role == "scalar" and value in self._literals:  # It may have to be a multiple.
                    yield self._choice(values | {knob: -(-values[knob] // value) * value})
            yield self._choice(values | dict.fromkeys(scalars, value))

    def launch(self, choice: Choice) -> Launch:
        values = {knob[:2]: value for knob, value in zip(self.knobs, choice, strict=True)}
        real = (values.get(("", "floats"), 0) % 7 + 1) / 2
        args: list[Argument] = []
        for arg in self._kernel.function.args:
            if arg.name in self._fixed:
                args.append(self._fixed[arg.name])
            elif not isinstance(arg.type, Pointer):
                args.append(values.get((arg.name, "scalar"), real))
            elif _holds_integers(element := arg.type.element):
                args.append(_integers(_word(element), values[arg.name, "start"], values[arg.name, "step"]))
            else:
                args.append(_reals(element, real))
        block = {name: value for (name, role), value in values.items() if role == "query"}
        block |= {name: value for name in DEFAULTS if isinstance(value := self._fixed.get(name), int)}
        for index, count in _COUNTS.items():
            if index in block and count not in self._fixed:
                block[count] = max(block.get(count, 1), block[index] + 1)
        return Launch(self._kernel.entry.name, tuple(args), block)

    def filled(self, launch: Launch, loads: Iterable[Access]) -> Launch:
        """Return a launch with floats wherever it reads, since among zeros a wrong index changes nothing."""
        chunks = defaultdict[object, set[int]](set)
        for access in loads:
            if len(own := chunks[access.memory]) < _MOST_CHUNKS:
                own.update(start // _DATA_BYTES for start in access.starts)
        args = list(launch.args)
        for index, (arg, given) in enumerate(zip(self._kernel.function.args, launch.args, strict=True)):
            if arg in self.free and isinstance(given, Buffer) and not _holds_integers(arg.pointer.element):
                starts = sorted({0, *chunks[index]})[:_MOST_CHUNKS]
                segments = (Segment(each * _DATA_BYTES, given.segments[0].data) for each in starts)
                args[index] = Buffer(given.size, tuple(segments))
        return replace(launch, args=tuple(args))

    def in_words(self, choice: Choice) -> str:
        """Return the integers of a choice, such as `n=4, table=[0, 16, 32, ...]`."""
        values = {knob[:2]: value for knob, value in zip(self.knobs, choice, strict=True)}
        block, words = self.launch(choice).block, []
        for (name, role), value in values.items():
            if role == "start":
                step = values[name, "step"]
                words.append(f"{name}=[{value}, {value + step}, {value + 2 * step}, ...]")
            elif role == "scalar":
                words.append(f"{name}={value}")
            elif role == "query" and (name == BLOCKS) == (block.get(BLOCKS, 1) > 1):
                words += [f"{name}={block[name]}"]
        return ", ".join(words)

    def _choice(self, values: Mapping[Knob, int]) -> Choice:
        """Return the values within their limits."""
        return tuple(min(max(values[knob], knob.least), knob.most) for knob in self.knobs)

    def _knobs_of_arguments(self) -> Iterator[Knob]:
        has_floats = False
        for arg in self.free:
            scalar = arg.type.element if isinstance(arg.type, Pointer) else arg.scalar
            if not _holds_integers(scalar):
                has_floats = True
            elif isinstance(arg.type, Pointer):
                least, most = integer_range(_word(scalar))
                yield Knob(arg.name, "start", most, max(least, -1))  # -1 often marks an unused entry.
                yield Knob(arg.name, "step", _STEPS[-1])
            else:
                least, most = (0, 1) if scalar.bits == 1 else integer_range(scalar)
                yield Knob(arg.name, "scalar", most, max(least, -1))
        yield from [Knob("", "floats", _LARGEST_LITERAL)] * has_floats

    def _knobs_of_cores(self) -> Iterator[Knob]:
        """A launch in the file says how many blocks run, and a block with both lanes numbers them itself."""
        kernel, knobs = self._kernel, dict[str, int]()
        if self._asks_for_block and not kernel.entry.is_launcher and BLOCKS not in self._fixed:
            knobs |= {"get_block_idx": _LADDER[-3] - 1, "get_block_num": _LADDER[-3]}
            if self._fixed.keys().isdisjoint(knobs):
                knobs[BLOCKS] = _MOST_BLOCKS
            if isinstance(count := self._fixed.get("get_block_num"), int):
                knobs["get_block_idx"] = max(count - 1, 0)
        if kernel.words & _OF_LANES and not kernel.cores.has_both_lanes:
            knobs |= {"get_subblock_idx": 1, "get_subblock_num": 2}
        for name in sorted(knobs.keys() - self._fixed.keys()):
            yield Knob(name, "query", knobs[name], least=int(name not in _COUNTS))


def _uniform(knob: Knob, value: int, turn: int) -> int:
    if knob.role == "step":
        return turn % 2
    if knob.name == BLOCKS:
        return 2 if value == 2 else 1
    return value - 1 if knob.role == "query" and knob.name in _COUNTS else value


def _holds_integers(scalar: Scalar) -> bool:
    return not scalar.is_float and scalar.kind != "coded"


def _word(element: Scalar) -> Scalar:
    """Behind a pointer to bytes there is often a table of sizes."""
    return I32 if element.name == "ui8" else element


@lru_cache(maxsize=64)
def _integers(element: Scalar, start: int, step: int) -> Buffer:
    data = (start + step * np.arange(_DATA_BYTES // element.size)).astype(dtype_of(element))
    return Buffer(BUFFER_BYTES, (Segment(0, data.view(np.uint8)),))


@lru_cache(maxsize=64)
def _reals(element: Scalar, real: float) -> Buffer:
    """Return positive numbers near `real`, which few ops find fault with."""
    data = real * np.random.default_rng(0).uniform(1, 2, _DATA_BYTES // element.size)
    return Buffer(BUFFER_BYTES, (Segment(0, data.astype(dtype_of(element)).view(np.uint8)),))
