import numpy as np
import pytest

from compiler.trace import (
    ALL,
    FIX,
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
    "PadValue::Zero>>(0); TFILLPAD(a, a);",
    "tci": f"{COUNT} TCI<T, int32_t, 0>(a, 1);",
    "tci with tmp": f"{COUNT} TCI<T, T, int32_t, 0>(a, 1, tmp);",
    "sum": f"{ROWS} TROWSUM(b, a, tmp);",
    "phase": f"{CUBE} TMOV(left, mat); TMATMUL<AccPhase::Final>(acc, left, right);",
    "fill of mat": f"{CUBE} TMOV(left, mat); TEXPANDS(mat, half(1));",
    "long": "for (int i = 0; i <= 500000; i++) pipe_barrier(PIPE_V);",
    "ninth id": "set_flag(PIPE_V, PIPE_S, event_t(8));",
}
ON_A5 = {
    "tci with tmp": BODIES["tci with tmp"],
    "sum": BODIES["sum"],
    "across cores": "auto acc = at<Acc<float, 16, 16>>(0); auto a = at<Vec<float, 16, 16>>(0); TMOV(a, acc);",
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
    assert [traced(name)[0].pipe for name in ("tci", "tci with tmp")] == [S, V]


def test_flags_and_barriers_are_traced(traced):
    sets = [SetFlag(V, Flag(V, S, event)) for event in (0, 7)]
    assert traced("sync") == [*sets, WaitFlag(M, Flag(FIX, M, 3)), Barrier(ALL)]


def test_tmp_is_written_only_where_the_arch_uses_it(traced):
    (on_a3,), (on_a5,) = traced("sum"), traced("sum", "a5")
    assert set(on_a3.accesses) - set(on_a5.accesses) == {Access("writes", "vec", 1024, 32)}
    assert (on_a3.may_use_scalar, on_a5.may_use_scalar) == (True, False)


@pytest.mark.parametrize(
    "key",
    [("phase", "a3"), ("fill of mat", "a3"), ("long", "a3"), ("tci with tmp", "a5"), ("across cores", "a5")],
)
def test_a_doubtful_op_or_too_many_steps_leave_no_trace(traced, key):
    assert traced(*key) == []


def test_there_are_eight_event_ids(runs):
    assert runs["ninth id", "a3"].diagnostic == "set_flag: there is no such event id -- 8"
