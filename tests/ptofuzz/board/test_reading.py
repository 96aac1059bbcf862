import os
import time

import numpy as np
import pytest

import ptofuzz
from ptofuzz.board.host_code import read_host_code
from ptofuzz.board.reading import Given, read_goldens, read_inputs, read_outputs
from ptofuzz.execute.sources import read_case
from ptofuzz.support.errors import UsageError
from ptoir.parser import parse

TEXT = """
func.func @scale(%src: !pto.ptr<f32>, %by: f32, %row: index, %dst: !pto.ptr<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %block = pto.get_block_idx
  %step = arith.index_cast %block : i64 to index
  %at = arith.addi %row, %step : index
  %a = pto.alloc_tile : !pto.tile_buf<vec, 1x8xf32>
  %from = pto.make_tensor_view %src, shape = [%c4, %c8], strides = [%c8, %c1] : VIEW
  %to = pto.make_tensor_view %dst, shape = [%c4, %c8], strides = [%c8, %c1] : VIEW
  %in = pto.partition_view %from, offsets = [%at, %c0], sizes = [%c1, %c8] : VIEW -> WINDOW
  %out = pto.partition_view %to, offsets = [%at, %c0], sizes = [%c1, %c8] : VIEW -> WINDOW
  pto.tload ins(%in : WINDOW) outs(%a : !pto.tile_buf<vec, 1x8xf32>)
  pto.tmuls ins(%a, %by : !pto.tile_buf<vec, 1x8xf32>, f32) outs(%a : !pto.tile_buf<vec, 1x8xf32>)
  pto.tstore ins(%a : !pto.tile_buf<vec, 1x8xf32>) outs(%out : WINDOW)
  return
}
""".replace("VIEW", "!pto.tensor_view<?x?xf32>").replace("WINDOW", "!pto.partition_tensor_view<1x8xf32>")
MODULE = parse(TEXT)
(KERNEL,) = MODULE.kernels

MAIN = """
extern "C" void LaunchScale(float *v1, float v2, int64_t v3, float *v4, void *stream);
int main() {
  size_t elemCount_v1 = 32;
  size_t fileSize_v1 = elemCount_v1 * sizeof(float);
  size_t elemCount_v4 = 32;
  size_t fileSize_v4 = elemCount_v4 * sizeof(float);
  // float v2 = 9.0f;
  float v2 = 2.5f;
  int64_t v3 = 1;
  LaunchScale(v1Device, v2, v3, v4Device, stream);
  WriteFile("./v4.bin", v4Host, fileSize_v4);
}
"""
SRC = np.random.default_rng(1).uniform(1, 2, 32).astype(np.float32)
DST = np.where(np.isin(np.arange(32) // 8, (1, 2)), SRC * np.float32(2.5), 0).astype(np.float32)
NUMBERS = {"by": 2.5, "row": 1, "launch_blocks": 2}


@pytest.fixture
def bare(tmp_path):
    (folder := tmp_path / "case").mkdir()
    SRC.tofile(folder / "v1.bin")
    np.zeros(32, np.float32).tofile(folder / "v4.bin")
    return folder


@pytest.fixture
def case(bare):
    (bare / "main.cpp").write_text(MAIN)
    (bare / "launch.cpp").write_text("void f() { scale<<<2, nullptr, stream>>>(v1, v2, v3, v4); }\n")
    (bare / "outputs.txt").write_text("v4\n")
    DST.tofile(bare / "golden_v4.bin")
    return bare


@pytest.fixture
def device(tmp_path):
    (folder := tmp_path / "device").mkdir()
    DST.tofile(folder / "v4.bin")
    return folder


def inputs_of(source, numbers=None, outputs=None):
    return read_inputs(MODULE, KERNEL, source, numbers, outputs)


def plain(inputs):
    return {name: np.asarray(each).tolist() for name, each in inputs.arrays.items()}


def test_a_case_gives_its_buffers_scalars_and_blocks(case):
    inputs = inputs_of(case)
    assert plain(inputs) == {"src": SRC.tolist(), "dst": [0] * 32, "get_block_idx": 0, **NUMBERS}
    assert inputs.origins["by"] == str(case / "main.cpp")
    assert inputs.origins["launch_blocks"] == str(case / "launch.cpp")
    assert not inputs.overwritten
    assert not inputs.notes


def test_the_command_line_beats_the_folder_by_name_or_by_number(case):
    inputs = inputs_of(case, {"v2": 4, "row": 0})
    assert (inputs.arrays["by"], inputs.arrays["row"], inputs.origins["by"]) == (4, 0, "--arg")


def test_a_folder_as_windows_saves_it_reads_the_same(case, device):
    clean = plain(inputs_of(case))
    for file in [*case.iterdir()]:
        if file.suffix != ".bin":
            file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
        file.rename(case / file.name.upper())
    for stray in ("._v1.bin", "v1.bin.bak", "v9.bin", "v2.bin", "launch.json", "Thumbs.db", "thumbs.db"):
        (case / stray).write_bytes(b"\xff" * 7)
    assert plain(inputs_of(case)) == clean
    result = ptofuzz.compare(TEXT, case, device)
    assert (result.legal, result.golden.legal) == (True, True)


def test_names_that_differ_only_in_case_are_refused(bare):
    SRC.tofile(bare / "V1.bin")
    with pytest.raises(UsageError, match=r"V1\.bin and v1\.bin differ only in case"):
        inputs_of(bare)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (SRC.tobytes()[:-2], r"%src, has 126 bytes, but .* 128 bytes"),
        (b"", r"%src, has 0 bytes.* 128 bytes"),
        (SRC.tobytes()[:64], r"%src, has 64 bytes.* needs 96 bytes"),
        (SRC.astype(np.float64).tobytes(), r"%src, has 256 bytes.* 128 bytes.* reads as float64"),
        (None, r"v1\.bin is missing: %src needs 128 bytes"),
    ],
)
def test_a_wrong_input_names_the_argument_and_both_sizes(bare, device, content, words):
    (bare / "v1.bin").unlink() if content is None else (bare / "v1.bin").write_bytes(content)
    with pytest.raises(UsageError, match=words):
        ptofuzz.compare(TEXT, bare, device, args=NUMBERS)


def test_a_longer_input_is_taken_and_noted_unless_its_size_is_declared(case):
    np.tile(SRC, 2).tofile(case / "v1.bin")
    with pytest.raises(UsageError, match=r"%src, has 256 bytes.* main\.cpp declares 128 bytes"):
        inputs_of(case)
    (case / "main.cpp").unlink()
    inputs = inputs_of(case)
    assert inputs.arrays["src"].size == 64
    assert "256 bytes" in inputs.notes[0]


def test_an_output_must_be_as_long_as_its_input(bare, device):
    DST.astype(np.float16).tofile(device / "v4.bin")
    with pytest.raises(UsageError, match=r"%dst, has 64 bytes.* has 128 bytes.* 16-bit"):
        read_outputs(MODULE, KERNEL, device, inputs_of(bare))
    with pytest.raises(UsageError, match=r"%dst, has 124 bytes.* has 128 bytes"):
        read_outputs(MODULE, KERNEL, {"v4": DST[1:]}, inputs_of(bare))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("v1 * sizeof(float)", "v1 * sizeof(int32_t)", "32 int32_t for v1.* %src points to f32"),
        ("v3, v4Device", "v4Device", "with 3 arguments, but @scale has 4"),
        ("v3, v4Device", "v3Device, v4Device", "passes a buffer as v3"),
        ("(v1Device", "(v4Device", "passes v4 as %src"),
        ("  WriteFile", "  LaunchOther(v1Device, stream);\n  WriteFile", "has 2 launches"),
        ("./v4.bin", "./v3.bin", "the output 'v3', which is no pointer"),
    ],
)
def test_the_host_code_of_another_kernel_is_refused(case, old, new, words):
    (case / "main.cpp").write_text(MAIN.replace(old, new))
    with pytest.raises(UsageError, match=words):
        inputs_of(case)


@pytest.mark.parametrize("name", ["v0.bin", "v2.bin"])
def test_files_that_are_numbered_otherwise_are_refused(bare, name):
    (bare / "v4.bin").rename(bare / name)
    with pytest.raises(UsageError, match=rf"v4\.bin is missing.* {name} is no pointer's file"):
        inputs_of(bare)


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("int32_t v = -0x10;", -16),
        ("int v = 010;", 8),
        ("uint64_t v = 1'000ULL;", 1000),
        ("float v = 1e-3f; /* v = 2; */", 0.001),
        ("bool v = true;", 1),
        ("int v = 1; v = atoi(argv[1]);", None),
        ("int v = 1; v *= 2;", None),
        ('int v = 1; if (char *text = getenv("N")) v = atoi(text);', None),
        ("int v = 1; v++;", None),
        ('int v = 1; scanf("%d", &v);', None),
        ("int v = 2 * 8;", None),
        ("aclFloat16 v = 1.5;", None),
    ],
)
def test_only_a_plain_number_is_taken_from_the_host_code(code, value):
    assert read_host_code(code).number("v") == value


def test_a_huge_file_is_refused_unread(bare):
    os.truncate(bare / "v1.bin", 1 << 36)
    start = time.process_time()
    with pytest.raises(UsageError, match=r"%src, has 68719476736 bytes: over the limit of 1 GiB"):
        inputs_of(bare)
    assert time.process_time() - start < 1


def test_a_launch_that_the_inputs_do_not_state_is_taken_from_the_folder_of_the_run(case, tmp_path):
    (copy := tmp_path / "copy").mkdir()
    for file in case.glob("v*.bin"):
        (copy / file.name).write_bytes(file.read_bytes())
    assert plain(inputs_of(copy, outputs=case)) == plain(inputs_of(case)) != plain(inputs_of(copy))
    inputs = inputs_of({"by": 4.0}, outputs=case)
    assert (inputs.arrays["by"], inputs.origins["row"]) == (4.0, str(case / "main.cpp"))


def test_inputs_that_a_run_may_have_replaced_are_marked(case, device):
    assert inputs_of(case, outputs=case).overwritten == {"dst"}
    (case / "build").mkdir()
    assert not inputs_of(case, outputs=device).overwritten
    (DST + 1).tofile(case / "v4.bin")
    assert inputs_of(case, outputs=device).overwritten == {"dst"}
    np.zeros(32, np.float32).tofile(case / "input_v4.bin")
    inputs = inputs_of(case, outputs=case)
    assert not inputs.overwritten
    assert not inputs.arrays["dst"].any()


def test_a_file_that_the_host_does_not_write_is_no_output_unless_it_changed(case, device):
    SRC.tofile(device / "v1.bin")
    outputs = read_outputs(MODULE, KERNEL, device, inputs_of(case))
    assert ([*outputs.buffers], "src" in outputs.not_copied) == (["dst"], True)
    (SRC + 1).tofile(device / "v1.bin")
    assert [*read_outputs(MODULE, KERNEL, device, inputs_of(case)).buffers] == ["src", "dst"]


def test_arrays_go_by_name_or_by_number(tmp_path):
    np.savez(path := tmp_path / "in.npz", v1=SRC, V2=2.5, row=1, golden_v4=DST)
    inputs = inputs_of(path)
    assert plain(inputs) == {"src": SRC.tolist(), "by": 2.5, "row": 1}
    assert read_goldens(MODULE, KERNEL, [path], inputs).buffers["dst"].read(0, 128).tobytes() == DST.tobytes()
    with pytest.raises(UsageError, match="'v1' and 'src' both stand for %src"):
        inputs_of({"v1": SRC, "src": SRC})


def test_files_go_by_place_even_if_arguments_have_such_names(bare):
    module = parse(TEXT.replace("%src", "%v4").replace("%dst", "%v1"))
    assert read_inputs(module, *module.kernels, bare).arrays["v4"].tolist() == SRC.tolist()
    assert [*read_inputs(module, *module.kernels, {"v1": DST}).arrays] == ["v1"]


def test_check_and_eval_take_a_folder(case):
    fixed = read_case(TEXT, None, Given(case, {"row": 0})).fixed
    assert (fixed["src"].read(0, 128).tobytes(), fixed["by"], fixed["row"]) == (SRC.tobytes(), 2.5, 0)
    assert ptofuzz.evaluate(TEXT, case)["dst"].tolist() == DST.tolist()


def test_check_takes_a_folder_of_several_blocks_for_a_kernel_that_never_asks(case):
    text = TEXT.replace("pto.get_block_idx", "arith.constant 0 : i64")
    assert read_case(text, None, Given(case, {})).fixed.keys() == {"src", "dst", "by", "row"}
    assert read_case(TEXT, None, Given(case, {})).fixed["launch_blocks"] == 2
