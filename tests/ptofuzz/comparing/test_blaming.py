"""Whose fault it is, on the builtin compiler's C++ as a faulty compiler or a hand would leave it."""

import re
import shlex
import subprocess
from dataclasses import replace

import pytest

import ptofuzz
from compiler.builtin import BuiltinCompiler
from ptofuzz.comparing.wording import in_words
from ptoir.parser import parse
from tests.two_outputs import BY_ARGUMENT, INPUTS, KERNEL, RIGHT, A, B, line_of, spoilt, stored

SWAP = r"TSUB\((\w+), (\w+), (\w+)\)", r"TSUB(\1, \3, \2)"
SWAPPED = RIGHT | {"diff": stored(B - A)}
BARRIER = "pto.barrier #pto.pipe<PIPE_ALL>"
FLAG = "[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]"
ORDERED = re.sub(
    r"(pto\.t(?:sub|exp) .*)", rf"pto.set_flag{FLAG}\npto.wait_flag{FLAG}\n\1\n{BARRIER}", KERNEL
)
ORDERED = re.sub(r"(pto\.tstore .*)", rf"\1\n{BARRIER}", ORDERED)
"""With flags of its own, which suffice."""
RACY = ORDERED.replace(f"pto.set_flag{FLAG}\npto.wait_flag{FLAG}\npto.texp", "pto.texp")
NO_WAIT = r"(?:\s*\w+_flag\(PIPE_MTE2, PIPE_V.*)+(?=\s*TSUB)", ""


@pytest.fixture
def compared(tmp_path, monkeypatch):
    monkeypatch.setenv("PTOFUZZ_DEBUG", "1")

    def compare(outputs, *edits, kernel=KERNEL, **args):
        cpp = BuiltinCompiler().compile(parse(kernel), insert_sync=FLAG not in kernel).cpp
        for pattern, replacement in edits:
            cpp, count = re.subn(pattern, replacement, cpp)
            assert count
        (tmp_path / "k.cpp").write_text(cpp)
        found = ptofuzz.compare(kernel, INPUTS, outputs, args=args, cpp=tmp_path / "k.cpp")
        assert all(op.cpp in cpp.split("\n")[op.cpp_line - 1] for op in found.ops if op.cpp_line)
        return found

    return compare


def test_cpp_that_gives_the_devices_bytes_is_at_fault(compared):
    found = compared(SWAPPED, SWAP)
    assert (found.blame, found.reproduced, found.op.line) == ("compiler", True, line_of("pto.tsub"))
    assert found.op.cpp.startswith("TSUB") and "very bytes" in in_words(found)


def test_on_the_shim_too_each_block_gets_its_number_as_an_argument(compared):
    found = compared(SWAPPED, SWAP, kernel=BY_ARGUMENT, launch_blocks=2)
    assert (found.blame, found.reproduced, found.op.name, found.notes) == ("compiler", True, "pto.tsub", [])


def test_of_two_bugs_the_one_behind_the_wrong_elements_is_named(compared):
    found = compared(spoilt("exp", 9), SWAP, ("TEXP", "TABS"))
    assert (found.blame, found.reproduced, found.op.name) == ("compiler", False, "pto.texp")
    assert "Is this the C++ that the device ran?" in found.notes[0]


def test_a_bug_that_spares_the_wrong_elements_is_only_mentioned(compared):
    found = compared(spoilt("exp", 9), SWAP)
    assert (found.blame, found.op.line) == ("neither", line_of("pto.tstore ins(%e"))
    assert found.op.cpp.startswith("TSTORE") and "%diff: 24 wrong" in found.notes[0]


def test_a_trap_is_the_compilers(compared):
    found = compared(spoilt("exp", 9), (r"(= v4 \+ .*);", r"\1 + 4096;"))
    assert (found.blame, found.reproduced, found.op.line) == ("compiler", None, line_of("pto.tstore ins(%e"))
    assert "A device may run on" in found.unchecked[0]


def test_a_call_that_writes_another_ops_tile_is_named_and_not_its_reader(compared):
    found = compared(spoilt("diff", 9), (r"TSUB\(\w+, (\w+)", r"TSUB(\1, \1"))
    assert [op.name for op in found.ops] == ["pto.tsub", "pto.tstore"]


def test_a_loop_that_ends_early_is_named(compared):
    found = compared(spoilt("diff", 20, 7), (r"(for .* < \w+)", r"\1 - 1"))
    assert (found.blame, found.reproduced, found.op.name) == ("compiler", True, "scf.for")


@pytest.mark.parametrize(("index", "blame"), [(9, "compiler"), (1, "neither")])
def test_a_race_takes_the_blame_only_for_the_trip_that_has_it(compared, index, blame):
    edit = r"(set_flag.*)\s*(wait_flag.*)(?=\s*TSUB)", r"static int trip; if (trip++ % 3 != 1) { \1 \2 }"
    found = compared(spoilt("diff", index), edit, kernel=ORDERED)
    assert found.blame == blame
    if blame == "compiler":
        assert [op.name for op in found.ops] == ["pto.tsub", "pto.tload"]
    else:
        assert "does not reach the wrong elements" in found.notes[0]


@pytest.mark.parametrize(
    ("name", "blame", "op"), [("exp", "kernel", "pto.texp"), ("diff", "compiler", "pto.tsub")]
)
def test_the_kernels_race_and_the_compilers_are_told_apart(compared, name, blame, op):
    found = compared(spoilt(name, 9), NO_WAIT, kernel=RACY)
    assert (found.blame, found.op.name) == (blame, op)


def test_a_later_reader_that_leads_nowhere_does_not_hide_a_race(compared):
    kernel = KERNEL.replace(
        "pto.tstore ins(%d", "pto.tadd ins(%x, %y : !t, !t) outs(%e : !t)\npto.tstore ins(%d"
    )
    found = compared(spoilt("diff", 1), (r"\w+_flag\(PIPE_V, PIPE_MTE2.*", ""), kernel=kernel)
    assert (found.blame, [op.name for op in found.ops]) == ("compiler", ["pto.tload", "pto.tsub"])


def test_a_number_read_from_a_tile_carries_a_race(compared):
    kernel = KERNEL.replace(
        "pto.texp ins(%z : !t)",
        "%s = pto.tgetval ins(%z, %c0 : !t, index) outs : f32\npto.tadds ins(%x, %s : !t, f32)",
    )
    outputs = RIGHT | {"exp": stored(A)}
    found = compared(outputs, (r"\w+_flag\(PIPE_MTE2, PIPE_S.*", ""), kernel=kernel)
    assert (found.blame, found.op.name) == ("compiler", "pto.tgetval")


def test_the_kernels_own_race_needs_no_compiler():
    found = ptofuzz.compare(RACY, INPUTS, spoilt("exp", 9))
    assert (found.blame, found.op.line, found.op.cpp_line) == ("kernel", line_of("pto.texp", RACY), None)
    lucky = ptofuzz.compare(RACY, INPUTS, RIGHT)
    assert (lucky.legal, lucky.blame) == (True, None) and lucky.notes[0].startswith("The kernel has a flaw")


def test_the_kernels_own_deadlock_needs_no_compiler():
    stuck = ORDERED.replace(
        f"pto.set_flag{FLAG}\npto.wait_flag{FLAG}\npto.texp", f"pto.wait_flag{FLAG}\npto.texp"
    )
    found = ptofuzz.compare(stuck, INPUTS, spoilt("exp", 9))
    assert found.blame == "kernel" and "deadlock" in found.reason and found.op.name == "pto.wait_flag"


def test_a_fault_of_the_shim_is_not_put_down_to_the_compiler(monkeypatch, compared):
    """Both compilers' C++ goes wrong alike if it is the model that errs."""
    right = BuiltinCompiler.compile

    def swapped(*args, **options):
        compilation = right(*args, **options)
        return replace(compilation, cpp=re.sub(*SWAP, compilation.cpp))

    monkeypatch.setattr(BuiltinCompiler, "compile", swapped)
    found = compared(SWAPPED)
    assert (found.blame, found.reproduced) == ("neither", True) and "our model is in doubt" in found.reason


def test_cpp_that_cannot_run_clears_nobody(compared):
    found = compared(spoilt("exp", 9), (r"TEXP\((\w+), \w+", r"TIMG2COL(\1, \1"))
    assert (found.legal, found.blame) == (False, None) and "could not be run" in found.unchecked[0]


def test_a_wrong_number_is_found_by_the_names_that_ptoas_leaves(ptoas_060, tmp_path):
    kernel = KERNEL.replace("%ai = ", "%next = arith.addi %i, %c1 : index\n%ai = ").replace(
        "s, offsets = [%i", "s, offsets = [%next"
    )
    (tmp_path / "k.pto").write_text(kernel)
    cpp = subprocess.check_output(
        [*shlex.split(ptoas_060), "--pto-arch=a5", "--enable-insert-sync", tmp_path / "k.pto"], text=True
    )
    (tmp_path / "k.cpp").write_text(re.sub(r"(// pto: %next\s*;\s*.*) \+ ", r"\1 * ", cpp))
    found = ptofuzz.compare(kernel, INPUTS, RIGHT, skip="exp", cpp=tmp_path / "k.cpp")
    assert (found.blame, found.reproduced, found.op.name) == ("compiler", True, "arith.addi")


def test_a_real_ptoas_is_cleared_of_an_output_changed_by_hand(ptoas_060):
    found = ptofuzz.compare(KERNEL, INPUTS, spoilt("diff", 9), ptoas=ptoas_060)
    assert (found.blame, found.op.name, found.notes) == ("neither", "pto.tstore", [])


def test_what_a_ptoas_got_beyond_the_users_file_and_flags_is_said(ptoas_060):
    kernel = RACY.replace('"a5"', '"a3"')
    found = ptofuzz.compare(
        kernel, INPUTS, spoilt("exp", 9), ptoas=ptoas_060, ptoas_flags="--pto-level=level2"
    )
    assert (found.blame, found.op.line) == ("kernel", line_of("pto.texp", RACY))
    assert "refuses the file as it is" in found.unchecked[0] and "added --pto-arch=a3" in found.unchecked[1]
