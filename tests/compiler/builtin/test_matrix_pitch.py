"""The verifier refuses a read of left, right or acc only where every writer used another pitch."""

import pytest

from ptofuzz.execute.harness import Case, Harness
from ptofuzz.targets.target import Target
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


# A move from a sub-tile is not a TMOV in C++, but must leave what one would.
FROM_SUBTILES = {
    "a3": """
        %m = tile mat, 64x128xi8, zn; %x = window %src 64x128 strides 1x64; tload %x -> %m
        %s = subview %m[%c0, %c0] 64x64 -> mat, 64x64xi8, valid=64x32, zn
        %l = tile left, 64x64xi8, valid=64x32, zz; tmov %s -> %l
        %k = tile mat, 64x32xi8, valid=32x32, nz; %y = window %src 32x32; tload %y -> %k
        %r = tile right, 64x32xi8, valid=32x32, zn; tmov %k -> %r
        %d = tile acc, 64x32xi32, acc_nz; tmatmul %l, %r -> %d; %w = window %ints 64x32; tstore %d -> %w
    """,
    "a5": """
        %low = tile addr = %q0 : mat, 16x32xf32, nz; %m = tile addr = %q2048 : mat, 32x32xf32, nz
        %x = window %floats 32x32; tload %x -> %m
        %l = tile addr = %q0 : left, 32x32xf32, nz; tmov %m -> %l
        %r = tile addr = %q0 : right, 32x32xf32, zn; tmov %m -> %r
        %d = tile addr = %q0 : acc, 32x32xf32, acc_nz; tmatmul %l, %r -> %d
        %s = subview %d[%c0, %c0] 16x32; tmov %s -> %low
        tmov %m -> %l; tmatmul %l, %r -> %d; %w = window %dst 32x32; tstore %d -> %w
    """,
}


def test_a_move_from_a_subtile_keeps_the_pitch_and_the_extent_of_a_tmov():
    arguments = "src:*i8 ints:*i32 floats:*f32 dst:*f32"
    cases = [Case(kernel(body, arguments, arch)) for arch, body in FROM_SUBTILES.items()]
    for trial in Harness(Target()).run(cases):
        assert trial.finding is None
        assert trial.was_compared, trial.judgement.reason
