"""What the shim refuses of the indexed, power and pattern ops, and where it follows the NPU's oddities."""

import numpy as np
import pytest

from compiler.trace import MTE2, MTE3, Operation, S, V, decode
from oracles.races import check_events
from tests.compiler.shim_kernels import execute_by_name, output, unit

TILES = """
auto v = at<Vec<float, 2, 8>>(0), tmp = at<Vec<float, 2, 8>>(64);
auto each = at<Vec<int32_t, 2, 8>>(128);
auto rows = at<Vec<int32_t, 1, 8, 1, 2>>(256);
ND<float, 4, 8, 16> table(p);
"""
SYNC = "pipe_barrier(PIPE_ALL);"

REFUSED = [
    ("TFMOD<FmodSAlgorithm::DEFAULT>(v, v, v);", "a5", "TFMOD: the algorithm is another op's"),
    ("TPOW(each, each, each);", "a3", "TPOW: there is no form without tmp"),
    ("auto w = (ND<float, 4, 8, -1>) table;", "a3", "GlobalTensor: there is no cast"),
    ("TPOW<PowAlgorithm::HIGH_PRECISION>(each, each, each, tmp);", "a5", "TPOW: the element type"),
    ("MSCATTER(table, v, each);", "a3", "MSCATTER: the indices are not one for each row"),
    ("MSCATTER<Coalesce::Elem, ScatterAtomicOp::Max>(table, v, each);", "a3", "no such atomic op"),
    ("Vec<float, 2, 8, 2, -1> d(8); MGATHER(d, table, rows);", "a5", "rows differ from the valid columns"),
    ("TRandomKey k{}; TRandomCounter c{}; TRANDOM(each, k, c);", "a3", "TRANDOM: the element type"),
]
ROW_ONE = f"TEXPANDS(rows, 1); {SYNC} MGATHER(v, table, rows); {SYNC} put(p, v);"
BODIES = {
    ("row one", "a3"): ROW_ONE,
    ("row one", "a5"): ROW_ONE,
    ("stray", "a3"): "TEXPANDS(each, -1); MGATHER<Coalesce::Elem>(v, table, each);",
    ("power in place", "a3"): "TEXPANDS(v, -2); TPOWS(v, v, 3, tmp); put(p, v);",
    ("long row of ones", "a5"): "TEXPANDS(tmp, 7); TTRI<decltype(v), 0>(v, 9); put(p, tmp);",
    ("random", "a5"): "auto r = at<Vec<uint32_t, 2, 64>>(0); TRandomKey k{}; TRandomCounter c{~0u};"
    "TRANDOM(r, k, c); put((uint32_t*)p, r); TRandomCounter next{63, 1};"
    "TRANDOM(r, k, next); put((uint32_t*)p + 128, r);",
    ("scatter", "a3"): f"TEXPANDS(rows, 1); {SYNC} MSCATTER(table, v, rows);",
    (
        "loaded indices",
        "a3",
    ): "get(rows, (int32_t*)p); MGATHER<Coalesce::Row, GatherOOB::Wrap>(v, table, rows);",
    ("computed lengths", "a3"): "TEXPANDS(each, 12); TCONCAT(v, tmp, tmp, each, each);",
    ("print", "a3"): 'get(v, p); TPRINT(v); cce::printf("%d", 1); TEXPANDS(v, 5); TPRINT(table); put(p, v);',
}


@pytest.fixture(scope="module")
def done():
    bodies = BODIES | {(body, arch): body for body, arch, _ in REFUSED}
    data = np.arange(256, dtype=np.float32)
    return execute_by_name(
        {key: unit("float* p", TILES + body, data, arch=key[1]) for key, body in bodies.items()}
    )


def _events(done, name, arch="a3"):
    return decode(done[name, arch].runs[0].trace)


def _pipes(events, name):
    return [event.pipe for event in events if isinstance(event, Operation) and event.name == name]


@pytest.mark.parametrize(("body", "arch", "message"), REFUSED)
def test_what_pto_isa_refuses_does_not_build(done, body, arch, message):
    assert message in done[body, arch].build_error


@pytest.mark.parametrize(("arch", "first"), [("a3", 16), ("a5", 8)])
def test_only_a3_heeds_the_stride_of_a_table(done, arch, first):
    assert output(done["row one", arch], np.float32)[0] == first


def test_a_stray_index_that_leaves_the_buffer_traps(done):
    assert done["stray", "a3"].runs[0].diagnostic.startswith("MGATHER: access out of bounds")


def test_a_power_in_place_loses_the_sign_of_its_base_on_a3(done):
    assert output(done["power in place", "a3"], np.float32)[0] == 8


def test_a_triangle_runs_past_its_tile_on_a5(done):
    # The last row gets 11 ones, of which 8 fit.
    assert output(done["long row of ones", "a5"], np.float32)[:4].tolist() == [1, 1, 1, 7]


def test_a_random_row_of_64_words_advances_the_counter_by_64_with_a_carry(done):
    words = output(done["random", "a5"], np.uint32).reshape(4, 64)
    assert words[1].tolist() == words[2].tolist() != words[0].tolist()


def test_each_step_has_its_own_pipe(done):
    assert _pipes(_events(done, "row one"), "MGATHER") == [S, MTE2]
    assert _pipes(_events(done, "row one", "a5"), "MGATHER") == [V]
    assert _pipes(_events(done, "scatter"), "MSCATTER") == [S, MTE3]


@pytest.mark.parametrize("name", ["loaded indices", "computed lengths"])
def test_the_flags_inside_an_op_leave_out_a_pipe_that_feeds_the_scalar_unit(done, name):
    events = _events(done, name)
    assert events[check_events(events, "a3").hazard.positions[1]].pipe == S


def test_printing_orders_the_pipes_and_leaves_the_results_whole(done):
    assert output(done["print", "a3"], np.float32)[14:18].tolist() == [5, 5, 16, 17]
    assert check_events(_events(done, "print"), "a3").hazard is None
