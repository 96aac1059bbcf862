"""One file has every kernel, so that they share a build."""

import json
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from typer.testing import CliRunner

import ptofuzz
from compiler.runner import Runner
from compiler.runner.standalone import Standalone
from ptofuzz.checking.bare.archs import on_likeliest_arch
from ptofuzz.checking.bare.files import CppCheck
from ptofuzz.checking.bare.options import CppOptions
from ptofuzz.cli.app import app
from ptofuzz.support.errors import UsageError
from ptofuzz.support.ignoring import Ignore

HEAD = """#include <pto/pto-inst.hpp>
using namespace pto;
using Row = Tile<TileType::Vec, float, 1, 64, BLayout::RowMajor, 1, 64>;
using Window = GlobalTensor<float, Shape<1, 1, 1, 1, 64>, Stride<64, 64, 64, 64, 1>>;
#define KERNEL(NAME, ...) __global__ AICORE void NAME(__gm__ float* out, __gm__ float* in, ##__VA_ARGS__)
#define ROW(NAME, AT) Row NAME; TASSIGN(NAME, AT)
#define LOAD(TILE, AT) { Window from(in + (AT)); TLOAD(TILE, from); }
#define STORE(TILE, AT) { Window to(out + (AT)); TSTORE(to, TILE); }
#define ORDER(A, B) set_flag(PIPE_##A, PIPE_##B, EVENT_ID0); wait_flag(PIPE_##A, PIPE_##B, EVENT_ID0)
#define COPY(TO, FROM) { ROW(t, 0); LOAD(t, FROM); ORDER(MTE2, MTE3); STORE(t, TO); ORDER(MTE3, MTE2); }
"""
UNORDERED = """KERNEL(unordered) {
  ROW(t, 0);
  LOAD(t, 0);  // earlier
  STORE(t, 0);  // later
}
"""
KERNELS = (
    HEAD
    + UNORDERED
    + """
KERNEL(right, int n) { for (int i = 0; i < n; i++) COPY(i * 64, i * 64); }
KERNEL(back_edge, int n) {
  ROW(t, 0);
  for (int i = 0; i < n; i++) { LOAD(t, i * 64); ORDER(MTE2, MTE3); STORE(t, i * 64); }
}
KERNEL(rare_branch, int mode) {
  COPY(0, 0);
  if (mode == 77) wait_flag(PIPE_V, PIPE_MTE2, EVENT_ID1);  // never set
}
KERNEL(wants_even, int n) {
  COPY(0, 0);
  for (int i = 0; i < n; i++)
    if (i % 2) wait_flag(PIPE_V, PIPE_MTE2, EVENT_ID1); else set_flag(PIPE_V, PIPE_MTE2, EVENT_ID1);
}
KERNEL(divides, int n, __gm__ int* table) { COPY(64 / n, 64 / table[0]); }
KERNEL(always_divides_by_zero, int64_t n) { COPY(64 / (n == -5), 0); }
KERNEL(indexed, __gm__ int* rows) {
  ROW(t, 0); LOAD(t, 0); ORDER(MTE2, MTE3);
  STORE(t, rows[0] * 64); STORE(t, rows[1] * 64);
}
KERNEL(strided, int stride) { COPY(get_block_idx() * stride, 0); }
KERNEL(same_place) { COPY(0, get_block_idx() * 64); }
KERNEL(past_the_tiles) { ROW(t, 1 << 20); LOAD(t, 0); }
KERNEL(unwritten) {
  ROW(t, 0);
  STORE(t, 0);  // reads garbage
}
KERNEL(accumulates, int n) {
  ROW(t, 0);
  for (int i = 0; i < n; i++) { LOAD(t, 0); ORDER(MTE2, MTE3); pipe_barrier(PIPE_MTE2); }
  STORE(t, 0);
}
KERNEL(second_trip, int n) {
  ROW(t, 0); LOAD(t, 0); ORDER(MTE2, MTE3);
  for (int i = 0; i < n; i++) { ROW(u, i % 2 * 256); STORE(u, i * 64); }  // forgot the other half
}
KERNEL(holds_four, int n) {
  for (int i = 0; i < 4; i++) { ROW(t, i * 256); LOAD(t, 0); }
  ORDER(MTE2, MTE3);
  for (int i = 0; i < n; i++) { ROW(t, i * 256); STORE(t, i * 64); }
}
KERNEL(counts, int n) { int seen[4] = {}; COPY(0, 0); seen[n] = 1; }
KERNEL(scalars) { (out)[0] = (in)[1]; }
#ifndef PIPE_FIX
#define PIPE_FIX static_cast<pipe_t>(10)
#endif
KERNEL(names_a_pipe) { COPY(0, 0); set_flag(PIPE_M, PIPE_FIX, EVENT_ID0); }
KERNEL(idle, int64_t n) { if (n == -5) COPY(0, 0); }
KERNEL(below_zero, int n) { COPY(0, 0); if (n < 0) wait_flag(PIPE_V, PIPE_MTE2, EVENT_ID1); }
KERNEL(skips_flags, int mode) { ROW(t, 0); LOAD(t, 0); if (mode != 0) { ORDER(MTE2, MTE3); } STORE(t, 0); }
KERNEL(skips_load, int mode) { ROW(t, 0); if (mode != 8) LOAD(t, 0); ORDER(MTE2, MTE3); STORE(t, 0); }
KERNEL(eighth_trip, int n) {
  ROW(t, 0);
  for (int i = 0; i < n; i++) {
    LOAD(t, 0);  // unguarded once
    if (i != 7) { ORDER(MTE2, MTE3); }
    STORE(t, i * 64); ORDER(MTE3, MTE2);
  }
}
KERNEL(long_steps, int n) {
  ROW(t, 0);
  for (int i = 0; i < n; i += 1 << 24) { LOAD(t, 0); ORDER(MTE2, MTE3); }
  if (n >= 0) STORE(t, 0);
}
KERNEL(before_the_start, bool flag) { COPY(0, -64); }
#define VECTOR(OPS) { ROW(t, 0); ROW(u, 256); LOAD(t, 0); ORDER(MTE2, V); OPS; ORDER(V, MTE3); STORE(u, 0); }
KERNEL(no_barrier_due) VECTOR(TABS(u, t))
KERNEL(one_barrier_due) VECTOR(TABS(u, t); TNEG(u, u))
KERNEL(two_barriers_due) VECTOR(TABS(u, t); TNEG(u, u); TRELU(u, u))
KERNEL(launched_first) { out[0] = 1; }
KERNEL(launched_second) { ROW(t, 0); LOAD(t, 0); STORE(t, 0); }
void launch(float* out, float* in) {
  launched_first<<<1, nullptr, nullptr>>>(out, in);
  launched_second<<<1, nullptr, nullptr>>>(out, in);
}
static AICORE inline void ptoas_auto_sync_tail() { pipe_barrier(PIPE_ALL); }
AICORE void emitted(__gm__ float* out) { ROW(t, 0); STORE(t, 0); ptoas_auto_sync_tail(); }
__global__ AICORE void times_garbage(__gm__ int* out, __gm__ int* in) {
  Tile<TileType::Vec, int, 1, 64> t, u; TASSIGN(t, 0); TASSIGN(u, 256);
  GlobalTensor<int, Shape<1, 1, 1, 1, 64>, Stride<64, 64, 64, 64, 1>> from(in), to(out);
  TLOAD(t, from); ORDER(MTE2, V);
  TMUL(t, t, u);  // zeros would hide it
  ORDER(V, MTE3); TSTORE(to, t);
}
KERNEL(two_races) {
  ROW(t, 0); ROW(u, 256);
  LOAD(t, 0); STORE(t, 0);
  LOAD(u, 0); TABS(u, u);
}
"""
)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    (path := tmp_path_factory.mktemp("cpp") / "kernels.cpp").write_text(KERNELS)
    with Standalone(runner := Runner(), path, "a3") as cpp:
        yield lambda name, ignores=(), **inputs: partial(
            CppCheck(runner, path, inputs, CppOptions(name), ignores).of_built, cpp
        )


@pytest.fixture
def check(built):
    return lambda *which, **inputs: built(*which, **inputs)("a3").result


@pytest.fixture(autouse=True)
def few_challenges(monkeypatch):
    """A true fault uses them all up. Fewer can only make a false one likelier."""
    monkeypatch.setattr("ptofuzz.checking.bare.weighing._MOST_CHALLENGES", 12)


def line_with(words, text=KERNELS):
    return next(number for number, line in enumerate(text.split("\n"), 1) if words in line)


def test_a_pass_says_what_it_leaves_open(check):
    result = check("right")
    assert (result.status, result.executed_share, result.compared_share) == ("OK", 1, None)
    assert "Values were not compared" in result.unchecked[0]
    assert check("scalars").executed_share == 1 and check("scalars").status == "OK"
    assert "Only some made-up values were tried for n." in result.unchecked


@pytest.mark.parametrize(
    ("name", "kind", "words", "place"),
    [
        ("back_edge", "race", "TSTORE on MTE3 reads", "ORDER(MTE2, MTE3); STORE(t, i * 64)"),
        ("rare_branch", "race", "mode=77", "// never set"),
        ("past_the_tiles", "fault", "vec", "1 << 20"),
        ("second_trip", "divergence", "n=2", "// forgot the other half"),
        ("names_a_pipe", "race", "set_flag(PIPE_M, PIPE_FIX, EVENT_ID0)", "KERNEL(names_a_pipe)"),
        ("unwritten", "divergence", "nothing has written", "// reads garbage"),
        ("times_garbage", "divergence", "nothing has written", "// zeros would hide it"),
        ("below_zero", "race", "n=-1", "KERNEL(below_zero"),
        ("skips_flags", "race", "mode=0", "KERNEL(skips_flags"),
        ("skips_load", "divergence", "mode=8", "KERNEL(skips_load"),
        ("eighth_trip", "race", "n=8", "// unguarded once"),
        ("before_the_start", "fault", "bytes -256 to 0 in in", "KERNEL(before_the_start"),
        ("launched_second", "race", "TSTORE on MTE3 reads", "KERNEL(launched_second"),
        ("emitted", "divergence", "nothing has written", "void emitted"),
    ],
)
def test_a_fault_is_found_with_its_line(check, name, kind, words, place):
    (found,) = check(name).findings
    assert (found.kind, found.line) == (kind, line_with(place))
    assert words in found.summary and place in found.site.spots[0].cpp


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("wants_even", {"n": 3}),
        ("divides", {"n": 0, "table": np.int32([1])}),
        ("indexed", {"rows": np.int32([5, 5])}),
        ("strided", {"stride": 8, "launch_blocks": 2}),
        ("same_place", {"launch_blocks": 2}),
        ("holds_four", {"n": 5}),
        ("counts", {"n": 4}),
        ("accumulates", {"n": 0}),
        ("long_steps", {"n": 0}),
        ("right", {"n": 2, "out": np.zeros(64, np.float32)}),
    ],
)
def test_a_failure_counts_on_the_users_values_and_not_on_made_up_ones(check, name, inputs):
    assert check(name).status == "OK"
    assert check(name, **inputs).status == "FAIL"


def test_one_made_up_number_is_enough_to_excuse(check):
    assert check("strided", launch_blocks=2).status == "OK"
    assert check("right", out=np.zeros(64, np.float32)).status == "OK"
    (found,) = check("right", out=np.zeros(8, np.float32)).findings
    assert found.summary.startswith("TSTORE: access out of bounds") and " in out" in found.summary


@pytest.mark.parametrize(
    ("name", "words"), [("always_divides_by_zero", "may be due only"), ("idle", "no launch touched")]
)
def test_what_no_value_settles_neither_passes_nor_fails(check, name, words):
    result = check(name)
    assert result.status == "SKIP" and words in result.reason


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("no_barrier_due", "OK", "to be for a5"),
        ("one_barrier_due", "SKIP", "give --arch"),
        ("two_barriers_due", "OK", "to be for a5"),
    ],
)
def test_the_loss_of_an_only_barrier_does_not_pass_for_another_arch(built, name, status, words):
    result = on_likeliest_arch(Path("/k.cpp"), "  ptoas_auto_sync_tail();", built(name))
    assert result.status == status and words in (result.reason or result.unchecked[-1])


def test_a_tile_past_the_memory_of_a3_does_not_pass_for_a5(built):
    def check(arch, counts_barriers):  # The one build has the memory of a3.
        return built("past_the_tiles" if arch == "a3" else "no_barrier_due")(arch, counts_barriers)

    result = on_likeliest_arch(Path("/k.cpp"), "  ptoas_auto_sync_tail();", check)
    assert result.status == "SKIP" and "but on a3 TLOAD" in result.reason


def test_an_ignored_race_hides_no_other(check):
    (first,) = check("two_races").findings
    behind = check("two_races", (Ignore(first.cause, "known"),))
    assert [each.cause for each in behind.excused] == [first.cause]
    assert "TABS" in behind.findings[0].signature
    assert check("unordered", (Ignore("race: *", "known"),)).is_ignored


@pytest.mark.parametrize(
    ("name", "inputs", "message"),
    [("nothing", {}, "no entry 'nothing'.*right"), ("right", {"m": 1}, "no argument 'm'.*out, in, n")],
)
def test_a_slip_is_an_error(check, name, inputs, message):
    with pytest.raises(UsageError, match=message):
        check(name, **inputs)


def test_the_command_quotes_both_lines_and_writes_its_tables(monkeypatch, tmp_path):
    text = HEAD + UNORDERED + "template <int N> KERNEL(no_instance) {}\n"
    (path := tmp_path / "k.cpp").write_text(text, encoding="utf-8-sig", newline="\r\n")
    path.write_bytes(path.read_bytes() + "// 加法\n".encode("gbk"))
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(app, "check k.cpp --arch a3 --json --tsv r.tsv --junit r.xml")
    (found,) = json.loads(done.stdout)["findings"]
    assert done.exit_code == 1 and "no entry calls or instantiates them: no_instance" in done.stdout
    assert [spot["line"] for spot in found["site"]["spots"]] == [
        line_with(w, text) for w in ("earlier", "later")
    ]
    assert "k.cpp\tFAIL" in (tmp_path / "r.tsv").read_text()
    assert "// later" in ElementTree.parse(tmp_path / "r.xml").find(".//failure").text


def test_a_cube_that_never_signals_its_lanes_fails_for_any_number_of_blocks(tmp_path):
    body = """#ifdef __DAV_CUBE__
      ffts_cross_core_sync(PIPE_FIX, getFFTSMsg(2, 4));
    #else
      wait_flag_dev(3); COPY(get_block_idx() * 64, 0);
    #endif"""
    (path := tmp_path / "k.cpp").write_text(f"{HEAD}KERNEL(k) {{\n{body}\n}}")
    (found,) = ptofuzz.check(path, arch="a3").findings
    assert "awaits flag 3 from the cube" in found.summary


def test_all_that_the_shim_lacks_is_named(tmp_path):
    (path := tmp_path / "k.cpp").write_text(HEAD + "KERNEL(k) { ROW(t, 0); TFROB(t); TWIDDLE(t); }")
    result = ptofuzz.check(path, arch="a3")
    assert (result.status, result.program) == ("SKIP", "unsupported")
    assert "TFROB, TWIDDLE" in result.reason


def test_a_compiler_is_no_option_for_it(tmp_path):
    with pytest.raises(UsageError, match="drop --ptoas"):
        ptofuzz.check(tmp_path / "k.cpp", ptoas="ptoas")
