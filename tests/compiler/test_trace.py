import numpy as np
import pytest

from compiler.trace import (
    ALL,
    FIX,
    INNER_EVENT,
    MTE1,
    MTE2,
    MTE3,
    Access,
    Barrier,
    Flag,
    M,
    S,
    SetFlag,
    V,
    WaitFlag,
    decode,
    is_cut,
)
from tests.compiler.shim_kernels import execute_by_name, unit

CUBE = """
auto mat = at<NZ<TileType::Mat, half, 16, 16>>(0);
auto left = at<NZ<TileType::Left, half, 16, 16>>(0);
auto right = at<ZN<TileType::Right, half, 16, 16>>(0);
auto acc = at<Acc<float, 16, 16>>(0);
auto words = at<Tile<TileType::Mat, uint64_t, 1, 16>>(512);
auto scaling = at<Tile<TileType::Scaling, uint64_t, 1, 16>>(0);
"""
ROWS = """
auto a = at<Vec<float, 1, 128>>(0), tmp = at<Vec<float, 1, 128>>(1024);
auto b = at<Vec<float, 1, 8>>(512);
"""
COUNT = "auto a = at<Vec<int32_t, 1, 64>>(0), tmp = a; using T = decltype(a);"
BODIES = {
    "rows": "auto a = at<Vec<float, 4, 16, 3, 5>>(64); ND<float, 3, 5, 20> w(p + 2);"
    "TLOAD(a, w); TSTORE(w, a);",
    "boxes": "auto a = at<Tile<TileType::Mat, float, 32, 16, COLS, 3, 16, BY_ROW>>(0); get(a, p);",
    "cube": f"{CUBE} TMOV(left, mat); TMOV(scaling, words);"
    "TMATMUL(acc, left, right); TMOV(mat, acc); put(p, acc);",
    "sync": "for (int id = 0; id < 8; id += 7) set_flag(PIPE_V, PIPE_S, event_t(id));"
    "wait_flag(PIPE_FIX, PIPE_M, EVENT_ID3); pipe_barrier(PIPE_ALL);",
    "pad": "auto a = at<Tile<TileType::Vec, float, 2, 8, ROWS, 2, 5, SLayout::NoneBox, 512,"
    "PadValue::Zero>>(0); auto s = at<Vec<float, 2, 8, 2, 5>>(0); TFILLPAD(a, s);",
    "gather by index": """
        auto src = at<Vec<int32_t, 1, 8>>(0), places = at<Vec<int32_t, 1, 8>>(512);
        auto dst = at<Vec<int32_t, 1, 8>>(1024), tmp = at<Vec<int32_t, 1, 8>>(2048);
        TEXPANDS(places, 0); TGATHER(dst, src, places, tmp);""",
    "tci": f"{COUNT} TCI<T, int32_t, 0>(a, 1);",
    "tci with tmp": f"{COUNT} TCI<T, T, int32_t, 0>(a, 1, tmp);",
    "sum": f"{ROWS} TROWSUM(b, a, tmp);",
    "phase": f"{CUBE} TMOV(left, mat); TMATMUL<AccPhase::Final>(acc, left, right); put(p, acc);",
    "fill of mat": f"{CUBE} TMOV(left, mat); TEXPANDS(mat, half(1));",
    "pad of mat": "auto a = at<Tile<TileType::Mat, half, 32, 16, COLS, 3, 16, BY_ROW>>(0); TFILLPAD(a, a);",
    "scatter": f"{COUNT} auto b = at<T>(256); TEXPANDS(b, 0); TSCATTER(a, b, b);",
    "inner": f"{COUNT} TSHL(a, a, a); TSHLS(a, a, 1); TDIVS(a, a, 3);"
    "auto f = at<Vec<float, 1, 8>>(0); TDIVS(f, f, 3.f);",
    "long tiles": "auto a = at<Vec<float, 1, 968>>(32); auto b = at<Vec<float, 1, 960>>(0);"
    "auto c = at<Vec<float, 64, 64, 64, 56>>(0); TABS(a, a); TABS(b, b); TABS(c, c);",
    "long": "auto a = at<Vec<float, 1, 8>>(0); pipe_barrier(PIPE_ALL);"
    "for (int i = 0; i < 170000; i++) TABS(a, a);",
    "idle": "",
    "ninth id": "set_flag(PIPE_V, PIPE_S, event_t(8));",
}
ON_A5 = {
    "tci with tmp": BODIES["tci with tmp"],
    "sum": BODIES["sum"],
    "scatter": BODIES["scatter"],
    "across cores": "auto acc = at<Acc<float, 16, 16>>(0); auto a = at<Vec<float, 16, 16>>(0); TMOV(a, acc);"
    "auto mat = at<NZ<TileType::Mat, float, 16, 16>>(0); TMOV(mat, a);",
}


@pytest.fixture(scope="module")
def runs():
    units = {
        (name, arch): unit("float* p", body, np.zeros(256, np.float32), arch=arch)
        for arch, bodies in (("a3", BODIES), ("a5", ON_A5))
        for name, body in bodies.items()
    }
    executions = execute_by_name(units)
    assert [each.build_error for each in executions.values() if each.build_error] == []
    return {key: each.runs[0] for key, each in executions.items()}


@pytest.fixture
def traced(runs):
    def events(name, arch="a3"):
        assert runs[name, arch].status == "finished", runs[name, arch].diagnostic
        return decode(runs[name, arch].trace)

    return events


def test_an_op_has_the_bytes_that_it_really_touches(traced):
    load, store = traced("rows")
    assert (load.pipe, load.name, store.pipe, store.name) == (MTE2, "TLOAD", MTE3, "TSTORE")
    assert load.accesses == [Access("reads", 0, 8, 20, 80, 3), Access("writes", "vec", 64, 20, 64, 3)]
    assert traced("boxes")[0].accesses == [
        Access("reads", 0, 0, 192),
        Access("writes", "mat", 0, 96, 1024, 2),
    ]
    assert traced("pad")[0].accesses == [Access("writes", "vec", 20, 12, 32, 2)]


def test_the_pipe_follows_the_operands(traced):
    assert [op.pipe for op in traced("cube")] == [MTE1, FIX, M, FIX, FIX]
    assert [traced(name)[-1].pipe for name in ("tci", "tci with tmp")] == [S, V]


def test_flags_and_barriers_are_traced(traced):
    sets = [SetFlag(V, Flag(V, S, event)) for event in (0, 7)]
    assert traced("sync") == [*sets, WaitFlag(M, Flag(FIX, M, 3)), Barrier(ALL)]


def test_tmp_is_written_only_where_the_arch_uses_it(traced):
    (on_a3,), (on_a5,) = traced("sum"), traced("sum", "a5")
    assert set(on_a3.accesses) - set(on_a5.accesses) == {Access("writes", "vec", 1024, 32)}
    assert (on_a3.inner, on_a5.inner) == ("last barrier", "")


def test_a_count_on_the_vector_pipe_of_a3_has_barriers_of_its_own(traced):
    before, count = traced("tci with tmp")
    assert (before, count.inner) == (Barrier(V), "last barrier")


def test_a_gather_on_a3_reads_its_indices_before_its_barrier_and_its_source_after(traced):
    _, first, between, second = traced("gather by index")
    reads = [[each.start for each in step.accesses if each.use == "reads"] for step in (first, second)]
    assert (between, reads) == (Barrier(V), [[512], [0]])


def test_a_phase_marks_only_its_op(traced):
    assert [(op.pipe, op.has_phase) for op in traced("phase")] == [(MTE1, False), (M, True), (FIX, False)]


@pytest.mark.parametrize(
    ("key", "pipes"),
    [
        (("fill of mat", "a3"), [(MTE1, None), (MTE2, None)]),
        (("pad of mat", "a3"), [(MTE2, MTE1)]),
        (("tci with tmp", "a5"), [(V, None)]),
        (("across cores", "a5"), [(FIX, None), (MTE3, FIX)]),
        (("scatter", "a5"), [(V, None), (V, None)]),
    ],
)
def test_an_op_on_an_unusual_route_has_its_pipe_or_its_candidates(traced, key, pipes):
    assert [(op.pipe, op.other_pipe) for op in traced(*key)] == pipes


def test_a_scatter_on_a3_clears_on_v_and_places_on_s(traced):
    _, clear, *there, place, back, _ = traced("scatter")
    assert (clear.pipe, clear.accesses, place.pipe) == (V, [Access("writes", "vec", 0, 256)], S)
    assert [each.flag for each in (*there, back)] == [Flag(V, S, INNER_EVENT)] * 2 + [Flag(S, V, INNER_EVENT)]


def test_only_the_paths_that_use_the_scalar_unit_have_inner_flags(traced):
    assert [op.inner for op in traced("inner")] == ["flags", "", "flags", "barrier"]


def test_only_a_contiguous_tile_of_16_repeats_is_long(traced):
    assert [op.long_tiles for op in traced("long tiles")] == [(range(32, 32 + 3872),), (), ()]


def test_a_trace_past_the_limit_keeps_its_start_and_only_whole_ops(runs, traced):
    first, *_, last = events = traced("long")
    assert (first, len(last.accesses), len(events)) == (Barrier(ALL), 2, 1 + 499_999 // 3)
    assert [is_cut(runs[name, "a3"].trace) for name in ("long", "rows", "idle")] == [True, False, False]
    assert runs["idle", "a3"].trace


def test_there_are_eight_event_ids(runs):
    assert runs["ninth id", "a3"].diagnostic == "set_flag: there is no such event id -- 8"
