import json
import sys
import time
from types import SimpleNamespace

import pytest

from ptofuzz.cli.app import run_app
from tests.github_mock import REPO, TOKEN, GitHub


@pytest.fixture
def hub(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with GitHub() as server:
        yield server
        server.shutdown()


@pytest.fixture
def crashes(tmp_path):
    (tmp_path / "crashes").mkdir()
    return tmp_path / "crashes"


@pytest.fixture
def file(hub, crashes, monkeypatch, capsys):
    """`ptofuzz file` in this process, where a sleep only moves the mock's clock."""
    monkeypatch.chdir(crashes.parent)
    monkeypatch.setattr(time, "sleep", lambda seconds: setattr(hub, "skew", hub.skew + seconds))

    def run(*arguments):
        command = ["ptofuzz", "file", "--repo", REPO, "--api-url", hub.url, *map(str, arguments)]
        monkeypatch.setattr(sys, "argv", command)
        with pytest.raises(SystemExit) as ended:
            run_app()
        out, err = capsys.readouterr()
        assert TOKEN not in out + err
        actions = json.loads(out)["actions"] if "--json" in arguments and out else []
        return SimpleNamespace(code=ended.value.code, out=out, err=err, actions=actions)

    return run
