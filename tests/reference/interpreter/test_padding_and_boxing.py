"""Where the NPU does less than the manual says: a3's `tfillpad`, and a5's moves from vec into NZ."""

from math import inf

import numpy as np
import pytest

from ptoir.types import F16, I32
from reference.results import Knowledge
from reference.tally import count
from tests.reference.interpreter.kernels import Kernel


def padded_row(k, source):
    padded = k.tile((1, 16), shape=(1, 16), pad="max")
    k.op("tfillpad", src=source, dst=padded)
    return k.result(padded).known()


@pytest.mark.parametrize(
    ("arch", "pad", "tail"),
    [("a3", "max", None), ("a3", "min", inf), ("a3", "null", inf), ("a5", "max", inf)],
)
def test_a3_does_not_pad_the_last_block_of_a_source_with_the_same_pad(arch, pad, tail):
    k = Kernel(arch)
    source = k.tile((1, 3), shape=(1, 16), pad=pad)
    k.op("tabs", src=k.load([1, 2, 3]), dst=source)
    assert padded_row(k, source) == [1, 2, 3, *[tail] * 5, *[inf] * 8]


def test_a_load_on_a3_pads_that_block():
    k = Kernel()
    assert padded_row(k, k.load([1, 2, 3], shape=(1, 16), pad="max")) == [1, 2, 3, *[inf] * 13]


def test_padding_in_place_on_a3_leaves_stale_elements_of_that_block_undefined():
    k = Kernel()
    one, two, five, all_columns = k.constants((1, 2, 5, 16))
    tile = k.load([1, 2, 3, 4, 5], into=k.tile((one, five), shape=(1, 16), pad="zero"))
    k.op("set_validshape", src=tile, valid_row=one, valid_col=two)
    k.op("tfillpad_inplace", src=tile, dst=tile)
    k.op("set_validshape", src=tile, valid_row=one, valid_col=all_columns)
    assert k.output(k.store(tile, sizes=(1, 16))).known() == [1, 2, None, None, None, *[0] * 11]


def boxing(valid):
    """Moves a tile into NZ, and stores the first element of its storage."""
    k = Kernel("a5")
    boxed = k.tile(valid, F16, shape=(32, 32), layout="NZ")
    k.op("tmov", src=k.load(np.ones(valid), F16, shape=(32, 32)), dst=boxed)
    k.store_scalar(k.op("tgetval", F16, src=boxed, offset=k.constant(0)))
    k.store_scalar(k.constant(1, I32))
    return k


@pytest.mark.parametrize("valid", [(32, 32), (17, 32), (16, 16)])
def test_boxing_is_defined_if_it_fills_whole_lines_or_only_one(valid):
    judgement = boxing(valid).judge()
    assert (judgement.verdict, judgement.unchecked) == ("valid", ())
    assert count(judgement.expectations, Knowledge.UNDEFINED) == 0


def test_boxing_too_few_rows_leaves_the_tile_undefined_and_says_so():
    judgement = boxing((16, 32)).judge()
    (sentence,) = judgement.unchecked
    assert "by its valid rows" in sentence
    assert count(judgement.expectations[:1], Knowledge.UNDEFINED) == 1


@pytest.mark.parametrize(
    ("layout", "valid", "shape", "cause"),
    [
        ("ND", (16, 32), (16, 32), "without boxing"),
        ("ND", (16, 16), (16, 16), None),
        ("NZ", (16, 32), (32, 32), "by its valid rows"),
        ("NZ", (32, 32), (32, 32), None),
    ],
)
def test_a_move_to_mat_needs_a_source_that_is_boxed_in_whole_lines(layout, valid, shape, cause):
    k = Kernel("a5")
    source = k.tile(valid, F16, shape=shape, layout=layout)
    k.op("tmov", src=source, dst=k.tile(valid, F16, shape=shape, layout="NZ", loc="mat"))
    k.store_scalar(k.constant(1, I32))
    judgement = k.judge()
    assert judgement.verdict == "valid"
    assert [cause in sentence for sentence in judgement.unchecked] == ([True] if cause else [])
