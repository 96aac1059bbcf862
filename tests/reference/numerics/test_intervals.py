import numpy as np
import pytest

from ptoir.types import F16, F32, I8
from reference.numerics import (
    MODES,
    TCVT_PAIRS,
    Cast,
    Fixpipe,
    convert,
    convert_bounds,
    decode,
    pre_quant,
    pre_quant_bounds,
    roundings,
)
from reference.numerics.edges import accumulators, payload_words, tcvt_inputs


def around(rng, data, scalar):
    """Intervals that hold the elements, from a point to one that reaches across zero."""
    values = decode(data, scalar)
    low, high = (np.abs(values) * rng.choice([0, 1e-6, 1e-2, 1.5], values.shape) for _ in range(2))
    return values - low, values + high


def assert_within(bounds, result, destination):
    values = decode(result.data, destination)
    holds = ((bounds.low <= values) & (values <= bounds.high)) | (np.isnan(values) & np.isnan(bounds.low))
    assert (holds | bounds.is_unbounded).all()
    assert bounds.is_unbounded.mean() < 0.9


@pytest.mark.parametrize("sat_mode", ["ON", "OFF"])
def test_tcvt_stays_within_its_bounds(sat_mode):
    rng = np.random.default_rng(0)
    for source, destination in (pair for pair in TCVT_PAIRS["a5"] if pair[0].is_float):
        data = tcvt_inputs(rng, source, destination, 500, tame=True)
        for rmode in roundings(source, destination):
            cast = Cast(source, destination, "a5", rmode, sat_mode)
            assert_within(convert_bounds(*around(rng, data, source), cast), convert(data, cast), destination)


@pytest.mark.parametrize(
    "mode", [mode for mode in MODES.values() if F32 in mode.sources], ids=lambda m: m.name
)
@pytest.mark.parametrize("clauses", [{}, {"relu": True}, {"slope": np.array(-0.5), "saturation": "sat"}])
def test_pre_quant_stays_within_its_bounds(mode, clauses):
    rng = np.random.default_rng(0)
    destination = mode.destinations[0]
    pipe = Fixpipe(mode, destination, "a5", payload_words(rng, mode, destination, 64), **clauses)
    acc = accumulators(rng, pipe, (32, 64), tame=True)
    assert_within(pre_quant_bounds(*around(rng, acc, F32), pipe), pre_quant(acc, pipe), destination)


def test_bounds_are_tight_and_give_up_where_results_wrap():
    low, high = np.array([1.25, 1.25, 100]), np.array([1.375, 1.75, 300])
    bounds = convert_bounds(low, high, Cast(F16, I8, "a5", "RINT", "OFF"))
    assert (bounds.low[:2].tolist(), bounds.high[:2].tolist()) == ([1, 1], [1, 2])
    assert bounds.is_unbounded.tolist() == [False, False, True]
