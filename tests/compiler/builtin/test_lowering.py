"""The lowerings that take more than one ISA call, built and run on the shim."""

from typing import NamedTuple

import numpy as np
import pytest

from tests.compiler.builtin.execution import execute, outputs, unit
from tests.compiler.builtin.shorthand import kernel

X = np.arange(1, 8 * 32 + 1, dtype=np.float32).reshape(8, 32)
LOAD = "%a = tile vec, 8x32xf32; %in = window %src 8x32; tload %in -> %a; "
FIRST = "%p = arith.cmpi eq, %n, %c0 : index; "


def store(tile, shape, strides=""):
    return f"%out = window %dst {shape}{strides and f' strides {strides}'}; tstore {tile} -> %out; "


def choose(result, first, second):
    """`first` if n is 0, else `second`."""
    type = f"${first[1:]}"
    arms = (f"{{; scf.yield {value} : {type}; }}" for value in (first, second))
    return f"{FIRST} let {result} like {first}; {result} = scf.if %p -> ({type}) {' else '.join(arms)}; "


def replaced(rows, cols, part):
    whole = X.copy()
    whole[rows, cols] = part
    return whole


class Example(NamedTuple):
    body: str
    expected: dict
    """The start of dst, for each value of n."""
    arch: str = "a3"


EXAMPLES = {
    "a sub-tile keeps its parent's strides at a run-time offset": Example(
        LOAD + "%s = subset %a[%n, %c8] 4x16; %u = subview %s[%c1, %c8] 2x8; " + store("%u", "2x8"),
        {0: X[1:3, 16:24], 3: X[4:6, 16:24]},
    ),
    "a subset clips to a valid shape that was set later": Example(
        "%a = tile valid_row = %c8 valid_col = %c32 : vec, 8x32xf32, valid=?x?; %in = window %src 8x32;"
        "tload %in -> %a; pto.set_validshape %a, %n, %c32 : $a; %r = arith.subi %n, %c4 : index;"
        "%s = subset %a[%c4, %c0] 4x32 -> vec, 4x32xf32, valid=?x?;" + store("%s", "%rx32", "32x1"),
        {5: X[4:5], 7: X[4:7]},
    ),
    "tmov from a sub-tile": Example(
        LOAD + "%s = subset %a[%c2, %c8] 4x16; %b = tile vec, 4x16xf32; tmov %s -> %b;" + store("%b", "4x16"),
        {0: X[2:6, 8:24]},
    ),
    "textract into a sub-tile": Example(
        LOAD + "%b = tile vec, 8x32xf32; tmov %a -> %b; %s = subset %b[%c0, %c0] 2x8;"
        "textract %a, %n, %c24 -> %s;" + store("%b", "8x32"),
        {6: replaced(slice(0, 2), slice(0, 8), X[6:, 24:])},
    ),
    "tinsert from a sub-tile": Example(
        LOAD + "%b = tile vec, 8x32xf32; tmov %a -> %b; %s = subset %a[%c0, %c0] 2x8;"
        "tinsert %s, %n, %c24 -> %b;" + store("%b", "8x32"),
        {6: replaced(slice(6, 8), slice(24, 32), X[:2, :8])},
        "a5",
    ),
    "tfillpad fills only its sub-tile": Example(
        "%a = tile vec, 8x32xf32, pad=1; %in = window %src 8x32; tload %in -> %a;"
        "%b = tile vec, 4x8xf32, valid=2x3; %part = window %src 2x3 strides 32x1; tload %part -> %b;"
        "%s = subset %a[%c2, %c16] 4x8; tfillpad %b -> %s;" + store("%a", "8x32"),
        {0: replaced(slice(2, 6), slice(16, 24), np.pad(X[:2, :3], ((0, 2), (0, 5))))},
    ),
    "treshape of whole rows": Example(
        LOAD + "%s = subset %a[%c2, %c0] 2x32; %u = treshape %s -> vec, 8x8xf32;" + store("%u", "8x8"),
        {0: X[2:4]},
    ),
    "a branch yields tiles of different pitches": Example(
        LOAD + "%s = subset %a[%c0, %c8] 8x8; %b = tile vec, 8x8xf32; tneg %s -> %b;"
        f"{choose('%y', '%s', '%b')} %u = subset %y[%c4, %c0] 4x8;" + store("%u", "4x8"),
        {0: X[4:, 8:16], 1: -X[4:, 8:16]},
    ),
    "a branch yields windows of different strides": Example(
        "%v = window %src 4x8 strides 32x1 at 1x8; %w = window %src 4x8 strides 64x1; %b = tile vec, 4x8xf32;"
        f"{choose('%y', '%v', '%w')} tload %y -> %b;" + store("%b", "4x8"),
        {0: X[1:5, 8:16], 1: X[::2, :8]},
    ),
    "set_validshape reaches a tile through a branch": Example(
        "%a = tile valid_row = %c8 valid_col = %c32 : vec, 8x32xf32, valid=?x?;"
        "%b = tile valid_row = %c8 valid_col = %c32 : vec, 8x32xf32, valid=?x?;"
        f"%in = window %src 8x32; tload %in -> %a; {choose('%y', '%a', '%b')}"
        "pto.set_validshape %y, %c2, %c32 : $a; %r = arith.select %p, %c2, %c8 : index;"
        + store("%a", "%rx32", "32x1"),
        {0: X[:2], 1: X},
    ),
    "a loop carries a tile past its next allocation": Example(
        LOAD + "let %y, %old like %a; %y = scf.for %i = %c0 to %n step %c1 iter_args(%old = %a) -> ($a) {;"
        "%new = tile vec, 8x32xf32; tload %in -> %new; tadd %new, %old -> %new; scf.yield %new : $a; };"
        + store("%y", "8x32"),
        {0: X, 3: 4 * X},
    ),
    "a loop swaps the tiles that it carries": Example(
        LOAD + "%b = tile vec, 8x32xf32; tneg %a -> %b; let %y, %z like %a;"
        "%y, %z = scf.for %i = %c0 to %n step %c2 iter_args(%f = %a, %g = %b) -> ($a, $a) {;"
        "scf.yield %g, %f : $a, $a; }; tsub %y, %z -> %a;" + store("%a", "8x32"),
        {1: -2 * X, 4: 2 * X},
    ),
    "a while loop carries a pointer": Example(
        "let %q like %src; %j, %q = scf.while (%i = %c0, %p = %src) : (index, $src) -> (index, $src) {;"
        "%go = arith.cmpi slt, %i, %n : index; scf.condition(%go) %i, %p : index, $src; } do {;"
        "^bb0(%k: index, %r: $src):; %k1 = arith.addi %k, %c1 : index;"
        "%r1 = pto.addptr %r, %c32 : $src -> $src;"
        "scf.yield %k1, %r1 : index, $src; }; %b = tile vec, 1x32xf32; %w = window %q 32; tload %w -> %b;"
        + store("%b", "32"),
        {0: X[0], 5: X[5]},
    ),
    "a row sum without tmp": Example(
        LOAD + "%d = tile vec, 8x1xf32, dn; trowsum %a -> %d;" + store("%d", "8x1"), {0: X.sum(axis=1)}
    ),
    "a boxed sub-tile feeds a matmul": Example(
        "%m = tile mat, 32x16xf32, valid=32x8, nz; %in = window %src 32x8; tload %in -> %m;"
        "%s = subview %m[%n, %c0] 16x8 -> mat, 16x8xf32, nz; %l = tile left, 16x8xf32, nz; tmov %s -> %l;"
        "%k = tile mat, 8x16xf32, zn; %kin = window %src 8x16 strides 1x8; tload %kin -> %k;"
        "%r = tile right, 8x16xf32, zn; tmov %k -> %r;"
        "%d = tile acc, 16x16xf32, acc_nz; tmatmul %l, %r -> %d;" + store("%d", "16x16"),
        {16: X.reshape(32, 8)[16:] @ X.reshape(32, 8)[:16].T},
        "a5",
    ),
}


@pytest.fixture(scope="module")
def executions():
    return execute(
        {
            name: unit(kernel(body, arch=arch), *((X, np.zeros_like(X), n) for n in expected))
            for name, (body, expected, arch) in EXAMPLES.items()
        }
    )


@pytest.mark.parametrize("name", EXAMPLES)
def test_lowering(executions, name):
    for got, expected in zip(outputs(executions[name]), EXAMPLES[name].expected.values(), strict=True):
        np.testing.assert_array_equal(got, np.pad(expected.ravel(), (0, X.size - expected.size)))


def test_integer_sums_are_extracted_from_acc():
    body = """
        %m = tile mat, 32x32xi8, nz; %in = window %src 32x32; tload %in -> %m
        %l = tile left, 32x32xi8, nz; tmov %m -> %l; %r = tile right, 32x32xi8, zn; tmov %m -> %r
        %d = tile acc, 32x32xi32, acc_nz; tmatmul %l, %r -> %d
        %v = tile vec, 16x32xi32; textract %d, %c16, %c0 -> %v; %out = window %dst 16x32; tstore %v -> %out
    """
    x = np.arange(32 * 32).reshape(32, 32).astype(np.int8)
    built = unit(kernel(body, "src:*i8 dst:*i32", "a5"), (x, np.zeros(16 * 32, np.int32)))
    (got,) = outputs(execute({"": built})[""], np.int32)
    np.testing.assert_array_equal(got.reshape(16, 32), (x.astype(np.int32) @ x)[16:])
