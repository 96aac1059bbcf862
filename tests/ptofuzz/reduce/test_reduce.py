"""The reducer against a compiler whose bugs are predicates, and against planted faults."""

import math
import random
import time

import pytest

from compiler.results import Compilation
from oracles.finding import Finding
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case, Trial
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.edit.flow import Flow
from ptofuzz.programs.generate import Profile, generate
from ptofuzz.programs.traits import detail_traits, op_traits
from ptofuzz.reduce import Budget, neighbours, reduce
from ptofuzz.reduce.passes import propose
from ptofuzz.reduce.problem import Problem
from ptofuzz.reduce.size import size_of
from ptofuzz.targets.target import Target
from ptofuzz.triage.causes.cause import Cause
from ptofuzz.triage.causes.diagnosis import at_first_sight, diagnose
from ptofuzz.triage.causes.trigger import trigger_of
from ptoir.generations import AUGUST
from ptoir.parser import parse, parse_file
from ptoir.printer import print_module
from ptoir.query import count_pto_ops
from tests.labelled import CASES
from tests.op_examples import examples

NEVER = math.inf
CRASH = Finding("crash", "boom", "C++", "boom")


class Crashing:
    """Stands in for a harness whose compiler crashes on the programs that a predicate picks."""

    def __init__(self, predicate):
        self._real = Harness(Target())
        self.predicate = predicate
        self.tried = []

    def __getattr__(self, name):
        return getattr(self._real, name)

    def run(self, cases, *, build=True):
        return [self._trial(case) for case in cases]

    sift = run

    def _trial(self, case):
        self.tried.append(case.module)
        outcome = self.predicate(case.module)
        finding = CRASH if outcome is True else outcome or None
        return Trial(
            case, self.judge(case), Compilation("crashed" if finding else "accepted"), finding=finding
        )

    def start(self, case):
        return Trial(case, self.judge(case), Compilation("crashed"), finding=CRASH)


def has(*traits):
    return lambda module: {*op_traits(module), *detail_traits(module)} >= set(traits)


def generated(seed):
    choices = Choices.seeded(f"reduce/{seed}")
    sample = generate(choices, Profile(choices.pick(("a3", "a5"))))
    return Case(sample.module, sample.suggestions, seed=seed)


def reduced(text, predicate):
    harness = Crashing(predicate)
    return reduce(harness, harness.start(Case(parse(text))), Budget())


TILE = "!pto.tile_buf<vec, 12x48xf16, valid=7x40>"
VIEW, WINDOW = "!pto.tensor_view<?x?x?xf16>", "!pto.partition_tensor_view<1x7x40xf16>"
BUSY = f"""
module attributes {{pto.target_arch = "a5"}} {{
  func.func @other() {{ return }}
  func.func @busy(%p: !pto.ptr<f16>, %q: !pto.ptr<f16>, %n: index) {{
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c7 = arith.constant 7 : index
    %c10 = arith.constant 10 : index
    %c40 = arith.constant 40 : index
    %c64 = arith.constant 64 : index
    %c640 = arith.constant 640 : index
    %at0 = arith.constant 0 : i64
    %at1 = arith.constant 2048 : i64
    %pv = pto.make_tensor_view %p, shape = [%c3, %c10, %c64], strides = [%c640, %c64, %c1] : {VIEW}
    %qv = pto.make_tensor_view %q, shape = [%c3, %c10, %c64], strides = [%c640, %c64, %c1] : {VIEW}
    scf.for %i = %c0 to %c3 step %c1 {{
      %pw = pto.partition_view %pv, offsets = [%i, %n, %c7], sizes = [%c1, %c7, %c40] : {VIEW} -> {WINDOW}
      %qw = pto.partition_view %qv, offsets = [%i, %c3, %c0], sizes = [%c1, %c7, %c40] : {VIEW} -> {WINDOW}
      %t = pto.alloc_tile addr = %at0 : {TILE}
      %u = pto.alloc_tile addr = %at1 : {TILE}
      pto.tload ins(%pw : {WINDOW}) outs(%t : {TILE})
      pto.tabs ins(%t : {TILE}) outs(%u : {TILE})
      pto.tmin ins(%u, %t : {TILE}, {TILE}) outs(%u : {TILE})
      pto.tneg ins(%u : {TILE}) outs(%t : {TILE})
      pto.tstore ins(%t : {TILE}) outs(%qw : {WINDOW})
    }}
    return
  }}
}}
"""


def test_one_op_is_left_between_a_plain_load_and_a_plain_store():
    result = reduced(BUSY, has("pto.tabs", "pto.tstore"))
    tile, view, window = (
        "!pto.tile_buf<vec, 1x8xf32>",
        "!pto.tensor_view<?x?xf32>",
        "!pto.partition_tensor_view<1x8xf32>",
    )
    whole, origin = "shape = [%c1, %c8], strides = [%c8, %c1]", "offsets = [%c0, %c0], sizes = [%c1, %c8]"
    assert [line.strip() for line in print_module(result.case.module, AUGUST).splitlines()] == [
        'module attributes {pto.target_arch = "a3"} {',
        "func.func @busy(%src: !pto.ptr<f32>, %dst: !pto.ptr<f32>) {",
        "%c0 = arith.constant 0 : index",
        "%c1 = arith.constant 1 : index",
        "%c8 = arith.constant 8 : index",
        f"%a = pto.alloc_tile : {tile}",
        f"%src_view = pto.make_tensor_view %src, {whole} : {view}",
        f"%src_window = pto.partition_view %src_view, {origin} : {view} -> {window}",
        f"pto.tload ins(%src_window : {window}) outs(%a : {tile})",
        f"%b = pto.alloc_tile : {tile}",
        f"pto.tabs ins(%a : {tile}) outs(%b : {tile})",
        f"%dst_view = pto.make_tensor_view %dst, {whole} : {view}",
        f"%dst_window = pto.partition_view %dst_view, {origin} : {view} -> {window}",
        f"pto.tstore ins(%b : {tile}) outs(%dst_window : {window})",
        "return",
        "}",
        "}",
    ]


@pytest.mark.parametrize(
    "traits",
    [
        ("pto.tmin", "in place"),
        ("pto.tneg", "16-bit float", "tail"),
        ("pto.tabs", "scf.for", "a5"),
        ("pto.tabs", "addr"),
        ("pto.tload", "run-time window offset"),
        ("pto.tload", "rank above 2", "strided window"),
    ],
    ids=", ".join,
)
def test_exactly_the_traits_of_the_bug_remain(traits):
    result = reduced(BUSY, has(*traits))
    assert trigger_of(at_first_sight(result)) == traits


@pytest.mark.parametrize(
    ("name", "most"),
    [
        *(("pto.taxpy", 4), ("pto.tsel", 5), ("pto.tgather", 4), ("pto.tmrgsort", 5), ("pto.tsetval", 3)),
        *(("pto.tcolargmax", 3), ("pto.local_array_get", 9)),
    ],
)
def test_an_op_keeps_what_makes_its_result_defined(name, most):
    sample = examples()[name]
    harness = Crashing(has(name))
    result = reduce(harness, harness.start(Case(sample.module, sample.suggestions)), Budget())
    assert result.judgement.verdict == "valid"
    assert name in op_traits(result.case.module)
    assert sum(count for op, count in op_traits(result.case.module).items() if "pto." in op) <= most


HELPED = """
func.func private @scale(%x: i32, %y: i32) -> i32 {
  %product = arith.muli %x, %y : i32
  %shifted = arith.xori %product, %y : i32
  return %shifted : i32
}
func.func @k(%out: !pto.ptr<i32>, %a: i32, %b: i32) {
  %c0 = arith.constant 0 : index
  %scaled = func.call @scale(%a, %b) : (i32, i32) -> i32
  pto.store_scalar %scaled, %out[%c0] : !pto.ptr<i32>, i32
  return
}"""


@pytest.mark.parametrize(("traits", "functions"), [(["arith.xori"], 1), (["arith.xori", "func.call"], 2)])
def test_a_callee_is_written_out_or_keeps_its_signature(traits, functions):
    harness = Crashing(has(*traits))
    module = reduce(harness, harness.start(Case(parse(HELPED))), Budget()).case.module
    assert (len(module.functions), "arith.muli" in op_traits(module)) == (functions, False)
    for tried in harness.tried:
        parse(print_module(tried))


def test_a_bug_of_a_whole_family_ends_at_its_plainest_op():
    result = reduced(
        BUSY, lambda module: bool(op_traits(module).keys() & {"pto.tmin", "pto.tmax", "pto.tsub"})
    )
    assert trigger_of(at_first_sight(result)) == ("pto.tsub",)


def test_a_size_shrinks_to_where_the_bug_begins():
    def is_tall(module):
        return any(tile.valid[0] > 2 for function in module.kernels for tile in Flow(function).tiles)

    (kernel,) = reduced(BUSY, is_tall).case.module.kernels
    assert [tile.shape for tile in Flow(kernel).tiles] == [(3, 8)]


@pytest.mark.parametrize(
    "other", [Finding("crash", "bang", "", ""), Finding("crash", "boom", "", "", is_suspicion=True)]
)
def test_it_does_not_slide_into_another_finding_or_a_suspicion(other):
    result = reduced(BUSY, lambda module: has("pto.tmin")(module) or other)
    assert result.finding == CRASH
    assert "pto.tmin" in op_traits(result.case.module)


@pytest.mark.parametrize("seed", range(6))
def test_everything_goes_if_everything_fails(seed):
    harness = Crashing(lambda module: True)
    result = reduce(harness, harness.start(generated(seed)), Budget())
    assert count_pto_ops(result.case.module) == 0


def test_the_program_stays_if_nothing_else_fails():
    harness = Crashing(lambda module: False)
    trial = harness.start(Case(parse(BUSY)))
    assert reduce(harness, trial, Budget()) is trial
    texts = [print_module(module) for module in harness.tried]
    assert len(set(texts)) == len(texts) > 30


@pytest.mark.parametrize("seed", range(1, 5))
def test_by_coin_toss_it_stays_valid_and_gains_no_feature(seed):
    coin = random.Random(seed)
    harness = Crashing(lambda module: coin.random() < 0.2)
    trial = harness.start(generated(seed))
    result = reduce(harness, trial, Budget())
    assert result.judgement.verdict == trial.judgement.verdict
    assert size_of(result.case.module) < size_of(trial.case.module)
    # The last try is the result read back from its text, which has no type for an unused `subset`.
    details = detail_traits(trial.case.module).keys()
    assert all(detail_traits(each).keys() <= details for each in harness.tried[:-1])


@pytest.mark.parametrize("seed", range(8))
def test_candidates_print_and_parse_back(seed):
    harness = Crashing(lambda module: True)
    problem = Problem(harness, harness.start(generated(seed)), Budget())
    moves = list(propose(harness, problem.case))
    drafts = [
        draft for move in random.Random(seed).sample(moves, min(len(moves), 25)) if (draft := move.build())
    ]
    assert drafts
    for draft in drafts:
        text = harness.capabilities.spell(draft.module)
        assert harness.capabilities.spell(parse(text)) == text


def test_the_deadline_keeps_the_best_so_far(monkeypatch):
    harness = Crashing(has("pto.tabs", "tail"))
    monkeypatch.setattr(time, "monotonic", lambda: len(harness.tried))
    trial = harness.start(Case(parse(BUSY)))
    result = reduce(harness, trial, Budget(3))
    assert len(harness.tried) <= 4
    assert size_of(reduced(BUSY, has("pto.tabs", "tail")).case.module) < size_of(result.case.module)
    assert size_of(result.case.module) < size_of(trial.case.module)


def test_a_loop_that_no_longer_ends_is_not_run():
    harness = Crashing(has("scf.while", "scf.if"))
    reduce(harness, harness.start(Case(parse_file(CASES["while-if-in-for"].path))), Budget())
    for module in harness.tried:
        flow = Flow(module.kernels[0])
        assert not any(flow.literals.get(op["condition"]) for op in flow.named("scf.condition"))


def test_neighbours_name_the_changes_that_pass():
    harness = Crashing(has("pto.tneg", "16-bit float", "a5"))
    result = reduce(harness, harness.start(Case(parse(BUSY))), Budget())
    assert neighbours(harness, result, NEVER).words == ["f16 -> f32", "a5 -> a3", "tneg -> tadd"]


@pytest.mark.parametrize(
    ("fault", "case", "ops", "traits"),
    [
        ("tstore-window-unchecked", "tstore-window-too-large", 4, ("memory op",)),
        ("runtime-offset-dynamic-valid", "subset-runtime-offset", 8, ("views op", "run-time tile offset")),
        (
            "axes-not-canonicalized",
            "rank4-window-to-mat",
            4,
            ("memory op", "NZ tile", "mat tile", "rank above 2"),
        ),
    ],
)
def test_planted_faults(fault, case, ops, traits):
    harness = Harness(Target(faults=(fault,)))
    (trial,) = harness.run([Case(parse_file(CASES[case].path))])
    result = reduce(harness, trial, Budget())
    before, after = diagnose(harness, [trial, result])
    cause = Cause.of(after, is_reduced=True)
    assert count_pto_ops(result.case.module) <= ops
    assert cause.signature.traits == traits
    assert cause.fits(before)
    (healthy,) = Harness(Target()).run([result.pinned()])
    assert healthy.finding is None


def test_a_tie_survives_the_loss_of_the_op_that_made_it():
    wide, narrow = "!pto.tile_buf<vec, 4x32xf32>", "!pto.tile_buf<vec, 4x32xi32>"
    view, window = "!pto.tensor_view<?x?xi32>", "!pto.partition_tensor_view<4x32xi32>"
    text = f"""
    func.func @tie(%out: !pto.ptr<i32>) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %c32 = arith.constant 32 : index
      %half = arith.constant 2.5 : f32
      %x = pto.alloc_tile : {wide}
      %y = pto.alloc_tile : {narrow}
      pto.texpands ins(%half : f32) outs(%x : {wide})
      pto.tcvt ins(%x {{rmode = #pto<round_mode RINT>}} : {wide}) outs(%y : {narrow})
      %v = pto.make_tensor_view %out, shape = [%c4, %c32], strides = [%c32, %c1] : {view}
      %w = pto.partition_view %v, offsets = [%c0, %c0], sizes = [%c4, %c32] : {view} -> {window}
      pto.tstore ins(%y : {narrow}) outs(%w : {window})
      return
    }}"""
    harness = Harness(Target(faults=("ties-away",)))
    (trial,) = harness.run([Case(parse(text))])
    result = reduce(harness, trial, Budget())
    assert op_traits(result.case.module).keys() == {"pto.tload", "pto.tcvt", "pto.tstore"}
    assert (result.finding.mismatch.expected[0], result.finding.mismatch.got[0]) == ("2", "3")
