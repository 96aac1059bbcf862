import numpy as np
import pytest

from ptoir.parser import parse
from reference.judge import judge
from reference.results import Knowledge

TILE = "!pto.tile_buf<vec, 2x8xi32>"
OPEN = "!pto.tile_buf<vec, 2x8xi32, valid=?x?>"
WINDOW = "!pto.partition_tensor_view<2x8xi32>"
CONSTANTS = "".join(f"%c{n} = arith.constant {n} : index\n" for n in (0, 1, 2, 8))


def judged(args, body, **fixed):
    return judge(parse(f"func.func @k({args}) {{\n{CONSTANTS}{body}\n}}"), fixed=fixed)


def written(run, index, dtype):
    """The elements that a run writes to an argument, by position; None for an undefined one."""
    (stretch,) = run.buffers[index].ranges
    data = stretch.data.view(dtype)
    return {
        at: None if known == Knowledge.UNDEFINED else data[at].item()
        for at, known in enumerate(stretch.knowledge)
        if known != Knowledge.UNTOUCHED
    }


def outputs(args, body, dtype=np.int64, **fixed):
    judgement = judged(
        f"%out: !pto.ptr<{np.dtype(dtype).kind}{np.dtype(dtype).itemsize * 8}>, {args}", body, **fixed
    )
    assert judgement.verdict == "valid", judgement.reason
    return written(judgement.expectations[0], 0, dtype)


def store(*names):
    return "".join(
        f"pto.store_scalar %{n}, %out[%c{at}] : !pto.ptr<i64>, i64\n" for at, n in enumerate(names)
    )


def test_a_view_argument_is_dense_and_a_tile_argument_is_an_output():
    body = f"""
    %w = pto.partition_view %v, offsets = [%c1, %c2], sizes = [%c2, %c8]
      : !pto.tensor_view<?x?xi32> -> {WINDOW}
    pto.tload ins(%w : {WINDOW}) outs(%t : {TILE})
    return"""
    given = {"v": np.arange(33, dtype=np.int32), "v.0": 3, "v.1": 11, "t": np.zeros(16, np.int32)}
    run = judged(f"%v: !pto.tensor_view<?x?xi32>, %t: {TILE}", body, **given).expectations[0]
    assert list(written(run, 1, np.int32).values()) == [*range(13, 21), *range(24, 32)]
    assert run.launch.args[2:] == (3, 11)


def test_tile_arguments_share_no_bytes_with_placed_tiles_or_each_other():
    body = f"""
    %at = arith.constant 0 : i64
    %seven = arith.constant 7 : i32
    %own = pto.alloc_tile addr = %at : {TILE}
    pto.texpands ins(%seven : i32) outs(%own : {TILE})
    pto.tadd ins(%a, %own : {TILE}, {TILE}) outs(%b : {TILE})
    return"""
    ones = np.ones(16, np.int32)
    run = judged(f"%a: {TILE}, %b: {TILE}", body, a=ones, b=ones).expectations[0]
    assert not run.buffers[0].ranges
    assert list(written(run, 1, np.int32).values()) == [8] * 16


def test_open_valid_sizes_are_tried_whole_and_short():
    runs = judged(
        f"%t: {OPEN}", f"pto.tadd ins(%t, %t : {OPEN}, {OPEN}) outs(%t : {OPEN})\nreturn"
    ).expectations
    assert {(2, 8), (1, 5)} <= {run.launch.args[1:] for run in runs}


CAST = """
    %base = pto.ptrtoint %p : !pto.ptr<i16> -> i64
    %moved = arith.addi %by, %base : i64
    %wide = pto.inttoptr %moved : i64 -> !pto.ptr<i64>
    %x = pto.load_scalar %wide[%c0] : !pto.ptr<i64> -> i64
    %gap = arith.subi %moved, %base : i64
"""


def test_an_address_reaches_bytes_and_is_itself_unknown():
    found = outputs(
        "%p: !pto.ptr<i16>, %by: i64",
        CAST + store("x", "gap", "base") + "return",
        p=np.arange(8, dtype=np.int16),
        by=8,
    )
    assert found == {0: 0x0007_0006_0005_0004, 1: 8, 2: None}


@pytest.mark.parametrize(("by", "words"), [(4, "misaligned"), (-8, "before the start")])
def test_an_address_must_be_aligned_and_inside(by, words):
    assert words in judged("%p: !pto.ptr<i16>, %by: i64", CAST + "return", by=by).reason


def test_a_narrow_store_keeps_the_other_bytes_of_an_element():
    body = """%bytes = pto.castptr %out : !pto.ptr<i64> -> !pto.ptr<i8>
    pto.store_scalar %x, %bytes[%c1] : !pto.ptr<i8>, i8
    return"""
    assert outputs("%x: i8", body, out=np.array([0x112233]), x=0x44) == {0: 0x114433}


def test_an_integer_that_is_made_a_pointer_is_given_a_buffer():
    body = """%p = pto.inttoptr %at : i64 -> !pto.ptr<i64>
    %x = pto.load_scalar %p[%c1] : !pto.ptr<i64> -> i64
    """
    assert outputs("%at: i64", body + store("x") + "return", at=np.array([5, 6])) == {0: 6}


@pytest.mark.parametrize(("address", "expected"), [("addr = %at", 64), ("", None)])
def test_only_a_placed_tile_has_a_known_address(address, expected):
    body = f"""%t = pto.alloc_tile {address} : {TILE}
    %p = pto.tile_buf_addr %t : {TILE} -> !pto.ptr<i32, ub>
    %x = pto.ptrtoint %p : !pto.ptr<i32, ub> -> i64
    """
    assert outputs("%at: i64", body + store("x") + "return", at=64) == {0: expected}


SWAPPING = f"""
    cf.br ^test(%c0, %a, %b : index, i64, i64)
  ^test(%i: index, %x: i64, %y: i64):
    %more = arith.cmpi slt, %i, %n : index
    cf.cond_br %more, ^trip, ^done
  ^done:
    {store("x", "y")}
    return
  ^trip:
    %next = arith.addi %i, %c1 : index
    cf.br ^test(%next, %y, %x : index, i64, i64)"""


@pytest.mark.parametrize(("trips", "expected"), [(0, {0: 4, 1: 5}), (3, {0: 5, 1: 4})])
def test_block_arguments_change_all_at_once(trips, expected):
    assert outputs("%a: i64, %b: i64, %n: index", SWAPPING, a=4, b=5, n=trips) == expected


def test_a_search_takes_a_branch_both_ways():
    body = f"""%key = arith.constant 7001 : i64
    %is = arith.cmpi eq, %x, %key : i64
    cf.cond_br %is, ^rare, ^usual
  ^rare:
    {store("x")}
    return
  ^usual:
    return"""
    keys = {run.launch.args[1] for run in judged("%out: !pto.ptr<i64>, %x: i64", body).expectations}
    assert 7001 in keys
    assert len(keys) > 1


def test_a_field_is_read_by_value_and_starts_undefined():
    struct = "!pto.struct<i64, !pto.struct<i64>>"
    body = f"""%s = pto.declare_struct -> {struct}
    pto.struct_set %s[1, 0], %a : {struct}, i64
    %old = pto.struct_get %s[1, 0] : {struct} -> i64
    pto.struct_set %s[1, 0], %b : {struct}, i64
    %new = pto.struct_get %s[1, 0] : {struct} -> i64
    %unset = pto.struct_get %s[0] : {struct} -> i64
    """
    found = outputs("%a: i64, %b: i64", body + store("old", "new", "unset") + "return", a=1, b=2)
    assert found == {0: 1, 1: 2, 2: None}


def test_queries_give_the_sizes_of_the_moment():
    view = "!pto.tensor_view<5x11xi32>"
    body = f"""
    %w = pto.partition_view %v, offsets = [%c1, %c2], sizes = [%c2, %c8] : {view} -> {WINDOW}
    %q0 = pto.get_tensor_view_dim %w, %c1 : {WINDOW} -> index
    %q1 = pto.get_tensor_view_stride %w, %c0 : {WINDOW} -> index
    %t = pto.alloc_tile valid_row = %c2 valid_col = %c8 : {OPEN}
    pto.set_validshape %t, %c1, %c2 : {OPEN}
    %rows, %q2 = pto.get_validshape %t : {OPEN}
    """
    body += "".join(f"%x{n} = arith.index_cast %q{n} : index to i64\n" for n in range(3))
    assert outputs(f"%v: {view}", body + store("x0", "x1", "x2") + "return") == {0: 8, 1: 11, 2: 2}
