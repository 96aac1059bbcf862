import json
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ptofuzz
from ptofuzz.board.host_code import read_host_code
from ptofuzz.cli.export import export
from ptofuzz.programs.arrays import save_arrays
from ptofuzz.support.errors import UsageError

RELEASED = Path(__file__).parents[3] / "released/crashes"
DIVERGENCE, ESCAPE = sorted(RELEASED.iterdir())

TEXT = """
func.func private @nothing() {
  return
}
func.func @kernel(%src: !pto.ptr<f16>, %by: f16, %skip: index, %dst: !pto.ptr<f16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %block = pto.get_block_idx
  %row = arith.index_cast %block : i64 to index
  %far = pto.addptr %src, %skip : !pto.ptr<f16> -> !pto.ptr<f16>
  %a = pto.alloc_tile : TILE
  %unwritten = pto.alloc_tile : TILE
  %from = pto.make_tensor_view %far, shape = [%c1, %c16], strides = [%c16, %c1] : VIEW
  %to = pto.make_tensor_view %dst, shape = [%c4, %c16], strides = [%c16, %c1] : VIEW
  %in = pto.partition_view %from, offsets = [%c0, %c0], sizes = [%c1, %c16] : VIEW -> WINDOW
  %out = pto.partition_view %to, offsets = [%row, %c0], sizes = [%c1, %c16] : VIEW -> WINDOW
  %first = pto.partition_view %to, offsets = [%c0, %c0], sizes = [%c1, %c16] : VIEW -> WINDOW
  pto.tload ins(%in : WINDOW) outs(%a : TILE)
  pto.tmuls ins(%a, %by : TILE, f16) outs(%a : TILE)
  pto.texp ins(%a : TILE) outs(%a : TILE)
  pto.tstore ins(%a : TILE) outs(%out : WINDOW)
  pto.tstore ins(%unwritten : TILE) outs(%first : WINDOW)
  func.call @nothing() : () -> ()
  return
}
"""
TYPES = {
    "VIEW": "tensor_view<?x?xf16>",
    "WINDOW": "partition_tensor_view<1x16xf16>",
    "TILE": "tile_buf<vec, 1x16xf16>",
}
SRC = np.linspace(1, 2, 16, dtype=np.float16)
FAR = 1 << 32


def finding(folder, text=TEXT, **arrays):
    """Block 2 writes inexact elements from 32 to 47, and undefined ones from 0 to 15."""
    shutil.copytree(DIVERGENCE, folder)
    for word, spelled in TYPES.items():
        text = text.replace(word, f"!pto.{spelled}")
    (folder / "repro.pto").write_text(text)
    given = {"by": 1.5, "skip": FAR, "get_block_idx": 2, "src@size": FAR + 16, f"src@{FAR}": SRC}
    given |= {"dst": np.full(64, 7, np.float16)} | arrays
    save_arrays(folder / "inputs.npz", {name: np.asarray(each) for name, each in given.items()})
    return str(folder)


@pytest.fixture
def board(tmp_path, monkeypatch):
    export(finding(tmp_path / "finding"), board=tmp_path / "board")
    monkeypatch.chdir(tmp_path / "board")
    return Path()


def own_verdict(script="repro_compare.py"):
    with pytest.raises(SystemExit) as stop:
        runpy.run_path(script, run_name="__main__")
    return stop.value.code == 0


def test_the_folder_holds_the_run(board):
    golden, bounds = np.fromfile("golden_v4.bin", np.float16), np.load("bounds_v4.npz")
    assert np.allclose(golden[32:48], np.exp(SRC * np.float16(1.5)), rtol=2e-3)
    assert (golden[16:32] == 7).all()
    assert np.flatnonzero(np.fromfile("undefined_v4.bin", np.uint8)).tolist() == [*range(16)]
    assert bounds["index"].tolist() == [*range(32, 48)]
    assert np.fromfile("v1.bin", np.float16, offset=2 * FAR).tolist() == SRC.tolist()
    assert Path("v1.bin").stat().st_blocks < 1000
    assert json.loads(Path("ptofuzz.json").read_text())["scalars"] == {"v2": "1.5", "v3": FAR}
    assert Path("outputs.txt").read_text() == "v4\n"


@pytest.mark.parametrize(
    ("place", "change", "is_legal"),
    [(3, "far", True), (40, "low", True), (40, "far", False), (20, "far", False)],
    ids=["undefined", "at a bound", "past the bounds", "never written"],
)
def test_compare_and_the_folders_own_script_agree_after_the_board_has_run(board, place, change, is_legal):
    result = np.fromfile("golden_v4.bin", np.float16)
    result[place] = 100 if change == "far" else np.load("bounds_v4.npz")["low"][place - 32]
    result.tofile("v4.bin")
    compared = ptofuzz.compare(board / "repro.pto", board, board)
    assert (compared.legal, compared.golden.legal, own_verdict()) == (is_legal, True, is_legal)
    assert compared.outputs[0].first == (None if is_legal else place)


def test_the_golden_script_writes_the_files_again_and_sets_the_launch(board, monkeypatch):
    exported = {name: Path(name).read_bytes() for name in ("v4.bin", "golden_v4.bin", "bounds_v4.npz")}
    script, case = Path("repro_golden.py").resolve(), Path("case")
    case.mkdir()
    monkeypatch.chdir(case)
    Path("main.cpp").write_text(
        "size_t elemCount_v1 = 16;\nsize_t elemCount_v4 = 16;\naclFloat16 v2 = 0;\nint64_t v3 = 1;\n"
        'WriteFile("./v1.bin", v1Host, fileSize_v1);\ncleanup:\n'
    )
    Path("launch.cpp").write_text("void LaunchKernel(aclFloat16 v2) { kernel<<<3, nullptr, stream>>>(v2); }")
    runpy.run_path(str(script), run_name="__main__")
    assert {name: Path(name).read_bytes() for name in exported} == exported
    main = read_host_code(Path("main.cpp").read_text())
    assert [*map(main.number, ("elemCount_v1", "elemCount_v4", "v2", "v3"))] == [FAR + 16, 64, 1.5, FAR]
    assert main.written_files == ["v4"]
    assert "(float v2) { kernel<<<1," in Path("launch.cpp").read_text()


def test_upstreams_generator_takes_the_folder(board, ptoas_060, ptoas_source, monkeypatch):
    generator = ptoas_source.resolve() / "test/npu_validation/scripts/generate_testcase.py"
    subprocess.run([*shlex.split(ptoas_060), "repro.pto", "-o", "repro-pto.cpp"], check=True)
    subprocess.run([sys.executable, generator, "--input", "repro-pto.cpp"], check=True)
    kernel = Path("repro.pto").resolve()
    monkeypatch.chdir("npu_validation/repro")
    subprocess.run([sys.executable, "golden.py"], check=True)
    assert not own_verdict("compare.py")
    shutil.copy("golden_v4.bin", "v4.bin")
    result = ptofuzz.compare(kernel, Path(), Path())
    assert (own_verdict("compare.py"), result.legal, result.scalars["by"]) == (True, True, "1.5 (main.cpp)")


def test_a_finding_of_the_release_goes_there_and_back(tmp_path, capsys):
    export(str(DIVERGENCE), board=tmp_path)
    assert not capsys.readouterr().out
    assert not ptofuzz.compare(tmp_path / "repro.pto", tmp_path, tmp_path).legal
    shutil.copy(tmp_path / "golden_v2.bin", tmp_path / "v2.bin")
    assert ptofuzz.compare(DIVERGENCE / "repro.pto", tmp_path, tmp_path).legal


def test_nothing_is_written_into_a_folder_that_is_in_use(tmp_path):
    (tmp_path / "v1.bin").write_text("mine")
    with pytest.raises(UsageError, match="not an empty folder"):
        export(str(DIVERGENCE), tmp_path / "test.pto", tmp_path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("v1.bin", "mine")]


def test_a_finding_without_a_run_is_refused(tmp_path):
    with pytest.raises(UsageError, match="verifier-escape, which shows before any kernel runs"):
        export(str(ESCAPE), board=tmp_path / "board")
    shutil.copytree(DIVERGENCE, tmp_path / "finding")
    save_arrays(tmp_path / "finding/inputs.npz", {})
    with pytest.raises(UsageError, match="has no run"):
        export(str(tmp_path / "finding"), board=tmp_path / "board")
    assert not (tmp_path / "board").exists()
