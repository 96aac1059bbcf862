"""Each planted fault changes what happens to a small kernel."""

import numpy as np
import pytest

from compiler.faults import FAULTS
from ptoir.parser import parse_file
from tests.compiler.builtin.execution import execute, outputs, unit
from tests.compiler.builtin.shorthand import compiled, kernel
from tests.compiler.core_exhibits import CORE_EXHIBITS
from tests.compiler.exhibits import EXHIBITS
from tests.labelled import CASES

VERDICTS = [
    ("tstore-window-unchecked", "tstore-window-too-large"),
    ("subset-may-grow", "subset-grows"),
    ("runtime-offset-dynamic-valid", "subset-runtime-offset"),
    ("constant-offset-no-clip", "subset-clips-at-constant-offset"),
    ("constant-offset-no-clip", "subset-overstates-valid"),
    ("operands-unchecked", "add-dtypes-differ"),
    ("operands-unchecked", "add-valid-shapes-differ"),
    ("cast-mode-takes-pointer", "cast-mode-with-scale-pointer"),
]

X = (np.arange(2048) % 7).astype(np.float16)
SCALES = np.full(16, np.float32(2).view(np.uint32), np.uint64)


def _matmul(window="16x32", k=32, drain="tstore %d -> %out"):
    body = f"""
        %ma = tile mat, 16x32xf16, valid=16x{k}, nz; %wa = window %src {window}; tload %wa -> %ma
        %mb = tile mat, 32x16xf16, valid={k}x16, nz; %wb = window %src {k}x16; tload %wb -> %mb
        %l = tile left, 16x32xf16, valid=16x{k}, nz; tmov %ma -> %l
        %r = tile right, 32x16xf16, valid={k}x16, zn; tmov %mb -> %r
        %d = tile acc, 16x16xf32, acc_nz; tmatmul %l, %r -> %d
        %out = window %dst 16x16; {drain}
    """
    return kernel(body, "src:*f16 dst:*f16 scales:*ui64", "a5")


SPREAD = _matmul("16x1x32 strides 64x32x1")
SCALED = _matmul(
    drain="%ms = tile mat, 1x16xui64; %ws = window %scales 1x16; tload %ws -> %ms;"
    "%fp = tile scaling, 1x16xui64; tmov %ms -> %fp; tstore_fp %d, %fp -> %out"
)
PRODUCT = X[:512].reshape(16, 32) @ X[:512].reshape(32, 16)
SPREAD_PRODUCT = X[:1024].reshape(16, 64)[:, :32] @ X[:512].reshape(32, 16)
MISCOMPILED = {
    "axes-not-canonicalized": (SPREAD, SPREAD_PRODUCT),
    "strides-not-moved": (SPREAD, SPREAD_PRODUCT),
    "fp-store-as-cast": (SCALED, 2 * PRODUCT),
    "k-tail-dropped": (_matmul("16x20", k=20), X[:320].reshape(16, 20) @ X[:320].reshape(20, 16)),
}


@pytest.mark.parametrize(("fault", "case"), VERDICTS)
def test_a_fault_flips_a_verdict(fault, case):
    module = parse_file(CASES[case].path, CASES[case].arch)
    assert {compiled(module).status, compiled(module, fault).status} == {"accepted", "rejected"}


def test_moving_the_axes_of_a_store_refuses_a_column():
    module = kernel("%t = tile vec, 8x8xf32, valid=8x1; %w = window %dst 8x1x1; tstore %t -> %w")
    assert compiled(module).status == "accepted"
    assert "1x8 when folded" in compiled(module, "axes-canonicalized-for-store").diagnostic


@pytest.fixture(scope="module")
def executions():
    args = (X, np.zeros(256, np.float16), SCALES)
    return execute(
        {
            (fault, planted): unit(module, args, faults=[fault] * planted)
            for fault, (module, _) in MISCOMPILED.items()
            for planted in (False, True)
        }
    )


@pytest.mark.parametrize("fault", MISCOMPILED)
def test_a_fault_spoils_a_product(executions, fault):
    expected = MISCOMPILED[fault][1].ravel()
    np.testing.assert_array_equal(outputs(executions[fault, False], np.float16)[0], expected)
    spoilt = executions[fault, True]
    if fault == "axes-not-canonicalized":
        assert "TLOAD" in spoilt.build_error
    else:
        assert not np.array_equal(outputs(spoilt, np.float16)[0], expected)


def test_a_dropped_tail_leaves_the_operand_to_the_next_matmul():
    twice = _matmul("16x20", k=20, drain="tmatmul %l, %r -> %d; tstore %d -> %out")
    args = (X, np.zeros(256, np.float16), SCALES)
    assert not execute({"twice": unit(twice, args, faults=["k-tail-dropped"])})["twice"].build_error


def test_every_fault_is_shown():
    assert {*dict(VERDICTS), *MISCOMPILED, "axes-canonicalized-for-store", *EXHIBITS, *CORE_EXHIBITS} >= set(
        FAULTS
    )
