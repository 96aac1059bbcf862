"""Which cores run, what orders them, and that no result rests on the order in which they take turns."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, generate
from ptoir.ir import Block, Function, Module, make_op
from ptoir.launch import RANK_STRIDE
from ptoir.types import ARCHS, F16, F32, I1, I32, I64, INDEX, Pointer
from reference.interpreter.cores.team import Team
from reference.judge import InputError, expect, judge
from reference.results import Knowledge
from tests.reference.interpreter.teams import Lanes, Pair, numbers

MATRIX = numbers(16, 32)
ADD = {"atomicType": "atomic_add"}
HARD = {"mode": "hard", "core_type": "aiv_only"}


def handed_over(arch, send, receive):
    """The cube stores MATRIX, and each lane copies its rows of that."""
    k = Pair(arch)
    middle, out = k.cube.store(k.cube.accumulator(MATRIX)), k.argument(Pointer(F32))
    send(k.cube)
    receive(k)
    lane = k.index("get_subblock_idx")
    k.put(k.get(middle, (8, 32), lane), out, lane)
    return k, out


def flags(name, pipe, *ids):
    return lambda core: [core.flag(name, pipe, number) for number in ids]


def local_flag(core):
    for name in ("set_flag", "wait_flag"):
        core.op(name, None, {"src_pipe": "PIPE_FIX", "dst_pipe": "PIPE_MTE2", "event_id": "EVENT_ID0"})


def syncall(core):
    core.op("syncall", None, {"mode": "hard", "core_type": "mix"})


WAIT, ON_MTE2 = flags("sync.wait", "V", 3), flags("sync.set", "MTE2", 3)
BOTH_LANES = flags("set_intra_block", "FIX", 3, 19)
RACE = "lane 0 reads element 0 of %arg2, which the cube writes, and nothing orders the two"


@pytest.mark.parametrize(
    ("arch", "send", "receive", "words"),
    [
        ("a3", flags("sync.set", "FIX", 3), WAIT, None),
        ("a3", flags("sync.set", "FIX"), flags("sync.wait", "V"), RACE),
        ("a3", ON_MTE2, WAIT, RACE),
        ("a3", lambda core: (core.barrier(), ON_MTE2(core)), WAIT, None),
        (
            "a3",
            lambda core: (core.op("pto.fence.barrier_all", None, {"scope": "gm"}), ON_MTE2(core)),
            WAIT,
            None,
        ),
        ("a3", lambda core: (local_flag(core), ON_MTE2(core)), WAIT, None),
        ("a3", flags("sync.set", "FIX", 4), WAIT, "lane 1 waits in pto.sync.wait for flag 3"),
        ("a3", syncall, syncall, None),
        (
            "a3",
            lambda core: (core.flag("sync.set", "FIX", 12), syncall(core)),
            syncall,
            "flag 12 serves both",
        ),
        ("a5", BOTH_LANES, flags("wait_intra_block", "MTE2", 3), None),
        ("a5", BOTH_LANES, flags("wait_intra_block", "V", 3), RACE),
        (
            "a5",
            flags("set_intra_block", "FIX", 3),
            flags("wait_intra_block", "MTE2", 3),
            "lane 0 has finished; lane 1 waits",
        ),
    ],
)
def test_a_signal_orders_only_the_pipes_that_it_names(arch, send, receive, words):
    k, out = handed_over(arch, send, receive)
    assert words in k.why_undefined() if words else k.after(out) == MATRIX.ravel().tolist()


@pytest.mark.parametrize("senders", [(0, 1), (0,)])
def test_the_cube_gets_a_count_once_both_lanes_have_set(senders):
    k = Pair()
    k.cube.flag("sync.wait", "MTE2", 2)
    for lane in senders:
        with k.on_lane(lane):
            k.flag("sync.set", "MTE3", 2)
    assert k.judge().verdict == "valid" if senders[1:] else "the cube waits" in k.why_undefined()


@pytest.mark.parametrize("is_stored", [True, False])
def test_a_load_is_over_once_its_tile_has_been_stored(is_stored):
    """The cube runs first here, and overwrites what the lanes read only after their flag on MTE3."""
    k = Pair()
    shared = k.argument(Pointer(F32))
    other, tile = k.load(MATRIX), k.get(shared, (16, 32))
    k.store(k.apply("tabs", tile, src=tile) if is_stored else other)
    k.flag("sync.set", "MTE3", 2)
    k.cube.flag("sync.wait", "FIX", 2)
    k.cube.put(k.cube.accumulator(MATRIX), shared)
    assert k.judge().verdict == "valid" if is_stored else "which lane 0 reads" in k.why_undefined()


def blocks(count=3):
    k = Lanes()
    k.fixed["launch_blocks"] = count
    return k, k.index("get_block_idx")


def rows(*numbers_of_rows):
    return np.repeat(np.array(numbers_of_rows, np.float32), 8)


@pytest.mark.parametrize(
    ("given", "words"),
    [(rows(7, 7, 7), None), (rows(7, 7, 8), "which lane 0 of block 0 gives another value")],
)
def test_blocks_may_store_to_one_place_only_what_is_equal(given, words):
    k, block = blocks()
    out = k.store(k.get(k.argument(Pointer(F32), given), (1, 8), block))
    assert words in k.why_undefined() if words else k.after(out) == [7] * 8


@pytest.mark.parametrize(
    ("given", "total"), [(rows(1, 2, 4), 15), (rows(1, 0.1, 4), "~"), (rows(1, 2**24, 1), "~")]
)
def test_unordered_additions_are_exact_where_no_order_rounds(given, total):
    k, block = blocks()
    out = k.argument(Pointer(F32), rows(8))
    k.put(k.get(k.argument(Pointer(F32), given), (1, 8), block), out, attrs=ADD)
    assert k.after(out) == [total] * 8


@pytest.mark.parametrize("barrier", ["hard", "soft", "miscounted", "none"])
def test_syncall_lets_a_block_read_what_its_neighbour_wrote(barrier):
    k, block = blocks(2)
    source, middle, out = (
        k.argument(Pointer(F32), rows(5, 6)),
        k.argument(Pointer(F32)),
        k.argument(Pointer(F32)),
    )
    k.put(k.get(source, (1, 8), block), middle, block)
    if barrier == "hard":
        k.op("syncall", None, HARD)
    elif barrier != "none":
        count = k.constant(4 if barrier == "soft" else 2, I32)
        k.op("syncall", None, HARD | {"mode": "soft"}, workspace=k.argument(Pointer(I32)), used_cores=count)
    k.put(k.get(middle, (1, 8), k.times(block, -1, 1)), out, block)
    words = {"miscounted": "it counts 2 cores, and 4 come", "none": "nothing orders the two"}.get(barrier)
    assert words in k.why_undefined() if words else k.after(out) == rows(6, 5).tolist()


def test_a_search_adds_a_launch_of_two_blocks_only_where_cores_meet():
    k = Lanes()
    k.put(k.load(MATRIX), k.argument(Pointer(F32)), k.index("get_block_idx"))
    assert {run.launch.blocks for run in k.judge().expectations} == {1}
    k.op("syncall", None, HARD)
    assert {run.launch.blocks for run in k.judge().expectations} == {1, 2}
    with pytest.raises(InputError, match="launch_blocks must be from 1 to 256"):
        k.judge(fixed={"launch_blocks": 257})


def test_code_outside_the_sections_runs_on_all_three_cores():
    k = Lanes()
    counter = k.argument(Pointer(I32), np.zeros(1, np.int32))
    notify(k, counter, 1)
    idle = Block((make_op("pto.barrier", attrs={"pipe": "PIPE_ALL"}),))
    sections = [make_op(f"pto.section.{kind}", regions=[replace(idle)]) for kind in ("cube", "vector")]
    body = Block((*k.ops, *sections, make_op("func.return")), tuple(k.args))
    run = judge(Module((Function("kernel", body),)), fixed=k.fixed).expectations[0]
    assert run.buffers[0].ranges[0].data.view(np.int32).tolist() == [3]


def test_ops_of_both_kinds_that_nothing_places_run_as_one_core_and_say_so():
    k = Lanes()
    k.store(k.get(k.store(k.accumulator(MATRIX)), (16, 32)))
    judgement = judge(Module((replace(k.module.functions[0], kernel_kind=None),)), fixed=k.fixed)
    assert judgement.verdict == "valid" and "Nothing says which core" in judgement.unchecked[0]


@pytest.mark.parametrize("seed", range(8))
def test_the_cores_may_take_their_turns_in_reverse(seed, monkeypatch):
    def outputs(run):
        ranges = (known for buffer in run.buffers.values() for known in buffer.ranges)
        rows = ((known.knowledge, known.data.reshape(known.knowledge.size, -1)) for known in ranges)
        return [(marks.tobytes(), data[marks == Knowledge.EXACT].tobytes()) for marks, data in rows]

    sample = generate(Choices.seeded(seed), Profile(ARCHS[seed % 2], spans_cores=True))
    run = judge(sample.module, suggestions=sample.suggestions[:1]).expectations[0]
    choose = Team._next
    monkeypatch.setattr(Team, "_next", lambda team, waiting: choose(team, waiting[::-1]))
    assert outputs(expect(sample.module, run.launch)) == outputs(run)


def notify(k, signal, value, how="atomic_add"):
    k.op("pto.comm.tnotify", None, {"notifyOp": how}, dst=cell(k, signal), value=k.constant(value, I32))


def wait(k, signal, value, cmp="ge"):
    k.op("pto.comm.twait", None, {"cmp": cmp}, src=cell(k, signal), value=k.constant(value, I32))


def cell(k, signal):
    k.window(signal, (1, 1))
    made = k.ops.pop()
    return k.op(
        made.name,
        replace(made.result.type, shape=(1, 1)),
        src=made["src"],
        offsets=made.all("offsets"),
        sizes=made.all("sizes"),
    )


def gathering(goal, cmp="ge", *, drains=True, how="atomic_add", late=None):
    """Blocks 1 and 2 store a row and notify. Block 0 waits, and copies the row of block 1."""
    k, block = blocks()
    signal, source = k.argument(Pointer(I32), np.zeros(1, np.int32)), k.argument(Pointer(F32), rows(0, 5, 6))
    middle, k.out = k.argument(Pointer(F32)), k.argument(Pointer(F32))
    with k.when(k.compare("ne", block, 0)):
        k.put(k.get(source, (1, 8), block), middle, block)
        if drains:
            k.barrier()
        if late:
            # Block 2 is held up by a wait of its own, which any schedule lets pass at once.
            with k.when(k.compare("eq", block, 2)):
                wait(k, signal, 0)
        notify(k, signal, 1, how)
    with k.when(k.compare("eq", block, 0)):
        wait(k, signal, goal, cmp)
        k.put(k.get(middle, (1, 8), 1), k.out)
    return k


@pytest.mark.parametrize("cmp", [(2, "ge"), (1, "gt"), (2, "eq")])
def test_a_wait_follows_the_notifies_that_it_needs(cmp):
    k = gathering(*cmp)
    assert k.after(k.out) == [5] * 8


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (gathering(1), "nothing orders the two"),
        (gathering(0, "ne"), "nothing orders the two"),
        (gathering(2, drains=False), "nothing orders the two"),
        (gathering(1, late=True), "depends on the schedule"),
        (gathering(1, how="set"), "one of them sets the signal"),
        (gathering(1, "eq"), "block 0 waits in pto.comm.twait for element 0 of %arg0 == 1"),
    ],
)
def test_a_wait_that_another_schedule_ends_otherwise_is_undefined(kernel, words):
    assert words in kernel.why_undefined()


def test_each_wait_of_a_series_follows_its_own_notify():
    for lead, is_defined in ((1, True), (0, False)):
        k, block = blocks(2)
        signal, source = (
            k.argument(Pointer(I32), np.zeros(1, np.int32)),
            k.argument(Pointer(F32), rows(4, 5, 6)),
        )
        middle, out = k.argument(Pointer(F32)), k.argument(Pointer(F32))
        for trip in range(3):
            with k.when(k.compare("eq", block, 1)):
                k.put(k.get(source, (1, 8), trip), middle, trip)
                k.barrier()
                notify(k, signal, 1)
            with k.when(k.compare("eq", block, 0)):
                wait(k, signal, trip + lead if trip else 1)
                k.put(k.get(middle, (1, 8), trip), out, trip)
        assert k.after(out) == rows(4, 5, 6).tolist() if is_defined else "element 8" in k.why_undefined()


@pytest.mark.parametrize("count", [1, 2])
def test_a_test_is_defined_only_where_no_notify_can_race_with_it(count):
    k, _ = blocks(count)
    signal, out = k.argument(Pointer(I32), np.zeros(1, np.int32)), k.argument(Pointer(I32))
    notify(k, signal, 3)
    holds = k.op("pto.comm.ttest", I1, {"cmp": "eq"}, src=cell(k, signal), value=k.constant(3, I32))
    k.op("store_scalar", dst=out, offset=k.constant(0), value=k.op("arith.extui", I32, src=holds))
    assert k.after(out) == [1] if count == 1 else "nothing orders the two" in k.why_undefined()


def test_a_search_presets_a_signal_that_nothing_notifies():
    k = Lanes()
    wait(k, k.argument(Pointer(I32)), 1000, "gt")
    runs = k.judge().expectations
    assert runs and all(run.launch.args[0].read(0, 4).view(np.int32) > 1000 for run in runs)


def copy(k, name, source, target, stage, sizes=(4, 16), attrs=None):
    k.op(f"pto.comm.{name}", None, attrs, dst=k.window(target, sizes), src=k.window(source, sizes), tmp=stage)


def exchange(ranks=2, waits=True):
    """Each rank puts its data into the next one's buffer, signals, waits, and gets what it was sent."""
    k = Lanes()
    context, signal = k.argument(Pointer(I64)), k.argument(Pointer(I32))
    source, inbox, out = (k.argument(Pointer(F32)) for _ in range(3))

    def word(offset):
        return k.op("arith.index_cast", INDEX, src=k.op("load_scalar", I64, src=context, offset=offset))

    rank = word(k.constant(2))
    peer = k.op("arith.remsi", INDEX, lhs=k.times(rank, 1, 1), rhs=k.constant(ranks))
    distance = k.op("arith.subi", INDEX, lhs=word(k.times(peer, 1, 4)), rhs=word(k.times(rank, 1, 4)))
    offset = k.op("arith.divsi", INDEX, lhs=distance, rhs=k.constant(4))
    copy(k, "tput", source, k.op("addptr", inbox.type, src=inbox, offset=offset), k.tile((2, 8)))
    k.barrier()
    notify(k, k.op("addptr", signal.type, src=signal, offset=offset), 1)
    if waits:
        wait(k, signal, 1)
    copy(k, "tget", inbox, out, k.tile((4, 16)))
    return k


@pytest.mark.parametrize("ranks", [2, 3])
def test_a_search_finds_how_many_ranks_meet_and_starts_their_signals_at_0(ranks):
    judgement = exchange(ranks).judge()
    assert {each.launch.ranks for each in judgement.expectations} == {1, ranks}
    assert not judgement.unchecked


def test_ranks_that_race_are_noted_though_one_alone_is_valid():
    judgement = exchange(waits=False).judge()
    assert judgement.verdict == "valid"
    assert [note[:26] for note in judgement.unchecked] == ["Only launch_ranks=1 is run"]


def test_ranks_find_each_other_through_their_contexts():
    (run,) = exchange().judge(suggestions=[{"launch_ranks": 2}]).expectations
    sent = [run.launch.args[2].read(rank * RANK_STRIDE, 256).tobytes() for rank in (1, 0)]
    assert [known.data[:256].tobytes() for known in run.buffers[4].ranges] == sent and sent[0] != sent[1]


@pytest.mark.parametrize(
    ("valid", "words"),
    [
        ((4, 16), None),
        ((1, 8), None),
        ((3, 16), "4 is no multiple of its tile's fixed 3"),
        ((5, 16), "smaller than its tile"),
    ],
)
def test_a_copy_goes_in_pieces_through_its_tile(valid, words):
    k = Lanes()
    source, out = (
        k.argument(Pointer(F32), np.arange(64, dtype=np.float32)),
        k.argument(Pointer(F32), np.ones(64, np.float32)),
    )
    stage = k.load(np.ones(valid))
    copy(k, "tput", source, out, stage, attrs=ADD)
    left = k.store(stage)
    if words:
        assert words in k.why_undefined()
    else:
        assert k.after(out) == list(range(1, 65)) and set(k.after(left)[: valid[1]]) == {None}


@pytest.mark.parametrize("element", [F16, F32])
def test_unordered_additions_that_round_are_bounded_for_every_order(element):
    terms = np.random.default_rng(1).uniform(-2, 2, (5, 32)).astype(f"f{element.size}")
    terms[1:3, 0] = np.finfo(terms.dtype).max * np.array([0.75, -0.75])
    k = Lanes()
    k.fixed["launch_blocks"] = 4
    out = k.argument(Pointer(element), terms[0])
    k.put(k.get(k.argument(Pointer(element), terms[1:]), (1, 32), k.index("get_block_idx")), out, attrs=ADD)
    found = k.output(out, suggestions=[{}])
    assert found.known() == [None, *31 * ["~"]]
    sums = np.array([sum(order, terms[0]) for order in permutations(terms[1:])])[:, 1:]
    assert (sums.min(axis=0) < sums.max(axis=0)).any()
    assert ((found.low[1:] <= sums) & (sums <= found.high[1:])).all()
    assert (found.high - found.low)[1:].max() < 64 * np.finfo(terms.dtype).eps
