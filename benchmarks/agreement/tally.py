"""Compare the shim's results with the reference's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.agreement.on_shim import Job
from reference.numerics import Cast, decode
from reference.numerics.formats import Array


@dataclass(slots=True)
class Tally:
    inputs: int = 0
    open: int = 0
    """Grade U. They are compared too, since both sides make the same choices."""
    differences: int = 0
    example: str = ""


def tally(jobs: Sequence[Job], results: Sequence[Array]) -> Tally:
    """Bit for bit, except that any NaN equals any other."""
    total = Tally()
    for job, got in zip(jobs, results, strict=True):
        expected, destination = job.on_reference(), job.conversion.destination
        both_nan = np.isnan(decode(got, destination)) & np.isnan(decode(expected.data, destination))
        differs = (_bits(got) != _bits(expected.data)) & ~both_nan
        total.inputs += got.size
        total.open += int(expected.is_open.sum())
        total.differences += int(differs.sum())
        if not total.example and differs.any():
            total.example = _describe(job, expected.data, got, int(differs.argmax()))
    return total


def _bits(data: Array) -> Array:
    return data.view(f"u{data.itemsize}")


def _describe(job: Job, expected: Array, got: Array, index: int) -> str:
    def at(array: Array) -> Array:
        return np.broadcast_to(array, job.data.shape).flat[index : index + 1]

    how = job.conversion
    if isinstance(how, Cast):
        setting = f"{how.rmode}, {how.sat_mode}"
    else:
        slope = None if how.slope is None else at(how.slope)[0]
        setting = (
            f"{'micro-op' if how.is_micro_op else 'tile level'}, word {at(how.words)[0]:#x}, "
            f"relu={how.relu}, slope={slope}, clip={how.clip}, saturation={how.saturation}"
        )
    elements = ((job.data, job.source), (expected, how.destination), (got, how.destination))
    given, ours, theirs = (
        f"{decode(at(data), scalar)[0]} ({_bits(at(data))[0]:#x})" for data, scalar in elements
    )
    return f"{given} to {how.destination} on {how.arch}, {setting}: reference {ours}, shim {theirs}"
