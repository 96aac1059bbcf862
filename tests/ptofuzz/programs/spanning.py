"""Generated programs that span cores, which several files of tests share."""

from functools import cache

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, generate
from ptoir.generations import AUGUST
from ptoir.types import ARCHS

_SHORT = dict.fromkeys(
    ("crowded-vec", "elaborate-products", "several-blocks", "own-flags", "scf.for", "scf.if"), 0
)


@cache
def spanning(seed):
    return generate(Choices.seeded(seed), Profile(ARCHS[seed % 2], AUGUST, spans_cores=True))


@cache
def with_op(op, seed=0, arch="a3"):
    """Return a short program that has an op."""
    weights = _SHORT | {"rings-and-handoffs": 0}
    return generate(Choices.seeded(seed), Profile(arch, AUGUST, weights=weights, wanted=f"pto.{op}"))
