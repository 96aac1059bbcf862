"""Reducing programs that span cores, against a compiler whose bugs are predicates."""

from ptofuzz.execute.trial import Case
from ptofuzz.programs.edit.meetings import spans_cores
from ptofuzz.reduce import Budget, reduce
from ptoir.launch import RANKS
from ptoir.parser import parse
from ptoir.query import count_pto_ops, op_names
from ptoir.rings import rings
from tests.ptofuzz.programs.spanning import with_op
from tests.ptofuzz.reduce.test_reduce import Crashing, has


def reduced(sample, predicate):
    harness = Crashing(predicate)
    result = reduce(harness, harness.start(Case(sample.module, sample.suggestions)), Budget())
    assert result.judgement.verdict == "valid"
    return result.case.module


def test_a_bug_of_one_core_loses_the_other():
    module = reduced(with_op("tpush_to_aiv"), has("pto.tmatmul"))
    assert len(module.functions) == 1 and not spans_cores(module)
    assert count_pto_ops(module) <= 4


DEAD_OP_BESIDE_A_RING = """
module attributes {pto.target_arch = "a5"} {
  func.func @kernel_aiv() attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {
    %c0 = arith.constant 0 : index
    %slots = pto.import_reserved_buffer {name = "ring", peer_func = @kernel_aic} -> i32
    pto.aiv_initialize_pipe {dir_mask = 2, slot_size = 512, slot_num = 8} (v2c_consumer_buf = %slots : i32)
    %a = pto.alloc_tile : !pto.tile_buf<vec, 1x16xf32>
    %b = pto.subset %a[%c0, %c0] sizes [1, 8] : !pto.tile_buf<vec, 1x16xf32>
    return
  }
  func.func @kernel_aic() attributes {pto.kernel_kind = #pto.kernel_kind<cube>} {
    %slots = pto.reserve_buffer {name = "ring", size = 4096, location = #pto.address_space<mat>, auto = true}
        -> i32
    pto.aic_initialize_pipe {dir_mask = 2, slot_size = 512, slot_num = 8} (v2c_consumer_buf = %slots : i32)
    return
  }
}
"""


def test_a_bug_in_dead_code_loses_the_other_core_too():
    harness = Crashing(has("pto.subset"))
    module = reduce(harness, harness.start(Case(parse(DEAD_OP_BESIDE_A_RING))), Budget()).case.module
    assert len(module.functions) == 1 and count_pto_ops(module) == 2


def test_a_bug_of_a_ring_keeps_one_transfer_with_both_its_ends():
    module = reduced(with_op("tpush_to_aic"), has("pto.tpush_to_aic"))
    ((cube, vector),) = rings(module)
    assert cube.init.attrs["slot_num"] == vector.init.attrs["slot_num"] == 1
    assert len(module.functions) == 2 and op_names(module).isdisjoint({"scf.for", "scf.while"})
    assert count_pto_ops(module) <= 8


def test_a_reproducer_keeps_no_more_ranks_than_it_needs():
    samples = (with_op("comm.tput", seed) for seed in range(20))
    sample = next(each for each in samples if each.suggestions[0].get(RANKS, 1) > 2)
    harness = Crashing(has("pto.comm.tput"))
    result = reduce(harness, harness.start(Case(sample.module, sample.suggestions)), Budget())
    assert {each.launch.ranks for each in result.judgement.expectations} <= {1, 2}
