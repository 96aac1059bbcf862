"""Loops and branches written as blocks mean the same, and the reducer finds its way back from them."""

from dataclasses import replace

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.programs.edit.blocks import lowered, with_own_blocks
from ptofuzz.programs.traits import op_traits
from ptofuzz.reduce.termination import seems_endless
from ptofuzz.targets.target import Target
from ptoir.parser import parse
from ptoir.printer import print_module
from ptoir.rewrite import map_functions, rewrite_block
from reference.judge import judge
from tests.ptofuzz.reduce.test_reduce import reduced

FIBONACCI = """func.func @k(%out: !pto.ptr<i32>, %n: index, %flag: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %a, %b = scf.for %i = %c0 to %n step %c1 iter_args(%x = %one, %y = %one) -> (i32, i32) {
    %sum = arith.addi %x, %y : i32
    scf.yield %y, %sum : i32, i32
  }
  %chosen = scf.if %flag -> (i32) {
    %square = arith.muli %a, %a : i32
    scf.yield %square : i32
  } else {
    scf.yield %b : i32
  }
  pto.store_scalar %chosen, %out[%c0] : !pto.ptr<i32>, i32
  return
}"""


def as_blocks(text):
    def lower(op):
        return [lowered(op) if op.name in ("scf.for", "scf.if") else op]

    module = map_functions(
        parse(text), lambda f: replace(f, body=with_own_blocks(rewrite_block(f.body, lower)))
    )
    return print_module(module)


def test_blocks_compute_what_the_loop_and_the_branch_did():
    text = as_blocks(FIBONACCI)
    assert "scf." not in text
    runs = judge(parse(text), suggestions=[{"n": 4, "flag": flag} for flag in (1, 0)]).expectations
    assert [run.buffers[0].ranges[0].data.view("i4")[0] for run in runs] == [25, 8]


def test_a_bug_that_needs_only_a_loop_ends_as_scf_for():
    def has_loop(module):
        carries_two = (len(region.args) == 3 for op in module.walk() for region in op.regions)
        return any(carries_two)

    assert set(op_traits(reduced(as_blocks(FIBONACCI), has_loop).case.module)) <= {
        "scf.for",
        "pto.store_scalar",
    }


def test_a_bug_that_needs_no_branch_loses_them_all():
    result = reduced(as_blocks(FIBONACCI), lambda module: "arith.muli" in op_traits(module))
    assert not any(op.regions for op in result.case.module.walk())


def test_a_branch_back_that_is_always_taken_is_spotted():
    harness, given = Harness(Target()), ({"n": 4, "flag": 1},)
    text = as_blocks(FIBONACCI)
    assert not seems_endless(harness, Case(parse(text), given))
    assert seems_endless(harness, Case(parse(text.replace("cmpi slt, %i, %n", "cmpi eq, %n, %n")), given))
