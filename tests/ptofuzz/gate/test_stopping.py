import json
import signal
import subprocess
import sys

import pytest

from ptofuzz.store.folders import finding_folders


@pytest.mark.parametrize(
    ("number", "fault", "code"),
    [(signal.SIGINT, [], 2), (signal.SIGTERM, ["--inject", "subset-may-grow"], 1)],
)
def test_a_stopped_gate_keeps_its_results_so_far(put_in_corpus, tmp_path, number, fault, code):
    put_in_corpus("subset-grows")
    script = "from ptofuzz.campaign import planner; from ptofuzz.gate import policy\n"
    script += "planner.UNTIMED_BATCH = policy._SAY_EVERY = 2\n"
    script += "from ptofuzz.cli import main; main()"
    command = [sys.executable, "-c", script, "gate", "--programs", "100000", "--jobs", "1", "--json", *fault]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as gate:
        next(line for line in gate.stderr if line.startswith("fuzzed "))
        gate.send_signal(number)
        out, err = gate.communicate()
    result = json.loads(out)
    assert (gate.returncode, result["passed"], result["stopped"], "Traceback" in err) == (
        code,
        False,
        True,
        False,
    )
    assert "subset-grows.pto" in (tmp_path / "gate-results/results.tsv").read_text()
    assert not fault or finding_folders(tmp_path / "gate-results/new-findings")


def test_an_error_in_the_middle_leaves_the_tables(put_in_corpus, tmp_path):
    put_in_corpus("subset-grows")
    script = "from ptofuzz.gate.policy import Gate; Gate.take_in = lambda *_: open('absent')\n"
    command = [
        sys.executable,
        "-c",
        f"{script}from ptofuzz.cli import main; main()",
        "gate",
        "--programs",
        "1",
    ]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 2
    assert "subset-grows.pto" in (tmp_path / "gate-results/results.tsv").read_text()
