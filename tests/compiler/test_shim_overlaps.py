"""Operands that share bytes: a result that the NPU would get wrong is poisoned, and a doubt is noted."""

import numpy as np
import pytest

from compiler.trace import overlaps
from tests.compiler.shim_kernels import execute_by_name, output, unit

DATA = np.arange(1, 513, dtype=np.float32).reshape(8, 64)
POISON = 0x7FA57FA5
# Each case ends with its result in `d`, which lies on `a`.
TILES = """
using T = Vec<float, 8, 64>;
auto a = at<T>(1024), d = at<T>(1024), b = at<T>(8192), t = at<T>(16384);
auto above = at<T>(768), below = at<T>(1280);
get(a, p); get(b, p);
"""
ROW = "auto row = at<Vec<float, 1, 64>>(1024);"
SQUARE = "auto x = at<Vec<float, 16, 16>>(1024), y = at<Vec<float, 16, 16>>(TMP); TTRANS(x, x, y);"
PARTIAL = "a3", "auto part = at<Vec<float, 8, 64, 8, 8>>(1024); TPARTADD(d, b, part);"
CONCAT = "a3", "auto x = at<Vec<float, 8, 8>>(8192); auto y = at<Vec<float, 8, 56>>(1024); TCONCAT(d, x, y);"
CASES = {
    ("a3", "TADD(d, a, b);"): "safe",
    ("a3", "TADD(above, a, b);"): "safe",
    ("a3", "TADD(below, a, b);"): "fatal",
    ("a3", "auto near = at<T>(992); TADD(near, a, b);"): "open",
    ("a3", "auto thin = at<Vec<float, 8, 32>>(1024); auto wide = at<Vec<float, 8, 64, 8, 32>>(1024);"
     "TABS(wide, thin);"): "fatal",
    ("a3", "auto h = at<Vec<half, 8, 64>>(1024); TCVT(h, a, RoundMode::CAST_RINT);"): "safe",
    ("a3", "auto h = at<Vec<half, 8, 64>>(1024); TCVT(d, h, RoundMode::CAST_RINT);"): "fatal",
    ("a3", f"{ROW} TCOLEXPANDMUL(d, b, row);"): "fatal",
    ("a3", f"{ROW} TCOLEXPAND(d, row);"): "open",
    ("a3", f"{ROW} TCOLMAX(row, a);"): "safe",
    ("a3", "auto c = at<Column<float, 8>>(1024); TROWEXPANDMUL(d, b, c);"): "open",
    ("a5", "auto c = at<Column<float, 8>>(1024); TROWEXPANDMUL(d, b, c);"): "fatal",
    ("a3", "auto c = at<Column<float, 8>>(1024); TROWSUM(c, a, t);"): "open",
    ("a3", SQUARE.replace("TMP", "16384")): "open",
    ("a3", SQUARE.replace("TMP", "1024")): "fatal",
    ("a5", SQUARE.replace("TMP", "16384")): "fatal",
    ("a3", "TFMOD(d, a, b);"): "fatal",
    ("a5", "TFMOD(d, a, b);"): "safe",
    ("a3", "TLRELU(d, a, 0.5f);"): "safe",
    ("a3", "TRECIP(d, a);"): "fatal",
    PARTIAL: "fatal",
    CONCAT: "fatal",
    ("a3", "auto part = at<Vec<float, 8, 64, 2, 64>>(1024); TPARTADD(d, b, part);"): "safe",
    ("a3", "auto mask = at<Vec<uint8_t, 8, 32, 8, 8>>(1024); TSEL(d, mask, b, b, t);"): "fatal",
    ("a3", "auto mask = at<Vec<uint8_t, 8, 32, 8, 8>>(0); TSEL(d, mask, b, b, a);"): "fatal",
    ("a5", "auto mask = at<Vec<uint8_t, 8, 32, 8, 8>>(0); TSEL(d, mask, b, b, a);"): "safe",
}  # fmt: skip
BYSTANDER = "a3", "auto mask = at<Vec<uint8_t, 8, 32, 8, 8>>(0); TSEL(t, mask, b, b, a);"


@pytest.fixture(scope="module")
def executions():
    return execute_by_name(
        {
            (arch, body): unit("float* p", f"{TILES}{body} put(p, d);", DATA, arch=arch)
            for arch, body in (*CASES, BYSTANDER)
        }
    )


@pytest.mark.parametrize("case", CASES, ids=" ".join)
def test_an_overlap_is_poisoned_noted_or_let_be(executions, case):
    is_poisoned = POISON in output(executions[case], np.uint32)
    noted = [each.is_fatal for each in overlaps(executions[case].runs[0].trace)]
    due = {"safe": (False, []), "open": (False, [False]), "fatal": (True, [True])}
    assert (is_poisoned, noted) == due[CASES[case]]


@pytest.mark.parametrize(
    ("case", "fed"), [(PARTIAL, range(8)), (CONCAT, range(8, 64))], ids=["partial", "concat"]
)
def test_an_overwritten_source_spoils_only_the_columns_that_it_feeds(executions, case, fed):
    is_poisoned = output(executions[case], np.uint32).reshape(DATA.shape) == POISON
    assert (is_poisoned == np.isin(np.arange(64), fed)).all()


def test_tmp_spoils_a_tile_that_is_no_operand(executions):
    words = output(executions[BYSTANDER], np.uint32)
    assert set(words[:8]) == {POISON} and POISON not in words[8:]
