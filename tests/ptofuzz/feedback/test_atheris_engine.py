import signal
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

from compiler.builtin import BuiltinCompiler
from compiler.results import ToolError
from ptofuzz.feedback import atheris_engine
from ptofuzz.feedback.atheris_engine import AtherisEngine
from ptofuzz.feedback.atheris_input import MAX_BYTES, next_input, sample_of
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.target import Target
from ptoir.printer import print_module
from ptoir.types import ARCHS
from reference import rules

needs_atheris = pytest.mark.skipif(find_spec("atheris") is None, reason="needs the package atheris")


def wait_for(condition):
    """The limit only keeps a failure from hanging the suite."""
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@needs_atheris
def test_it_finds_edges_and_a_planted_fault_and_goes_on(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    faults = ("tstore-window-unchecked",)
    faulty, escapes = BuiltinCompiler(faults), []

    def has_two_escapes():
        cases = engine.take(5)
        assert len(cases) <= 5
        for case in cases:
            broken = {violation.rule for violation in rules.check(case.module)}
            if "store-window" in broken and faulty.compile(case.module).status == "accepted":
                escapes.append(engine.executions)
        return len(set(escapes)) >= 2

    with AtherisEngine(Target(faults=faults), ARCHS, "0") as engine:
        assert engine.take(5) == []
        wait_for(has_two_escapes)
    assert engine.edges > 500
    assert not is_running(engine._child.pid)
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


@needs_atheris
def test_the_child_ends_when_its_parent_is_killed():
    script = (
        "from ptofuzz.feedback.atheris_engine import AtherisEngine\n"
        "from ptofuzz.targets.target import Target\n"
        "with AtherisEngine(Target(), ['a3'], '0') as engine:\n"
        "    print(engine._child.pid, flush=True)\n"
        "    input()\n"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        child = int(parent.stdout.readline())
        assert is_running(child)
        parent.kill()
    wait_for(lambda: not is_running(child))


@needs_atheris
def test_an_input_that_takes_seconds_does_not_end_the_child():
    def has_passed(executions):
        engine.take(20)
        return engine.executions > executions

    with AtherisEngine(Target(), ["a3"], "0") as engine:
        wait_for(lambda: has_passed(0))
        engine._child.send_signal(signal.SIGSTOP)
        time.sleep(1.5)
        engine._child.send_signal(signal.SIGCONT)
        before = engine.executions
        wait_for(lambda: has_passed(before + 30))


@needs_atheris
def test_the_end_of_the_child_is_an_error():
    with AtherisEngine(Target(), ARCHS, "0") as engine, pytest.raises(ToolError, match="exit status is -9"):
        engine._child.kill()
        wait_for(lambda: engine.take(1))


def test_an_external_compiler_is_refused():
    with pytest.raises(UsageError, match="builtin compiler only"):
        AtherisEngine(Target(ptoas=("ptoas",)), ARCHS, "0")


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setattr(atheris_engine, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match="needs the package atheris"):
        AtherisEngine(Target(), ARCHS, "0")


def test_inputs_stay_within_their_size_and_each_gives_a_program():
    data, texts = b"", set()
    for seed in range(30):
        assert len(next_input(data, 4, seed)) <= 4
        texts.add(print_module(sample_of(data, ARCHS).module))
        data = next_input(data, 1 << 10, seed)
        assert len(data) <= MAX_BYTES
    assert len(texts) > 25
