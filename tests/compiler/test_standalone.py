"""C++ without IR: its entries, cores and lines, and what people write that no compiler emits."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from compiler.runner import Runner
from compiler.runner.standalone import Cores, Standalone, Unbuildable, guess_arch
from compiler.trace import MTE2, MTE3, Barrier, Flag, Operation, SetFlag, V, WaitFlag, is_cut, timeline
from ptoir.launch import BLOCKS
from tests.compiler.standalone_files import BYTES, PRELUDE, entry_named, launch_of, line_with, run_of

HEADER = """
template <pipe_t From, pipe_t To>
AICORE void Handover() { set_flag(From, To, EVENT_ID3); wait_flag(From, To, EVENT_ID3); }
template <class T> AICORE auto Negate(T& tile) { return TMULS(tile, tile, -1); }
template <class T> AICORE void Stage(T& tile) { Negate(tile);
    pipe_barrier(PIPE_ALL); }
"""
TEXT = (
    PRELUDE
    + """#include "helpers.h"
#include <algorithm>

template <class T, bool Twice>
__global__ AICORE void with_events(__gm__ T __out__* out, __gm__ T __in__* in) {
    Vec<T> a, b;
    TASSIGN<0>(a);
    TASSIGN<Vec<T>::Numel * sizeof(T)>(b);
    Gm<T> source(in), target;
    TASSIGN(target, out);
    Event<Op::TLOAD, Op::TADD> unused, loaded;
    Event<Op::TADD, Op::TABS> added;
    Event<Op::TABS, Op::TSTORE_VEC, false, EVENT_ID5> done;
    loaded = pto::TLOAD(a, source);
    added = TADD<Vec<T>, Vec<T>, Vec<T>>(b, a,
                                         a, loaded);
    if constexpr (Twice) TSQRT(b, b);
    TABS(b, b, added);
    done.Record();
    TSYNC(done);
    TSTORE(target, b);
    TSYNC<Op::TSTORE_VEC>();
}
template <class T, bool Twice> void Launch(T* out, T* in, void* stream) {
    with_events<T, Twice>
        <<<1, nullptr, stream>>>(out, in);
}
template void Launch<float, false>(float*, float*, void*);

__global__ AICORE void warm_up() {}
__global__ [aicore] void numbered(GM_ADDR out, uint32_t step, bool, half scale) {
    __gm__ int32_t* words = (__gm__ int32_t*)out;
    words[block_idx] = std::max<int>(block_num, 1) * step * float(scale);
}
void launch_five(void* stream, uint8_t* out) {
    warm_up<<<24, nullptr, stream>>>();
    numbered<<<2 + 3, nullptr, stream>>>(out, 2, true, 1);
}
extern "C" void launch_some(uint32_t count, aclrtStream stream, uint8_t* out, int step) {
    numbered<<<count, nullptr, stream>>>(out, step, true, 1);
}
template <class T, int N> __global__ AICORE void of_main(__gm__ T* out) { out[0] = N; }
int main() {
    constexpr int local = 2;
    aclrtSetDevice(0);
    launch_five(nullptr, nullptr);
    of_main<int16_t, 7><<<1, nullptr, nullptr>>>(nullptr);
    of_main<int16_t, local><<<1, nullptr, nullptr>>>(nullptr);
}

__global__ AICORE void with_helpers(__gm__ float* out) {
    Vec<float, 16, DYNAMIC> tile(COLUMNS);
    TASSIGN(tile, (uint64_t)(__ubuf__ char*)0x100);
    GlobalTensor<float, Shape<>, Stride<>> window(out, Shape(1, 1, 1, 1, 64), Stride(1, 1, 1, 64, 1));
    window.SetShape<3>(16);
    TLOAD(tile, window);
    Handover<PIPE_MTE2, PIPE_V>();
    Stage(tile);
    TSTORE(window, tile);
    *(__gm__ uint32_t*)out = (uint32_t)(uint64_t)tile.data();
}

struct Tiling { int rows; };
__global__ AICORE void odd(Tiling tiling, __ubuf__ float* local, __gm__ Tiling* table) {}
__global__ AICORE void endless(__gm__ float* out) { for (Vec<float> t;;) { TASSIGN(t, 0); TABS(t, t); } }

__global__ AICORE void mixed(__gm__ float* out) {
    TSync_Custom<SyncOpType::TSTORE_C2GM, SyncOpType::TLOAD> sync{2};
    Gm<float, 16, 16> window(out);
#if defined(__DAV_C220_CUBE__)
    TileAcc<float, 16, 16> sums; TASSIGN(sums, 0); TSTORE(window, sums);
    sync.record();
#elif defined(__DAV_VEC__)
    sync.wait();
    Vec<float, 16, 16> tile; TASSIGN(tile, 0); TLOAD(tile, window); // of the lanes
#endif
}
__global__ AICORE void on_lanes(__gm__ int* out, int lane) {
#ifdef __DAV_VEC__
    Vec<int> tile; TASSIGN(tile, 0); TEXPANDS(tile, 0);
    out[lane] = 70 + lane;
#endif
}
__global__ AICORE void on_cube(int first, __gm__ int* out) {}
"""
)


def written(folder, text):
    (folder / "helpers.h").write_text(HEADER)
    (path := folder / "a kernel.cpp").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    return path


@pytest.fixture(scope="module")
def cpp(tmp_path_factory):
    with Standalone(Runner(), written(tmp_path_factory.mktemp("cpp"), TEXT), "a3", ["COLUMNS=8"]) as built:
        yield built


def output(run, dtype, argument=0):
    assert run.status == "finished", run.diagnostic
    return run.buffers[argument].read(0, BYTES).view(dtype)


def events_with_sites(cpp, run):
    pairs = zip(timeline(run.trace).events, run.sites.of_events, strict=True)
    return [(event.name if type(event) is Operation else event, cpp.sites[site]) for event, site in pairs]


def test_entries_are_the_launchers_and_the_kernels_that_none_launches(cpp):
    signatures = {
        entry.name: [f"{each.name}: {each.type}" for each in entry.parameters] for entry in cpp.entries
    }
    assert signatures.keys() == {
        *("Launch<float, false>", "launch_five", "launch_some", "of_main<int16_t, 7>"),
        *("with_helpers", "odd", "endless", "mixed", "on_lanes", "on_cube"),
    }
    assert signatures["Launch<float, false>"] == ["out: !pto.ptr<f32>", "in: !pto.ptr<f32>"]
    assert signatures["launch_some"] == ["out: !pto.ptr<ui8>", "step: i32"]
    assert output(run_of(cpp, "of_main<int16_t, 7>"), np.int16)[0] == 7
    assert signatures["odd"] == ["tiling: None", "arg1: None", "table: !pto.ptr<ui8>"]


def test_events_are_the_flags_and_barriers_of_the_npu_on_the_lines_of_their_calls(cpp):
    loaded, done = Flag(MTE2, V, 1), Flag(V, MTE3, 5)
    expected = [
        ("TLOAD", "loaded = "),
        (SetFlag(MTE2, loaded), "loaded = "),
        (WaitFlag(V, loaded), "added = "),
        ("TADD", "added = "),
        (Barrier(V), "TABS(b"),
        ("TABS", "TABS(b"),
        (SetFlag(V, done), "done.Record"),
        (WaitFlag(MTE3, done), "TSYNC(done"),
        ("TSTORE", "TSTORE(target"),
        (Barrier(MTE3), "TSYNC<"),
    ]
    run = run_of(cpp, "Launch<float, false>")
    assert [(event, site.line) for event, site in events_with_sites(cpp, run)] == [
        (event, line_with(TEXT, words)) for event, words in expected
    ]
    assert (output(run, np.float32)[:1024] == 2 * output(run, np.float32, 1)[:1024]).all()


def test_a_call_in_a_discarded_branch_is_not_expected_to_run(cpp):
    entry = entry_named(cpp, "Launch<float, false>")
    assert run_of(cpp, entry.name).sites.reached == dict.fromkeys(entry.calls, 1)
    assert "TSQRT" in {site.call for site in cpp.sites} - {cpp.sites[each].call for each in entry.calls}


def test_a_launcher_says_how_many_blocks_run_or_is_told(cpp):
    first = run_of(cpp, "launch_five")
    assert (first.sites.blocks, output(first, np.int32)[0]) == (5, 10)
    assert output(run_of(cpp, "launch_five", **{BLOCKS: 5}), np.int32)[:5].tolist() == [10] * 5
    assert output(run_of(cpp, "launch_some", **{BLOCKS: 200}), np.int32)[:200].tolist() == [600] * 200


def test_a_helper_keeps_its_own_lines_unless_it_only_wraps_flags(cpp):
    sites = [site for _, site in events_with_sites(cpp, run_of(cpp, "with_helpers"))][1:5]
    handover = ("a kernel.cpp", line_with(TEXT, "Handover<"), "Handover")
    negation = ("helpers.h", line_with(HEADER, "TMULS"), "TMULS")
    barrier = ("helpers.h", line_with(HEADER, "pipe_barrier"), "pipe_barrier")
    assert [(site.file.name, site.line, site.call) for site in sites] == [
        handover,
        handover,
        negation,
        barrier,
    ]


def test_a_debug_assertion_is_noted_and_the_bytes_move_as_on_the_npu(cpp):
    run, before = run_of(cpp, "with_helpers"), launch_of(entry_named(cpp, "with_helpers")).args[0]
    assert [text.partition(":")[0] for text in run.sites.excused.values()] == ["TLOAD", "TSTORE"]
    # a3 leaves no gap between rows of 8, since the window leaves none between its rows of 64.
    signs = output(run, np.float32) / before.read(0, BYTES).view(np.float32)
    assert signs[1:130].tolist() == [-1] * 127 + [1] * 2
    assert output(run, np.uint32)[0] == 0x100


def test_a_launch_whose_time_is_up_has_its_trace_so_far(cpp):
    entry = entry_named(cpp, "endless")
    (run,) = cpp.run([launch_of(entry)], cpp.cores(entry), seconds=0.02)
    assert (run.status, cpp.sites[run.sites.last].call, is_cut(run.trace)) == ("hung", "TABS", True)
    assert len(timeline(run.trace).events) == run.sites.reached[run.sites.last] > 1


def test_the_guards_say_which_cores_run(cpp):
    cores = {name: cpp.cores(entry_named(cpp, name)) for name in ("mixed", "on_lanes", "with_helpers")}
    assert cores == {
        "mixed": Cores(("cube", "vector"), has_both_lanes=True),
        "on_lanes": Cores(("vector",)),
        "with_helpers": Cores(("both",)),
    }
    run = run_of(cpp, "mixed")
    counts = {cpp.sites[site].line: count for site, count in run.sites.reached.items()}
    assert run.status == "finished"
    assert [counts[line_with(TEXT, words)] for words in ("sync.record", "of the lanes")] == [1, 2]


def test_the_lanes_of_a_pair_start_at_their_own_function(cpp):
    pair = Cores(("cube", "vector"), True, lanes_entry="on_lanes", lanes_arguments=(1, "lane"))
    (run,) = cpp.run([launch_of(entry_named(cpp, "on_cube"))], pair)
    assert output(run, np.int32, 1)[:2].tolist() == [70, 71]


def test_a_stale_mask_must_be_reset(cpp):
    entry = entry_named(cpp, "with_helpers")
    (run,) = cpp.run([launch_of(entry)], replace(Cores(("vector",)), has_stale_mask=True))
    assert "has not been reset" in run.diagnostic and cpp.sites[run.sites.last].call == "TMULS"


def test_in_auto_mode_each_tile_has_bytes_of_its_own(tmp_path, cpp):
    body = """__global__ AICORE void add(__gm__ int* out, __gm__ int* in) {
        Gm<int> source(in), target; Vec<int> tiles[60];
        TASSIGN(target, out); TLOAD(tiles[0], source);
        for (int i = 1; i < 60; i++) TADDS(tiles[i], tiles[i - 1], 1);
        TSUB(tiles[1], tiles[59], tiles[0]); TSTORE(target, tiles[1]);
    }"""
    with Standalone(Runner(), written(tmp_path, PRELUDE + body), "a3") as auto:
        assert auto.is_auto and not cpp.is_auto
        assert set(output(run_of(auto, "add"), np.int32)[:1024]) == {59}
        assert auto.leak(launch_of(auto.entries[0]), Cores()) is None


def test_a_debug_build_traps_at_an_assertion(tmp_path):
    body = (
        "AICORE void k(__gm__ int* in) { Gm<int> all(in); Vec<int, 16, 8> t; TASSIGN(t, 0); TLOAD(t, all); }"
    )
    with Standalone(Runner(), written(tmp_path, PRELUDE + body), "a3", ["_DEBUG"]) as strict:
        assert run_of(strict, "k").diagnostic.startswith("TLOAD: the window differs from the valid shape")


def refusal(folder, body):
    with pytest.raises(Unbuildable) as raised:
        Standalone(Runner(), written(folder, PRELUDE + body), "a3")
    return raised.value


def test_all_that_the_shim_lacks_is_named_at_once_and_nothing_that_only_follows(tmp_path):
    body = """template <class T> AICORE void never_reached(T& tile) { TFUSEDMULADD(tile, tile, tile); }
    __global__ AICORE void k(__gm__ float* out) {
        ConvTile<TileType::Mat, float> image;
        Vec<float> tile;
        tile.SetKAligned(true);
        TIMG2COL(tile, image, Layout::NCHW);
        copy_ubuf_to_gm(out, tile.data());
    }"""
    assert set(refusal(tmp_path, body).lacking) == {
        *("TFUSEDMULADD", "ConvTile", "SetKAligned", "TIMG2COL", "Layout::NCHW", "copy_ubuf_to_gm")
    }


@pytest.mark.parametrize(
    ("body", "error", "line"),
    [
        ('#include "gone.h"\n#include <gone/too.h>\nGone x;', "not found: gone.h, gone/too.h.", None),
        ('#include "../../gone.h"', "not found: ../../gone.h.", None),
        ("#error wrong chip", "wrong chip", 1),
        ("AICORE void k() {\nVec<float> a; Vec<half> b;\nTADD(a, a, b);\n}", "TADD: the element types", 3),
        ("AICORE void k() {\nint x = (1;\n", "expected", 2),
        ("AICORE void other();\nAICORE void k() { other(); }", "other", None),
    ],
)
def test_any_other_error_is_one_line_with_its_place(tmp_path, body, error, line):
    found = refusal(tmp_path, body)
    assert error in found.error and not found.lacking
    assert (found.site and found.site.line - PRELUDE.count("\n")) == line


@pytest.mark.parametrize(
    ("path", "text", "arch"),
    [
        ("/a5/a2a3/k.cpp", "", "a3"),
        ("/a3/k.cpp", "set_intra_block(PIPE_V, 1);", "a5"),
        ("/a3/add_a5.cpp", "", "a5"),
        ("/DecodeA5_k.cpp", "", "a5"),
        ("/a3_to_a5.cpp", "", None),
        ("/llama3_3fa5.cpp", "", None),
    ],
)
def test_the_text_names_the_arch_before_the_folders_do(path, text, arch):
    assert guess_arch(Path(path), text) == arch
