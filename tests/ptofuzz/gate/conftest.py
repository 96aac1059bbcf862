import shutil
from pathlib import Path

import pytest

from ptofuzz.campaign import engine
from ptofuzz.campaign.policy import Settings
from ptofuzz.gate.policy import Folders, Gate
from ptofuzz.targets.target import Target

CASES = Path(__file__).parents[2] / "cases"


@pytest.fixture
def put_in_corpus(tmp_path):
    def put(*names):
        (tmp_path / "gate/corpus").mkdir(parents=True, exist_ok=True)
        for name in names:
            shutil.copy(CASES / f"{name}.pto", tmp_path / "gate/corpus")

    return put


@pytest.fixture
def gate(tmp_path, monkeypatch):
    """Runs a gate in this process, by default with no fuzzing. `old` is a harness."""
    monkeypatch.setattr(engine, "check_runtime", lambda target: None)

    def run(*faults, old=None, updates=False, **changes):
        monkeypatch.setattr(engine, "old_harness", lambda _: old)
        settings = {
            "archs": ("a3",),
            "seed": 1,
            "programs": 0,
            "jobs": 1,
            "old": old and old.target,
        } | changes
        folders = Folders(*(tmp_path / name for name in ("gate", "crashes", "state", "new")))
        return Gate(
            Settings(Target(faults=faults), **settings), folders, lambda line: None, updates=updates
        ).run()

    return run
