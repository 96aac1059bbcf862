"""Rings on the shim: where each split puts the elements, when a core waits, and what the trace says."""

import numpy as np
import pytest

from compiler.trace import FIX, MTE1, MTE2, MTE3, Await, Core, Operation, Raise, S, V, timeline
from ptoir.types import ARCHS
from tests.compiler.shim_blocks import COUNTING, block_unit
from tests.compiler.shim_kernels import execute_by_name, output

CUBE, LANE_0, LANE_1 = Core(kind="cube"), Core(kind="vector"), Core(kind="vector", lane=1)
ENTRIES = COUNTING[: 5 * 512].reshape(5, 16, 32)
SHARES = {1: (8, 32), 2: (16, 16)}


def ring(direction, slots=2, size=2048):
    return f"auto p = TPipe<0, Direction::DIR_{direction}, {size}, {slots}, {slots}>(area, 0, 0);"


def to_lanes(arch, split, slots=2, pushes=5, pops=5):
    rows, cols = SHARES[split]
    return block_unit(
        arch,
        f"for (int k = 0; k < {pushes}; k++) push<{split}>(p, product(512 * k));",
        f"""for (int k = 0; k < {pops}; k++) {{
            Vec<float, {rows}, {cols}> t;
            pop<{split}>(p, t); put(out + 512 * k + 256 * lane, t); release<{split}>(p);
        }}""",
        ring("C2V", slots),
    )


def to_cube(arch, split, converts=True):
    rows, cols = (16, 16) if split == 2 else (16, 8)
    whole = (16, 32) if split == 2 else (32, 8)
    boxed = f"auto t = at<NZ<TileType::Vec, float, {rows}, {cols}>>(4096); TMOV(t, plain);"
    return block_unit(
        arch,
        f"""for (int k = 0; k < 5; k++) {{
            NZ<TileType::Mat, float, {whole[0]}, {whole[1]}> t;
            pop<{split}>(p, t); unbox(out + {2 * rows * cols} * k, t); release<{split}>(p);
        }}""",
        f"""for (int k = 0; k < 5; k++) {{
            auto plain = at<Vec<float, {rows}, {cols}>>(0);
            get(plain, in + {rows * cols} * (2 * k + lane));
            {boxed if arch == "a5" and converts else "auto t = plain;"} push<{split}>(p, t);
        }}""",
        ring("V2C"),
    )


def both_ways(arch):
    """Each lane has pushed before it pops, so the two directions are in use at once."""
    return block_unit(
        arch,
        "push<1>(p, product(0)); NZ<TileType::Mat, float, 32, 8> t; pop<1>(p, t); unbox(out + 512, t);",
        """auto mine = at<Vec<float, 16, 8>>(8192); get(mine, in + 1000 + 128 * lane); push<1>(p, mine);
        Vec<float, 8, 32> t; pop<1>(p, t); put(out + 256 * lane, t);""",
        ring("BOTH"),
    )


def windows(arch):
    return block_unit(
        arch,
        """for (int k = 0; k < 5; k++) {
            ND<float, 16, 32> g; TALLOC<decltype(p), decltype(g), TILE_UP_DOWN>(p, g);
            auto acc = product(512 * k); TSTORE(g, acc); push<1>(p, g);
        }""",
        """for (int k = 0; k < 5; k++) {
            ND<float, 8, 32> g; pop<1>(p, g);
            auto t = at<Vec<float, 8, 32>>(0); TLOAD(t, g);
            TFREE<decltype(p), decltype(g), TILE_UP_DOWN>(p, g);
            put(out + 512 * k + 256 * lane, t);
        }""",
        ring("C2V_GM" if arch == "a5" else "C2V"),
    )


def converted(arch, setter="SET_QUANT_SCALAR<int8_t>(0.5f);", layout="NZ2ND", quant="REQ8"):
    mode = f"FixpipeParams<LayoutMode_t::{layout}, QuantMode_t::{quant}, ReluPreMode::NormalRelu>"
    return block_unit(
        arch,
        f"auto acc = product<int32_t>(-100); {setter} TPUSH<decltype(p), decltype(acc), {mode}>(p, acc);",
        f"""if ({int(arch == "a3")} || lane == 0) {{
            Vec<int8_t, 16, 32> t; pop<0>(p, t); put((int8_t*)out, t);
        }}""",
        ring("C2V"),
    )


def unsplit(arch, lanes):
    return block_unit(
        arch,
        "for (int k = 0; k < 3; k++) push<0>(p, product(512 * k));",
        f"""for (int k = 0; k < 3 && lane < {lanes}; k++) {{
            Vec<float, 16, 32, -1, -1> t(lane ? 0 : 16, lane ? 0 : 32);
            pop<0>(p, t); ND<float, 16, 32> g(out + 512 * k); TSTORE(g, t); release<0>(p);
        }}""",
        ring("C2V"),
    )


def without_lane_1(no_split):
    made = f"auto p = TPipe<0, Direction::DIR_C2V, 2048, 2, 2, {no_split}>(area, 0, 0);"
    vector = f"if (lane == 0) {{ {made} Vec<float, 16, 32> t; pop<0>(p, t); release<0>(p); }}"
    return block_unit("a5", f"{made} push<0>(p, product(0));", vector)


def odd(split):
    acc = "Tile<TileType::Acc, float, 16, 32, COLS, 15, 17, BY_ROW, 1024>"
    valid = "8 - lane, 17" if split == 3 else "15, 9 - lane"
    return block_unit(
        "a3",
        f"product(0); push<{split}>(p, at<{acc}>(0));",
        f"Vec<float, 16, 32, -1, -1> t({valid}); pop<{split}>(p, t); copy(out + 512 * lane, t.data(), 512);",
        ring("C2V"),
    )


@pytest.fixture(scope="module")
def results():
    units = {("odd", split): odd(split) for split in (3, 4)}
    units["unconverted"] = to_cube("a5", 2, converts=False)
    units["wrong way"] = block_unit("a3", "push<1>(p, product(0));", "", ring("V2C"))
    units["one row"] = block_unit(
        "a3",
        "product(0); push<3>(p, at<Tile<TileType::Acc, float, 16, 32, COLS, 1, 32, BY_ROW, 1024>>(0));",
        "Vec<float, 8, 32, -1, -1> t(1 - lane, 32); pop<3>(p, t); out[lane] = t.data()[31];",
        ring("C2V"),
    )
    units["no payload"] = converted("a3", "")
    units["float mode"] = converted("a3", quant="QF322B8_PRE")
    units["columns"] = converted("a3", layout="NZ2DN")
    units |= {("no split", word): without_lane_1(word) for word in ("true", "false")}
    for arch in ARCHS:
        for split in SHARES:
            units["c2v", arch, split] = to_lanes(arch, split)
            units["v2c", arch, split] = to_cube(arch, split)
        units["both", arch] = both_ways(arch)
        units["windows", arch] = windows(arch)
        units["converted", arch] = converted(arch)
        units["batches", arch] = to_lanes(arch, 1, slots=4, pushes=9, pops=9)
        units["unfed", arch] = to_lanes(arch, 1, pushes=1, pops=2)
        units["unread", arch] = to_lanes(arch, 1, pushes=2, pops=1)
        for lanes in (1, 2):
            units["unsplit", arch, lanes] = unsplit(arch, lanes)
    return execute_by_name(units)


def floats(execution, *shape):
    return output(execution, np.float32)[: np.prod(shape)].reshape(shape)


def events_of(execution, core, kind):
    events, cores = timeline(execution.runs[0].trace)
    return [
        event for event, issuer in zip(events, cores, strict=True) if issuer == core and type(event) is kind
    ]


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("split", SHARES)
def test_each_lane_gets_its_half(results, arch, split):
    halves = np.stack(np.split(ENTRIES, 2, axis=split), axis=1)
    assert np.array_equal(floats(results["c2v", arch, split], 5, 2, *SHARES[split]), halves)


@pytest.mark.parametrize("arch", ARCHS)
def test_the_cube_gets_both_halves(results, arch):
    assert np.array_equal(floats(results["v2c", arch, 1], 1280), COUNTING[:1280])
    halves = ENTRIES.reshape(5, 2, 16, 16)
    assert np.array_equal(floats(results["v2c", arch, 2], 5, 16, 32), np.dstack([halves[:, 0], halves[:, 1]]))


def test_a5_does_not_box_a_row_major_push(results):
    stored = np.hstack(ENTRIES[0].reshape(2, 16, 16))
    assert np.array_equal(floats(results["unconverted"], 16, 32), np.hstack(stored.reshape(4, 16, 8)))


def test_the_first_lane_gets_the_larger_part_of_an_odd_split(results):
    rows, cols = floats(results["odd", 3], 2, 16, 32), floats(results["odd", 4], 2, 16, 32)
    assert np.array_equal(np.vstack([rows[0, :8, :17], rows[1, :7, :17]]), ENTRIES[0, :15, :17])
    assert np.array_equal(np.hstack([cols[0, :15, :9], cols[1, :15, :8]]), ENTRIES[0, :15, :17])


def test_an_empty_share_moves_nothing(results):
    assert np.array_equal(floats(results["one row"], 2), [31, np.nan], equal_nan=True)


@pytest.mark.parametrize("arch", ARCHS)
def test_two_directions_keep_apart(results, arch):
    assert np.array_equal(floats(results["both", arch], 768), np.r_[0:512, 1000:1256])
    assert [each.counter for each in events_of(results["both", arch], LANE_1, Raise)] == [2]


@pytest.mark.parametrize("arch", ARCHS)
def test_global_entries_are_windows_of_the_slots(results, arch):
    assert np.array_equal(floats(results["windows", arch], 5, 16, 32), ENTRIES)
    assert {each.pipe for each in events_of(results["windows", arch], LANE_0, Raise)} == {MTE2}


@pytest.mark.parametrize("arch", ARCHS)
def test_a_push_converts_with_the_last_payload(results, arch):
    expected = np.clip(np.rint(np.arange(-100, 412) / 2), 0, 127)
    assert np.array_equal(output(results["converted", arch], np.int8)[:512], expected)


def test_misuse_traps(results):
    assert results["no payload"].runs[0].diagnostic.startswith("TPUSH: the payload is not set")
    said = results["wrong way"].runs[0].diagnostic
    assert said == "TPUSH: the ring does not go this way -- cube to vector, on the cube"


@pytest.mark.parametrize(("arch", "drained"), [("a3", ["~TPipe"]), ("a5", [])])
def test_credits_come_in_batches(results, arch, drained):
    events, cores = timeline(results["batches", arch].runs[0].trace)
    of_cube = [event for event, core in zip(events, cores, strict=True) if core == CUBE]
    pushed_before = [
        sum(type(each) is Operation for each in of_cube[:position])
        for position, event in enumerate(of_cube)
        if type(event) is Await and event.name == "TPUSH"
    ]
    assert pushed_before == [4, 6, 8]
    assert [each.name for each in of_cube if type(each) is Await][3:] == drained


@pytest.mark.parametrize(
    ("kind", "arch", "producer", "consumer", "pipes"),
    [
        ("c2v", "a3", CUBE, LANE_1, (S, FIX, S, MTE2)),
        ("c2v", "a5", CUBE, LANE_1, (FIX, FIX, V, V)),
        ("v2c", "a3", LANE_1, CUBE, (S, MTE3, S, MTE2)),
        ("v2c", "a5", LANE_1, CUBE, (MTE3, MTE3, MTE1, MTE1)),
    ],
)
def test_each_step_has_its_pipe(results, kind, arch, producer, consumer, pipes):
    steps = [(core, step) for core in (producer, consumer) for step in (Await, Raise)]
    found = [{each.pipe for each in events_of(results[kind, arch, 1], *step)} for step in steps]
    assert found == [{pipe} for pipe in pipes]


@pytest.mark.parametrize("arch", ARCHS)
def test_a_wait_names_the_raises_that_it_takes(results, arch):
    execution = results["v2c", arch, 1]
    raised = [[each.number for each in events_of(execution, lane, Raise)] for lane in (LANE_0, LANE_1)]
    assert [each.raises for each in events_of(execution, CUBE, Await)] == list(zip(*raised, strict=True))


def test_an_a5_push_writes_the_consumers_memory(results):
    push = events_of(results["c2v", "a5", 1], CUBE, Operation)[1]
    written = [
        (each.memory, each.owner, each.start, each.length) for each in push.accesses if each.use == "writes"
    ]
    assert written == [("vec", LANE_0, 2048, 1024), ("vec", LANE_1, 2048, 1024)]
    push = events_of(results["v2c", "a5", 1], LANE_1, Operation)[2]
    assert [(each.memory, each.owner) for each in push.accesses] == [("vec", None), ("mat", CUBE)]


def test_a3_needs_both_lanes_on_an_unsplit_ring_and_a5_only_the_first(results):
    assert np.array_equal(floats(results["unsplit", "a3", 2], 3, 16, 32), ENTRIES[:3])
    assert np.array_equal(floats(results["unsplit", "a5", 1], 3, 16, 32), ENTRIES[:3])
    assert results["unsplit", "a3", 1].runs[0].diagnostic == (
        "deadlock: no core can move -- the cube waits in TPUSH for a credit on flag 1 from lane 1; "
        "lane 0 waits in TPOP for an entry on flag 0 from the cube"
    )
    assert (
        results["unsplit", "a5", 2]
        .runs[0]
        .diagnostic.endswith("-- lane 1 waits in TPOP for an entry on flag 0 from the cube")
    )


@pytest.mark.parametrize("arch", ARCHS)
def test_a_deadlock_ends_the_trace_with_the_waits_that_are_left(results, arch):
    (run,) = results["unfed", arch].runs
    events, cores = timeline(run.trace)
    assert run.status == "deadlocked"
    assert cores[-2:] == [LANE_0, LANE_1]
    assert [(each.name, each.purpose, each.missing) for each in events[-2:]] == [
        ("TPOP", "ready", (CUBE,))
    ] * 2


def test_only_a3_waits_for_credits_at_the_end(results):
    assert "the cube waits in ~TPipe" in results["unread", "a3"].runs[0].diagnostic
    assert results["unread", "a5"].runs[0].status == "finished"


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("float mode", "TPUSH: the mode is for another accumulator -- i32"),
        ("columns", "TPUSH: the entry is not stored by rows -- DN"),
    ],
)
def test_a_conversion_that_cannot_give_the_entry_traps(results, name, said):
    assert results[name].runs[0].diagnostic.startswith(said)


def test_a5_waits_for_lane_1_unless_the_ring_is_declared_unsplit(results):
    assert results["no split", "true"].runs[0].status == "finished"
    diagnostic = results["no split", "false"].runs[0].diagnostic
    assert diagnostic.endswith("the cube waits in ~TPipe for a credit on flag 1 from lane 1")
