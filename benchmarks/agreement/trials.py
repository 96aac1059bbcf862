"""What the two sides are asked to agree on: a trial for each tcvt pair and each pre_quant mode."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from benchmarks.agreement.on_shim import SIDE, Job
from ptoir.dialect import OPS
from ptoir.types import ARCHS, F16, I4, Scalar
from reference import numerics
from reference.numerics import ALL_MODES, MODES, TCVT_PAIRS, Cast, Fixpipe, Mode, edges
from reference.numerics.formats import Array

_TCVT = OPS["pto.tcvt"].attrs
_SATURATIONS = (None, *OPS["pto.mte_l0c_gm"].attrs["saturation"])
_SLOPES = np.array([0.0, 0.125, 0.5, 1.0, -0.25, 0.1, 1.7], np.float32).astype(np.float64)


class Trial(NamedTuple):
    name: str
    jobs: Callable[[Generator, int], list[Job]]
    """For at least that many inputs."""


def _blocks(count: int, shares: int) -> int:
    return -(-count // (shares * SIDE * SIDE))


def _every_element(scalar: Scalar) -> Array:
    codes = np.arange(1 << scalar.bits, dtype=f"u{scalar.size}")
    return codes.view(numerics.dtype_of(scalar)).reshape(-1, SIDE, SIDE)


def _tcvt_jobs(source: Scalar, destination: Scalar, rng: Generator, count: int) -> list[Job]:
    """A source of up to 16 bits is tried whole in every setting."""
    archs = [arch for arch in ARCHS if numerics.has_tcvt(source, destination, arch)]
    rmodes = [rmode for rmode in _TCVT["rmode"] if rmode != "CAST_RINT"]
    casts = [Cast(source, destination, *setting) for setting in product(archs, rmodes, _TCVT["sat_mode"])]
    if source.bits <= 16:
        return [Job(_every_element(source), cast) for cast in casts]
    shape = (_blocks(count, len(casts)), SIDE, SIDE)
    return [Job(edges.tcvt_inputs(rng, source, destination, shape), cast) for cast in casts]


def tile_level_pipes(mode: Mode, destination: Scalar) -> list[Fixpipe]:
    """One for each chip on which a store, or for the shift a move, selects the mode."""
    select = partial(numerics.select_mode, form="move" if mode.recipe == "shift" else "store")
    source = destination if mode.recipe == "copy" else mode.sources[0]
    archs = (arch for arch in ARCHS if select(source, destination, mode.tile_payload, arch) == mode)
    return [Fixpipe(mode, destination, arch) for arch in archs]


def _settings(mode: Mode, rng: Generator) -> Iterator[Fixpipe]:
    """Each way to reach a mode. A slope has only its final width as yet."""
    for destination in mode.destinations:
        for pipe, relu in product(tile_level_pipes(mode, destination), (False, True)):
            yield replace(pipe, relu=relu)
        if mode.name not in MODES:
            continue
        micro_op = Fixpipe(mode, destination, "a5", is_micro_op=True)
        for saturation in _SATURATIONS:
            yield replace(micro_op, saturation=saturation)
            yield replace(micro_op, saturation=saturation, relu=True)
        for width, saturation in product((1, SIDE), ("sat", "nosat")):
            yield replace(micro_op, saturation=saturation, slope=np.zeros(width))
        if destination == F16 or (not destination.is_float and destination.bits <= 16):
            limit = min(numerics.largest(destination), 2048)
            for saturation in ("sat", "nosat"):
                yield replace(micro_op, saturation=saturation, clip=float(rng.integers(int(limit))))


def _pre_quant_job(pipe: Fixpipe, rng: Generator, blocks: int) -> Job:
    width = SIDE if pipe.mode.payload == "vec" else 1
    words = edges.payload_words(rng, pipe.mode, pipe.destination, blocks * width).reshape(blocks, 1, width)
    if pipe.is_micro_op and pipe.mode.payload != "vec":
        words &= 0xFFFF_FFFF
    slope = None if pipe.slope is None else rng.choice(_SLOPES, (blocks, 1, pipe.slope.size))
    pipe = replace(pipe, words=words, slope=slope)
    return Job(edges.accumulators(rng, pipe, (blocks, SIDE, SIDE)), pipe)


def _pre_quant_jobs(mode: Mode, rng: Generator, count: int) -> list[Job]:
    pipes = list(_settings(mode, rng))
    return [_pre_quant_job(pipe, rng, _blocks(count, len(pipes))) for pipe in pipes]


TCVT_TRIALS = [
    Trial(f"tcvt {source.name} {destination.name}", partial(_tcvt_jobs, source, destination))
    for source, destination in dict.fromkeys(pair for arch in ARCHS for pair in TCVT_PAIRS[arch])
    # ptoas cannot lower a tile of i4, so no kernel reaches those pairs and the shim leaves them out.
    if I4 not in (source, destination)
]
PRE_QUANT_TRIALS = [Trial(name, partial(_pre_quant_jobs, mode)) for name, mode in ALL_MODES.items()]
