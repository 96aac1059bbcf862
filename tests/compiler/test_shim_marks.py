"""What ptoas emits only under some options: last_use marks, cache hints, buffer ids, run-time event ids."""

import numpy as np
import pytest

from compiler.runner.last_use import with_last_uses
from compiler.trace import MTE2, GetBuf, ReleaseBuf, V, decode
from tests.compiler.shim_kernels import execute_by_name, output, unit

DATA = np.arange(32, dtype=np.float32).reshape(2, 16)
TILES = """
using Whole = Vec<float, 2, 16>; using Half = Vec<float, 2, 16, 2, 8>;
auto a = at<Whole>(0), b = at<Whole>(128), c = at<Whole>(256), at_a = at<Whole>(0), in_a = at<Whole>(64);
auto half_of_a = at<Half>(0), half_of_c = at<Half>(256);
get(a, p); get(b, p);
"""
LEFT_HALF_DEAD = np.where(np.arange(16) < 8, np.nan, DATA)
MARKED = {
    "the marked source": ("(0, 1, 0)]] TADD(c, a, b)", "a", DATA * np.nan),
    "the other source": ("(0, 1, 0)]] TADD(c, a, b)", "b", DATA),
    "after a scalar": ("(0, 1)]] TADDS(c, a, half(1))", "a", DATA * np.nan),
    "template arguments": ("(0, 0, 1)]] TDIV<DivAlgorithm::DEFAULT>(c, a, b)", "b", DATA * np.nan),
    "a result in place": ("(0, 1, 1)]] TADD(at_a, a, a)", "at_a", 2 * DATA),
    "a result that overlaps": ("(0, 1)]] TMULS(in_a, a, 2.f)", "in_a", 2 * DATA),
    "the parent of a sub-tile": ("(0, 1)]] TABS(half_of_c, half_of_a)", "a", LEFT_HALF_DEAD),
}
TRAPS = {
    "get_buf(PIPE_V, 32, 0);": "get_buf: there is no such buffer id",
    "rls_buf(PIPE_V, -1, 0);": "rls_buf: there is no such buffer id",
    "int64_t id = -1; wait_flag(PIPE_V, PIPE_S, static_cast<event_t>(id));": "there is no such event id",
    f"{TILES}[[pto::last_use(0, 1)]] TADD(c, a, b);\n": "the marks are not one for each tile",
}
LOADS = [
    f"auto t = at<Vec<float, 2, 16>>(0); ND<float, 2, 16> w(p); TLOAD{hint}(t, w); TNEG(t, t); put(p, t);"
    for hint in ("", "<pto::TLoadL2Hint::NotAllocKeep>")
]


@pytest.fixture(scope="module")
def executions():
    bodies = {
        name: f"{TILES}[[pto::last_use{call};\nput(p, {tile});" for name, (call, tile, _) in MARKED.items()
    }
    bodies |= {body: body for body in (*TRAPS, *LOADS)}
    bodies["tokens"] = "get_buf(PIPE_V, 31, 1); rls_buf(PIPE_MTE2, 5, 0);"
    return execute_by_name({name: unit("float* p", body, DATA, arch="a5") for name, body in bodies.items()})


@pytest.mark.parametrize("name", MARKED)
def test_a_mark_poisons_what_the_op_took_from_its_tile(executions, name):
    np.testing.assert_array_equal(output(executions[name], np.float32).reshape(2, 16), MARKED[name][2])


@pytest.mark.parametrize("body", TRAPS, ids=range(len(TRAPS)))
def test_a_wrong_id_or_count_traps(executions, body):
    assert TRAPS[body] in executions[body].runs[0].diagnostic


def test_a_load_with_a_cache_hint_is_a_plain_load(executions):
    plain, hinted = (executions[body] for body in LOADS)
    np.testing.assert_array_equal(output(hinted, np.float32), -DATA.ravel())
    assert decode(hinted.runs[0].trace) == decode(plain.runs[0].trace) != []


def test_tokens_are_traced(executions):
    assert decode(executions["tokens"].runs[0].trace) == [GetBuf(V, 31, 1), ReleaseBuf(MTE2, 5)]


def test_a_marked_call_keeps_its_line():
    lines = with_last_uses("first;\n\n  [[pto::last_use(0, 1)]] TABS(a, b);\n\nlast;").splitlines()
    assert len(lines) == 5 and "TABS(a, b)" in lines[2] and "[[" not in lines[2]
