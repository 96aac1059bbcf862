import shutil
from pathlib import Path

import pytest

from ptofuzz.gate import running
from ptofuzz.gate.settings import Settings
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
    monkeypatch.setattr(running, "check_runtime", lambda target: None)

    def run(*faults, old=None, **changes):
        monkeypatch.setattr(running, "old_harness", lambda *_: old)
        settings = {
            "target": Target(faults=faults),
            "old_ptoas": ("old",) if old else (),
            "archs": ("a3",),
            "seed": 1,
            "programs": 0,
            "jobs": 1,
            "baseline": tmp_path / "gate",
            "crashes": tmp_path / "crashes",
            "state": tmp_path / "state",
            "new_findings": tmp_path / "new",
        }
        return running.Gate(Settings(**settings | changes), lambda line: None).run()

    return run
