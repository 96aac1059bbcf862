"""A compiler that is slow, floods, cannot start, is rebuilt, or has flags within its command."""

import json
import os
import shlex
import subprocess
import sys

import pytest

import ptofuzz
from compiler.results import ToolError
from compiler.runner.cxx import run_and_listen
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.pool.remote import Briefing
from ptofuzz.targets.compiler import Job
from ptofuzz.targets.ptoas import process
from ptofuzz.targets.ptoas.command import Command, words_within
from ptofuzz.targets.ptoas.compiler import Ptoas
from ptofuzz.targets.simple_kernel import simple_kernel
from ptofuzz.targets.target import Target
from ptoir.generations import AUGUST
from tests.labelled import CASES

INVALID, VALID = CASES["add-dtypes-differ"].path, CASES["subset-runtime-offset"].path
WRITES = 'test "$1" = --version || echo "// $BUILD" > "$3"'


def compiled(command, seconds=10.0, **options):
    return Command(shlex.split(command), time_limit=seconds).compile("", **options)


@pytest.mark.parametrize("path", [INVALID, VALID], ids=["invalid", "valid"])
@pytest.mark.parametrize(
    "script",
    [
        f"{shlex.quote(sys.executable)} -c 'from ptoas_absent import _core'",
        "echo 'this archive requires CPython 3.10' >&2; exit 1",
        "kill -ILL $$",
        "echo 'Fatal Python error: no encodings' >&2; kill -ABRT $$",
        'echo "ptoas: error: cannot open /tmp/x$$" >&2; exit 2',
        'test "$1" = --version || { echo "ImportError: libpto.so" >&2; exit 1; }',
    ],
)
def test_a_compiler_that_cannot_start_is_a_tool_error(fake_ptoas, script, path):
    with pytest.raises(ToolError, match="did not start compiling"):
        ptofuzz.check(path, ptoas=fake_ptoas(script))


def test_a_run_stores_nothing_of_a_compiler_that_cannot_start(cli, fake_ptoas, tmp_path):
    done = cli("run", "--programs", 2, "--ptoas", fake_ptoas(f"{sys.executable} -c 'import ptoas_absent'"))
    assert done.returncode == 2 and "ptoas_absent" in done.stderr
    assert not list(tmp_path.glob("crashes/*"))


def test_a_traceback_on_an_input_is_still_a_crash(fake_ptoas):
    script = f"""test "$1" = --version || {shlex.quote(sys.executable)} -c 'raise KeyError'"""
    assert compiled(fake_ptoas(script)).status == "crashed"


def test_refusing_an_invalid_program_is_no_pass_for_a_compiler_that_refuses_all(fake_ptoas):
    assert ptofuzz.check(INVALID, ptoas=fake_ptoas("echo 'error: no' >&2; exit 1")).status == "SKIP"


def test_a_slow_compiler_gets_a_much_longer_limit_before_it_hangs(fake_ptoas):
    slow = fake_ptoas(f'test "$1" = --version || sleep 0.8; {WRITES}')
    assert compiled(slow, 0.3, is_patient=False).status == "hung"
    assert compiled(slow, 0.3).status == "accepted"


def test_waiting_for_a_core_does_not_count(fake_ptoas, monkeypatch):
    monkeypatch.setattr(process, "_activity", lambda pid: (0.0, True))
    assert process.run_limited(["sleep", "0.5"], 0.05).status == 0


def test_computing_for_ever_is_a_hang():
    assert process.run_limited(["sh", "-c", "sh -c 'while :; do :; done'; :"], 0.1).status is None


@pytest.mark.parametrize("flood", ["yes", "yes >&2", 'yes > "$3"', "head -c 2000000 /dev/zero"])
def test_output_is_capped(fake_ptoas, monkeypatch, flood):
    monkeypatch.setattr(process, "MOST_OUTPUT_BYTES", 1 << 20)
    ended = compiled(fake_ptoas(f'test "$1" = --version || {flood}'), 600)
    assert (ended.status, ended.diagnostic) == ("hung", "no answer within 1 MiB of output")


def test_the_diagnostics_of_a_build_or_a_launch_are_capped():
    status, said = run_and_listen(["sh", "-c", "yes >&2"])
    assert status and len(said) == 16 << 20


@pytest.fixture(params=["python module", "native module", "binary behind a wrapper"])
def launcher(request, tmp_path):
    """A command whose script and version never change, and a function that rebuilds what is behind it."""
    script, behind = tmp_path / "tools/ptoas", tmp_path / "python"
    script.parent.mkdir()
    behind.mkdir()
    python = f"#!{sys.executable} -B\nimport ctypes, sys\nroot = {str(tmp_path)!r} + '/py' + 'thon'\n"
    compiles = "sys.argv[1] == '--version' or open(sys.argv[3], 'w').write('//')\n"
    script.write_text(
        {
            "python module": f"{python}sys.path.append(root)\nimport core\n{compiles}",
            "native module": f"{python}ctypes.CDLL(root + '/co' + 're')\n{compiles}",
            "binary behind a wrapper": '#!/bin/sh\nname=core; exec "${0%/*}/../python/$name" "$@"\n',
        }[request.param]
    )
    script.chmod(0o755)

    def rebuild(number):
        if request.param == "python module":
            (behind / "core.py").write_text(f"BUILD = {number}\n")
            return
        shared = ["-shared"] * (request.param == "native module")
        source = f"int build = {number}; int main() {{}}"
        subprocess.run(
            ["g++", *shared, "-xc++", "-", "-o", behind / "core"], input=source.encode(), check=True
        )

    rebuild(1)
    return str(script), rebuild


def test_a_rebuilt_compiler_has_another_identity_and_ends_the_run_that_had_the_old(launcher):
    command, rebuild = launcher
    before = Command([command])
    identity = before.identity
    rebuild(1)
    assert before.compile("").status == "accepted" and Command([command]).identity == identity
    rebuild(2)
    assert Command([command]).identity != identity
    with pytest.raises(ToolError, match="rebuilt or replaced"):
        before.compile("")


def test_a_dask_worker_with_another_build_is_refused(fake_ptoas):
    command = tuple(shlex.split(fake_ptoas('builtin_compile "$@"')))
    briefing = Briefing.of(Harness(Target(command)))
    fake_ptoas('builtin_compile "$@" # rebuilt')
    with pytest.raises(ToolError, match="but the run has"):
        briefing.harness()


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("ptoas --enable-op-fusion --pto-level level3", "--enable-op-fusion --pto-level level3"),
        ("env -i A=1 build/ptoas --fuse", "--fuse"),
        ("docker run --rm -v /a:/a image ptoas -fuse", "-fuse"),
        ("python -m ptofuzz compile --generation august", "--generation august"),
        ("nice -n 5 ptoas", ""),
        ("ptoas --fuse --tree-dir /tmp/ptoas-ir --mode sort", "--fuse --tree-dir /tmp/ptoas-ir --mode sort"),
    ],
)
def test_the_compilers_flags_are_told_from_a_wrappers(command, flags):
    assert words_within(shlex.split(command)) == shlex.split(flags)


def test_flags_within_the_command_are_in_the_run_line_and_the_issue(cli, tmp_path):
    command = f"{sys.executable} -m ptofuzz compile --disable-infer-layout --inject operands-unchecked"
    done = cli("reduce", INVALID, "--ptoas", command, "--crashes", "crashes", "--time", 30, "--json")
    assert "--disable-infer-layout" in json.loads(done.stdout)["repro"].splitlines()[0]
    draft = cli("file", "--repo", "a/b", "--include-flaky", "--json", env=os.environ | {"GITHUB_TOKEN": ""})
    assert "ptoas --disable-infer-layout" in draft.stdout


def test_a_bug_in_subview_does_not_pass_for_the_older_generation(fake_ptoas):
    broken = (
        'grep -qs pto.subview -- "$1" && echo "error: no" && exit 1; builtin_compile --generation august "$@"'
    )
    harness = Harness(Target(tuple(shlex.split(fake_ptoas(broken)))))
    (trial,) = harness.run([Case(simple_kernel(sub_tile="pto.subview"))], build=False)
    assert (harness.capabilities.syntax, trial.finding.kind) == (AUGUST, "false-rejection")


def test_a_launchers_noise_is_not_the_version(fake_ptoas):
    noisy = fake_ptoas("echo 'warning: bad locale for ptoas' >&2; echo hello; echo 'ptoas 0.60'")
    assert Command(shlex.split(noisy)).version == "ptoas 0.60"


def test_refusing_to_insert_sync_excuses_no_race():
    ptoas = Ptoas(["true"])
    ptoas.unknown_options.add("insert-sync")
    assert ptoas.inserts_sync(Job(simple_kernel()))
