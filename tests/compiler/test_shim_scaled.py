"""fp4, MX scales and the modes of moves, in C++ that only the shim is held to."""

import numpy as np
import pytest

from tests.compiler.builtin.quantize_examples import pairs
from tests.compiler.shim_kernels import execute_by_name, output, unit

RANDOM = np.random.default_rng(3)
A, B = RANDOM.integers(-4, 5, (16, 128)).astype(float), RANDOM.integers(-4, 5, (128, 64)).astype(float)
SUMS = np.arange(256, dtype=np.float32).reshape(16, 16)

# The right operand is transposed on its way, and no tile that the product names holds its scales.
FP4_PRODUCT = """
using F = float4_e2m1x2_t; using E = float8_e8m0_t;
auto ma = at<NZ<TileType::Mat, F, 16, 128>>(0); get(ma, a);
auto mb = at<NZ<TileType::Mat, F, 128, 64>>(4096); get(mb, b);
auto l = at<NZ<TileType::Left, F, 16, 128>>(1024); TMOV(l, ma);
auto r = at<ZN<TileType::Right, F, 128, 64>>(2048); TMOV(r, mb);
auto ls = at<Tile<TileType::ScaleLeft, E, 16, 4, ROWS, 16, 4, BY_ROW, 32>>(GetScaleAddr(l.data()));
auto rs = at<Tile<TileType::ScaleRight, E, 4, 64, COLS, 4, 64, BY_COL, 32>>(128);
__builtin_memset(ls.data(), 128, 64); __builtin_memset(rs.data(), 129, 256);
TASSIGN(ls, 512); TASSIGN(rs, 512);
auto c = at<Acc<float, 16, 64>>(0); TMATMUL_MX(c, l, ls, r, rs); put(out, c);
"""
MODES = """
auto c = at<Acc<float, 16, 16>>(0); copy(c.data(), in, 256);
auto v = at<Vec<float, 16, 16>>(0); TEXPANDS(v, -1);
TMOV<decltype(v), decltype(c), AccToVecMode::%s>(v, c); put(out, v);
"""
SHARES = {
    "SingleModeVec0": (16, 16),
    "SingleModeVec1": (0, 0),
    "DualModeSplitM": (8, 16),
    "DualModeSplitN": (16, 8),
}

ROWS = "Vec<float, 8, 32> x; Column<float, 8> s; Vec<int8_t, 8, 32> d;"
REFUSED = {
    "TLOAD: the window differs": "using F = float4_e2m1x2_t; Vec<F, 8, 64> v; ND<F, 8, 32> w; TLOAD(v, w);",
    "TLOAD: a window of scales does not end in 16x2": (
        "Tile<TileType::Mat, float8_e8m0_t, 32, 4, ROWS, 32, 4, BY_ROW, 32> m;"
        "GlobalTensor<float8_e8m0_t, Shape<1, 1, 1, 32, 4>, Stride<1, 1, 1, 4, 1>, Layout::MX_A_ZZ> w;"
        "TLOAD(m, w);"
    ),
    "TQUANT: the destination is not": ROWS + "TQUANT<QuantType::INT8_ASYM>(d, x, s, &s);",
    "TQUANT: no NPU has": ROWS + "TQUANT<QuantType::MXFP8, VecStoreMode::NZ>(d, x, &d, &s, &s, &d);",
}


@pytest.fixture(scope="module")
def executions():
    parameters = "float* out, float4_e2m1x2_t* a, float4_e2m1x2_t* b"
    units = {
        "fp4": unit(parameters, FP4_PRODUCT, np.zeros((16, 64), np.float32), pairs(A), pairs(B), arch="a5")
    }
    for mode in SHARES:
        units[mode] = unit("float* out, float* in", MODES % mode, 0 * SUMS, SUMS, arch="a5")
    for message, body in REFUSED.items():
        units[message] = unit("", body, arch="a5")
    return execute_by_name(units)


def test_an_fp4_product_counts_nibbles_and_finds_its_scales_by_the_operands_addresses(executions):
    assert np.array_equal(output(executions["fp4"], np.float32), (8 * A @ B).ravel())


@pytest.mark.parametrize("mode", SHARES)
def test_the_first_vector_core_gets_its_share_of_an_accumulator(mode, executions):
    expected, (rows, cols) = np.full_like(SUMS, -1), SHARES[mode]
    expected[:rows, :cols] = SUMS[:rows, :cols]
    assert np.array_equal(output(executions[mode], np.float32), expected.ravel())


@pytest.mark.parametrize("message", REFUSED)
def test_what_pto_isa_refuses_does_not_build(message, executions):
    assert executions[message].build_error.startswith(message)
