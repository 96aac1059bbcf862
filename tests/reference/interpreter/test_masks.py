from math import nan

import pytest

from ptoir.types import F32, I32, UI8
from tests.reference.interpreter.kernels import Kernel
from tests.reference.interpreter.one_op import blurred


def compared(k, src, mode, scalar=2.0):
    rows, cols = src.tile.valid
    mask = k.tile((rows, -(-cols // 8)), UI8)
    k.op("tcmps", None, {"cmpMode": mode}, src=src, scalar=k.constant(scalar, src.tile.element), dst=mask)
    return mask


@pytest.mark.parametrize(
    ("mode", "byte"),
    [("eq", 0b010), ("ne", 0b101), ("lt", 0b001), ("le", 0b011), ("gt", 0b100), ("ge", 0b110)],
)
def test_a5_packs_from_the_lowest_bit_and_clears_the_rest(mode, byte):
    k = Kernel("a5")
    assert k.result(compared(k, k.load([1, 2, 3]), mode)).known() == [byte]


def test_two_tiles_are_compared_row_by_row():
    k = Kernel()
    mask = k.tile((2, 2), UI8)
    k.op("tcmp", src0=k.load([range(16), range(16)], I32), src1=k.load([[9] * 16, [0] * 16], I32), dst=mask)
    assert k.result(mask).known() == [0, 2, 1, 0]


def test_a3_leaves_the_last_byte_to_a_selection():
    k = Kernel()
    src = k.load(range(1, 11))
    mask = compared(k, src, "gt", 8.5)
    chosen = k.apply("tsels", src, mask=mask, src=src, scalar=k.constant(-1.0, F32))
    assert k.result(chosen).known() == [-1] * 8 + [9, 10]
    assert k.result(mask).known() == [0, None]


def test_a_selection_takes_the_first_source_where_the_bit_is_set():
    k = Kernel()
    first, second = k.load([1, 2, 3]), k.load([7, 8, 9])
    chosen = k.apply("tsel", first, mask=k.load([0b101], UI8), src0=first, src1=second)
    assert k.result(chosen).known() == [1, 8, 3]


def test_an_unchosen_source_may_be_undefined():
    k = Kernel()
    first = k.load([1, 2])
    chosen = k.apply("tsel", first, mask=k.load([0b01], UI8), src0=first, src1=k.tile((1, 2)))
    assert k.result(chosen).known() == [1, None]


def test_an_undecided_bit_may_give_either_source():
    k = Kernel()
    mask = compared(k, blurred(k, [[2, 2], [3, 1]]), "lt")
    first, second = k.load([[1, 5], [1, 5]]), k.load([[4, 5], [4, 6]])
    result = k.result(k.apply("tsel", first, mask=mask, src0=first, src1=second))
    assert result.known() == ["~", 5, 4, 5]
    assert (result.low[0], result.high[0]) == (1, 4)


def test_a_nan_decides_no_comparison():
    k = Kernel("a5")
    assert k.result(compared(k, k.load([[nan], [1]]), "ne")).known() == [None, 1]
