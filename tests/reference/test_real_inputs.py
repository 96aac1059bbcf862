"""The shapes that model kernels have, for which ordinary inputs would show little."""

import numpy as np
import pytest

import ptofuzz
from ptoir.generations import AUGUST
from ptoir.printer import print_module
from ptoir.types import F32, I32, I64, INDEX, Pointer
from reference.interpreter.pages import PageTable
from reference.tally import executed_share, tally
from tests.reference.interpreter.kernels import Kernel


def loaded_index(k):
    number = k.op("load_scalar", I32, src=k.argument(Pointer(I32)), offset=k.constant(0))
    return k.op("arith.index_cast", INDEX, src=number)


def fill(k, tile, **window):
    pointer = k.argument(Pointer(tile.tile.element))
    k.op("tload", src=k.window(pointer, window.pop("sizes", tile.tile.valid), **window), dst=tile)
    return tile


def test_the_least_of_two_loaded_lengths_is_raised():
    k = Kernel()
    least = k.op("arith.minsi", INDEX, lhs=loaded_index(k), rhs=loaded_index(k))
    with k.when(k.compare("sgt", k.op("arith.divsi", INDEX, lhs=least, rhs=k.constant(128)), 700)):
        k.store_scalar(least)
    assert executed_share(k.module, k.judge().expectations) == 1


def test_a_divisor_taken_from_a_tile_gets_a_run():
    k = Kernel()
    divisor = k.op("tgetval", I32, src=fill(k, k.tile((1, 8), I32)), offset=k.constant(3))
    k.store_scalar(k.op("arith.divsi", I32, lhs=k.constant(1000, I32), rhs=divisor))
    assert k.judge().verdict == "valid"


def test_an_index_tensor_gets_indices_from_all_over_the_row():
    k = Kernel("a5")
    source, indices = fill(k, k.tile((1, 64))), fill(k, k.tile((1, 64), I32))
    k.store(k.apply("tgather", source, src=source, indices=indices, tmp=k.tile((1, 64), I32)))
    first = k.judge().expectations[0].launch
    assert sorted(first.args[1].read(0, 256).view(np.int32)) == list(range(64))
    assert first.args[0].read(0, 256).view(np.float32).min() < 0


def test_a_kernel_that_stores_rows_it_never_set_gets_nearly_full_tiles():
    k = Kernel()
    rows = k.argument(INDEX)
    fill(k, k.tile((rows, 32), shape=(16, 32), addr=0), sizes=(rows, 32), shape=(16, 32))
    k.store(k.tile((16, 32), addr=0))
    written, compared = tally(k.judge().expectations)
    assert 0.8 * written < compared < written


def test_a_long_strided_loop_is_entered_near_its_end():
    k = Kernel()
    with k.loop(k.argument(INDEX), 20_000, 24):
        k.store(fill(k, k.tile((64, 512))))
    runs = k.judge().expectations
    assert executed_share(k.module, runs) == 1
    assert all(run.launch.args[0] > 19_000 for run in runs)


def block_kernel():
    k = Kernel()
    index, count = (k.op(f"get_block_{what}", I64) for what in ("idx", "num"))
    row = k.op("arith.index_cast", INDEX, src=index)
    k.store(fill(k, k.tile((1, 8)), shape=(5, 8), offsets=(row, 0)))
    k.store_scalar(k.op("arith.addi", I64, lhs=count, rhs=k.op("get_subblock_idx", I64)))
    return k


def test_blocks_vary_within_what_the_kernel_and_a_launch_allow():
    blocks = [run.launch.block for run in block_kernel().judge().expectations]
    assert len({each["get_block_idx"] for each in blocks}) > 1
    assert all(0 <= each["get_block_idx"] < min(5, each["get_block_num"]) for each in blocks)
    assert {each["get_subblock_idx"] for each in blocks} <= {0, 1}


def test_a_block_can_be_chosen():
    text, source = print_module(block_kernel().module, AUGUST), np.arange(40, dtype=np.float32)
    outputs = ptofuzz.evaluate(text, {"arg0": source, "get_block_idx": 3})
    assert outputs["arg1"].tolist() == source[24:32].tolist() and outputs["get_block_num"] > 3
    with pytest.raises(ValueError, match="there is no block 3 of 2"):
        ptofuzz.evaluate(text, {"get_block_idx": 3, "get_block_num": 2})


def test_a_compiler_that_takes_every_block_for_the_first_is_caught(fake_ptoas):
    text = print_module(block_kernel().module, AUGUST)
    assert ptofuzz.check(text).status == "OK"
    forgetful = fake_ptoas('builtin_compile "$@" && sed -i "s/get_block_idx()/0/" "$3"')
    (found,) = ptofuzz.check(text, ptoas=forgetful).findings
    assert (found.kind, found.blame) == ("divergence", "compiler")


def test_the_page_table_finds_what_was_added_in_any_order():
    table, pages = PageTable(), np.random.default_rng(0).permutation(60_000)
    added = np.concatenate([np.sort(part) for part in np.split(pages[:50_000], 100)])
    for part in np.split(added, 100):
        table.add(part)
    assert (table.slots(added) == np.arange(50_000)).all() and (table.slots(pages[50_000:]) == -1).all()
    assert (table.listed()[0] == np.sort(added)).all()


def test_a_column_sum_may_land_on_the_first_row_of_its_source():
    k = Kernel()
    source = k.load(np.arange(16).reshape(2, 8), addr=0)
    k.op("tcolsum", src=source, dst=(total := k.tile((1, 8), addr=0)))
    assert k.output(k.store(total)).known() == list(range(8, 24, 2))
    k.op("tcolsum", src=source, dst=(lower := k.tile((1, 8), addr=128)))
    assert k.result(lower).known() == [None] * 8


@pytest.mark.parametrize(("src", "dst", "known"), [(128, 0, 1), (0, 128, None)])
def test_a_broadcast_may_overwrite_only_rows_that_it_has_read(src, dst, known):
    k = Kernel()
    source, scale = k.load(np.ones((2, 8)), addr=src), k.load(np.ones((1, 8)), addr=1024)
    k.op("tcolexpandmul", src0=source, src1=scale, dst=(result := k.tile((2, 8), F32, addr=dst)))
    assert k.result(result).known() == [known] * 16


def test_a_branch_for_a_run_of_consecutive_slots_is_taken():
    k = Kernel()
    table = k.argument(Pointer(I32))
    slots = [k.op("load_scalar", I32, src=table, offset=k.constant(at)) for at in range(40)]
    wide, narrow = (k.op("arith.subi", I32, lhs=slots[a], rhs=slots[b]) for a, b in ((39, 10), (33, 10)))
    span = k.op("arith.index_cast", INDEX, src=k.op("arith.muli", I32, lhs=wide, rhs=narrow))
    with k.when(k.compare("eq", span, 29 * 23)):
        k.store_scalar(span)
    assert executed_share(k.module, k.judge().expectations) == 1
