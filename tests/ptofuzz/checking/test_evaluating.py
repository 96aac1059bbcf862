import warnings

import numpy as np
import pytest

import ptofuzz
from ptofuzz.programs.arrays import load_arrays
from tests import two_outputs
from tests.labelled import CASES

TILE, ROW = "!pto.tile_buf<vec, 2x8xf32>", "!pto.tile_buf<vec, 1x8xf32>"
VIEW, WINDOW = "!pto.tensor_view<?x?xf32>", "!pto.partition_tensor_view<2x8xf32>"
# Each block adds its rows of %src to ones, %n times over, and stores the logarithm.
KERNEL = f"""\
func.func @k(%src: !pto.ptr<f32>, %dst: !pto.ptr<f32>, %n: index) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %one = arith.constant 1.0 : f32
  %word = pto.get_block_idx
  %block = arith.index_cast %word : i64 to index
  %row = arith.muli %block, %c2 : index
  %in = pto.make_tensor_view %src, shape = [%c4, %c8], strides = [%c8, %c1] : {VIEW}
  %out = pto.make_tensor_view %dst, shape = [%c4, %c8], strides = [%c8, %c1] : {VIEW}
  %from = pto.partition_view %in, offsets = [%row, %c0], sizes = [%c2, %c8] : {VIEW} -> {WINDOW}
  %to = pto.partition_view %out, offsets = [%row, %c0], sizes = [%c2, %c8] : {VIEW} -> {WINDOW}
  %a = pto.alloc_tile : {TILE}
  %sum = pto.alloc_tile : {TILE}
  %log = pto.alloc_tile : {TILE}
  %half = pto.alloc_tile : {TILE}
  pto.tload ins(%from : {WINDOW}) outs(%a : {TILE})
  pto.texpands ins(%one : f32) outs(%sum : {TILE})
  scf.for %i = %c0 to %n step %c1 {{
    pto.tadd ins(%sum, %a : {TILE}, {TILE}) outs(%sum : {TILE})
  }}
  pto.tlog ins(%sum : {TILE}) outs(%log : {TILE})
  %top = pto.subview %half[%c0, %c0] sizes [1, 8] : {TILE} -> {ROW}
  pto.texpands ins(%one : f32) outs(%top : {ROW})
  pto.tabs ins(%half : {TILE}) outs(%a : {TILE})
  pto.tstore ins(%log : {TILE}) outs(%to : {WINDOW})
  return
}}
"""
SRC = np.arange(1, 33, dtype=np.float32).reshape(4, 8)
GIVEN = {"src": SRC, "n": 3, "launch_blocks": 2}

pytestmark = pytest.mark.filterwarnings("error")


def tile(request):
    return ptofuzz.evaluate(KERNEL, GIVEN, tiles=request)[f"tile:{request}"].tolist()


def test_bounds_hold_the_true_value_closely_and_have_the_outputs_shape():
    found = ptofuzz.evaluate(KERNEL, GIVEN | {"dst": np.zeros_like(SRC)}, bounds=True)
    low, high, true = found["dst@low"], found["dst@high"], np.log(1 + 3 * SRC.astype(np.float64))
    assert ((low < true) & (true < high) & (high - low < 1e-2)).all()
    assert "src@low" not in found
    assert "dst@low" not in ptofuzz.evaluate(KERNEL, GIVEN)


def test_exact_elements_are_their_own_bounds_and_undefined_ones_have_none():
    found = ptofuzz.evaluate(KERNEL, GIVEN, tiles="%half", bounds=True)
    assert found["tile:half@undefined"].tolist() == [8 * [False], 8 * [True]]
    assert found["tile:half@low"].tolist() == [8 * [1], 8 * [-np.inf]]
    assert found["tile:half@high"].tolist() == [8 * [1], 8 * [np.inf]]


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("sum", 1 + 3 * SRC[:2]),
        ("sum:write=1", np.ones((2, 8))),
        ("sum:line=22,write=1", 1 + SRC[:2]),
        ("sum:block=1,write=3", 1 + 2 * SRC[2:]),
        ("a:line=19", SRC[:2]),
    ],
)
def test_a_tile_is_its_last_write_on_the_first_core_unless_another_is_chosen(request_, expected):
    assert tile(request_) == expected.tolist()


def test_every_write_of_a_tile_can_be_had():
    found = ptofuzz.evaluate(KERNEL, GIVEN, tiles=["sum:write=all"])
    corners = {key: array[0, 1] for key, array in found.items() if key.startswith("tile:")}
    assert corners == {f"tile:sum:write={n + 1}": 1 + 2 * n for n in range(4)}


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ("summ", "the tiles are a, sum, log, top, half"),
        ("src", "no op reads or writes a tile named %src"),
        ("sum:write=5", "up to 4 writes on each core from block 0 to block 1"),
        ("sum:line=3", "the lines of its writes are 20, 22"),
        ("sum:lane=1", "matches no write"),
        ("sum:write=0", "chooses no write"),
        ("sum:write=1,write=2", "chooses no write"),
        ("sum:", "chooses no write"),
    ],
)
def test_a_tile_that_cannot_be_had_says_what_can(request_, words):
    with pytest.raises(ValueError, match=words):
        tile(request_)


@pytest.mark.parametrize(
    ("given", "names"),
    [
        ({"n": 3, "launch_blocks": 2}, ("src",)),
        ({"src": SRC, "launch_blocks": 2}, ("n",)),
        ({"src": SRC, "n": 3, "get_block_idx": 1}, ("dst",)),
        ({"src": SRC, "dst": SRC, "n": 3}, ("get_block_idx", "launch_blocks")),
    ],
)
def test_what_was_made_up_is_named_in_a_warning(given, names):
    with pytest.warns(ptofuzz.MadeUpInputsWarning, match=f"%{names[0]}") as caught:
        ptofuzz.evaluate(KERNEL, given)
    assert [(each.message.names, each.filename) for each in caught] == [(names, __file__)]


def test_bounds_go_with_the_stretches_of_a_huge_buffer():
    huge = KERNEL.replace("%c4 = arith.constant 4 ", "%c4 = arith.constant 40000000 ")
    given = {"src@size": 320_000_000, "src@48": SRC[:2].ravel(), "n": 1, "get_block_idx": 3}
    with warnings.catch_warnings(action="ignore"):
        found = ptofuzz.evaluate(huge, given, bounds=True)
    low, high, true = (
        found["dst@0@low"][48:],
        found["dst@0@high"][48:],
        np.log1p(SRC[:2].ravel(), dtype=float),
    )
    assert ((low < true) & (true < high)).all()
    assert np.array_equal(ptofuzz.evaluate(huge, found)["dst@0"], found["dst@0"])


def test_eval_reads_a_folder_says_what_it_did_and_writes_what_can_be_read_back(cli, tmp_path):
    (tmp_path / "k.pto").write_text(KERNEL)
    (tmp_path / "case").mkdir()
    SRC.tofile(tmp_path / "case" / "v1.bin")
    options = ("--inputs", "case", "--arg", "launch_blocks=2", "--bounds", "--tile", "sum", "--tile", "half")
    done = cli("eval", "k.pto", *options, "-o", "out.npz")
    written = load_arrays(tmp_path / "out.npz")
    n = int(written["n"])
    assert done.stderr.splitlines() == [
        f"note: these inputs were not given, and were made up: %n = {n}",
        f"note: tile:sum is %sum after write {n + 1} of {n + 1} on block 0, of 2 cores, "
        "by pto.tadd at line 22; the lines of its writes are 20, 22",
        "note: tile:half is %half after write 1 of 1 on block 0, of 2 cores, as pto.tabs at line 27 finds it",
        "note: 8 elements are undefined; tile:half@undefined marks them",
    ]
    assert np.array_equal(ptofuzz.evaluate(KERNEL, tmp_path / "out.npz")["dst"], written["dst"])
    assert ptofuzz.compare(KERNEL, written, tmp_path / "out.npz").legal


def test_a_short_array_is_named_with_both_sizes():
    with pytest.raises(ValueError, match=r"%src.* 20 bytes.* 1920 bytes"):
        ptofuzz.evaluate(CASES["subset-runtime-offset"].path, {"src": SRC.ravel()[:5], "row": 7})


def test_bounds_leave_a_device_free_where_only_we_define_the_result():
    kernel = (
        two_outputs.KERNEL.replace("f32", "i32")
        .replace("pto.texp", "pto.tabs")
        .replace("pto.tsub", "pto.tmul")
    )
    a = np.full(32, 3, np.int32)
    a[1] = 1 << 30
    with pytest.warns(UserWarning, match="own choice") as told:
        found = ptofuzz.evaluate(kernel, {"a": a, "b": a, "n": 4}, bounds=True, tiles="d:write=1")
    assert [str(each.message).split()[3] for each in told] == ["diff", "tile:d:write=1"]
    assert found["diff"][:2].tolist() == [9, 0]
    for key in ("diff", "tile:d:write=1"):
        assert found[f"{key}@low"].ravel()[:2].tolist() == [9, -(1 << 31)]
        assert found[f"{key}@high"].ravel()[:2].tolist() == [9, (1 << 31) - 1]


def test_its_own_file_in_the_folder_of_inputs_is_written_again_but_no_input_is(cli, tmp_path):
    (tmp_path / "k.pto").write_text(two_outputs.KERNEL)
    folder = two_outputs.write_folder(tmp_path / "in", two_outputs.INPUTS)
    (folder / "expected.npz").write_bytes(b"")
    (folder / "stray").symlink_to("nowhere")
    codes = [
        cli("eval", "k.pto", "--inputs", "in", "--arg", "n=3", "-o", f"in/{name}").returncode
        for name in ("expected.npz", "v1.bin")
    ]
    assert codes == [0, 2] and (folder / "v1.bin").read_bytes() == two_outputs.A.tobytes()
