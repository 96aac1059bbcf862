import os
import shlex
import sys

import pytest

from ptofuzz.targets.compiler import Job
from ptofuzz.targets.edges import NoLines, numbers
from ptofuzz.targets.ptoas.compiler import Ptoas
from ptofuzz.targets.ptoas.instrumented.profiles import profiles_in, read_edges, redirection
from ptofuzz.targets.ptoas.process import run_limited
from ptofuzz.targets.simple_kernel import simple_kernel
from tests.instrumented import BUILDS, WORDS, build, line_of


@pytest.fixture(scope="module", params=BUILDS)
def program(request, tmp_path_factory):
    return build(tmp_path_factory.mktemp("build"), *BUILDS[request.param])


def behind_a_wrapper(program):
    return Ptoas(["sh", "-c", f'{shlex.quote(str(program))} "$0"'])


def edges_of(ptoas, *texts, known=()):
    ptoas.command.compile("// The first call shows that it is instrumented.")
    with ptoas.recording(numbers(known)) as recording:
        return [ptoas.command.compile(text).edges for text in texts], recording.counts


def test_a_call_names_the_edges_that_are_not_known(program):
    ptoas = behind_a_wrapper(program)
    (plain,), _ = edges_of(ptoas, "")
    (again, neg, exp, both), counts = edges_of(
        ptoas, "", "pto.tneg", "pto.texp", "pto.texp pto.tneg", known=plain
    )
    assert len(ptoas.profiles) == 2 and not again
    assert neg and exp and neg.isdisjoint(exp) and both == neg | exp
    calls = dict(zip(counts.edges.tolist(), counts.calls.tolist(), strict=True))
    assert {calls[edge] for edge in both} == {2} and max(calls.values()) == 4


def test_the_edges_of_a_librarys_function_are_told_by_its_name(program):
    ptoas = behind_a_wrapper(program)
    (plain,), _ = edges_of(ptoas, "")
    (three_letters, own), _ = edges_of(ptoas, "abc", " ".join(WORDS), known=plain)
    plumbing = set(ptoas.plumbing_edges().tolist())
    assert three_letters and three_letters <= plumbing and len(plumbing) <= 3
    assert len(own) >= len(WORDS) and own.isdisjoint(plumbing)


def test_lines_are_those_of_all_calls_together(program):
    ptoas = behind_a_wrapper(program)
    library, main = ptoas.lines(edges_of(ptoas, "pto.tneg", "scf.for", "scf.for bf16")[1])
    unmet = [line_of(word) for word in WORDS if word not in ("pto.tneg", "scf.for", "bf16")]
    assert (library.file, library.never_reached) == ("lib/look.c", tuple((line, line) for line in unmet))
    assert library.lines - library.reached == len(unmet)
    assert (main.file, main.never_reached) == ("main.c", ()) and main.reached > 0


def test_no_call_leaves_a_file(program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    before, ptoas = set(program.parent.rglob("*")), behind_a_wrapper(program)
    logs = [run_limited([str(program), "--version"], 10).log, ptoas.command.compile("").log]
    assert ptoas.version and ptoas.build and ptoas.lines(edges_of(ptoas, "")[1]) and logs == ["", ""]
    assert not ptoas.command.compile("").edges
    assert set(program.parent.rglob("*")) == before and not list(tmp_path.iterdir())


def test_a_library_that_a_launcher_loads_only_for_an_input_is_seen(program):
    loading = f"ctypes.CDLL('{program.parent}/lib/liblook.so').look(sys.argv[1].encode())"
    ptoas = Ptoas([sys.executable, "-SE", "-c", f"import ctypes, sys; sys.argv[2:] and {loading}"])
    (library,) = ptoas.lines(edges_of(ptoas, " ".join(WORDS[1:]))[1])
    assert library.never_reached == ((line_of(WORDS[0]),) * 2,)


def test_a_missing_tool_and_one_of_another_version_get_a_sentence(program, tmp_path, monkeypatch):
    ptoas = Ptoas([str(program)])
    counts = edges_of(ptoas, "")[1]
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(NoLines, match=r"^Put .* that built the compiler on the PATH: there is no \S+\.$"):
        ptoas.lines(counts)
    for tool in ("gcov", "llvm-cov", "llvm-profdata"):
        (tmp_path / tool).write_text("#!/bin/sh\necho /some/file: version mismatch >&2; exit 1")
        (tmp_path / tool).chmod(0o755)
    with pytest.raises(NoLines, match=r"on the PATH: \S+ says 'file: version mismatch'\.$"):
        ptoas.lines(counts)


def test_files_that_are_cut_off_give_no_false_edge(program, tmp_path):
    run_limited([str(program), __file__], 10, environment=redirection(tmp_path, is_read=True))
    whole = set(read_edges(tmp_path)[0].tolist())
    for path in profiles_in(tmp_path).values():
        content = path.read_bytes()
        for size in range(0, len(content), 12):
            path.write_bytes(content[:size])
            assert set(read_edges(tmp_path)[0].tolist()) <= whole
        path.unlink()
    assert whole


def test_only_the_first_recorded_call_of_a_text_is_held_to_one_core(program):
    ptoas, cores = Ptoas(["sh", "-c", f'{program} "$0"; nproc > "$2"']), os.sched_getaffinity(0)
    before = ptoas.command.compile("")
    with ptoas.recording() as recording:
        first, again = ptoas.command.compile(""), ptoas.command.compile("")
    assert (first.cpp, again.cpp, recording.counts.calls.max()) == ("1\n", before.cpp, 1)
    assert os.sched_getaffinity(0) == cores


def test_an_ordinary_compiler_has_no_edges():
    ptoas = Ptoas(["true"])
    (edges,), counts = edges_of(ptoas, "pto.tneg")
    assert not (edges or counts.edges.size or ptoas.profiles)


def test_one_kernel_reaches_a_part_of_upstreams_emitter(ptoas_060):
    ptoas = Ptoas(shlex.split(ptoas_060))
    ptoas.compile(Job(simple_kernel()))
    with ptoas.recording() as recording:
        ptoas.compile(Job(simple_kernel()))
    if not ptoas.profiles:
        pytest.skip("needs an instrumented ptoas")
    emitter = next(each for each in ptoas.lines(recording.counts) if each.file.endswith("PTOToEmitC.cpp"))
    assert 0 < emitter.reached < emitter.lines / 2
