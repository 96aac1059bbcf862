"""The cores of a launch: what each has, how they meet, and blocks and ranks."""

from dataclasses import replace

import numpy as np
import pytest

from compiler.journal import Journal, space_of
from compiler.runner import Unit
from compiler.trace import ALL, MTE2, Await, Barrier, Core, Raise, SetFlag, decode, timeline
from ptoir.ir import Module
from ptoir.launch import RANK_STRIDE, Buffer, Launch, Segment
from ptoir.parser import parse
from tests.compiler.shim_blocks import COUNTING, SIZE, block_unit, launch, module_with, source
from tests.compiler.shim_kernels import buffer, execute_by_name, output

COPY = "auto t = at<Vec<float, 1, 8>>(0); get(t, in + 8 * lane); TADD(t, t, t); put(out + 8 * lane, t);"
STORE = "auto acc = product(0); put(out + 512, acc);"
ME = "(2 * get_block_idx() + lane)"
PEER = f"(1 - 2 * int(in[0])) * {RANK_STRIDE // 4}"
WAIT = "__builtin_cce_wait_flag_dev(3);"
PAIR = """module attributes {pto.target_arch = "a3"} {
  func.func @k_aic(%out: !pto.ptr<f32>) attributes {pto.kernel_kind = #pto.kernel_kind<cube>} { return }
  func.func @k_aiv(%out: !pto.ptr<f32>, %lane: i32) attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {
    return
  }
}"""


def set_flag(mode):
    return f"__builtin_cce_ffts_cross_core_sync(PIPE_MTE3, getFFTSMsg({mode}, 3));"


def swapped(unit):
    parts = unit.cpp.split("__DAV_VEC__")
    return replace(
        unit, cpp="__DAV_CUBE__".join(part.replace("__DAV_CUBE__", "__DAV_VEC__") for part in parts)
    )


def exchange(meeting):
    """Each lane of two blocks sums what all four have written, which needs them to meet in between."""
    vector = f"area[16 + {ME}] = 1; {meeting} out[{ME}] = area[16] + area[17] + area[18] + area[19];"
    return block_unit("a3", meeting if "Mix" in meeting else "", vector, blocks=2)


def on_two_ranks(vector):
    """`in` starts with the rank, and `peer` leads to the other rank's part of a buffer."""
    size = RANK_STRIDE + 4 * SIZE
    parts = [(COUNTING * (1 + rank) + rank).view(np.uint8) for rank in (0, 1)]
    given = Buffer(size, (Segment(0, parts[0]), Segment(RANK_STRIDE, parts[1])))
    both = replace(launch(ranks=2), args=(Buffer(size, ()), given, Buffer(size, ())))
    signals = "ND<int32_t, 1, 1> ours((int32_t*)area), theirs((int32_t*)area + peer);"
    cpp = source(vector=f"const int64_t peer = {PEER}; {signals} using namespace comm; {vector}")
    return Unit(cpp, module_with("a3", "vector"), [both])


@pytest.fixture(scope="module")
def results():
    guarded = {
        "vector": Unit(source(vector=COPY), module_with("a3", "vector"), [launch()]),
        "cube": Unit(source(cube=STORE), module_with("a3", "cube"), [launch()]),
        "block": block_unit("a3", STORE, COPY),
        "unplaced": Unit(source(STORE, COPY), Module((), "a3"), [launch()]),
    }
    marked = "shim::note_line(7); " + WAIT + "shim::note_value(lane); " + COPY
    units = {
        **guarded,
        **{("swapped", name): swapped(unit) for name, unit in guarded.items()},
        "alone": replace(guarded["block"], cpp="#define OUTLASTS_ITS_FILE\n" + guarded["block"].cpp),
        "return": Unit(
            source(cube="return;").replace("void kernel", "void callee")
            + f"void kernel(float* out, float* in, float*) {{ callee(0, 0, 0); int lane = 0; {COPY} }}",
            Module((), "a3"),
            [launch()],
        ),
        "pair": Unit(
            "void k_aic(float* out) { out[2] += 5; }"
            "void k_aiv(float* out, int32_t lane) { out[lane] += 1 + lane; }",
            parse(PAIR),
            [Launch("k_aic", (buffer(np.zeros(3, np.float32)),))],
        ),
        "own tiles": block_unit(
            "a3",
            vector=f"""auto t = at<Vec<float, 1, 8>>(0); get(t, in + 8 * {ME});
            SYNCALL<SyncCoreType::AIVOnly>(); put(out + 8 * {ME}, t);""",
            shared="area[0] += 1; area[1] = get_block_num();",
            blocks=3,
        ),
        "both lanes set": block_unit(
            "a3", f"{WAIT} out[0] = area[0] + area[1];", f"area[lane] = 1; {set_flag(2)}"
        ),
        "one lane sets": block_unit("a3", WAIT, f"if (lane == 0) {{ {set_flag(2)} {set_flag(2)} }}"),
        "lanes": exchange(set_flag(1) + WAIT),
        "kind": exchange(set_flag(0) + WAIT),
        "hard": exchange("SYNCALL<SyncCoreType::Mix>();"),
        "soft": exchange(
            "ND<int32_t, 1, 16> w((int32_t*)area); SYNCALL<SyncAllMode::Soft, SyncCoreType::Mix>(w, 6);"
        ),
        "absent": block_unit("a3", vector="SYNCALL<SyncCoreType::Mix>();"),
        "in block": block_unit(
            "a5",
            "__builtin_cce_set_intra_block(PIPE_FIX, 19);",
            "__builtin_cce_wait_intra_block(PIPE_MTE2, 3);",
        ),
        "marked": block_unit("a3", f"shim::note_line(3); {STORE}" + WAIT + set_flag(2), set_flag(2) + marked),
        "put": on_two_ranks(
            """ND<float, 3, 16> to(out + peer), from(in); ND<float, 1, 48> sent(out), kept(out + 48);
            auto a = at<Vec<float, 2, 8, -1, 8>>(0), b = at<Vec<float, 2, 8, -1, 8>>(64);
            a.valid_rows = b.valid_rows = 2; TPUT(to, from, a, b); TPUT<AtomicType::AtomicAdd>(to, from, a);
            TNOTIFY(theirs, 2, NotifyOp::AtomicAdd); TWAIT(ours, 2, WaitCmp::GE);
            auto c = at<Vec<float, 1, 48>>(0); TGET(kept, sent, c);"""
        ),
        "poll": on_two_ranks(
            "TNOTIFY(theirs, 7, NotifyOp::Set); while (!TTEST(ours, 7, WaitCmp::EQ)) out[0] += 1;"
        ),
        "unanswered": on_two_ranks("TWAIT(ours, 0, WaitCmp::NE);"),
    }
    return execute_by_name(units)


def floats(execution, count, index=0):
    return output(execution, np.float32, index)[:count].tolist()


def of_rank(execution, rank, count):
    return execution.runs[0].buffers[0].read(rank * RANK_STRIDE, 4 * count).view(np.float32)


@pytest.mark.parametrize(
    ("name", "cores", "doubled", "is_stored"),
    [
        ("vector", [Core(kind="vector")], 8, False),
        ("cube", [Core(kind="cube")], 0, True),
        ("unplaced", [Core()], 8, True),
        *(
            (name, [Core(kind="cube"), Core(kind="vector"), Core(kind="vector", lane=1)], 16, True)
            for name in ("block", "alone")
        ),
    ],
)
def test_the_program_decides_which_cores_run(results, name, cores, doubled, is_stored):
    assert list(dict.fromkeys(timeline(results[name].runs[0].trace).cores)) == cores
    assert floats(results[name], 16) == [2 * i * (i < doubled) for i in range(16)]
    assert floats(results[name], 1024)[-1] == 511 * is_stored


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("vector", "guard: ops are guarded for a kind of core that the kernel does not use -- cube"),
        ("block", "TLOAD: a cube core has no such tile space -- vec, on the cube"),
        ("unplaced", "TSTORE: a vector core has no such pipe -- PIPE_FIX"),
    ],
)
def test_swapped_guards_trap(results, name, said):
    assert results["swapped", name].runs[0].diagnostic == said


def test_swapped_guards_round_no_visible_op_leave_the_output_unwritten(results):
    assert not any(floats(results["swapped", "cube"], 1024))


def test_a_return_leaves_its_guard(results):
    assert floats(results["return"], 2) == [0, 2]


def test_the_vector_function_of_a_pair_is_given_its_lane(results):
    assert floats(results["pair"], 3) == [1, 2, 5]


def test_each_core_has_its_own_tiles_and_all_run_unguarded_code(results):
    assert floats(results["own tiles"], 48) == list(range(48))
    assert floats(results["own tiles"], 2, index=2) == [9, 3]


def test_the_cube_needs_a_set_from_each_lane(results):
    assert floats(results["both lanes set"], 1) == [2]
    said = results["one lane sets"].runs[0].diagnostic
    assert said.endswith("-- the cube waits in wait_flag_dev for flag 3 from lane 1")


@pytest.mark.parametrize(
    ("name", "seen"), [("lanes", [4, 2, 4, 4]), *((n, [4] * 4) for n in ("kind", "hard", "soft"))]
)
def test_a_meeting_waits_for_all_who_take_part(results, name, seen):
    """Where only the lanes of a block meet, its second lane goes on before the next block has started."""
    assert floats(results[name], 4) == seen


@pytest.mark.parametrize("name", ["hard", "soft"])
def test_syncall_drains_the_pipes_and_takes_every_arrival(results, name):
    events = decode(results[name].runs[0].trace)
    assert events[0] == Barrier(ALL, "SYNCALL")
    assert [sorted(each.raises) for each in events if type(each) is Await] == [list(range(6))] * 6


def test_a_deadlock_names_the_core_that_never_came(results):
    assert "lane 1 waits in SYNCALL for the other cores from the cube" in results["absent"].runs[0].diagnostic


def test_the_cube_reaches_the_second_lane_at_16_above_its_id(results):
    events, cores = timeline(results["in block"].runs[0].trace)
    waits = [
        (core.lane, each.pipe, each.raises)
        for each, core in zip(events, cores, strict=True)
        if type(each) is Await
    ]
    assert waits == [(1, MTE2, (0,)), (0, MTE2, ())]


def test_the_journal_follows_each_core(results):
    (run,) = results["marked"].runs
    journal, (events, cores) = Journal(run, 100), timeline(run.trace)
    lines = {(core.kind, journal.event(at)[0]) for at, core in enumerate(cores) if type(events[at]) is Await}
    assert lines == {("cube", 3), ("vector", 7)}
    assert journal.event(len(events) - 1)
    assert journal.event(len(events)) is None
    assert [(each.core.lane, each.value[1]) for each in journal.numbers] == [(0, 0), (1, 1)]
    memories = {call.core: call.writes[0].memory for call in journal.calls if call.name == "TLOAD"}
    assert [space_of(each) for each in set(memories.values())] == [0, 0]


def test_ranks_put_into_each_other_and_wait(results):
    for rank, peer in ((0, 1), (1, 0)):
        sent = 2 * (COUNTING[:48] * (1 + peer) + peer)
        assert np.array_equal(of_rank(results["put"], rank, 96), np.tile(sent, 2))
    events, cores = timeline(results["put"].runs[0].trace)
    assert {(each.inside, each.flag.event) for each in events if type(each) is SetFlag} == {
        ("TPUT", 0),
        ("TPUT", 1),
        ("TGET", 0),
    }
    notifiers = [core.rank for each, core in zip(events, cores, strict=True) if type(each) is Raise]
    waits = [
        (core.rank, each.raises) for each, core in zip(events, cores, strict=True) if type(each) is Await
    ]
    assert (notifiers, waits) == ([0, 1], [(1, (0,)), (0, (1,))])


def test_polling_lets_the_other_rank_run(results):
    assert [of_rank(results["poll"], rank, 1)[0] for rank in (0, 1)] == [1, 0]


def test_a_signal_that_never_comes_is_a_deadlock(results):
    said = results["unanswered"].runs[0].diagnostic
    assert said.endswith(
        "lane 0 of rank 0 waits in TWAIT for a signal; lane 0 of rank 1 waits in TWAIT for a signal"
    )
