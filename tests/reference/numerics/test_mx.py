import runpy

import numpy as np
import pytest

from ptoir.types import BF16, E1M2X2, E2M1X2, E4M3, F16, F32
from reference.numerics import decode, edges, fp4, mx, pack_nibbles


@pytest.mark.parametrize(
    ("rounding", "expected"),
    [
        ("RINT", [0, 1, 2, 4, 4, 6, -0.0, -2]),
        ("ROUND", [0.5, 1, 3, 4, 6, 6, -0.0, -3]),
        ("FLOOR", [0, 0.5, 2, 3, 4, 6, -0.5, -3]),
        ("CEIL", [0.5, 1, 3, 4, 6, 6, -0.0, -2]),
        ("TRUNC", [0, 0.5, 2, 3, 4, 6, -0.0, -2]),
    ],
)
def test_fp4_rounds_between_uneven_steps_and_clamps(rounding, expected):
    numbers = np.array([[0.25, 0.75, 2.5, 3.5, 5, np.inf, -1e-30, -2.5]])
    back = fp4.decode(pack_nibbles(fp4.encode(numbers, E2M1X2, rounding)), E2M1X2)
    assert back.tobytes() == np.array([expected], np.float64).tobytes()


def test_the_first_of_a_pair_is_its_low_half():
    assert fp4.decode(np.array([[0xF1]], np.uint8), E1M2X2).tolist() == [[0.25, -1.75]]


@pytest.mark.parametrize(
    ("target", "algorithm", "expected"),
    [
        (E4M3, "ocp", [0, 119, 127, 127, 247, 255]),
        (E4M3, "nv", [0, 119, 127, 128, 254, 255]),
        (E2M1X2, "ocp", [0, 125, 133, 133, 253, 255]),
        (E2M1X2, "nv", [0, 125, 134, 134, 254, 255]),
    ],
)
def test_the_shared_exponent(target, algorithm, expected):
    maxima = np.array([0, 1, 440, 480, np.inf, np.nan])
    assert mx.shared_exponents(maxima, target, algorithm).tolist() == expected


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("algorithm", ["ocp", "nv"])
@pytest.mark.parametrize(
    ("function", "source", "target"),
    [
        ("quant_fp32_to_e4m3", F32, E4M3),
        ("quant_bf16_to_e4m3", BF16, E4M3),
        ("quant_fp16_to_e4m3", F16, E4M3),
        ("quant_bf16_to_e2m1", BF16, E2M1X2),
        ("quant_fp16_to_e2m1", F16, E2M1X2),
    ],
)
def test_groups_are_quantized_as_in_the_golden_script(
    simulator, tmp_path, monkeypatch, function, source, target, algorithm
):
    monkeypatch.chdir(tmp_path)  # The script writes its results there.
    golden = runpy.run_path(simulator[0] / "tests/npu/a5/src/st/testcase/tquant/gen_data.py")[function]
    rng = np.random.default_rng(0)
    sizes = 2.0 ** rng.integers(*((-24, 14) if source == F16 else (-135, 125)), (384, 1))
    near = (rng.integers(-255, 256, (384, 32)) / 64 * sizes).astype(edges.edge_values(rng, source, 1).dtype)
    data = np.vstack(
        [near, edges.edge_values(rng, source, (64, 32), tame=True), edges.edge_values(rng, source, (64, 32))]
    )
    numbers = decode(data, source)
    exponents = mx.shared_exponents(np.abs(numbers).max(axis=1), target, algorithm)
    codes, is_finite = mx.codes(numbers, exponents[:, None], target), np.isfinite(numbers).all(axis=1)
    wanted_exponents, _, wanted, *_ = golden(data, scale_alg=algorithm)
    assert exponents.tolist() == wanted_exponents.tolist()
    held = codes if target == E4M3 else pack_nibbles(codes)
    assert np.array_equal(held[is_finite], wanted.view(np.uint8)[is_finite])
