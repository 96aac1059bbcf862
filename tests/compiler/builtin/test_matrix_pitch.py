"""The verifier refuses a read of left, right or acc only where every writer used another pitch."""

import pytest

from tests.compiler.builtin.shorthand import compiled, kernel

OPERANDS = """
    %l = tile left, 32x16xf16, valid=16x16, zz; %full = tile left, 32x16xf16, zz
    %r = tile right, 16x32xf16, zn; %w = window %dst 16x32
"""
ACC = "%d = tile acc, 32x32xf32, valid=16x32, acc_nz"
GIVEN = "%d = tile valid_row = %c16 valid_col = %c32 : acc, 32x32xf32, valid=?x?, acc_nz"
SHORT, FULL, STORE = "tmatmul %l, %r -> %d", "tmatmul %full, %r -> %d", "tstore %d -> %w"
LOOP, BRANCH = "scf.for %i = %c0 to %n step %c1 {", "scf.if %b {"
DEPTH = """
    %m = tile mat, 32x64xf16, valid=32x32, nz; %a = tile left, 32x64xf16, valid=32x32, zz{}; tmov %m -> %a
    %e = tile right, 32x16xf16, zn; %d = tile acc, 32x16xf32, acc_nz; tmatmul %a, %e -> %d
"""


@pytest.mark.parametrize(
    ("statements", "is_refused"),
    [
        ((ACC, SHORT, STORE), True),
        ((ACC + ", compact=1", SHORT, STORE), False),
        ((ACC + ", compact=1", FULL, STORE), True),
        ((ACC, SHORT, FULL, STORE), False),
        ((ACC, FULL, SHORT, STORE), True),
        ((ACC, SHORT, BRANCH, FULL, "}", STORE), False),
        ((ACC, BRANCH, SHORT, "}", STORE), True),
        ((ACC, SHORT, LOOP, STORE, FULL, "}"), False),
        ((ACC, LOOP, SHORT, STORE, FULL, "}"), True),
        ((ACC, STORE, SHORT), False),
        ((ACC, SHORT, "tmatmul.acc %d, %full, %r -> %d"), True),
        ((GIVEN, SHORT, STORE), True),
        ((GIVEN, "pto.set_validshape %d, %c16, %c16 : $d", SHORT, STORE), False),
        ((DEPTH.format(""),), True),
        ((DEPTH.format(", compact=1"),), False),
    ],
)
def test_a_read_is_refused_if_no_writer_agrees(statements, is_refused):
    compilation = compiled(kernel(";".join((OPERANDS, *statements)), "dst:*f32 n:index b:i1"))
    assert compilation.status == ("rejected" if is_refused else "accepted"), compilation.diagnostic
    assert ("pitch" in compilation.diagnostic) == is_refused
