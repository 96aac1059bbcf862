import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from ptofuzz.cli.app import app
from ptofuzz.support.errors import UsageError

CLEAN = 'crashes = "funde ü"  # Ours.\njobs = 1\n\n[run]\ntime = "8h"\ninject = ["subset-may-grow"]\n'


@pytest.fixture
def invoke(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(Path(__file__).parents[2] / "released/crashes", "funde ü")

    def run(config, *arguments):
        Path("ptofuzz.toml").write_bytes(config.encode() if isinstance(config, str) else config)
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    return run


def settings_of_run(invoke, monkeypatch, config, *arguments):
    def tell(settings, crashes, *_):
        raise LookupError(SimpleNamespace(**vars(settings), crashes=crashes))

    monkeypatch.setattr("ptofuzz.cli.run.Nightly", tell)
    with pytest.raises(LookupError) as told:
        invoke(config, "run", *arguments)
    return told.value.args[0]


@pytest.mark.parametrize(
    "text", [CLEAN, "\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n").replace(" = ", "\t=\t")]
)
def test_options_stand_in_the_file(invoke, monkeypatch, text):
    given = settings_of_run(invoke, monkeypatch, text)
    assert (given.crashes.name, given.jobs, given.seconds) == ("funde ü", 1, 8 * 3600)
    assert given.target.faults == ("subset-may-grow",)


def test_the_command_line_beats_a_table_and_that_beats_the_top(invoke, monkeypatch):
    given = settings_of_run(invoke, monkeypatch, "jobs = 3\nseed = 3\n[run]\njobs = 4\nseed = 4", "--seed=5")
    assert (given.jobs, given.seed) == (4, 5)


def test_a_command_without_options_does_not_mind_the_file(invoke):
    assert "subset-may-grow" in invoke(CLEAN, "faults")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[run]\njbos = 2", r"\[run\] has no option 'jbos'; did you mean 'jobs'"),
        ("[rnu]", "no table for a command 'rnu'"),
        ('jobs = "2"', "'jobs' takes a whole number"),
        ('arch = "a4"', "'arch' takes 'a3' or 'a5'"),
        ("time = 8h", "not valid TOML.*line 1"),
        ("\njobs =\u00a02", r"line 2.*'jobs =\\xa02'"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_slip_is_named(invoke, text, message):
    with pytest.raises(UsageError, match=f"ptofuzz.toml.*{message}"):
        invoke(text, "findings")


def test_findings_are_listed_ignored_and_heeded_again(invoke):
    def listed():
        return [json.loads(line)["state"] for line in invoke(CLEAN, "findings", "--json").splitlines()]

    invoke(CLEAN, "ignore", "divergence")
    assert listed() == ["ignored", "known"]
    invoke(CLEAN, "ignore", "divergence", "--undo")
    assert listed() == ["known", "known"]
    with pytest.raises(UsageError, match="fits several"):
        invoke(CLEAN, "ignore", "e")


def test_faults_that_exclude_each_other_are_named(invoke):
    with pytest.raises(UsageError, match="both replace the rule operand-valid"):
        invoke('inject = ["operands-unchecked", "operands-need-same-shape"]', "run")


@pytest.mark.parametrize(
    ("config", "seconds"), [('time = "8h"\ncorpus = ["absent"]', None), ("[gate]\ntime = 9", 9)]
)
def test_a_nights_time_and_kernels_do_not_reach_the_gate(invoke, monkeypatch, config, seconds):
    def tell(settings, *_, **__):
        raise LookupError(settings)

    monkeypatch.setattr("ptofuzz.cli.gate.Gate", tell)
    with pytest.raises(LookupError) as told:
        invoke(config, "gate")
    assert (told.value.args[0].seconds, told.value.args[0].kernels) == (seconds, ())
