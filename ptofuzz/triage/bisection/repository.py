"""Calling git, and reading the user's repository, in which nothing is ever written."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ptofuzz.support.errors import UsageError


class GitError(UsageError):
    """git has ended with an error, which the message quotes."""


def git(folder: Path, *words: str, given: str = "") -> str:
    """Run git in a folder, with `given` as its input, and return its output."""
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), *words], input=os.fsencode(given), capture_output=True, check=False
        )
    except FileNotFoundError:
        raise UsageError("bisect needs git, which is not on the PATH") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip() or f"exit status {done.returncode}"
        raise GitError(f"git failed in {folder}: {said}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def git_if_any(folder: Path, *words: str) -> str:
    """Run a git command that fails where it has no answer, and return an empty string for that."""
    try:
        return git(folder, *words)
    except GitError:
        return ""


def leave_callers_repository() -> None:
    """Drop variables such as GIT_DIR, by which a hook or an alias would send git and the build to its own."""
    for name in git(Path("/"), "rev-parse", "--local-env-vars").split():
        if not name.startswith("GIT_CONFIG_"):
            os.environ.pop(name, None)


@dataclass(frozen=True)
class Repository:
    git_folder: Path
    top: Path | None
    """Its checkout; None if it is bare."""

    @classmethod
    def at(cls, folder: Path) -> Self:
        top = git_if_any(folder, "rev-parse", "--show-toplevel")
        return cls(Path(git(folder, "rev-parse", "--absolute-git-dir")), Path(top) if top else None)

    def ask(self, *words: str) -> str:
        """Return the output of a git command that only reads; empty if it fails."""
        # The checkout that a submodule's git folder names may be gone.
        return git_if_any(self.git_folder, "--git-dir=.", "--work-tree=.", *words)

    def path_of(self, name: str) -> Path:
        """Return where a file of the git folder lies, which a linked work tree shares with the main one."""
        return self.git_folder / self.ask("rev-parse", "--git-path", name)

    def commit_named(self, revision: str) -> str:
        """Return the full hash of a commit; empty if it has no such commit."""
        # In two steps, since a suffix would become part of a search such as `:/words`.
        found = self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
        return self.ask("rev-parse", "--verify", "--quiet", f"{found}^{{commit}}") if found.isalnum() else ""

    def submodules(self, path: Path, name: str) -> Iterator["Repository"]:
        """Yield the copies that it holds of the submodule with this path and name."""
        if self.top and (self.top / path / ".git").exists():
            with suppress(GitError):
                yield Repository.at(self.top / path)
        for modules in (self.git_folder / "modules", self.path_of("objects").parent / "modules"):
            if (modules / name / "HEAD").exists():
                yield Repository(modules / name, None)
