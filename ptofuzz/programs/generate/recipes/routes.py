"""Which way a result leaves the accumulator, in which pre_quant mode, and with which words."""

import math
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from ptofuzz.programs.generate import weights
from ptofuzz.programs.generate.builder import Builder
from ptofuzz.programs.generate.recipes import matrices
from ptofuzz.programs.tile_types import side
from ptoir.types import BF16, E4M3, F16, F32, HIF8, I8, I32, UI8, Arch, Scalar
from reference.numerics import MODES, Fixpipe, Mode, largest, payload, select_mode, word_of
from reference.numerics.edges import payload_words
from reference.numerics.modes import Payload

Space = Literal["gm", "mat", "vec", "micro-op"]

_TARGETS: dict[Space, tuple[Scalar, ...]] = {
    "gm": (F32, I32, F16, BF16, I8, UI8, E4M3, HIF8),
    # Those that can be seen afterwards: through another product, or a plain store.
    "mat": (F16, BF16, I8),
    "vec": (F32, I32, F16, BF16, I8, UI8),
}
_PAYLOADS: tuple[Payload, ...] = ("none", "scalar", "vec")
_EXPONENT_AT, _EXPONENT_BIAS = 23, 127


class Route(NamedTuple):
    space: Space
    source: Scalar
    target: Scalar
    mode: Mode
    payload: Payload

    @property
    def unit(self) -> int:
        """What the accumulator's columns must be a multiple of."""
        return side(self.target) if self.space in ("mat", "vec") else 16

    @property
    def wants_exact(self) -> bool:
        """Whether an interval would be too wide after the conversion."""
        return not self.target.is_float or self.target.size == 1 or self.space == "mat"


class Way(NamedTuple):
    """A route with its settings."""

    route: Route
    pipe: Fixpipe
    cols: int


@cache
def _routes(space: Space, arch: Arch) -> tuple[Route, ...]:
    if space == "micro-op":
        return tuple(
            Route(space, source, target, mode, mode.payload)
            for mode in MODES.values()
            for source in mode.sources
            for target in mode.destinations
            if mode.converts(source, target)
        )
    return tuple(
        Route(space, source, target, mode, kind)
        for kind in _PAYLOADS
        for source in (F32, I32)
        for target in _TARGETS[space]
        if isinstance(
            mode := select_mode(source, target, kind, arch, "store" if space == "gm" else "move"), Mode
        )
    )


def pick_route(b: Builder) -> Route:
    if b.uses("micro-ops") and b.profile.weight("pto.mte_l0c_gm"):
        return b.choices.pick(_routes("micro-op", b.arch))
    space: Space = "mat" if b.uses("chained-products") else "gm"
    if matrices.crosses_cores(b):
        space = "vec"
    has_payload, routes = b.uses("payloads"), _routes(space, b.arch)
    return b.choices.pick(
        [each for each in routes if (each.payload != "none") == has_payload and _is_on(b, each)]
    )


def _is_on(b: Builder, route: Route) -> bool:
    if route.target in (E4M3, HIF8):
        return b.syntax.has("narrow-types")
    if route.payload == "scalar" and route.space != "gm":
        return b.uses("scalar-word-moves")
    return route.payload != "scalar" or route.target != UI8 or b.uses("unsigned-quant")


def prepare(b: Builder, route: Route, cols: int, typical: float | None) -> Way:
    """Choose a route's settings. `typical` is the accumulators' size, or None if they are yet to be aimed."""
    is_micro_op = route.space == "micro-op"
    words = word_of(1.0)
    if route.mode.is_scaled:
        words = payload_words(
            b.rng, route.mode, route.target, cols if route.payload == "vec" else 1, tame=True
        )
    saturation = None
    if is_micro_op and route.target.is_float:
        saturation = b.choices.pick(weights.MICRO_OP_SATURATIONS)
    if route.mode.is_scaled and typical:
        words = _rescaled(b, words, _fitting_scale(route, typical, saturation))
    if is_micro_op and route.payload == "scalar":
        words = words & np.uint64(0xFFFF_FFFF)
    is_relu = b.uses("relu", "normal")
    pipe = Fixpipe(route.mode, route.target, b.arch, words, is_relu, saturation, is_micro_op=is_micro_op)
    return Way(route, pipe, cols)


def _fitting_scale(route: Route, typical: float, saturation: str | None) -> float:
    """Return a scale that overflows a little into integers or a stated saturation, and else not at all."""
    limit = largest(route.target)
    if not route.target.is_float:
        return min(limit / typical / 2, 2)
    return min(limit / typical / (2 if saturation else 64), 1 if route.space == "mat" else 64)


def _rescaled(b: Builder, words: payload.Words, scale: float) -> payload.Words:
    """The words with exponents at or just below the scale's."""
    exponents = math.floor(math.log2(scale)) + _EXPONENT_BIAS - b.rng.integers(2, size=words.size)
    return words & ~np.uint64(0xFF << _EXPONENT_AT) | exponents.astype(np.uint64) << np.uint64(_EXPONENT_AT)
