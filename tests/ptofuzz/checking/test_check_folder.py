import io
import json
import os
import pickle
import pty
import shutil
import signal
import subprocess
import sys
import zipfile
from contextlib import suppress
from xml.etree import ElementTree

import numpy as np
import pytest

import ptofuzz
from ptofuzz.checking.folders import check_files
from ptofuzz.execute import sources
from ptofuzz.execute.harness import Harness
from ptofuzz.programs import arrays
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.target import Target
from tests.labelled import CASES

CLIPS = CASES["subset-clips-at-constant-offset"].path
RUNTIME_OFFSET = CASES["subset-runtime-offset"].path
GUARDED = """func.func @k(%out: !pto.ptr<i32>, %n: i32) {
  %zero = arith.constant 0 : i32
  %at = arith.constant 0 : index
  %is_on = arith.cmpi sgt, %n, %zero : i32
  scf.if %is_on {
    %a = arith.muli %n, %n : i32
    %b = arith.addi %a, %n : i32
    pto.store_scalar %b, %out[%at] : !pto.ptr<i32>, i32
    pto.store_scalar %a, %out[%at] : !pto.ptr<i32>, i32
  }
  return
}"""


@pytest.fixture
def folder(tmp_path):
    made = tmp_path / "核 kernels"
    (made / "deep").mkdir(parents=True)
    shutil.copy(CLIPS, made / "a.pto")
    shutil.copy(CASES["subset-grows"].path, made / "b.pto")
    (made / "deep/c <&>.pto").write_text("func.func @k() {\n  pto.comm.treduce\n}")
    return made


def test_a_folder_ends_with_counts_and_writes_its_tables(cli, folder, tmp_path):
    tables = ["--tsv", "out/r.tsv", "--junit", "out/r.xml"]
    done = cli("check", folder.name, "--inject", "subset-may-grow", "--jobs", 2, *tables)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "1 OK, 1 FAIL, 1 SKIP")
    assert "100% of outputs compared, 100% of ops executed" in done.stdout.splitlines()[0]

    head, *rows = (line.split("\t") for line in (tmp_path / "out/r.tsv").read_text().splitlines())
    assert head[:4] == ["testcase", "status", "stage", "info"]
    assert [row[1] for row in rows] == ["OK", "FAIL", "SKIP"]
    assert "verifier-escape" in rows[1][3] and "pto.comm.treduce" in rows[2][3]
    cases = ElementTree.parse(tmp_path / "out/r.xml").findall("testsuite/testcase")
    assert [[child.tag for child in case] for case in cases] == [[], ["failure"], ["skipped"]]
    assert cases[2].get("name") == "核 kernels/deep/c <&>.pto"


def test_a_terminal_gets_a_bar_and_the_results_stay_clean(folder):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "ptofuzz", "check", folder, "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while part := os.read(ours, 4096):
                shown += part
        os.close(ours)
        assert [json.loads(line)["status"] for line in process.stdout] == ["OK", "OK", "SKIP"]
    assert b"0/3" in shown and b"3/3" in shown


def test_inputs_that_do_not_suit_one_file_leave_the_others(cli, tmp_path):
    (tmp_path / "other.pto").write_text(CLIPS.read_text().replace("f32", "i32"))
    np.savez(tmp_path / "in.npz", src=np.ones(480, np.float32))
    done = cli("check", "other.pto", RUNTIME_OFFSET, "--inputs", "in.npz", "--arg", "row=2", "--json")
    assert [json.loads(line)["status"] for line in done.stdout.splitlines()] == ["SKIP", "OK"]
    assert done.returncode == 2 and "other.pto: src points to i32" in done.stderr


@pytest.mark.parametrize(
    ("mishap", "reason"),
    [
        (lambda path: path.with_name("gone").read_text(), "an error in ptofuzz itself"),
        (lambda path: os.kill(os.getpid(), signal.SIGKILL), "killed"),
        (lambda path: path.unlink(missing_ok=True), "No such file"),
    ],
    ids=["bug", "death", "unreadable"],
)
def test_whatever_befalls_one_file_the_others_are_judged(folder, monkeypatch, mishap, reason):
    read_text = sources.read_text
    monkeypatch.setattr(sources, "read_text", lambda p: (p.name == "a.pto" and mishap(p)) or read_text(p))
    results = list(check_files(Harness(Target()), sources.pto_files([folder]), None, {}, jobs=1))
    assert [each.program for each in results[1:]] == ["invalid", "unsupported"]
    assert results[0].status == "SKIP" and reason in results[0].reason


def test_a_pass_that_ran_little_says_so(cli, tmp_path):
    assert (ptofuzz.check(GUARDED).executed_share, ptofuzz.check(GUARDED).warning) == (1, "")
    (tmp_path / "k.pto").write_text(GUARDED)
    done = cli("check", "k.pto", "--arg", "n=0")
    assert "33% of ops executed" in done.stdout
    assert "too few of its ops ran, and it wrote no output" in done.stdout


@pytest.mark.parametrize("text", ["module {}\n", GUARDED.replace("func.func", "func.func private")])
def test_a_file_without_a_kernel_is_skipped(text):
    result = ptofuzz.check(text)
    assert result.status == "SKIP" and "no public function" in result.reason


@pytest.mark.parametrize(
    "command", ["check a.pto --tsv b.pto", "check a.pto --inputs in --junit in", "eval in -o in"]
)
def test_an_output_never_replaces_a_kernel_or_an_input(cli, tmp_path, command):
    contents = {"a.pto": CLIPS.read_bytes(), "b.pto": CLIPS.read_bytes(), "in": GOOD}
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    done = cli(*command.split())
    assert done.returncode == 2 and "is not overwritten" in done.stderr
    assert {name: (tmp_path / name).read_bytes() for name in contents} == contents


@pytest.mark.parametrize(
    "command", [("eval", CLIPS), ("reduce", CASES["subset-grows"].path, "--inject=subset-may-grow")]
)
def test_the_folder_of_an_output_is_made(cli, tmp_path, command):
    cli(*command, "-o", "new/out")
    assert (tmp_path / "new/out").stat().st_size


def test_a_pass_that_compared_little_says_so():
    tile = "!pto.tile_buf<vec, 32x16xf32, valid=20x16>"
    text = CLIPS.read_text().replace("    %s =", f"pto.tlog ins(%t : {tile}) outs(%t : {tile})\n%s =")
    result = ptofuzz.check(text, args={"src": np.tile(np.float32([9, -1, -1, -1]), 80)})
    assert result.compared_share == 0.25 and "too few of its outputs" in result.warning


def test_a_refusal_that_policy_allows_is_no_pass(fake_ptoas):
    tile = "!pto.tile_buf<vec, 32x16xf32, valid=20x16>"
    extract = f"pto.textract ins(%t, %at, %at : {tile}, index, index) outs(%u : {tile})"
    added = f"%at = arith.constant 0 : index\n%u = pto.alloc_tile : {tile}\n{extract}\n%s ="
    strict = fake_ptoas(
        'grep -q textract "$1" && echo "error: not in vec" >&2 && exit 1; builtin_compile "$@"'
    )
    result = ptofuzz.check(CLIPS.read_text().replace("    %s =", added), ptoas=strict)
    assert (result.status, result.runs) == ("SKIP", 0) and "not in vec" in result.reason


def saved(save, *args, **named):
    file = io.BytesIO()
    save(file, *args, **named)
    return file.getvalue()


def zipped(file, name, data):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, data)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("it was unpickled",)


GOOD = saved(np.savez, src=np.ones(480, np.float32))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b"1,2,3\n", "no ZIP archive"),
        (saved(np.save, np.ones(3)), "as numpy.save writes"),
        (pickle.dumps(Trap()), "it is a pickle"),
        (saved(np.savez, src=np.array([Trap()])), "'src' holds pickled Python objects"),
        (saved(zipped, "archive/data.pkl", pickle.dumps(Trap())), "torch.save"),
        (saved(zipped, "notes.txt", "hello"), "'notes.txt' is not a NumPy array"),
        (GOOD[:500], "damaged or cut short"),
        (GOOD.replace(b"(480,), }        ", b"(480000000000,),}"), "damaged or cut short"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_wrong_npz_is_named_for_what_it_is(tmp_path, data, cause):
    (tmp_path / "in.npz").write_bytes(data)
    with pytest.raises(UsageError, match=cause):
        arrays.load_arrays(tmp_path / "in.npz")


def test_an_npz_past_the_limit_is_refused_unread(tmp_path):
    with zipfile.ZipFile(tmp_path / "in.npz", "w") as archive:
        archive.writestr("src.npy", b"")
        archive.filelist[0].file_size = arrays.MAX_ARRAY_BYTES + 1
    with pytest.raises(UsageError, match="over the limit of 1 GiB"):
        arrays.load_arrays(tmp_path / "in.npz")


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"arr_0": np.ones(3)}, "no argument 'arr_0'; the arguments are src, dst, row"),
        ({"src": 3}, "is a pointer"),
        ({"src": np.array(["a"])}, "holds <U1"),
        ({"row": np.ones(3, int)}, "is a scalar"),
        ({"row": np.zeros(1, "V2")}, "is a scalar"),
        ({"row": 1 << 70}, "over 64 bits"),
        ({"row@1": 1}, "no part of %row"),
        ({"src@first": np.ones(3, np.float32)}, "no part of %src"),
        ({"src@2": np.ones(3, np.float32)}, "needs src@size"),
        ({"src@size": 480, "src": np.ones(480, np.float32)}, "both whole and in stretches"),
        ({"src@size": np.ones(2, int)}, "one whole number"),
        ({"src@size": 4, "src@2": np.ones(3, np.float32)}, "overlap, or pass"),
    ],
)
def test_an_array_that_suits_no_argument_is_named(inputs, cause):
    with pytest.raises(UsageError, match=cause):
        ptofuzz.check(RUNTIME_OFFSET, args=inputs)
