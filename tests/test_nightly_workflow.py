"""The steps that carry the state from night to night, against a repository on disk."""

import os
import subprocess
from pathlib import Path

import pytest
import yaml

WORKFLOW = yaml.safe_load((Path(__file__).parents[1] / ".github/workflows/nightly.yml").read_text())
SCRIPTS = {step.get("id"): step.get("run") for job in WORKFLOW["jobs"].values() for step in job["steps"]}
ENV = os.environ | WORKFLOW["env"] | {"GIT_CONFIG_GLOBAL": os.devnull, "GITHUB_RUN_ID": "1"}


def shell(script, folder, **env):
    command = ["bash", "-eo", "pipefail", "-c", script]
    subprocess.run(command, cwd=folder, env=ENV | env, check=True, capture_output=True)


class Night:
    def __init__(self, origin, name):
        shell(f"git clone origin {name}", origin.parent)
        self.clone, outputs = origin.parent / name, origin.parent / f"{name}.outputs"
        shell(SCRIPTS["restore"], self.clone, GITHUB_OUTPUT=str(outputs))
        self.restored, self.kept = outputs.read_text().strip().removeprefix("commit="), self.clone / "nightly"

    def files(self):
        found = filter(Path.is_file, self.kept.rglob("*"))
        return {str(path.relative_to(self.kept)): path.read_bytes() for path in found}

    def end_with(self, files):
        shell("rm -r nightly", self.clone)
        for name, data in files.items():
            (self.kept / name).parent.mkdir(parents=True, exist_ok=True)
            (self.kept / name).write_bytes(data)
        shell(SCRIPTS["keep"], self.clone, RESTORED=self.restored)


@pytest.fixture
def origin(tmp_path):
    start = "git init origin; cd origin; echo /nightly/ > .gitignore; git add ."
    shell(f"{start}; git -c user.name=test -c user.email=test@localhost commit -m start", tmp_path)
    return tmp_path / "origin"


def test_each_night_starts_from_the_files_of_the_one_before(origin):
    first = {"state/state.sqlite": b"\0\r\n\xff", "crashes/a/finding.json": b"{}"}
    second = {"state/state.sqlite": b"\0later", "crashes/b/finding.json": b"[]"}
    for name, before, after in ("one", {}, first), ("two", first, second), ("three", second, second):
        night = Night(origin, name)
        assert night.files() == before
        night.end_with(after)


def test_a_night_that_is_run_again_cannot_replace_a_later_state(origin):
    stale = Night(origin, "stale")
    Night(origin, "later").end_with({"state/state.sqlite": b"later"})
    with pytest.raises(subprocess.CalledProcessError):
        stale.end_with({"state/state.sqlite": b"stale"})
    assert Night(origin, "next").files() == {"state/state.sqlite": b"later"}
