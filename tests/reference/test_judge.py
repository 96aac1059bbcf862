import numpy as np
import pytest

from ptoir.launch import Buffer, Launch
from ptoir.parser import parse, parse_file
from ptoir.types import BF16, F16, F32, I1, I8, I32, INDEX, UI8, UI64, LocalArray, Pointer
from reference.inputs import (
    Edges,
    Identity,
    InputError,
    Integers,
    NonZero,
    OneOf,
    PayloadWords,
    Pinned,
    Uniform,
)
from reference.judge import Undefined, expect, judge
from reference.numerics import MODES, decode, dtype_of
from reference.tally import tally
from tests.labelled import CASES
from tests.reference.interpreter.kernels import Kernel


def contents(expectation, index, dtype=np.float32):
    buffer = expectation.launch.args[index]
    return buffer.read(0, buffer.size).view(dtype)


def written(expectation):
    return [
        (r.offset, r.data.tobytes(), r.knowledge.tobytes())
        for b in expectation.buffers.values()
        for r in b.ranges
    ]


def copier(name="tneg", row=None, rows=4):
    """arg1 = name(arg0), on a 4x8 window."""
    k = Kernel()
    source, out, tile = k.argument(Pointer(F32)), k.argument(Pointer(F32)), k.tile((4, 8))
    offsets = (k.argument(INDEX), 0) if row == "argument" else (row or 0, 0)
    k.op("tload", src=k.window(source, (4, 8), shape=(rows, 8), offsets=offsets), dst=tile)
    k.op("tstore", src=k.apply(name, tile, src=tile), dst=k.window(out, (4, 8)))
    return k


@pytest.mark.parametrize("case", CASES.values(), ids=str)
def test_labelled_cases_get_their_verdict_and_replay(case):
    module = parse_file(case.path, case.arch)
    judgement = judge(module)
    assert judgement.verdict == case.expect, judgement.reason
    for expectation in judgement.expectations:
        assert written(expect(module, expectation.launch)) == written(expectation)
    total, compared = tally(judgement.expectations)
    assert compared >= 0.9 * total


@pytest.mark.parametrize("number", range(17))
@pytest.mark.parametrize("folder", ["Qwen3DecodeA3", "Qwen3DecodeA5"])
def test_model_kernels_are_valid_and_really_run(ptoas_source, folder, number):
    module = parse_file(ptoas_source / "test/samples" / folder / f"qwen3_decode_incore_{number}.pto")
    judgement = judge(module, external=True)
    total, compared = tally(judgement.expectations)
    assert judgement.verdict == "valid" and compared >= 0.9 * total > 0
    assert set().union(*(each.executed for each in judgement.expectations)) == set(module.walk())


def test_a_kernel_that_writes_nothing_or_only_what_it_never_set_is_run_without_a_sentence():
    k = Kernel()
    tile = k.tile((1, 8))
    assert k.judge().verdict == "valid"
    k.store(k.apply("tadd", tile, src0=tile, src1=k.load(np.ones(8))))
    judgement = k.judge()
    assert (judgement.verdict, judgement.unchecked) == ("valid", ())
    assert tally(judgement.expectations[:1]) == (8, 0)


def test_a_kernel_on_whose_outputs_the_reference_gives_up_is_run_with_a_sentence():
    k = Kernel()
    tile = k.load([6, 8], I32)
    k.store(k.apply("tdivs", tile, src=tile, scalar=k.constant(2, I32)))
    assert k.judge().unchecked == ()
    judgement = k.judge(external=True)
    assert judgement.verdict == "valid" and judgement.expectations
    assert [each.startswith("No output of @kernel is compared") for each in judgement.unchecked] == [True]


def test_an_array_argument_is_unsupported():
    k = Kernel()
    k.argument(LocalArray((8,), F32))
    assert (k.judge().verdict, "%arg0" in k.judge().reason) == ("unsupported", True)


def test_the_seed_decides_the_inputs():
    first, again, other = (written(copier().judge(seed=seed).expectations[0]) for seed in (1, 1, 2))
    assert first == again != other


def test_a_small_buffer_is_filled_whole_and_an_output_starts_non_zero():
    for run in copier(row=2, rows=100).judge().expectations:
        assert contents(run, 0).size == 800 and contents(run, 0)[-64:].any() and contents(run, 1).all()


def test_a_large_buffer_holds_only_what_is_touched():
    run = copier(row=1 << 28, rows=1 << 29).judge().expectations[0]
    source = run.launch.args[0]
    assert source.size == 1 << 34 and sum(data.size for _, data in source.segments) <= 512
    assert (
        source.read(1 << 33, 128).view(np.float32) == -run.buffers[1].ranges[0].data.view(np.float32)
    ).all()


def test_data_is_chosen_to_keep_outputs_defined():
    total, compared = tally(copier("tlog").judge().expectations)
    assert compared == total > 0


def test_loops_and_branches_are_steered():
    k = Kernel()
    end, flag, out = k.argument(INDEX), k.argument(I32), k.argument(Pointer(INDEX))
    with (
        k.loop(1000, end, 16) as counter,
        k.when(k.compare("eq", k.op("arith.muli", I32, lhs=flag, rhs=k.constant(3, I32)), 711)),
    ):
        k.op("store_scalar", dst=out, offset=counter, value=counter)
    launches = [run.launch.args for run in k.judge().expectations]
    assert {min(len(range(1000, end, 16)), 3) for end, _, _ in launches} >= {0, 1, 3}
    assert {flag == 237 for end, flag, _ in launches if end > 1000} == {True, False}
    assert len(launches) <= 12


def test_extents_strides_and_loaded_offsets_are_found():
    k = Kernel()
    rows, pitch, table = k.argument(INDEX), k.argument(INDEX), k.argument(Pointer(I32))
    loaded = k.op("arith.index_cast", INDEX, src=k.op("load_scalar", I32, src=table, offset=k.constant(5)))
    row = k.op("arith.subi", INDEX, lhs=loaded, rhs=k.constant(70))
    window = k.window(k.argument(Pointer(F32)), (12, 24), shape=(rows, pitch), offsets=(row, 9))
    k.op("tstore", src=k.load(np.ones((12, 24))), dst=window)
    runs = k.judge().expectations
    assert len(runs) >= 3
    for run in runs:
        assert 70 <= contents(run, 2, np.int32)[5] <= run.launch.args[0] + 58 and run.launch.args[1] >= 33


def test_each_suggestion_is_one_run_and_short_arrays_are_extended():
    suggestions = [{"arg0": np.float32([5, 6]), "arg2": 0}, {"arg0": OneOf([7]), "arg2": 3}, {"arg2": 99}, {}]
    first, second, _ = copier(row="argument", rows=10).judge(suggestions=suggestions).expectations
    assert contents(first, 0).size == 80 and contents(first, 0)[:2].tolist() == [5, 6]
    assert second.launch.args[2] == 3 and set(contents(second, 0)) == {7}


def test_useless_suggestions_lead_to_a_search():
    assert copier(row="argument", rows=10).judge(suggestions=[{"arg2": 99}]).verdict == "valid"
    assert copier("tlog").judge(suggestions=[{"arg0": OneOf([-1])}]).verdict == "valid"


def test_fixed_inputs_bind_every_run():
    k = copier(row="argument", rows=10)
    assert {
        run.launch.args[2] for run in k.judge(fixed={"arg2": 5}, suggestions=[{"arg2": 1}, {}]).expectations
    } == {5}
    assert k.judge(fixed={"arg2": 7}).verdict == "unspecified"


@pytest.mark.parametrize(
    ("fixed", "message"),
    [
        ({"rows": 1}, "named 'rows': the arguments are arg0, arg1, arg2"),
        ({"arg2": 1 << 63}, "cannot hold"),
        ({"arg2": 1.5}, "cannot hold"),
        ({"arg2": np.zeros(3, int)}, "takes a number"),
        ({"arg0": 3}, "takes an array"),
        ({"arg0": np.zeros(80)}, "its array is float64"),
        ({"arg0": np.zeros(31, np.float32)}, "too small.*elements of %arg0, which has 31"),
    ],
)
def test_unsuitable_fixed_inputs_are_named(fixed, message):
    with pytest.raises(InputError, match=message):
        copier(row="argument", rows=10).judge(fixed=fixed)


def test_expect_names_the_op_that_is_undefined():
    buffer = Buffer.dense(np.zeros(64, np.uint8))
    with pytest.raises(Undefined, match="needs 32 elements") as raised:
        expect(copier().module, Launch("kernel", (buffer, buffer)))
    assert raised.value.op.name == "pto.tload"


def filled(style, element, positions=range(4096)):
    data = style.fill(np.random.default_rng(0), element, np.array(positions))
    assert data.dtype == dtype_of(element)
    return decode(data, element)


@pytest.mark.parametrize("element", [F32, F16, BF16, I8, UI8], ids=str)
def test_styles_keep_to_their_ranges(element):
    assert set(filled(Integers(2, 4), element)) == {2, 3, 4}
    assert 1 <= filled(Uniform(1, 9), element).min() < 2 and 8 < filled(Uniform(1, 9), element).max() <= 9
    assert np.abs(filled(NonZero(), element)).min() >= 1
    assert filled(Identity(3), element, [0, 1, 4, 8, 9]).tolist() == [1, 0, 1, 1, 0]
    assert filled(Pinned(OneOf([1]), {7: 5}), element, [6, 7]).tolist() == [1, 5]


def test_edge_and_payload_styles():
    assert (filled(Edges(I32, tame=True), F32) % 1 == 0.5).mean() > 0.05
    style = PayloadWords(MODES["deqf16_vec"], F16)
    words, halves = (style.fill(np.random.default_rng(0), e, np.arange(64 // e.size)) for e in (UI64, F32))
    assert words.tobytes() == halves.tobytes()


def test_a_short_array_is_refused_even_if_some_runs_avoid_it():
    k = Kernel()
    with k.when(k.compare("sgt", k.argument(I32), 0)):
        k.store(k.load(np.ones((2, 8))))
    with pytest.raises(InputError, match="too small"):
        k.judge(fixed={"arg1": np.ones(3, np.float32)})


def test_a_float_argument_steers_too():
    k = Kernel()
    number = k.argument(F32)
    with k.when(k.op("arith.cmpf", I1, {"predicate": "olt"}, lhs=number, rhs=k.constant(0.0, F32))):
        k.store_scalar(number)
    assert {run.launch.args[0] < 0 for run in k.judge().expectations} == {True, False}


def test_a_run_time_valid_shape_is_tried_full_and_partial():
    k = Kernel()
    rows = k.op("arith.subi", INDEX, lhs=k.argument(INDEX), rhs=k.constant(500))
    k.tile((rows, 8), shape=(37, 8))
    assert {run.launch.args[0] == 537 for run in k.judge().expectations} == {True, False}


def test_each_way_through_a_loop_meets_each_way_through_a_branch():
    module = parse("""func.func @k(%out: !pto.ptr<i32>, %n: index, %m: index, %x: i32) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c7 = arith.constant 7 : index
      scf.for %i = %c0 to %n step %c1 { pto.store_scalar %x, %out[%i] : !pto.ptr<i32>, i32 }
      %holds = arith.cmpi sgt, %m, %c7 : index
      scf.if %holds { pto.store_scalar %x, %out[%c7] : !pto.ptr<i32>, i32 }
      return
    }""")
    for seed in range(5):
        launches = [each.launch.args for each in judge(module, seed=seed).expectations]
        mixes = {(min(max(n, 0), 3), m > 7) for _, n, m, _ in launches}
        assert mixes >= {(trips, holds) for trips in (0, 1, 3) for holds in (False, True)}


def test_chosen_numbers_suit_a_buffer_whose_type_has_changed():
    assert set(filled(OneOf([-7, 300]), UI8).tolist()) == {0, 255}


@pytest.mark.parametrize("seed", range(5))
def test_each_clamp_of_an_offset_chooses_either_operand(seed):
    k = Kernel()
    row = k.op("arith.maxsi", INDEX, lhs=k.argument(INDEX), rhs=k.constant(0))
    col = k.op("arith.minsi", INDEX, lhs=k.argument(INDEX), rhs=k.constant(700))
    source, tile = k.argument(Pointer(F32)), k.tile((4, 8))
    k.op("tload", src=k.window(source, (4, 8), shape=(12, 708), offsets=(row, col)), dst=tile)
    k.store(tile)
    rows, cols = zip(*(run.launch.args[:2] for run in k.judge(seed=seed).expectations), strict=True)
    assert min(rows) < 0 < max(rows) and min(cols) < 700 < max(cols)
