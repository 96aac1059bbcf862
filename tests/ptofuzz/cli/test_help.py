"""The command line on the installed Typer, and the oldest Typer that the project admits."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from typer.testing import CliRunner

from ptofuzz.cli.app import app

PROJECT = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize("command", [each.name for each in app.registered_commands])
def test_every_command_has_help(command):
    result = CliRunner().invoke(app, [command, "--help"])
    assert result.exit_code == 0 and "Usage" in result.output


@pytest.mark.parametrize("command", ["check", "eval", "reduce", "ignore", "file"])
def test_a_missing_argument_is_named(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, [command])
    assert result.exit_code == 2 and "Missing" in result.output


@pytest.mark.parametrize("version", ["0.15.0", "0.16.0", "0.17.4"])
def test_no_typer_that_fails_those_tests_is_admitted(version):
    (typer,) = (each for each in map(Requirement, PROJECT["dependencies"]) if each.name == "typer")
    assert version not in typer.specifier
