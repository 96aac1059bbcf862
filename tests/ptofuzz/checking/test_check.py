import json
import shutil

import numpy as np
import pytest

import ptofuzz
from tests.labelled import CASES

CLIPS = CASES["subset-clips-at-constant-offset"].path
RUNTIME_OFFSET = CASES["subset-runtime-offset"].path
WIDE = "!pto.tile_buf<vec, 32x32xi8, valid=20x16>"


def kinds(result):
    return [(found.kind, found.blame) for found in result.findings]


def test_every_labelled_case_gets_its_verdict_and_no_finding(cli):
    for arch in ("a3", "a5"):
        cases = [case for case in CASES.values() if case.arch == arch]
        done = cli("check", "--json", "--arch", arch, *(case.path for case in cases))
        results = [json.loads(line) for line in done.stdout.splitlines()]
        assert [(each["file"], each["program"], each["findings"]) for each in results] == [
            (str(case.path), case.expect, []) for case in cases
        ]
        assert done.returncode == 0


@pytest.mark.parametrize(
    ("fault", "case", "kind"),
    [
        ("tstore-window-unchecked", "tstore-window-transposed", "verifier-escape"),
        ("subset-may-grow", "subset-grows", "verifier-escape"),
        ("runtime-offset-dynamic-valid", "subset-runtime-offset", "false-rejection"),
        ("constant-offset-no-clip", "subset-overstates-valid", "verifier-escape"),
        ("operands-unchecked", "add-valid-shapes-differ", "verifier-escape"),
        ("axes-not-canonicalized", "rank4-window-to-mat", "bad-cpp"),
        ("cast-mode-takes-pointer", "cast-mode-with-scale-pointer", "verifier-escape"),
    ],
)
def test_a_planted_fault_shows_and_is_blamed_on_the_compiler(fault, case, kind):
    assert kinds(ptofuzz.check(CASES[case].path, arch=CASES[case].arch, inject=fault)) == [(kind, "compiler")]


def test_a_fault_of_the_runtime_is_blamed_on_the_simulator():
    result = ptofuzz.check(CASES["store-fp-unsynced"].path, inject="scale-by-row")
    assert kinds(result) == [("divergence", "simulator")]


@pytest.mark.parametrize(
    ("script", "kind"),
    [
        ("kill -SEGV $$", "crash"),
        ("echo 'error: no' >&2; exit 1", "false-rejection"),
        ('builtin_compile "$@" && echo "not C++" >> "$3"', "bad-cpp"),
        ('builtin_compile "$@" && sed -i "/TSTORE/d" "$3"', "divergence"),
        ('builtin_compile "$@" && sed -i "s/TSTORE/__builtin_trap(); &/" "$3"', "fault"),
    ],
)
def test_an_external_compiler_is_judged(fake_ptoas, script, kind):
    assert kinds(ptofuzz.check(CLIPS, ptoas=fake_ptoas(script))) == [(kind, "compiler")]


@pytest.mark.parametrize(("name", "summary"), [("SEGV", "SIGSEGV"), ("ABRT", "SIGABRT: last words")])
def test_only_a_compiler_that_aborts_is_taken_at_its_last_words(fake_ptoas, name, summary):
    (crash,) = ptofuzz.check(CLIPS, ptoas=fake_ptoas(f"echo last words; kill -{name} $$")).findings
    assert crash.summary == summary


def test_a_compiler_that_never_answers_hangs(cli, fake_ptoas):
    done = cli("check", CLIPS, "--json", "--ptoas", fake_ptoas("sleep 600"), "--compile-timeout", "0.2")
    assert (done.returncode, json.loads(done.stdout)["findings"][0]["kind"]) == (1, "hang")


def test_refusing_another_generations_op_is_no_finding(fake_ptoas):
    august = fake_ptoas('builtin_compile --generation august "$@"')
    result = ptofuzz.check(CLIPS, ptoas=august)
    assert (result.findings, result.judged, result.reason) == ([], False, "this compiler has no pto.subset")


def test_refusing_another_generations_spelling_is_no_finding(fake_ptoas):
    april = fake_ptoas('grep -q ", gm>" "$1" && exit 1; builtin_compile "$@"')
    result = ptofuzz.check(CLIPS.read_text().replace("!pto.ptr<f32>", "!pto.ptr<f32, gm>"), ptoas=april)
    assert (result.findings, result.compared_share) == ([], 1)


def test_the_compilers_own_flags_decide_the_arch_and_the_level(fake_ptoas):
    text = CLIPS.read_text().replace("f32", "i8").replace("cols=16", "cols=32")
    text = text.replace("    %s =", f"    pto.tadd ins(%t, %t : {WIDE}, {WIDE}) outs(%t : {WIDE})\n    %s =")
    text = text.replace("sizes [16, 16]", "sizes [16, 32]")
    command = fake_ptoas('builtin_compile "$@"')
    assert ptofuzz.check(text).program == "invalid"
    on_a5 = ptofuzz.check(text, ptoas=command, ptoas_flags="--pto-arch=a5")
    assert (on_a5.program, on_a5.findings, on_a5.judged) == ("valid", [], True)
    at_level3 = ptofuzz.check(CLIPS, ptoas=f"{command} --pto-level=level3")
    assert (at_level3.findings, at_level3.reason) == ([], "at level3, tiles need an addr")


def test_a_bad_file_does_not_stop_the_others(cli, tmp_path):
    folder = tmp_path / "核 kernels"
    folder.mkdir()
    (folder / "a.pto").write_text("func.func @k() {\n  %x = oops\n}")
    (folder / "b.pto").write_text("func.func @k() {\n  pto.tunheard\n}")
    shutil.copy(CLIPS, folder / "c.pto")
    done = cli("check", folder.name, "--json")
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert [each["program"] for each in results] == ["unparsable", "unsupported", "valid"]
    assert "pto.tunheard" in results[1]["reason"]
    assert (done.returncode, done.stderr) == (2, "核 kernels/a.pto:2:8: expected an op, not 'oops'\n")
    assert [path.name for path in tmp_path.iterdir()] == [folder.name]


def test_a_given_argument_binds():
    assert [ptofuzz.check(RUNTIME_OFFSET, args={"row": row}).program for row in (9, 10)] == [
        "valid",
        "unspecified",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "absent.pto"], "absent.pto: no such file"),
        (["check", CLIPS, "--ptoas", "absent-ptoas"], "'absent-ptoas': no such executable. Pass --ptoas"),
        (["check", CLIPS, "--cxx", "absent-g++"], "absent-g++"),
        (["check", CLIPS, "--inject", "absent"], "`ptofuzz faults` lists them"),
        (["check", CLIPS, "--arg", "absent=1"], "no argument 'absent'"),
        (["check", CLIPS, RUNTIME_OFFSET, "--arg", "absent=1"], "no argument 'absent'"),
        (["check", RUNTIME_OFFSET, "--arg", "row=two"], "NAME=NUMBER"),
        (["eval", CASES["subset-grows"].path, "-o", "o.npz"], "the program is invalid"),
        (["eval", CLIPS, "--inputs", CLIPS, "-o", "o.npz"], "is not an .npz file"),
        (["run", "--time", "soon"], "such as 90, 5m"),
        (["run", "--ptoas", "false"], "no C++ for the simplest kernel"),
    ],
)
def test_a_mistake_gets_a_message_and_exit_2(cli, arguments, message):
    done = cli(*arguments)
    assert done.returncode == 2
    assert message in done.stderr


def test_eval_writes_every_argument(cli, tmp_path):
    src = np.arange(12 * 40, dtype=np.float32).reshape(12, 40)
    np.savez(tmp_path / "in.npz", src=src, dst=np.zeros((3, 40), np.float32), row=7)
    assert cli("eval", RUNTIME_OFFSET, "--inputs", "in.npz", "-o", "out.npz").returncode == 0
    with np.load(tmp_path / "out.npz") as out:
        assert sorted(out) == ["dst", "row", "src"]
        np.testing.assert_array_equal(out["dst"], src[7:10])


@pytest.mark.parametrize(
    ("src", "message"),
    [(np.zeros(480), "holds float64"), (np.zeros(5, np.float32), "src")],
    ids=["dtype", "size"],
)
def test_evaluate_refuses_an_unfit_array(src, message):
    with pytest.raises(ValueError, match=message):
        ptofuzz.evaluate(RUNTIME_OFFSET, {"src": src, "row": 0})


def test_a_huge_buffer_is_kept_as_its_stretches():
    path = CASES["offset-past-32-bits"].path
    first = ptofuzz.evaluate(path)
    assert first["src@size"] > 1 << 32 > sum(array.nbytes for array in first.values())
    again = ptofuzz.evaluate(path, {name: array for name, array in first.items() if name != "dst"})
    np.testing.assert_array_equal(again["dst"], first["dst"])


def test_compile_exits_as_ptoas_does(cli, tmp_path):
    assert cli("compile", CLIPS, "-o", "good.cpp", "--pto-arch=a5", "--enable-insert-sync").returncode == 0
    assert "TSTORE" in (tmp_path / "good.cpp").read_text()
    refused = cli("compile", CASES["add-dtypes-differ"].path, "-o", "bad.cpp")
    assert (refused.returncode, (tmp_path / "bad.cpp").exists()) == (1, False)
    assert "dtype=f32" in refused.stderr and "dtype=i32" in refused.stderr
    assert cli("compile", "--bogus").returncode == cli("compile", input="nonsense").returncode == 1


def test_doctor_names_what_is_missing(cli):
    assert cli("doctor").returncode == 0
    done = cli("doctor", "--ptoas", "absent-ptoas")
    assert done.returncode == 2
    assert "absent-ptoas" in done.stdout


def test_an_infinite_quotient_matches_where_the_error_bound_is_in_ulps_alone():
    tile = "!pto.tile_buf<vec, 32x16xf32, valid=20x16>"
    text = CLIPS.read_text().replace(
        "    %s =",
        f"%k = arith.constant 2.0 : f32\npto.tdivs ins(%t, %k : {tile}, f32) outs(%t : {tile})\n%s =",
    )
    infinities = np.array([np.inf, -np.inf] * 160, np.float32)
    result = ptofuzz.check(text, arch="a5", args={"src": infinities})
    assert (result.program, result.findings) == ("valid", [])
