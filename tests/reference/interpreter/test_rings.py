import re

import numpy as np
import pytest

from ptoir.types import ARCHS, F16, F32, I8, I32, I64, SI8, UI8, UI64, Pointer, RingHandle, View
from reference.judge import expect, judge
from reference.numerics import word_of
from reference.recording import Recording
from reference.results import Knowledge
from reference.tally import tally
from tests.reference.interpreter.teams import Pair, numbers, tile_type

MATRIX = numbers(16, 32)
HALF = tile_type((8, 32))
SHARES = {1: (MATRIX[:8], MATRIX[8:]), 2: (MATRIX[:, :16], MATRIX[:, 16:])}


def flat(*parts):
    return np.concatenate([part.ravel() for part in parts]).tolist()


def stream(arch="a3", pushes=1, pops=None, **ring):
    """The cube pushes MATRIX + k for each k, and each lane stores its rows of it."""
    k = Pair(arch)
    k.ring(**ring)
    k.out = k.argument(Pointer(F32))
    for number in range(pushes):
        k.push(k.cube.accumulator(MATRIX + number), 1)
    with k.loop(0, pushes if pops is None else pops) as trip:
        k.put(k.pop(HALF, 1), k.out, k.times(trip, 2, k.index("get_subblock_idx")))
        k.free(1)
    return k


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("split", SHARES)
def test_each_lane_pops_its_share(arch, split):
    k = Pair(arch)
    k.ring()
    k.push(k.cube.accumulator(MATRIX), split)
    k.put(
        k.pop(tile_type(SHARES[split][0].shape), split),
        out := k.argument(Pointer(F32)),
        k.index("get_subblock_idx"),
    )
    k.free(split)
    assert k.after(out) == flat(*SHARES[split])


@pytest.mark.parametrize(
    ("pushed", "shape", "valid", "is_defined"),
    [
        (16, 8, 8, True),
        (4, 8, 2, True),
        (4, 2, 2, True),
        (4, 8, 8, True),
        (16, 1, 1, False),
        (16, 8, 1, False),
        (4, 8, 3, False),
        (16, 16, 16, False),
    ],
)
def test_a_direct_pop_takes_its_share_of_the_valid_rows_or_of_all_rows(pushed, shape, valid, is_defined):
    k = Pair("a5")
    k.ring()
    acc = k.cube.accumulator(MATRIX)
    k.push(k.cube.op("treshape", tile_type((16, 32), F32, "acc", "NZ", (pushed, 32)), src=acc), 1)
    tile = k.pop(tile_type((shape, 32), valid=(valid, 32)), 1)
    k.put(tile, out := k.argument(Pointer(F32)), k.index("get_subblock_idx"))
    k.free(1)
    if is_defined:
        assert [each for each in k.after(out) if each is not None] == flat(MATRIX[:pushed])
    else:
        assert f"a pop of {valid}x32 elements from a share of {pushed // 2}x32" in k.why_undefined()


def test_an_odd_split_gives_lane_0_the_larger_half_and_a_given_lane_counts():
    k = Pair()
    k.ring()
    k.push(k.cube.matmul(MATRIX[:5], np.eye(32), F16), 3)
    out, kind = k.argument(Pointer(F32)), tile_type((8, 32), valid=(None, None))
    for lane, rows in ((0, 2), (1, 3)):
        with k.on_lane(lane):
            sizes = dict(zip(("valid_row", "valid_col"), k.constants((rows, 32)), strict=True))
            tile = k.pop(kind, 3, lane=k.constant(1 - lane, I64), **sizes)
            k.op("tstore", src=tile, dst=k.window(out, (rows, 32), shape=(5, 32), offsets=(2 * lane, 0)))
            k.free(3)
    assert k.after(out) == flat(MATRIX[3:5], MATRIX[:3])


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("split", SHARES)
def test_the_lanes_fill_one_entry_for_the_cube(arch, split):
    k, whole = Pair(arch), numbers(32, 32)
    k.ring(2)
    halves = np.split(whole, 2, axis=split - 1)
    source = k.argument(Pointer(F16), np.array(flat(*halves), np.float16))
    tile = k.get(source, halves[0].shape, k.index("get_subblock_idx"))
    if arch == "a5":
        rows, tile = tile, k.tile(halves[0].shape, F16, shape=halves[0].shape, layout="NZ")
        k.op("tmov", src=rows, dst=tile)
    k.op("tpush_to_aic", None, {"split": split}, src=tile)
    acc = k.cube.product(k.cube.op("tpop_from_aiv", tile_type((32, 32), F16, "mat", "NZ"), {"split": split}))
    k.cube.op("tfree_from_aiv", None, {"split": split})
    assert k.after(k.cube.store(acc)) == flat(whole)


@pytest.mark.parametrize(("step", "words"), [(0, None), (1, "with different values")])
def test_on_a3_both_lanes_push_an_unsplit_entry_and_must_agree(step, words):
    k = Pair()
    k.ring(2)
    source = k.argument(Pointer(F16), numbers(32, 32).astype(np.float16))
    k.op(
        "tpush_to_aic",
        None,
        {"split": 0},
        src=k.get(source, (16, 32), k.times(k.index("get_subblock_idx"), step)),
    )
    out = k.cube.store(
        k.cube.product(k.cube.op("tpop_from_aiv", tile_type((16, 32), F16, "mat", "NZ"), {"split": 0}))
    )
    k.cube.op("tfree_from_aiv", None, {"split": 0})
    assert words in k.why_undefined() if words else k.after(out) == flat(MATRIX)


def test_on_a3_lane_1_keeps_in_step_with_empty_tiles():
    k = Pair()
    k.ring()
    k.push(k.cube.accumulator(MATRIX))
    with k.on_lane(0):
        out = k.store(k.pop(tile_type((16, 32))))
        k.free()
    with k.on_lane(1):
        zero = k.constant(0)
        empty = k.pop(tile_type((16, 32), valid=(None, None)), valid_row=zero, valid_col=zero)
        k.op("trowexpand", src=k.tile((zero, zero), shape=(16, 8)), dst=empty)
        k.free()
    assert k.after(out) == flat(MATRIX)


def test_on_a5_split_0_keeps_all_of_a_function_from_lane_1_unless_it_asks_its_lane():
    k = Pair("a5")
    k.ring()
    k.push(k.cube.accumulator(MATRIX))
    tile, out = k.pop(tile_type((16, 32))), k.argument(Pointer(F32), np.zeros(512, np.float32))
    k.put(tile, out, attrs={"atomicType": "atomic_add"})
    k.free()
    lane = k.index("get_subblock_idx")
    assert k.after(out) == flat(MATRIX)
    k.put(k.get(out, (1, 8)), k.argument(Pointer(F32)), lane)
    assert "split 0 is for lane 0 alone" in k.why_undefined()


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("slots", [1, 2, 4])
def test_entries_keep_their_order_as_the_slots_wrap(arch, slots):
    k = stream(arch, 2 * slots + 1, slot_num=slots)
    assert k.after(k.out) == flat(*(MATRIX + number for number in range(2 * slots + 1)))


@pytest.mark.parametrize(
    ("slots", "taken", "is_stuck"), [(2, 1, True), (2, 2, False), (4, 1, True), (4, 2, False), (3, 1, False)]
)
def test_credits_come_in_batches(slots, taken, is_stuck):
    """The lanes pop some entries, and then wait for a flag that the cube sets after its last push."""
    k = stream("a3", slots + 1, taken, slot_num=slots)
    k.cube.flag("sync.set", "FIX", 5)
    k.flag("sync.wait", "V", 5)
    with k.loop(taken, slots + 1):
        k.pop(HALF, 1)
        k.free(1)
    waits = "the cube waits in pto.tpush_to_aiv for credit 1 from lane 0 and lane 1; lane 0 waits in pto.sync"
    assert waits in k.why_undefined() if is_stuck else k.judge().verdict == "valid"


def test_a_pop_that_no_push_feeds_names_every_core():
    assert (
        stream(pushes=1, pops=2)
        .why_undefined()
        .endswith(
            "no core can move: the cube has finished; "
            "lane 0 waits in pto.tpop_from_aic for entry 2 from the cube; "
            "lane 1 waits in pto.tpop_from_aic for entry 2 from the cube"
        )
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"arch": "a3", "pushes": 2, "pops": 1}, "the cube waits in pto.aic_initialize_pipe for credit 1"),
        ({"arch": "a5", "pushes": 2, "pops": 1}, "an entry in a ring that no pop took"),
        ({"pushes": 6, "slot_num": 5}, "credits come too late for 5 slots"),
    ],
)
def test_counts_that_do_not_add_up(options, words):
    assert words in stream(**options).why_undefined()


@pytest.mark.parametrize(
    ("arch", "ring", "words"),
    [
        ("a3", {}, None),
        ("a3", {"local_slot_num": 1}, "a later pop has taken its slot"),
        ("a5", {}, "has been freed"),
    ],
)
def test_how_long_a_popped_tile_lives(arch, ring, words):
    k = stream(arch, 2, 0, **ring)
    first, _ = k.pop(HALF, 1), k.pop(HALF, 1)
    k.free(1)
    k.put(first, k.out, k.index("get_subblock_idx"))
    k.free(1)
    assert words in k.why_undefined() if words else k.after(k.out) == flat(MATRIX)


def test_frees_match_pops():
    k = stream(pushes=1, pops=0)
    k.pop(HALF, 1)
    assert "popped and never freed" in k.why_undefined()
    k.free(1)
    k.free(1)
    assert "was not popped" in k.why_undefined()


def test_on_a5_a_credit_is_in_doubt_once_two_entries_were_held():
    k = stream("a5", 3, 0)
    for pops in (2, 1):
        for step in [lambda: k.pop(HALF, 1)] * pops + [lambda: k.free(1)] * pops:
            step()
    assert "held several entries" in k.why_undefined()


def test_a_pop_must_take_its_share_as_the_run_shows_it():
    k = stream(pushes=1, pops=0)
    rows = k.argument(k.constant(0).type)
    k.pop(tile_type((8, 32), valid=(None, None)), 1, valid_row=rows, valid_col=k.constant(32))
    k.free(1)
    assert "it takes 7x32 elements, and the push gives it 8x32" in k.why_undefined(fixed={rows.name: 7})
    assert {run.launch.args[k.args.index(rows)] for run in k.judge().expectations} == {8}


def test_the_slots_in_gm_are_neither_compared_nor_counted_nor_shared():
    k = stream()
    (run, *_), area = k.judge().expectations, k.args[0]
    (slots,) = run.buffers[0].ranges
    assert slots.knowledge.tolist() == [Knowledge.UNDEFINED] * 1024
    assert tally([run]) == (512, 512)
    k.get(area, (1, 8), 127)
    assert "that a ring or a barrier uses" in k.why_undefined()


@pytest.mark.parametrize(
    ("step", "words"), [(1024, None), (1016, "another ring or barrier uses the same bytes")]
)
def test_each_block_needs_slots_of_its_own(step, words):
    k = Pair()
    area = k.argument(Pointer(F32))
    k.ring(
        area=lambda core: core.op(
            "addptr", area.type, src=area, offset=core.times(core.index("get_block_idx"), step)
        )
    )
    k.fixed["launch_blocks"] = 2
    assert words in k.why_undefined() if words else k.judge().verdict == "valid"


@pytest.mark.parametrize(("address", "is_defined"), [(4096 + 256, True), (4096, False)])
def test_a_placed_tile_keeps_out_of_the_slots(address, is_defined):
    k = Pair("a5")
    k.ring(base=256)
    k.load(MATRIX[:1], addr=address)
    assert k.judge().verdict == "valid" if is_defined else "lies in the slots of a ring" in k.why_undefined()


def converting(arch, quant, element, relu="no_relu", layout="nz2nd", source=F16, payload=None):
    k, matrix = Pair(arch), numbers(32, 32) % 50 - 20
    k.ring(slot_size=4096, nosplit=True, quant=quant, relu=relu, layout=layout)
    acc = k.cube.accumulator(matrix, source)
    if payload:
        payload(k.cube)
    k.push(acc)
    tile, out = k.pop(tile_type((32, 32), element, layout=layout[-2:].upper())), k.argument(Pointer(element))
    k.op("tstore", src=tile, dst=k.window(out, (32, 32), strides=(1, 32) if layout == "nz2dn" else None))
    k.free()
    return matrix, np.reshape(k.output(out).numbers, (32, 32))


def scale(number):
    return lambda cube: cube.op("set_quant_scalar", value=cube.constant(number, F32))


@pytest.mark.parametrize("arch", ARCHS)
def test_a_push_converts_as_its_epilogue_says(arch):
    matrix, got = converting(arch, "f32_f16", F16, "normal_relu")
    assert np.array_equal(got, matrix.clip(0))
    matrix, got = converting(arch, "req8_scalar", SI8, source=I8, payload=scale(8.0))
    assert np.array_equal(got, (8 * matrix).clip(-128, 127))
    matrix, got = converting(arch, "qf322b8_pre_scalar", UI8, payload=scale(8.0))
    assert np.array_equal(got, (8 * matrix).clip(0, 255))


def test_a_push_takes_a_word_for_each_column_and_a5_can_turn_the_entry():
    scales = 1 + np.arange(32) % 3

    def words(cube):
        cube.op("set_quant_vector", src=cube.into_table(word_of(scales), UI64, "scaling"))

    matrix, got = converting("a3", "deqf16_vec", F16, source=I8, payload=words)
    assert np.array_equal(got, matrix * scales)
    matrix, got = converting("a5", "f32_f16", F16, layout="nz2dn")
    assert np.array_equal(got.T, matrix)


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("frees_early", [False, True])
def test_a_global_entry_is_a_view_of_its_slot_until_it_is_freed(arch, frees_early):
    k, split = Pair(arch), {"split": 1}
    area, out = k.argument(Pointer(F32)), k.argument(Pointer(F32))
    whole, half = View((16, 32), F32), View((8, 32), F32)
    for core, name, kind in ((k.cube, "aic", whole), (k, "aiv", half)):
        slot = core.op(
            "make_tensor_view",
            kind,
            src=area,
            shape=core.constants(kind.shape),
            strides=core.constants((32, 1)),
        )
        core.op(
            f"{name}_initialize_pipe",
            None,
            {"dir_mask": 1, "slot_size": 2048, "slot_num": 1},
            gm_slot_tensor=slot,
        )

    def window(core, view):
        sizes = core.constants(view.view.shape)
        return core.op(
            "partition_view",
            View(view.view.shape, F32, True),
            src=view,
            offsets=core.constants((0, 0)),
            sizes=sizes,
        )

    for number in range(3):
        entry = k.cube.op("talloc_to_aiv", whole, split)
        k.cube.op("tstore", src=k.cube.accumulator(MATRIX + number), dst=window(k.cube, entry))
        k.push(entry, 1)
        entry, tile = k.pop(half, 1), k.tile((8, 32))
        source = window(k, entry)
        if frees_early:
            with k.when(k.compare("eq", k.constant(0), 0)):
                k.op("tfree_from_aic", None, split, src=entry)
        k.op("tload", src=source, dst=tile)
        if not frees_early:
            k.op("tfree_from_aic", None, split, src=entry)
        k.put(tile, out, k.times(k.index("get_subblock_idx"), 1, 2 * number))
    if frees_early:
        assert re.search(r"the cube writes element 0 of %arg0, which lane 0 reads", k.why_undefined())
    else:
        assert k.after(out) == flat(MATRIX, MATRIX + 1, MATRIX + 2)


def test_lowered_ends_meet_by_their_flags_and_rebind_a_declared_tile():
    k, split = Pair("a5"), {"split": 1}
    attrs = {"dir_mask": 1, "slot_size": 2048, "slot_num": 2, "flag_base": 4}
    sent, received = (
        core.op("initialize_l2l_pipe", RingHandle(), attrs, local=core.constant(0, I32))
        for core in (k.cube, k)
    )
    tile, out = k.op("declare_tile", HALF), k.argument(Pointer(F32))
    for number in range(3):
        k.cube.op("tpush", None, split, src=k.cube.accumulator(MATRIX + number), ring=sent)
        k.op("tpop", None, split, dst=tile, ring=received)
        k.put(tile, out, k.times(k.index("get_subblock_idx"), 1, 2 * number))
        k.op("tfree", None, split, ring=received)
    assert k.after(out) == flat(MATRIX, MATRIX + 1, MATRIX + 2)


def test_a_launch_repeats_and_its_recording_ties_each_pop_to_its_push():
    module = (k := stream(pushes=3)).module
    run = judge(module, fixed=k.fixed).expectations[0]
    again = expect(module, run.launch).buffers[1].ranges[0]
    assert again.data.tobytes() == run.buffers[1].ranges[0].data.tobytes()
    steps = Recording(module, run.launch, external=False).steps
    pushes = [step for step in steps if step.op.name == "pto.tpush_to_aiv"]
    pops = [step for step in steps if step.op.name == "pto.tpop_from_aic" and step.core.lane == 1]
    assert [list(pop.senders) for pop in pops] == [[push] for push in pushes] and len(pops) == 3
    assert all(pop.senders[0].number < pop.number and pop.writes for pop in pops)
