import sys

import psutil
import pytest

from ptofuzz.targets.ptoas.command import Command

COMPILER = """
import os, sys
if "--version" in sys.argv:
    sys.exit(print("ptoas 1"))
with open(sys.argv[0] + ".starts", "a") as starts:
    starts.write(".")
{before}
with open(sys.argv[1]) as source:
    text = source.read()
{after}
if "bad" in text:
    sys.exit(f"{{sys.argv[1]}}:1:1: error: {{text}}")
if "die" in text:
    os.abort()
with open(sys.argv[3], "w") as output:
    output.write(text + " ".join(sys.argv[4:]))
"""
TEXTS = ["one", "two", "bad three", "four", "bad five", "bad six", "seven", "eight", "nine"]


@pytest.fixture
def compiler(tmp_path):
    def make(before="", after="", wrapper=()):
        script = tmp_path / "compiler.py"
        script.write_text(COMPILER.format(before=before, after=after))
        return Command([*wrapper, sys.executable, "-SE", str(script)])

    return make


def answers(command, texts, words=("-a",)):
    with command.servers.kept("g++"):
        results = [command.compile_quickly(text, words, is_patient=True) for text in texts]
    return [each.cpp or each.diagnostic for each in results]


def expected(texts):
    return [f"input.pto:1:1: error: {text}" if "bad" in text else f"{text}-a" for text in texts]


def test_calls_share_a_start_and_leave_no_process(compiler, tmp_path):
    before = psutil.Process().children()
    assert answers(compiler(), TEXTS) == expected(TEXTS)
    assert len((tmp_path / "compiler.py.starts").read_text()) == 4
    assert psutil.Process().children() == before


def test_a_crash_is_taken_from_an_ordinary_call(compiler):
    command = compiler()
    assert answers(command, ["one", "two", "die", "four"]) == ["one-a", "two-a", "SIGABRT", "four-a"]
    assert command.servers.can_serve


@pytest.mark.parametrize(
    "changes",
    [
        {"wrapper": ("sh", "-c", '"$@"; exit $?', "sh")},
        {"before": "os.system(f'grep -q four {sys.argv[1]} 2>&-') or sys.argv.append('')"},
        {"before": "import tempfile; scratch = tempfile.mkdtemp()", "after": "os.rmdir(scratch)"},
        {"before": "held = open(sys.argv[0])"},
    ],
    ids=["has a parent", "has had a child", "uses something up", "holds a file"],
)
def test_a_process_that_a_copy_cannot_stand_for_is_started_each_time(compiler, changes):
    command = compiler(**changes)
    assert [*map(str.strip, answers(command, TEXTS[:4]))] == expected(TEXTS[:4])
    assert not command.servers.can_serve
