from pathlib import Path

import numpy as np
import pytest

from ptoir.launch import Buffer
from ptoir.parser import parse_file
from ptoir.types import F32, I32, INDEX, Pointer
from reference.explain import origins, run_launch
from reference.inputs import InputError
from reference.judge import expect
from reference.recording import Recording
from reference.results import Knowledge
from tests.reference.interpreter.kernels import Kernel
from tests.reference.interpreter.teams import Lanes, Pair, numbers, tile_type

ROWS = numbers(4, 32)
ATOMIC = {"atomicType": "atomic_add"}


def launched(k, **given):
    module = k.module
    return run_launch(module, module.kernels[0], k.fixed | given)


def output(outcome, k, pointer):
    (known,) = outcome.expectation.buffers[k.args.index(pointer)].ranges
    return known.data.view(np.float32)[known.knowledge != Knowledge.UNTOUCHED]


def traced(k, **given):
    """Return the kind and the op of each origin, with its elements in all buffers."""
    return [
        (each.kind, each.op, np.concatenate(list(each.elements.values())).tolist())
        for each in launched(k, **given).origins
    ]


def span(start, end):
    return list(range(start, end))


def partly_loaded(k, rows, element=F32, data=ROWS):
    """Return a 4 x 32 tile of which only some rows were ever written."""
    tile = k.tile((4, 32), element)
    k.load(data[:rows], element, into=k.subset(tile, (0, 0), (rows, 32)))
    return tile


def test_a_pure_output_need_not_be_given():
    k = Kernel()
    out = k.store(k.load(ROWS))
    outcome = launched(k)
    assert (outcome.missing, outcome.needed, outcome.origins) == ((out.name,), (), ())
    assert output(outcome, k, out).tolist() == ROWS.ravel().tolist()


def test_an_input_that_is_left_out_is_needed_only_if_it_reaches_an_output():
    k = Kernel()
    _, used, given = k.load(ROWS), k.load(ROWS), k.load(ROWS)
    k.store(k.apply("tadd", used, src0=used, src1=given))
    total = k.store(given, attrs=ATOMIC)
    copy = k.store(given)
    del k.fixed["arg0"], k.fixed["arg1"]
    outcome = launched(k)
    assert outcome.needed == ("arg1", total.name)
    assert [list(each.elements) for each in outcome.origins] == [[3], [4]]
    assert output(outcome, k, copy).tolist() == ROWS.ravel().tolist()


def test_a_scalar_that_is_left_out_is_never_made_up():
    k = Kernel()
    k.argument(INDEX)
    factor, tile = k.argument(F32), k.load(ROWS)
    k.store(k.apply("tmuls", tile, src=tile, scalar=factor))
    assert launched(k).needed == (factor.name,)
    with k.loop(0, trips := k.argument(INDEX)):
        k.store(tile)
    outcome = launched(k)
    assert (outcome.problem.kind, outcome.needed) == ("missing", (trips.name,))
    assert not outcome.problem.is_kernels_fault


def test_each_element_goes_to_the_first_op_that_read_unwritten_bytes_for_it():
    k = Kernel()
    three, two, unused = partly_loaded(k, 3), partly_loaded(k, 2), partly_loaded(k, 1)
    k.apply("tabs", unused, src=unused)
    first, first_op = k.apply("tabs", three, src=three), k.ops[-1]
    second, second_op = k.apply("tneg", two, src=two), k.ops[-1]
    k.store(k.apply("tadd", first, src0=first, src1=second))
    assert traced(k) == [("unwritten", first_op, span(96, 128)), ("unwritten", second_op, span(64, 96))]


def test_what_the_sources_leave_open_is_told_from_what_the_same_op_reads_unwritten():
    k, data = Kernel(), ROWS.copy()
    data[0, 5] = 1 << 30
    tile = partly_loaded(k, 3, I32, data)
    total, op = k.apply("tadd", tile, src0=tile, src1=tile), k.ops[-1]
    k.store(total)
    assert traced(k) == [("unwritten", op, span(96, 128)), ("values", op, [5])]
    assert [each.is_kernels_fault for each in launched(k).origins] == [True, False]


def test_bytes_that_an_op_clobbers_go_to_that_op():
    k = Kernel()
    tile, scratch = k.load(ROWS), k.load(ROWS)
    k.op("trowsum", src=tile, tmp=scratch, dst=k.column(4))
    op = k.ops[-1]
    k.store(scratch)
    assert traced(k) == [("clobbered", op, span(0, 128))]
    assert launched(k).origins[0].message == "pto.trowsum leaves bytes undefined, which pto.tstore then reads"


def test_an_open_result_is_not_the_kernels_fault():
    k = Kernel()
    tile = k.load(ROWS)
    lower = k.subset(tile, (1, 0), (3, 32))
    k.op("tabs", src=k.subset(tile, (0, 0), (3, 32)), dst=lower)
    op = k.ops[-1]
    k.store(tile)
    assert traced(k) == [("open", op, span(32, 128))]


def test_elements_whose_cause_takes_too_many_runs_say_so(monkeypatch):
    monkeypatch.setattr(origins, "MOST_RUNS", 1)
    k = Kernel()
    k.store(partly_loaded(k, 3))
    k.store(partly_loaded(k, 3))
    assert traced(k) == [("unknown", None, 2 * span(96, 128))]


def test_an_origin_is_found_across_a_ring_whose_slots_are_no_output():
    k = Pair()
    k.ring()
    acc = k.cube.product(k.cube.tile((16, 32), F32, shape=(16, 32), loc="mat", layout="NZ"))
    reader = next(op for op in k.cube.ops if op.name == "pto.tmov")
    k.push(acc, 1)
    k.put(k.pop(tile_type((8, 32)), 1), k.argument(Pointer(F32)), k.index("get_subblock_idx"))
    k.free(1)
    assert traced(k) == [("unwritten", reader, span(0, 512)), ("scratch", None, span(0, 1024))]


@pytest.mark.parametrize("is_written", [False, True])
def test_an_undefined_number_that_steers_is_the_kernels_fault_unless_it_only_has_bounds(is_written):
    k = Kernel()
    tile = k.load(ROWS) if is_written else k.tile((4, 32))
    powers, reader = k.apply("tlog", tile, src=tile), k.ops[-1]
    number = k.op("tgetval", F32, src=powers, offset=k.constant(7))
    with k.loop(0, k.op("arith.index_cast", INDEX, src=k.op("arith.fptosi", I32, src=number))):
        k.store(tile)
    problem = launched(k).problem
    assert (problem.kind, problem.op) == (("open", k.ops[-1]) if is_written else ("undefined", reader))


def test_a_short_buffer_is_named_with_all_that_the_launch_needs():
    k = Lanes()
    source, out = k.argument(Pointer(F32), np.ones(100, np.float32)), k.argument(Pointer(F32))
    with k.loop(0, 5) as trip:
        k.put(k.get(source, (2, 32), trip), out, trip)
    problem = launched(k).problem
    assert (problem.kind, problem.op.name, problem.argument) == ("bounds", "pto.tload", source.name)
    assert (problem.given_bytes, problem.needed_bytes) == (400, 1280)


def test_a_broken_rule_is_named_whether_the_text_or_the_run_shows_it():
    for is_dynamic in (False, True):
        k = Kernel()
        tile = k.load(ROWS)
        rows = k.argument(INDEX, 2) if is_dynamic else 2
        k.op("tadd", src0=tile, src1=k.tile((rows, 32), shape=(4, 32)), dst=tile)
        problem = launched(k).problem
        assert (problem.kind, problem.op, bool(problem.rule)) == ("rule", k.ops[-1], True)
        assert str(problem).count("pto.tadd") == 1


def test_as_many_blocks_run_as_a_device_launches():
    k = Lanes()
    out, block = k.argument(Pointer(F32)), k.index("get_block_idx")
    k.put(k.load(ROWS), out, k.op("arith.subi", INDEX, lhs=k.constant(47), rhs=block))
    outcome = launched(k, launch_blocks=48)
    assert (output(outcome, k, out).tolist(), outcome.assumed) == (48 * ROWS.ravel().tolist(), {})
    assert launched(k).assumed == {"get_block_idx": 0, "launch_blocks": 1}
    with pytest.raises(InputError, match="launch_blocks must be from 1 to 256"):
        launched(k, launch_blocks=0)


def test_blocks_count_even_for_a_kernel_that_never_asks_which_it_is():
    k = Lanes()
    out = k.store(k.load(ROWS), before=np.zeros(128, np.float32), attrs=ATOMIC)
    outcome, module = launched(k, launch_blocks=20), k.module
    assert output(outcome, k, out).tolist() == (20 * ROWS).ravel().tolist()
    launch = outcome.expectation.launch
    assert expect(module, launch).buffers[1].ranges[0].data.view(np.float32)[0] == 20
    assert len({step.core for step in Recording(module, launch, external=True).steps}) == 20


def test_a_race_between_blocks_and_a_deadlock_are_told_apart():
    k = Lanes()
    data = k.argument(Pointer(F32), np.ones(128, np.float32))
    k.put(k.get(data, (4, 32)), data)
    assert launched(k, launch_blocks=2).problem.kind == "race"
    k = Pair()
    k.ring()
    k.pop(tile_type((8, 32)), 1)
    k.free(1)
    k.push(k.cube.accumulator(numbers(16, 32)), 1)
    k.pop(tile_type((8, 32)), 1)
    k.free(1)
    problem = launched(k).problem
    assert (problem.kind, problem.is_kernels_fault) == ("deadlock", True)


def test_an_endless_launch_is_refused_at_once_and_blamed_on_nobody():
    k = Kernel()
    with k.loop(0, 1 << 40):
        k.store(k.load(ROWS))
    problem = launched(k).problem
    assert (problem.kind, problem.is_kernels_fault) == ("limit", False)
    assert "40,000,000" in problem.message


@pytest.mark.parametrize(
    ("name", "ring_bytes", "is_enough"),
    [
        ("c2v-split", 2048, True),
        ("c2v-split", 2044, False),
        ("both-loop", 4096, True),
        ("both-loop", 3072, False),
    ],
)
def test_a_ring_needs_only_the_slots_that_a_launch_uses(name, ring_bytes, is_enough):
    module = parse_file(Path(__file__).parents[1] / "cases-0.60" / f"{name}.pto")
    sizes = {"a": 8192, "b": 8192, "out": 8192, "ring": ring_bytes}
    given = {name: Buffer.dense(np.zeros(size, np.uint8)) for name, size in sizes.items()}
    problem = run_launch(module, module.kernels[0], given).problem
    assert (problem and problem.argument) == (None if is_enough else "ring")
