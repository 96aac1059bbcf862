"""Exit code 0 means that something was judged, and whatever was not is said."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

import ptofuzz
from oracles import outcomes
from ptofuzz.campaign.batch import Batch, try_batch
from ptofuzz.campaign.figures import Figures
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.sources import read_case
from ptofuzz.feedback.supply import SupplySpec
from ptofuzz.targets.target import Target
from ptoir.generations import EVERY_FORM
from tests.labelled import CASES

VALID = CASES["subset-runtime-offset"].path
NO_A5 = (
    'case "$*" in *--pto-arch=a5*) echo "Unknown command line argument \'--pto-arch=a5\'."; exit 1; esac\n'
    'builtin_compile "$@"'
)


@pytest.mark.parametrize("body", ["func.func @k() {\n  pto.tunheard\n  return\n}", "func.func private @k()"])
def test_check_exits_2_if_every_file_is_skipped(cli, tmp_path, body):
    (tmp_path / "skipped.pto").write_text(body)
    alone, in_company = cli("check", "skipped.pto", "--json"), cli("check", "skipped.pto", VALID)
    assert (alone.returncode, in_company.returncode) == (2, 0)
    assert "nothing was judged" in alone.stderr and json.loads(alone.stdout)["unchecked"]


@pytest.mark.parametrize("command", ["run", "gate"])
def test_a_campaign_exits_2_if_every_program_is_skipped(cli, fake_ptoas, command):
    done = cli(command, "--programs", 3, "--jobs", 1, "--arch", "a5", "--ptoas", fake_ptoas(NO_A5))
    assert done.returncode == 2 and "nothing was judged" in done.stderr
    assert "3x this compiler has no --pto-arch=a5" in done.stdout


def test_the_gate_fails_if_new_skips_what_old_passes(cli, fake_ptoas):
    compilers = "--ptoas", fake_ptoas(NO_A5), "--baseline-ptoas", f"{sys.executable} -m ptofuzz compile"
    done = cli("gate", "--programs", 2, "--jobs", 1, "--arch", "a5", *compilers)
    assert done.returncode == 1 and "OLD passes it, but this compiler has no --pto-arch=a5" in done.stdout


def test_a_replay_that_skips_every_finding_exits_2(cli):
    done = cli("replay", VALID.parents[2] / "crashes")
    assert done.returncode == 2 and "nothing was judged" in done.stderr


@pytest.mark.parametrize("error", ["KeyError", "EOFError", "BrokenPipeError(32, 'closed')"])
def test_an_uncaught_exception_does_not_exit_as_findings_do(tmp_path, error):
    script = (
        f"from ptofuzz.cli import files, main\ndef fail(*_): raise {error}\nfiles.pto_files = fail\nmain()"
    )
    done = subprocess.run([sys.executable, "-c", script, "check", "."], capture_output=True, text=True)
    assert done.returncode == 2 and "ptofuzz: error" in done.stderr


@pytest.fixture
def doubtful_first_launch(monkeypatch):
    def check_order(module, runs, **options):
        order = real(module, runs, **options)
        return order._replace(unchecked=(("A flag is in doubt.",), *order.unchecked[1:]))

    real = outcomes.check_order
    monkeypatch.setattr(outcomes, "check_order", check_order)


def test_check_says_what_it_left_unchecked(doubtful_first_launch):
    result = ptofuzz.check(VALID)
    assert (result.status, result.unchecked) == ("OK", ["A flag is in doubt."]) and result.warning


def test_a_full_check_leaves_nothing_unchecked():
    result = ptofuzz.check(VALID)
    assert (result.status, result.unchecked, result.warning) == ("OK", [], "")


def test_a_run_counts_the_launches_that_it_left_unchecked(doubtful_first_launch):
    case, figures = replace(read_case(VALID, None, {}), text=None), Figures()
    figures.add(
        try_batch(Harness(Target()), Batch(SupplySpec("", "a3", EVERY_FORM), (case,), 1, float("inf"), ()))
    )
    counts = figures.as_json()
    assert (counts["unchecked"], counts["unchecked_reasons"]) == (1, {"A flag is in doubt.": 1})
    assert counts["executions"] > 1


def test_a_mistake_in_the_config_file_is_one_line(cli, tmp_path):
    (tmp_path / "ptofuzz.toml").write_text("jbos = 1")
    done = cli("findings")
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "did you mean 'jobs'" in done.stderr
