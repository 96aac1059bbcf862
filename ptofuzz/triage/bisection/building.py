"""Building one commit after another in one work tree, so that no commit is judged by another's compiler."""

import filecmp
import os
import subprocess
from contextlib import chdir, suppress
from pathlib import Path
from typing import NamedTuple

from compiler.results import ToolError
from ptofuzz.targets.ptoas.command import Command
from ptofuzz.targets.target import Target
from ptofuzz.triage.bisection.journal import Workspace
from ptofuzz.triage.bisection.work_tree import WorkTree

_KILLED = (-9, -15, -2, -1, 128 + 9, 128 + 15, 128 + 2, 128 + 1)
"""The endings of a shell, or of its last command, by SIGKILL, SIGTERM, SIGINT and SIGHUP."""


class Build(NamedTuple):
    failure: str = ""
    """Why there is no compiler; empty if there is one."""
    was_killed: bool = False
    was_idle: bool = False
    """Whether it wrote no file, though the compiler rests on files that are no part of the commit."""


class Builder:
    def __init__(self, workspace: Workspace, tree: WorkTree, command: str, target: Target) -> None:
        self._workspace, self._tree, self._command, self._target = workspace, tree, command, target

    def log_of(self, commit: str) -> Path:
        return self._workspace.logs / f"{commit[:12]}.log"

    def build(self, commit: str) -> Build:
        """Build incrementally, and from scratch where that cannot be trusted."""
        journal, log = self._workspace.journal, self.log_of(commit)
        was_cut_short, journal.is_building = journal.is_building, True
        self._workspace.save()
        empty = self._tree.switch_to(commit)
        # A build may end well and make nothing. With the last compiler gone, that cannot pass unseen.
        outputs = {*map(Path, journal.outputs)}
        for path in outputs & self._tree.untracked_files():
            path.unlink()
        log.write_text(f"{self._command}\n", errors="replace")
        started = log.stat().st_ctime_ns  # By the clock that dates files, which lags the system's.
        status = self._run(log)
        if was_cut_short if status else not all(path.exists() for path in outputs):
            # A kill may have left half an object file, or the build does not miss what was removed.
            self._tree.clean()
            status = self._run(log)
        journal.is_building = status in _KILLED
        empty = [each for each in empty if not any((self._tree.folder / each.path).glob("*"))]
        if status:
            build = Build(f"the build failed with exit status {status}", status in _KILLED)
        else:
            build = self._inspected(started)
        lacks = [
            f"--repo does not have this commit's submodule {each.path}"
            for each in empty
            if each.is_in_use or build.failure
        ]
        return build._replace(failure="; ".join(filter(None, [build.failure, *lacks])))

    def _run(self, log: Path) -> int:
        folder = self._tree.folder
        with log.open("ab") as output:
            return subprocess.run(
                self._command,
                shell=True,
                cwd=folder,
                env=os.environ | {"PWD": str(folder)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                check=False,
            ).returncode

    def _inspected(self, started: int) -> Build:
        """Note which of the compiler's files a build has made, and whether it has written anything."""
        try:
            with chdir(self._tree.folder):
                command = Command(self._target.ptoas, time_limit=self._target.compile_seconds)
                files = {path.resolve() for path in command.installation.files}
        except ToolError:
            return Build(f"the build left no '{self._target.ptoas[0]}' that can be run")
        untracked = self._tree.untracked_files()
        # A build that ends by copying the compiler into place would copy a stale one, so copies count too.
        made = files & untracked
        outputs = (path for path in untracked if any(_is_copy(path, each) for each in made))
        self._workspace.journal.outputs = sorted(map(str, outputs))
        inside = {path for path in files if path.is_relative_to(self._tree.folder)}
        if inside and not untracked:
            return Build()  # The compiler runs from the commit's own files.
        return Build(was_idle=not any(_changed_at(path) >= started for path in untracked | (files - inside)))


def _is_copy(path: Path, original: Path) -> bool:
    with suppress(OSError):
        size = path.lstat().st_size
        return size == original.stat().st_size > 0 and filecmp.cmp(path, original, shallow=False)
    return False


def _changed_at(path: Path) -> int:
    with suppress(OSError):
        return path.lstat().st_ctime_ns
    return 0
