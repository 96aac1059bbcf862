"""Moves within vec that do less than their names say, or write at another pitch than their readers take."""

import numpy as np
import pytest

from tests.compiler.shim_kernels import execute_by_name, output, unit

CPP = {np.int8: "int8_t", np.int16: "int16_t", np.float32: "float"}
X = np.arange(1, 1025, dtype=np.float32)
CASES = {}


def _fill(arch, dtype, source_pad, call, address, padded_from):
    """Three of four rows and five of 64 columns are valid, in storage that is full of sevens."""
    tile = f"Tile<TileType::Vec, {CPP[dtype]}, 4, 64, ROWS, %d, %d, SLayout::NoneBox, 512, PadValue::%s>"
    body = f"""auto s = at<{tile % (3, 5, source_pad)}>(0); auto d = at<{tile % (4, 64, "Zero")}>({address});
        for (int i = 0; i < 256; i++) s.data()[i] = 7;
        {call}(d, s); put(out, d);"""
    expected = np.zeros((4, 64), dtype)
    expected[:3, :padded_from] = 7
    kernel = unit(f"{CPP[dtype]}* out", body, np.ones_like(expected), arch=arch)
    CASES[f"{call} of {CPP[dtype]} from pad {source_pad} on {arch}"] = kernel, expected


for call, address in (("TFILLPAD", 1024), ("TFILLPAD_EXPAND", 1024), ("TFILLPAD_INPLACE", 0)):
    for dtype in CPP:
        _fill("a3", dtype, "Zero", call, address, padded_from=32 // np.dtype(dtype).itemsize)
    _fill("a3", np.float32, "Max", call, address, padded_from=5)
    _fill("a5", np.float32, "Zero", call, address, padded_from=5)


def _boxing(source, target, compact="Null"):
    """Moves between tiles of 64x16 with these valid shapes, and gives the destination's storage."""
    body = f"""
        Tile<TileType::Vec, float, 64, 16, ROWS, -1, -1> s{source}; TASSIGN(s, 0); copy(s.data(), x, 1024);
        Tile<TileType::Vec, float, 64, 16, COLS, -1, -1, BY_ROW, 512, PadValue::Null, CompactMode::{compact}>
            d{target};
        TASSIGN(d, 4096); copy(d.data(), out, 1024); TMOV(d, s); copy(out, d.data(), 1024);"""
    return unit("float* out, float* x", body, np.zeros_like(X), X, arch="a5")


for source, target, compact, pitch in (
    ((64, 16), (64, 16), "Null", 64),
    ((20, 16), (20, 16), "Null", 32),
    ((20, 16), (20, 16), "RowPlusOne", 33),
    ((12, 8), (3, 16), "Null", 16),
):
    expected = np.zeros((128, 8), np.float32)
    rows = X.reshape(64, 16)[: source[0]]
    expected[: len(rows)], expected[pitch : pitch + len(rows)] = rows[:, :8], rows[:, 8:]
    CASES[f"ND {source} to NZ {target}, {compact}"] = _boxing(source, target, compact), expected
CASES["ND to NZ of no columns"] = _boxing((0, 0), (0, 0)), np.zeros_like(X)


@pytest.fixture(scope="module")
def executions():
    units = {name: kernel for name, (kernel, _) in CASES.items()}
    return execute_by_name({**units, "no rows": _boxing((0, 16), (0, 16))})


@pytest.mark.parametrize("name", CASES)
def test_the_destination_holds_what_the_npu_leaves(name, executions):
    expected = CASES[name][1]
    np.testing.assert_array_equal(output(executions[name], expected.dtype), expected.ravel())


def test_boxing_no_rows_traps(executions):
    (run,) = executions["no rows"].runs
    assert "TMOV: the valid region is empty" in run.diagnostic
