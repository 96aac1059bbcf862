"""The data that a run gets where the caller gave none."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ptoir.ir import Function, Module, Op, Value
from ptoir.launch import Buffer, launch_args, parameters
from ptoir.rings import INITS
from ptoir.types import E8M0, Pointer, Scalar, element_of
from reference.geometry.tables import goes_by_rows, table_roles
from reference.geometry.tiles import BLOCK, byte_size
from reference.inputs.bindings import Bindings
from reference.inputs.styles import Edges, Indices, Integers, NonZero, PayloadWords, Pinned, Style, Uniform
from reference.inputs.teams import notified_signals, rank_contexts, settled_queries, steered_ops
from reference.interpreter.buffers import Contents
from reference.interpreter.fixpipe import tile_mode
from reference.interpreter.machine import Number
from reference.interpreter.scalar import nearest
from reference.numerics import MODES, decode, signless
from reference.rules.tables import TABLE_OPS

LONG_RUN = 1_000_000
"""A cost of about two seconds, by which the efforts spent on inputs are measured."""


@dataclass(frozen=True)
class Choice:
    """The integers that steer one run, by the index of their argument."""

    numbers: Mapping[int, int] = field(default_factory=dict)
    pins: Mapping[int, Mapping[int, Number]] = field(default_factory=dict)
    """The elements that `load_scalar` takes, by position."""
    read: frozenset[int] | None = None
    """The buffers that are inputs, if that is known."""
    cost: int = 0
    fuller: "Choice | None" = None
    """One that takes the same paths with larger valid shapes, should this one define too few outputs."""


class Palette(NamedTuple):
    """The styles of a run's inputs."""

    floats: Style
    integers: Style
    only: Scalar | None = None
    """If given, inputs of another type keep the general styles."""


GENERAL = Palette(Uniform(-2, 2), NonZero(1, 100))
WHOLE = Palette(Integers(-3, 3), Integers(-3, 3))
POSITIVE = Palette(Uniform(0.5, 2), Integers(1, 9))
FAINT = Palette(Uniform(1 / 64, 1 / 8), Integers(1, 2))
BITS = Palette(Integers(0, 1), Integers(0, 1))
_OLD_OUTPUT = NonZero(1, 100)
_FLOAT_ARGUMENT = Uniform(0.5, 2)
_MOST_INDICES = 1 << 16
_SCALES = Integers(125, 129)
"""The powers of two about 1, under which products neither vanish nor overflow."""
_BYTES = Integers(0, 255)
_NOTHING_GIVEN = Buffer(0, ())


def palettes(module: Module) -> Iterator[Palette]:
    """In the order in which to try them."""
    yield GENERAL
    casts = {
        signless(op["src"].tile.element): op["dst"].tile.element
        for op in module.walk()
        if op.name == "pto.tcvt" and op["dst"].tile.element.size <= op["src"].tile.element.size
        if op["dst"].tile.element.kind != "coded"
    }
    for source, destination in list(casts.items())[:2]:
        yield Palette(Edges(destination, tame=True), Edges(destination, tame=True), source)
    yield from (WHOLE, POSITIVE, FAINT, BITS)


def _payload_style(module: Module, op: Op) -> PayloadWords | None:
    if "fp" in op.roles or "quant" in op.roles:
        destination = op["dst"].view.element if op.name == "pto.tstore" else op["dst"].tile.element
        return PayloadWords(tile_mode(op, destination, module.arch), destination)
    if op.name in INITS and "quant" in op.attrs and (mode := MODES[op.attrs["quant"]]).payload == "vec":
        return PayloadWords(mode, mode.destinations[0])
    if "payload" in op.roles and (mode := MODES[op.attrs["pre_quant"]]).payload == "vec":
        return PayloadWords(mode, op["dst"].pointer.element)
    return None


@lru_cache(maxsize=1)  # Each suggestion asks again.
def _payload_styles(module: Module, kernel: Function) -> dict[int, Style]:
    """For an argument that is a pre_quant word, or points to 64-bit elements where words are needed."""
    styles: dict[int, Style] = {}
    for op in module.walk():
        if style := _payload_style(module, op):
            for index, arg in enumerate(launch_args(kernel)):
                is_table = (
                    isinstance(arg.type, Pointer) and arg.type.element.bits == 64 and "quant" not in op.roles
                )
                if is_table or arg is op.get("quant"):
                    styles.setdefault(index, style)
    return styles


@lru_cache(maxsize=1)
def _index_styles(module: Module) -> dict[int, Indices]:
    """By the size of the element: what suits every op that takes a tile of such indices."""
    styles: dict[int, Indices] = {}
    for op in module.walk():
        if op.name == "pto.tgatherb":
            role, style = "offsets", Indices(max(byte_size(op["src"].tile) // BLOCK, 1), BLOCK)
        elif op.name == "pto.tscatter" and "indices" in op.roles:
            role, style = "indices", Indices(math.prod(op["dst"].tile.shape))
        elif op.name == "pto.tgather" and "indices" in op.roles:
            # One row, since kernels often add each row's start themselves.
            source = op["src"].tile
            role, style = "indices", Indices(source.valid[1] or source.shape[1])
        elif op.name in TABLE_OPS and not op.attrs.keys() & {"gatherOob", "scatterOob"}:
            shape = op[table_roles(op)[0]].view.shape
            extents = shape[:-1] if goes_by_rows(op) else shape
            role, style = "indices", Indices(min(math.prod(each or 1 for each in extents), _MOST_INDICES))
        elif op.name == "pto.tconcatidx":
            step = op["indices0"].tile.element.size
            cols = min(op[each].tile.shape[1] for each in ("src0", "src1", "dst"))
            role, style = "indices0", Indices(min(cols // 2, BLOCK // 2) or 1, step, step)
        else:
            continue
        size = element_of(op[role].type).size
        styles[size] = min(style, styles.get(size, style), key=lambda each: each.count * each.step)
    return styles


class Data:
    """Makes the arguments of a kernel's runs under one set of bindings."""

    def __init__(self, module: Module, kernel: Function, bindings: Bindings, rng: Generator) -> None:
        self.kernel, self.args = kernel, parameters(module, kernel)
        self.ops = steered_ops(module, kernel)
        self._bindings, self._rng = bindings, rng
        self._styles = _payload_styles(module, kernel) | rank_contexts(module, kernel)
        self._styles |= notified_signals(module, kernel, bindings.numbers) | bindings.styles
        self._indices = _index_styles(module)
        self._numbers = {
            index: self._draw(self._styles.get(index, _FLOAT_ARGUMENT), arg.type)
            for index, arg in enumerate(self.args)
            if isinstance(arg.type, Scalar) and (index in self._styles or arg.type.is_float)
        }
        self._numbers |= settled_queries(module, kernel, bindings.numbers)
        self._numbers |= bindings.numbers
        self.settled = self._numbers.keys() | self._styles.keys() | bindings.buffers.keys()
        """The arguments that need no search and no palette."""
        free = [(index, arg.type) for index, arg in enumerate(self.args) if index not in self.settled]
        self.free_integers = [index for index, its in free if isinstance(its, Scalar)]
        self.free_floats = sorted(
            index
            for index in self._numbers.keys() - bindings.numbers.keys() - self._styles.keys()
            if self.args[index].scalar.is_float
        )
        """A search scales these by small integers."""
        self.free_tables = [
            index for index, its in free if isinstance(its, Pointer) and not its.element.is_float
        ]
        """Buffers from which the kernel may load integers that steer it."""

    def arguments(
        self, choice: Choice, styles: Mapping[int, Style] | None = None, palette: Palette = GENERAL
    ) -> list[Contents | Number]:
        numbers = self._numbers | dict(choice.numbers)
        for index in choice.numbers.keys() & self.free_floats:
            numbers[index] = nearest(self._numbers[index] * (numbers[index] or -1), self.args[index].scalar)
        return [
            self._contents(index, arg, (styles or {}).get(index) or self._style(index, arg, choice, palette))
            if isinstance(arg.type, Pointer)
            else numbers[index]
            for index, arg in enumerate(self.args)
        ]

    def _style(self, index: int, arg: Value, choice: Choice, palette: Palette) -> Style:
        element = arg.pointer.element
        if index in self._styles:
            return self._styles[index]
        if choice.read is not None and index not in choice.read:
            return _OLD_OUTPUT
        if element.kind == "coded":
            return _SCALES if element == E8M0 else _BYTES
        if palette.only not in (None, signless(element)):
            palette = GENERAL
        style = palette.floats if element.is_float else palette.integers
        if not element.is_float and palette in (GENERAL, WHOLE):
            style = self._indices.get(element.size, style)
        return Pinned(style, choice.pins[index]) if index in choice.pins else style

    def _contents(self, index: int, arg: Value, style: Style) -> Contents:
        given = self._bindings.buffers.get(index)
        if given is not None and index in self._bindings.fixed:
            return Contents(given)
        return Contents(given or _NOTHING_GIVEN, partial(style.fill, self._rng, arg.pointer.element))

    def _draw(self, style: Style, scalar: Scalar) -> Number:
        data = style.fill(self._rng, scalar, np.zeros(1, np.int64))
        return float(decode(data, scalar)[0]) if scalar.is_float else int(data[0])
