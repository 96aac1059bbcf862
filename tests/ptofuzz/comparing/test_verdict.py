"""What `compare` says with no compiler. None of it builds any C++."""

import json

import numpy as np
import pytest

import ptofuzz
from ptofuzz.comparing.wording import in_words
from tests.two_outputs import (
    BEFORE,
    BY_ARGUMENT,
    INPUTS,
    KERNEL,
    RIGHT,
    A,
    B,
    line_of,
    spoilt,
    stored,
    write_folder,
)

UNWRITTEN = KERNEL.replace("pto.tload ins(%ai : !w) outs(%z : !t)", "")
IN_PLACE = KERNEL.replace("pto.tload ins(%bi", "pto.tload ins(%di")
BY_BLOCK = KERNEL.replace(
    "scf.for %i = %c0 to %n step %c1 {",
    "%block = pto.get_block_idx\n%first = arith.index_cast %block : i64 to index\n"
    "%blocks = pto.get_block_num\n%step = arith.index_cast %blocks : i64 to index\n"
    "scf.for %i = %first to %n step %step {",
)


def without(arrays, *names):
    return {name: array for name, array in arrays.items() if name not in names}


def test_a_right_result_is_legal_and_leaves_nothing_unchecked():
    found = ptofuzz.compare(KERNEL, INPUTS, RIGHT)
    assert (found.legal, found.blame, found.op, found.unchecked, found.warning) == (True, None, None, [], "")
    assert [(each.argument, each.compared, each.wrong) for each in found.outputs] == [
        ("diff", 24, 0),
        ("exp", 24, 0),
    ]


def test_one_bit_is_too_much_for_an_exact_output_and_within_the_bounds_of_another():
    def flipped(name):
        return ptofuzz.compare(KERNEL, INPUTS, spoilt(name, 11, np.nextafter(RIGHT[name][11], 99)))

    assert flipped("exp").legal
    found = flipped("diff")
    (element,) = found.outputs[0].elements
    assert (found.legal, found.blame, found.outputs[0].first) == (False, None, 11)
    assert (element.row, element.column, element.bounds) == (1, 3, None)
    assert found.outputs[0].heat_map.cells == ["oooooooo", "ooo4oooo", "oooooooo", "........"]
    assert found.op.line == line_of("pto.tstore ins(%d")


def test_a_value_beyond_its_bounds_is_shown_with_them():
    (element,) = (
        ptofuzz.compare(KERNEL, INPUTS, spoilt("exp", 2, RIGHT["exp"][2] * 1.001)).outputs[1].elements
    )
    low, high = map(float, element.bounds)
    assert low <= RIGHT["exp"][2] <= high < RIGHT["exp"][2] * 1.001


@pytest.mark.parametrize(("name", "index"), [("diff", 30), ("a", 5)])
def test_what_the_kernel_never_writes_must_be_kept(name, index):
    outputs = {key: array.copy() for key, array in (RIGHT | {"a": A}).items()}
    outputs[name][index] = 0
    found = ptofuzz.compare(KERNEL, INPUTS, outputs)
    assert [(each.argument, each.stray, each.first) for each in found.outputs if each.wrong] == [
        (name, 1, index)
    ]


@pytest.mark.parametrize(
    ("kernel", "inputs", "outputs", "message"),
    [
        (KERNEL, without(INPUTS, "b"), RIGHT, "no array 'b'"),
        (KERNEL, without(INPUTS, "n"), RIGHT, "--arg n="),
        (KERNEL, INPUTS, without(RIGHT, "exp"), "no array 'exp'.*--skip exp"),
        (KERNEL, INPUTS | {"a": A[:8]}, RIGHT, "%a, has 32 bytes.* needs 96"),
        (IN_PLACE, without(INPUTS, "diff"), RIGHT, "no array 'diff'"),
        (BY_BLOCK, INPUTS, RIGHT, "launch_blocks=N"),
        (BY_BLOCK, INPUTS | {"get_block_idx": 0}, RIGHT, "launch_blocks=N"),
    ],
    ids=["input", "scalar", "output", "short", "in place", "blocks", "count of blocks"],
)
def test_nothing_that_matters_is_made_up(kernel, inputs, outputs, message):
    with pytest.raises(ValueError, match=message):
        ptofuzz.compare(kernel, inputs, outputs)


def test_what_was_not_checked_is_said():
    found = ptofuzz.compare(KERNEL, without(INPUTS, "diff"), spoilt("diff", 30) | {"exp": BEFORE}, skip="v4")
    assert found.legal and "not all" in found.warning
    assert ["%exp" in found.unchecked[0], "8 elements of %diff" in found.unchecked[1]] == [True, True]


def test_a_missing_output_does_not_hide_a_wrong_one():
    assert ptofuzz.compare(KERNEL, INPUTS, without(spoilt("diff", 0), "exp")).legal is False


def test_more_blocks_than_the_fuzzer_launches():
    assert ptofuzz.compare(BY_BLOCK, INPUTS, RIGHT, args={"launch_blocks": 24}).legal
    one_of_two = {"get_block_idx": 0, "get_block_num": 2}
    assert ptofuzz.compare(BY_BLOCK, INPUTS, RIGHT, args=one_of_two).outputs[0].stray == 8


def test_blocks_that_get_their_number_as_an_argument():
    found = ptofuzz.compare(BY_ARGUMENT, INPUTS, RIGHT, args={"launch_blocks": 2})
    assert (found.legal, found.outputs[0].compared, found.unchecked) == (True, 24, [])
    assert (
        ptofuzz.evaluate(BY_ARGUMENT, INPUTS | {"launch_blocks": 2})["diff"].tolist()
        == RIGHT["diff"].tolist()
    )
    found = ptofuzz.compare(BY_ARGUMENT, INPUTS, RIGHT, args={"v6": 0, "v7": 2})
    assert found.outputs[0].stray == 8 and "Only one block's work" in found.unchecked[0]
    with pytest.raises(ValueError, match="launch_blocks=N for all the blocks"):
        ptofuzz.compare(BY_ARGUMENT, INPUTS, RIGHT)


@pytest.mark.parametrize("kept_in", ["arrays", "the same folder"])
def test_an_output_that_the_folder_does_not_list_is_judged_if_it_has_changed(tmp_path, kept_in):
    folder = write_folder(tmp_path, INPUTS | spoilt("exp", 9))
    (write_folder(folder, INPUTS, "input_") / "outputs.txt").write_text("v3\n")
    found = ptofuzz.compare(KERNEL, INPUTS if kept_in == "arrays" else folder, folder, args={"n": 3})
    assert (found.legal, found.outputs[1].first) == (False, 9)


def test_a_folder_in_which_no_board_has_run_is_said_to_be_one(tmp_path):
    (write_folder(write_folder(tmp_path, INPUTS), INPUTS, "input_") / "outputs.txt").write_text("v3\nv4\n")
    found = ptofuzz.compare(KERNEL, tmp_path, tmp_path, args={"n": 3})
    assert found.legal is False and "%diff equals its input: the board has not run" in found.unchecked[0]


@pytest.mark.parametrize(("name", "file"), [("a", "in/v1"), ("diff", "out/v3")])
def test_float64_is_refused_where_only_the_launch_shows_a_buffers_length(tmp_path, name, file):
    kernel = KERNEL.replace("<4x8xf32>", "<?x8xf32>").replace("shape = [%c4", "shape = [%n")
    arrays = {"a": A, "b": B, "diff": A - B, "exp": np.exp(A)}
    arrays[name] = arrays[name].astype(np.float64)
    inputs = write_folder(tmp_path / "in", without(arrays, *RIGHT))
    outputs = write_folder(tmp_path / "out", without(arrays, "a", "b"))
    with pytest.raises(ValueError, match=rf"{file}.bin, for %{name}, has 256 bytes.* 128 bytes.* as float64"):
        ptofuzz.compare(kernel, inputs, outputs, args={"n": 4})


@pytest.mark.parametrize("is_sized_at_run_time", [False, True])
def test_a_tmp_that_may_be_too_small_is_a_doubt_beside_the_verdict(is_sized_at_run_time):
    kernel = KERNEL.replace('"a5"', '"a3"').replace(
        "pto.tsub ins(%x, %y : !t, !t)",
        "%tmp = pto.alloc_tile : !pto.tile_buf<vec, 1x32xui8>\n"
        "pto.tprelu ins(%x, %y, %tmp : !t, !t, !pto.tile_buf<vec, 1x32xui8>)",
    )
    if is_sized_at_run_time:
        kernel = kernel.replace("%tmp = pto.alloc_tile", "%tmp = pto.alloc_tile valid_row = %c1")
        kernel = kernel.replace("1x32xui8", "1x32xui8, valid=?x32")
    right = RIGHT | {"diff": stored(np.where(A > 0, A, A * B))}
    found = ptofuzz.compare(kernel, INPUTS, right)
    assert (found.legal, found.blame) == (True, None) and "the rule tmp-form" in found.unchecked[0]
    found = ptofuzz.compare(kernel, INPUTS, RIGHT)
    assert (found.legal, found.blame, found.op.name) == (False, None, "pto.tprelu")


def test_one_folder_serves_for_both_unless_a_lost_input_matters(tmp_path):
    folder = write_folder(tmp_path, INPUTS | RIGHT)
    found = ptofuzz.compare(KERNEL, folder, folder, args={"n": 3})
    assert found.legal and "may have been overwritten" in found.unchecked[0]
    with pytest.raises(ValueError, match="%diff held before the launch"):
        ptofuzz.compare(IN_PLACE, folder, folder, args={"n": 3})
    np.savez(both := tmp_path / "both.npz", **INPUTS | RIGHT)
    with pytest.raises(ValueError, match="%diff held before the launch"):
        ptofuzz.compare(IN_PLACE, both, both)


def test_undefined_outputs_are_the_kernels_fault_unless_the_golden_agrees():
    found = ptofuzz.compare(UNWRITTEN, INPUTS, spoilt("exp", 1) | {"golden_exp": RIGHT["exp"]})
    assert (found.legal, found.blame, found.op.name) == (True, "kernel", "pto.texp")
    assert found.outputs[1].undefined == 24 and "0% of %exp" in found.warning
    assert "golden differs in 1 of them" in found.reason
    assert ptofuzz.compare(UNWRITTEN, INPUTS, RIGHT).blame == "kernel"
    assert ptofuzz.compare(UNWRITTEN, INPUTS, RIGHT | {"golden_exp": RIGHT["exp"]}).blame is None
    assert ptofuzz.compare(UNWRITTEN, INPUTS, spoilt("diff", 1)).blame is None


@pytest.mark.parametrize(
    ("kernel", "n", "blame", "op"),
    [
        (UNWRITTEN.replace("pto.tload ins(%bi : !w) outs(%y : !t)", ""), 3, "kernel", "pto.tsub"),
        (KERNEL.replace("1x8xf32>\n!v", "1x8xf16>\n!v"), 3, "kernel", "pto.alloc_tile"),
        (KERNEL, 5, "kernel", "pto.tload"),
    ],
    ids=["all undefined", "invalid", "out of bounds"],
)
def test_a_launch_without_a_result_is_never_legal(kernel, n, blame, op):
    found = ptofuzz.compare(kernel, INPUTS | {"n": n}, RIGHT)
    assert (found.legal, found.blame, found.op.name) == (None, blame, op)


def test_a_launch_that_writes_nothing_shows_nothing():
    assert ptofuzz.compare(KERNEL, INPUTS | {"n": 0}, {"diff": BEFORE}).legal is None


def test_the_golden_is_judged_apart_from_the_device(tmp_path):
    inputs, outputs = write_folder(tmp_path / "in", INPUTS), write_folder(tmp_path / "out", RIGHT)
    write_folder(inputs, {"diff": stored(B - A)}, "golden_")
    found = ptofuzz.compare(KERNEL, inputs, outputs, args={"n": 3})
    assert (found.legal, found.golden.legal, found.golden.differing) == (True, False, 24)
    assert "the device is right, and the golden script is wrong" in in_words(found)
    write_folder(inputs, {"diff": A[:5]}, "golden_")
    found = ptofuzz.compare(KERNEL, inputs, outputs, args={"n": 3})
    assert (found.legal, found.golden) == (True, None) and "has 20 bytes" in found.unchecked[0]


def test_the_command_prints_json_and_exits_by_the_devices_outputs(cli, tmp_path):
    (tmp_path / "k.pto").write_text(KERNEL)
    write_folder(tmp_path / "in", INPUTS)
    write_folder(tmp_path / "out", spoilt("exp", 9, np.nan))
    done = cli("compare", "k.pto", "--inputs", "in", "--outputs", "out", "--arg", "n=3", "--json")
    found = json.loads(done.stdout, parse_constant=pytest.fail)
    assert (done.returncode, found["legal"], found["blame"], found["golden"]) == (1, False, None, None)
    assert found["op"] == {"name": "pto.tstore", "line": line_of("pto.tstore ins(%e")}
    assert [(each["wrong"], each["first"]) for each in found["outputs"]] == [(0, None), (1, 9)]
