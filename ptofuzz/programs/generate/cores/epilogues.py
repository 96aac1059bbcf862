"""Fixpipe pushes: how a ring converts what it takes from the accumulator, and the payloads of that."""

import math
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ptofuzz.programs.generate import data, scalars
from ptofuzz.programs.generate.builder import Builder
from ptofuzz.programs.generate.data import Data
from ptofuzz.programs.generate.estimates import ANYTHING, Estimate
from ptofuzz.programs.generate.recipes import matrices, routes
from ptofuzz.programs.generate.recipes.routes import Route
from ptoir.ir import Value
from ptoir.op_table.cores import EPILOGUE
from ptoir.types import F32, I8, SCALARS, UI8, UI64, Arch, Scalar
from reference.geometry.tiles import TileLayout
from reference.numerics import MODES
from reference.numerics.payload import Words

LAYOUT_WORDS: dict[TileLayout, str] = {"ND": "nz2nd", "DN": "nz2dn", "NZ": "nz2nz"}
_SCALE_BITS = np.uint64(0x7FFF_FFFF)
"""Without the sign, which pto-isa would spread over the other fields of the word."""


class Epilogue(NamedTuple):
    route: Route
    layout: TileLayout
    has_relu: bool

    @property
    def element(self) -> Scalar:
        """ptoas wants the sign of a byte to be stated."""
        return SCALARS["si8"] if self.route.target == I8 else self.route.target

    @property
    def attrs(self) -> dict[str, str]:
        relu = "normal_relu" if self.has_relu else "no_relu"
        return {"layout": LAYOUT_WORDS[self.layout], "quant": self.route.mode.name, "relu": relu}


@cache
def _routes(arch: Arch) -> tuple[Route, ...]:
    return tuple(
        Route("vec", source, target, mode, mode.tile_payload)
        for mode in map(MODES.__getitem__, EPILOGUE["quant"])
        for source in mode.sources
        for target in mode.destinations
        if arch in mode.chips and mode.converts(source, target) and (target, mode.payload) != (UI8, "vec")
    )


def pick(b: Builder) -> Epilogue:
    setters = {"scalar": "pto.set_quant_scalar", "vec": "pto.set_quant_vector"}
    allowed = [each for each in _routes(b.arch) if setters.get(each.payload) not in b.profile.excluded]
    wanted = [each for each in allowed if setters.get(each.payload) == b.profile.wanted]
    route = b.choices.pick(wanted or allowed)
    # Boxes of 4-byte elements are wider in acc than in vec, so no copy keeps them.
    others: tuple[TileLayout, ...] = ("DN",) if route.mode.recipe == "copy" else ("DN", "NZ")
    layout = b.choices.pick(others) if b.arch == "a5" and b.uses("fixpipe-layouts") else "ND"
    return Epilogue(route, layout, b.uses("relu", "normal"))


def set_payload(b: Builder, epilogue: Epilogue, ring: dict[str, int], cols: int, sums: Estimate) -> None:
    """Give a ring a scale that suits such sums. `ring` has the attribute that names it."""
    route = epilogue.route
    words = routes.prepare(b, route, cols, sums.magnitude / math.sqrt(cols) / 2).pipe.words
    if route.payload == "vec":
        b.emit("pto.set_quant_vector", (), ring, src=_table(b, words))
        return
    scale = float((words & _SCALE_BITS).astype(np.uint32).view(np.float32).ravel()[0])
    b.emit("pto.set_quant_scalar", (), ring, value=scalars.among(b, F32, [scale] * data.RUNS, "scale"))


def _table(b: Builder, words: Words) -> Value:
    """On a5, ptoas wants the tile of words to have a float type, which no move can give it."""
    table = matrices.table(b, "scaling", (UI64, UI64), words.size, Data(ANYTHING, words)).value
    if b.arch == "a3":
        return table
    shape = 1, 2 * words.size
    return b.define(
        "pto.treshape", replace(table.tile, element=F32, shape=shape, valid=shape), "alias", src=table
    )
