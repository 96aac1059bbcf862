"""Kernels that span cores, as a user checks and evaluates them."""

import re
from dataclasses import replace

import numpy as np
import pytest

import ptofuzz
from compiler.builtin import BuiltinCompiler
from compiler.results import Compilation
from oracles.nondeterminism import canonical
from ptofuzz.execute.cuts import cuts_of
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.sources import read_case
from ptofuzz.execute.trial import Case
from ptofuzz.programs.arrays import to_arrays
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.traits import detail_traits
from ptofuzz.targets.ptoas.joining import can_join, joined, separated
from ptofuzz.targets.simple_kernel import simple_kernel
from ptofuzz.targets.target import Target
from ptoir.parser import parse, parse_file
from ptoir.printer import print_module
from ptoir.rings import rings
from tests.labelled import CASES_060

SPLIT, LOOP, FLAG, PAIR = (
    CASES_060[name].path for name in ("c2v-split", "both-loop", "cross-flag", "reshape-popped-tile")
)
NUMBERING = """func.func @k(%out: !pto.ptr<i64>) attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {
  %block = pto.get_block_idx
  %count = pto.get_block_num
  %c8 = arith.constant 8 : index
  %index = arith.index_cast %block : i64 to index
  %at = arith.muli %index, %c8 : index
  pto.store_scalar %count, %out[%at] : !pto.ptr<i64>, i64
  return
}"""
WINDOW, TILE = "!pto.partition_tensor_view<1x8xi32>", "!pto.tile_buf<vec, 1x8xi32>"
SENDING = f"""func.func @k(%src: !pto.ptr<i32>, %dst: !pto.ptr<i32>, %to: !pto.ptr<i64>) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %far = pto.load_scalar %to[%c0] : !pto.ptr<i64> -> i64
  %by = arith.index_cast %far : i64 to index
  %peer = pto.addptr %dst, %by : !pto.ptr<i32> -> !pto.ptr<i32>
  %a = pto.make_tensor_view %src, shape = [%c1, %c8], strides = [%c8, %c1] : !pto.tensor_view<?x?xi32>
  %b = pto.make_tensor_view %peer, shape = [%c1, %c8], strides = [%c8, %c1] : !pto.tensor_view<?x?xi32>
  %x = pto.partition_view %a, offsets = [%c0, %c0], sizes = [%c1, %c8] : !pto.tensor_view<?x?xi32> -> {WINDOW}
  %y = pto.partition_view %b, offsets = [%c0, %c0], sizes = [%c1, %c8] : !pto.tensor_view<?x?xi32> -> {WINDOW}
  %t = pto.alloc_tile : {TILE}
  pto.comm.tput(%y, %x, buf(%t) : {WINDOW}, {WINDOW}, {TILE})
  return
}}"""
SWAP = {
    "launch_ranks": 2,
    "src": np.arange(8, dtype=np.int32),
    "src@rank1": np.arange(10, 18, dtype=np.int32),
    "dst": np.zeros(8, np.int32),
    "to": np.int64([1 << 26]),
    "to@rank1": np.int64([-1 << 26]),
}


@pytest.mark.parametrize(("path", "rows", "cols"), [(SPLIT, 16, 32), (LOOP, 80, 16), (FLAG, 16, 16)])
def test_a_labelled_kernel_computes_what_its_comment_says(path, rows, cols):
    a, b = (np.random.default_rng(1).integers(-4, 5, each) for each in ((rows, 16), (16, cols)))
    given = {"a": a.astype(np.float16), "b": b.astype(np.float16), "out": np.zeros((rows, cols), np.float32)}
    outputs = ptofuzz.evaluate(path, given)
    assert np.array_equal(outputs["out"], abs(a @ b)) and "out@undefined" not in outputs
    assert path is not FLAG or np.array_equal(outputs["mid"].reshape(16, 16), a @ b)


@pytest.mark.parametrize("function", [None, "producer", "consumer"])
def test_a_pair_is_evaluated_under_either_name(function):
    given = {"lhs": np.ones(512, np.float16), "rhs": np.ones(1024, np.float16), "rows": 16}
    assert set(ptofuzz.evaluate(PAIR, given, function=function)["dst"]) == {32}


def test_several_blocks_run_on_one_buffer():
    outputs = ptofuzz.evaluate(NUMBERING, {"launch_blocks": 3, "out": np.zeros(32, np.int64)})
    assert outputs["out"][::8].tolist() == [3, 3, 3, 0]


def test_each_rank_has_its_own_arrays():
    outputs = ptofuzz.evaluate(SENDING, SWAP)
    assert (outputs["dst"][0], outputs["dst@rank1"][0]) == (10, 0) and outputs["dst@rank1"][7] == 7


@pytest.mark.parametrize(
    ("source", "args", "message"),
    [
        (NUMBERING, {"launch_blocks": 0}, "launch_blocks"),
        (NUMBERING, {"launch_blocks": 257}, "launch_blocks"),
        (
            NUMBERING,
            {"launch_ranks": 2},
            "the arguments are out, get_block_idx, get_block_num, launch_blocks",
        ),
        (SENDING, {"launch_ranks": 5}, "launch_ranks must be from 1 to 4"),
    ],
)
def test_a_launch_that_cannot_be_is_an_error(source, args, message):
    with pytest.raises(ValueError, match=message):
        ptofuzz.check(source, args=args)


def swapped(trial):
    other = {"CUBE": "VEC", "VEC": "CUBE"}
    cpp = re.sub(r"(?<=__DAV_)(CUBE|VEC)", lambda kind: other[kind[0]], trial.compilation.cpp)
    return replace(trial, compilation=Compilation("accepted", cpp))


def test_blocks_and_ranks_match_and_are_stored_and_swapped_guards_are_found():
    plain = simple_kernel()
    guarded = replace(plain, functions=(replace(plain.kernels[0], kernel_kind="vector"),))
    launched = [read_case(NUMBERING, None, {"launch_blocks": 3}), read_case(SENDING, None, SWAP)]
    harness = Harness(Target())
    blocks, ranks, *others = harness.compile([*launched, Case(guarded), read_case(SPLIT, None, {})])
    right, wrong = [blocks, ranks], [swapped(each) for each in (blocks, *others)]
    trials = harness.execute([*right, *wrong])
    assert [bool(each.finding) for each in trials] == [False, False, True, True, True]
    for trial, counts in zip(trials, [(3, 1), (1, 2)], strict=False):
        module, launch = trial.case.module, trial.judgement.expectations[0].launch
        stored = read_case(trial.case.text, None, to_arrays(module, launch))
        (again,) = harness.judge(stored).expectations
        assert trial.was_compared and (again.launch.blocks, again.launch.ranks) == counts


def test_rings_stay_apart_in_a_shared_call():
    modules = [parse_file(each) for each in (SPLIT, LOOP, SPLIT, PAIR)]
    whole = parse(print_module(joined(modules)))
    assert all(map(can_join, modules)) and [len(ends) for ends in rings(whole)] == [2] * 4
    for module, cpp in zip(modules, separated(BuiltinCompiler().compile(whole).cpp, 4), strict=True):
        assert canonical(cpp) == canonical(BuiltinCompiler().compile(module).cpp)


def test_a_ring_that_pairs_by_a_number_shares_no_call():
    view = "%v : !pto.tensor_view<16xf32>"
    init = f"pto.aic_initialize_pipe {{dir_mask = 1, slot_size = 64}} (gm_slot_tensor = {view})"
    assert not can_join(parse(f"func.func @k({view}) {{ {init} return }}"))


def test_a_cut_keeps_both_ends_of_a_ring_in_step():
    harness, whole = Harness(Target()), parse_file(LOOP)
    cut = cuts_of(Case(whole), harness, Choices.seeded(1))[0]
    bounds = [op["upper"] for op in cut.module.walk() if op.name == "scf.for"]
    trips = {op.attrs["value"] for op in cut.module.walk() if op.results and op.result in bounds}
    assert len(bounds) == 2 and trips in ({2}, {3}) and harness.judge(cut).verdict == "valid"


def test_the_traits_of_a_ring_name_what_is_not_plain():
    split, both, plain = (detail_traits(parse_file(each)).keys() for each in (SPLIT, LOOP, PAIR))
    assert "split entry" in split - plain and "two-way ring" in both - split
