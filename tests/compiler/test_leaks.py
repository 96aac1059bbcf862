"""Garbage in tiles is reported if it reaches global memory, through whatever op, and not otherwise."""

import pytest

from compiler.runner import Runner
from compiler.runner.standalone import Standalone
from tests.compiler.standalone_files import PRELUDE, entry_named, launch_of

# `data` is loaded, `junk` never is, and `result` is stored. Comments mark the lines that are to be named.
SETUP = """
#define TILES(T) \\
    Vec<T> data, junk, result, other; Vec<uint8_t> mask; Vec<T, 8> top; \\
    Gm<T> source((T*)in), target((T*)out); \\
    TASSIGN(data, 0); TASSIGN(junk, 0x1000); TASSIGN(result, 0x2000); TASSIGN(other, 0x3000); \\
    TASSIGN(mask, 0x4000); TASSIGN(top, 0x2000); TLOAD(data, source); \\
    Vec<uint8_t> tmp; TASSIGN(tmp, 0x5000);
#define PRODUCT(ROWS) \\
    Tile<TileType::Mat, half, 16, 16, BLayout::ColMajor, 16, 16, SLayout::RowMajor> loaded, fresh; \\
    TileLeft<half, 16, 16, ROWS> left; TileRight<half, 16, 16> right; TileAcc<float, 16, 16> sums; \\
    TASSIGN(loaded, 0); TASSIGN(fresh, 0x1000); TASSIGN(left, 0); TASSIGN(right, 0); TASSIGN(sums, 0); \\
    Gm<half, 16, 16> source((half*)in); Gm<float, 16, 16> target((float*)out); TLOAD(loaded, source); \\
    TEXTRACT(right, loaded);
#define RING \\
    using Pipe = TPipe<0, DIR_C2V, 1024, 2>; Pipe pipe(slots, 0, 0); using Sums = TileAcc<float, 16, 16>;
"""
STORE = "TSTORE(target, result); // stores"
SELECT = f"TEXPANDS(other, 0); TSEL(result, mask, data, other, tmp);\n{STORE}"

LEAKS = {
    "stored_as_it_is": ("TILES(float)\nTSTORE(target, junk); // reads // stores", "unwritten"),
    "times_zero": (f"TILES(float)\nTMULS(result, junk, 0); // reads\n{STORE}", "unwritten"),
    "float_maximum": (f"TILES(half)\nTMAX(result, data, junk); // reads\n{STORE}", "unwritten"),
    "float_minimum": (f"TILES(float)\nTMIN(result, data, junk); // reads\n{STORE}", "unwritten"),
    "integer_maximum": (f"TILES(int32_t)\nTMAX(result, data, junk); // reads\n{STORE}", "unwritten"),
    "low_integer_minimum": (f"TILES(int16_t)\nTMINS(result, junk, -32600); // reads\n{STORE}", "unwritten"),
    "minus_other_garbage": (f"TILES(int32_t)\nTSUB(result, junk, other); // reads\n{STORE}", "unwritten"),
    "equal_to_data": (
        f"TILES(int32_t)\nTCMP(mask, data, junk, CmpMode::EQ); // reads\n{SELECT}",
        "unwritten",
    ),
    "less_than_data": (f"TILES(float)\nTCMP(mask, junk, data, CmpMode::LT); // reads\n{SELECT}", "unwritten"),
    "after_a_harmless_read": (
        f"TILES(float)\nTABS(other, junk);\nTADD(result, data, junk); // reads\nTABS(other, junk);\n{STORE}",
        "unwritten",
    ),
    "as_a_scalar": ("TILES(int32_t)\nint x = junk.GetValue(3); // reads\nout[5] = x; // stores", "unwritten"),
    "through_a_product": (
        "PRODUCT(16)\nTEXTRACT(left, fresh); // reads\nTMATMUL(sums, left, right);\n"
        "TSTORE(target, sums); // stores",
        "unwritten",
    ),
    "padding_of_a_product": (
        "PRODUCT(3) TEXTRACT(left, loaded);\nTMATMUL(sums, left, right); // leaves\n"
        "TSTORE(target, sums); // reads // stores",
        "padding",
    ),
    "scratch_of_a_select": (
        "TILES(float) TEXPANDS(result, 1); TASSIGN(tmp, 0x2000); TCMPS(mask, data, 0, CmpMode::LT);\n"
        f"TSEL(other, mask, data, data, tmp); // leaves\n{STORE} // reads",
        "scratch",
    ),
}
HARMLESS = {
    "never_stored": f"TILES(float) TADD(other, data, junk); TABS(result, data);\n{STORE}",
    "overwritten_in_the_tile": f"TILES(float) TADD(result, data, junk); TABS(result, data);\n{STORE}",
    "overwritten_in_memory": "TILES(float) TSTORE(target, junk); TSTORE(target, data);",
    "masked": "TILES(float) TCMPS(mask, data, 0, CmpMode::GT); TSEL(result, mask, data, junk, tmp);\n"
    + STORE,
    "rows_left_behind": "TILES(float) Gm<float, 8> half_of((float*)out); TLOAD(top, half_of);\n"
    "TADD(result, result, data); TSTORE(half_of, top);",
    "integer_times_zero": f"TILES(int32_t) TMULS(result, junk, 0);\n{STORE}",
    "written_through_a_pointer": f"TILES(int32_t) __builtin_memset(result.data(), -1, 4096);\n{STORE}",
}
OTHERS = {
    "through_a_pointer": "TILES(int32_t)\nout[0] = junk.data()[7]; // stores",
    "as_an_index": "TILES(int32_t)\nint x = junk.GetValue(0); // reads\ndata.SetValue(x, 1);",
}
RING_BODY = """
#ifdef __DAV_CUBE__
    RING Sums sums; TASSIGN(sums, 0);
    TPUSH<Pipe, Sums, TILE_NO_SPLIT>(pipe, sums); // reads
#else
    RING Tile<TileType::Vec, float, 16, 16> popped; Gm<float, 16, 16> target((float*)out);
    TPOP<Pipe, decltype(popped), TILE_NO_SPLIT>(pipe, popped);
    %s
#endif
"""
BODIES = {
    **{name: body for name, (body, _) in LEAKS.items()},
    **HARMLESS,
    **OTHERS,
    "through_a_ring": RING_BODY % "TSTORE(target, popped); // stores",
    "left_in_a_ring": RING_BODY % "",
}
LINES = (
    PRELUDE
    + SETUP
    + "".join(
        f"__global__ AICORE void {name}(__gm__ int* out, __gm__ int* in, __gm__ int* slots) {{\n{body}\n}}\n"
        for name, body in BODIES.items()
    )
).split("\n")


@pytest.fixture(scope="module")
def leak_of(tmp_path_factory):
    (path := tmp_path_factory.mktemp("leaks") / "kernels.cpp").write_text("\n".join(LINES))
    with Standalone(Runner(), path, "a3") as cpp:

        def leak_of(name):
            entry = entry_named(cpp, name)
            assert cpp.run([launch_of(entry)], cpp.cores(entry))[0].status == "finished" or name in OTHERS
            return cpp.leak(launch_of(entry), cpp.cores(entry))

        yield leak_of


def says(site, comment):
    return site is not None and comment in LINES[site.line - 1]


@pytest.mark.parametrize("name", [*LEAKS, "through_a_ring"])
def test_garbage_that_reaches_an_output_is_traced_to_its_read_and_its_store(leak_of, name):
    leak, cause = leak_of(name), LEAKS.get(name, ("", "unwritten"))[1]
    assert (leak.argument, leak.cause, leak.trap) == (0, cause, "")
    assert says(leak.reader, "// reads") and says(leak.store, "// stores")
    assert leak.source is None if cause == "unwritten" else says(leak.source, "// leaves")


@pytest.mark.parametrize("name", [*HARMLESS, "left_in_a_ring"])
def test_garbage_that_reaches_no_output_is_no_leak(leak_of, name):
    assert leak_of(name) is None


def test_the_bytes_are_counted_from_the_first(leak_of):
    scalar, padding = leak_of("as_a_scalar"), leak_of("padding_of_a_product")
    assert (scalar.offset, scalar.count) == (20, 4)
    assert (padding.offset // 4, padding.count) == (3 * 64, 13 * 16 * 4)


def test_a_read_through_a_pointer_has_no_line(leak_of):
    leak = leak_of("through_a_pointer")
    assert leak.reader is None and says(leak.store, "// stores")


def test_garbage_that_decides_an_address_is_a_trap(leak_of):
    leak = leak_of("as_an_index")
    assert "out of bounds" in leak.trap and says(leak.reader, "// reads")
