import json
import shlex
import signal
import subprocess
import sys

import pytest

import ptofuzz
from ptofuzz.campaign.nightly.policy import Nightly
from ptofuzz.campaign.policy import Settings
from ptofuzz.cli.options import seconds_of
from ptofuzz.store.folders import finding_folders
from ptofuzz.store.reading import read_record
from ptofuzz.targets.target import Target
from tests.labelled import CASES

FAULT = "k-tail-dropped"


def test_a_run_on_the_builtin_compiler_is_clean_and_repeats_by_its_seed(cli, tmp_path):
    runs = [cli("run", "--programs", 250, "--seed", 1, "--jobs", n, "--state", n, "--json") for n in (1, 2)]
    first, second = (json.loads(done.stdout) for done in runs)
    assert (runs[0].returncode, first["findings"], first["programs"], first["unsupported"]) == (0, [], 250, 0)
    assert first["executions"] >= first["valid"] >= 125 and first["invalid"] >= 40
    assert first["compared_share"] >= 0.9 and first["mean_data_ops"] >= 10
    assert {key for key in first if first[key] != second[key]} <= {"seconds", "cpu_seconds"}
    assert len(list((tmp_path / "1").rglob("*.pto"))) == first["corpus"] > 0


def test_a_finding_is_stored_reproduced_and_replayed(cli, tmp_path):
    done = cli("run", "--inject", FAULT, "--programs", 5000, "--seed", 1, "--stop-at-first", "--json")
    found = json.loads(done.stdout)["findings"][0]
    assert (done.returncode, found["blame"], found["new"], found["flaky"]) == (1, "compiler", True, False)

    folder = tmp_path / found["path"]
    assert {"repro.pto", "inputs.npz", "finding.json", "report.md"} < {path.name for path in folder.iterdir()}
    record = json.loads((folder / "finding.json").read_text())
    assert (record["format"], record["signature"]) == (2, found["signature"])
    assert (folder / "repro.pto").read_text().startswith("// RUN: ptoas --pto-arch=")

    command = shlex.split((folder / "report.md").read_text().split("```sh\n")[1].split("\n")[0])
    again = subprocess.run([sys.executable, "-m", *command, "--json"], cwd=folder, capture_output=True)
    assert json.loads(again.stdout)["findings"][0]["signature"] == found["signature"]

    replays = [cli("replay", folder, "--json", *options) for options in (["--inject", FAULT], [])]
    assert [(each.returncode, json.loads(each.stdout)["status"]) for each in replays] == [
        (1, "fails"),
        (0, "passes"),
    ]

    (folder / "finding.json").write_text(json.dumps(record | {"format": 3}))
    newer = cli("replay", folder)
    assert newer.returncode == 2 and "newer ptofuzz" in newer.stdout


def test_a_run_goes_on_after_a_compiler_crash(cli, fake_ptoas):
    done = cli("run", "--programs", 6, "--seed", 1, "--json", "--ptoas", fake_ptoas("kill -ABRT $$"))
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["programs"]) == (1, 6)
    assert {found["kind"] for found in summary["findings"]} == {"crash"}


def test_a_compiler_that_always_hangs_is_a_finding_however_short_the_run(cli, fake_ptoas):
    done = cli("run", "--time", 0.1, "--json", "--ptoas", fake_ptoas("sleep 600"), "--compile-timeout", 0.1)
    assert (done.returncode, {found["kind"] for found in json.loads(done.stdout)["findings"]}) == (
        1,
        {"hang"},
    )


def test_an_interrupted_run_stores_what_it_has_not_yet_reduced(tmp_path):
    target = Target(faults=("operands-unchecked",))
    nightly = Nightly(
        Settings(target, ("a3",), 1, 1, programs=5000), tmp_path / "crashes", tmp_path / "state"
    )

    def interrupt():
        if nightly.failures.has_any:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        nightly.run(interrupt)
    record = read_record(finding_folders(tmp_path / "crashes")[0])
    assert (record.kind, record.reduced, record.reruns) == ("verifier-escape", False, 1)


def test_a_users_kernels_are_tried(cli, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/grows.pto").write_text(CASES["subset-grows"].path.read_text())
    (tmp_path / "mine/broken.pto").write_text("?")
    done = cli("run", "--corpus", "mine", "--programs", 1, "--inject", "subset-may-grow", "--json")
    assert [found["kind"] for found in json.loads(done.stdout)["findings"]] == ["verifier-escape"]
    assert "broken.pto:1:1" in done.stderr


def test_sigterm_ends_a_run_with_its_summary(tmp_path):
    command = [
        sys.executable,
        "-m",
        "ptofuzz",
        "run",
        "--time",
        "1h",
        "--json",
        "--inject",
        "operands-unchecked",
    ]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        next(line for line in run.stderr if line.startswith("found "))
        run.send_signal(signal.SIGTERM)
        out, err = run.communicate()
    assert (run.returncode, "Traceback" in err) == (1, False)
    assert json.loads(out)["findings"]


def test_reduce_keeps_the_finding(cli, tmp_path):
    done = cli("reduce", CASES["subset-grows"].path, "--inject", "subset-may-grow", "-o", "small.pto")
    small = tmp_path / "small.pto"
    assert done.returncode == 1 and "tload" not in small.read_text()
    assert ptofuzz.check(small, inject="subset-may-grow").findings[0].kind == "verifier-escape"
    assert cli("reduce", small).returncode == 0


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ("0.5s", 0.5), ("8h", 28800), ("1h30m", 5400)])
def test_durations(text, seconds):
    assert seconds_of(text) == seconds
