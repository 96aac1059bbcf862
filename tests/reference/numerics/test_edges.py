import numpy as np
import pytest

from ptoir.types import ARCHS, BF16, E4M3, F16, F32, HIF8, I8, SCALARS
from reference.numerics import (
    ALL_MODES,
    TCVT_PAIRS,
    Cast,
    Fixpipe,
    convert,
    decode,
    dtype_of,
    is_subnormal,
    largest,
    pre_quant,
    roundings,
    ulp,
    word_of,
)
from reference.numerics.edges import accumulators, edge_values, payload_words, tcvt_inputs


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_reaches_the_edges(values, destination):
    finite = values[np.isfinite(values)]
    from_a_tie = np.abs(np.modf(np.abs(finite) / ulp(finite, destination))[0] - 0.5)
    assert (from_a_tie == 0).mean() > 0.1
    assert ((from_a_tie > 0) & (from_a_tie < 0.001)).mean() > 0.1
    assert (np.abs(finite) > largest(destination)).any()
    assert np.isnan(values).any() and np.isinf(values).any() and (values == 0).any()
    assert not destination.is_float or is_subnormal(finite, destination).any()


@pytest.mark.parametrize("destination", [F16, BF16, E4M3, HIF8, I8], ids=str)
def test_tcvt_inputs_reach_the_edges(rng, destination):
    assert_reaches_the_edges(decode(tcvt_inputs(rng, F32, destination, 4096), F32), destination)


def test_accumulators_reach_the_edges_after_scaling(rng):
    scales = np.array([0.125, -32])
    pipe = Fixpipe(ALL_MODES["qf322f16_pre_vec"], F16, "a5", word_of(scales))
    assert_reaches_the_edges(decode(accumulators(rng, pipe, (2048, 2)), F32) * scales, F16)


@pytest.mark.parametrize("scalar", SCALARS.values(), ids=str)
def test_tame_edge_values_are_finite(rng, scalar):
    data = edge_values(rng, scalar, (8, 32), tame=True)
    assert (data.dtype, data.shape) == (dtype_of(scalar), (8, 32))
    assert np.isfinite(decode(data, scalar)).all()


@pytest.mark.parametrize("arch", ARCHS)
def test_tame_tcvt_inputs_are_never_open(rng, arch):
    for source, destination in TCVT_PAIRS[arch]:
        data = tcvt_inputs(rng, source, destination, 2048, tame=True)
        assert data.dtype == dtype_of(source)
        for rmode in roundings(source, destination):
            assert not convert(data, Cast(source, destination, arch, rmode)).is_open.any()


@pytest.mark.parametrize("mode", [m for m in ALL_MODES.values() if m.grade == "H"], ids=lambda m: m.name)
def test_tame_words_and_accumulators_are_never_open(rng, mode):
    for destination in mode.destinations:
        pipe = Fixpipe(mode, destination, mode.chips[0], payload_words(rng, mode, destination, 64, tame=True))
        result = pre_quant(accumulators(rng, pipe, (16, 64), tame=True), pipe)
        assert not result.is_open.any()
        assert len(np.unique(decode(result.data, destination))) > 50


def test_words_use_every_bit(rng):
    words = payload_words(rng, ALL_MODES["req8_vec"], I8, 256)
    assert (np.bitwise_or.reduce(words), np.bitwise_and.reduce(words)) == (2**64 - 1, 0)
