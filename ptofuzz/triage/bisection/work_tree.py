"""A checkout of our own, in a repository of its own that borrows the objects of the user's.

`git worktree` would write in the user's repository, run their hooks and leave an entry there after a kill.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ptofuzz.triage.bisection.repository import Repository, git, git_if_any

_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.sparseCheckout": "false",
    "submodule.recurse": "false",
    "gc.auto": "0",
}
_SUBMODULE_MODE = "160000"


class EmptySubmodule(NamedTuple):
    path: Path
    is_in_use: bool
    """Whether the user has it, though not at this commit. A build without it is then not theirs."""


class WorkTree:
    def __init__(self, folder: Path, source: Repository) -> None:
        self.folder, self._source = folder, source

    def git(self, *words: str, given: str = "") -> str:
        return git(self.folder, "--git-dir=.git", *words, given=given)

    def git_if_any(self, *words: str) -> str:
        return git_if_any(self.folder, "--git-dir=.git", *words)

    def set_up(self) -> None:
        """Make its repository, or mend the one that a killed bisection has left."""
        own, source = self.folder / ".git", self._source
        if own.is_file():
            remove_folder(self.folder)  # A submodule that the build has fetched for another commit.
        self.folder.mkdir(parents=True, exist_ok=True)
        for leftover in (*own.rglob("*.lock"), *own.glob("BISECT_*")):
            leftover.unlink(missing_ok=True)
        hashes = source.ask("rev-parse", "--show-object-format")
        git(self.folder, "init", "--quiet", "--template=", f"--object-format={hashes}")
        (own / "objects/info/alternates").write_bytes(os.fsencode(source.path_of("objects")) + b"\n")
        if (shallow := source.path_of("shallow")).exists():
            shutil.copyfile(shallow, own / "shallow")
        # Relative addresses of submodules start from the origin, and a partial clone gets its files there.
        remotes = source.ask("config", "-z", "--get-regexp", r"^remote\..*\.(url|promisor)$").split("\0")
        settings = {"remote.origin.url": str(source.top or source.git_folder)}
        settings |= {key: value for key, _, value in (each.partition("\n") for each in remotes) if value}
        for key, value in (settings | _SETTINGS).items():
            self.git("config", "--", key, value)
        # Builds often take their version from `git describe`.
        names = source.ask("for-each-ref", "--format=update %(refname) %(objectname)", "refs/tags")
        self.git("update-ref", "--stdin", given=names and f"{names}\n")

    def switch_to(self, commit: str) -> list[EmptySubmodule]:
        """Check out a commit, and keep what builds have made. Return the submodules that stay empty.

        A submodule comes from the user's copy of it. Nothing is fetched: that is for the build to do.
        """
        wanted = dict(_submodules_in(self.git("ls-tree", "-r", "-z", commit), hash_at=2))
        for path in self._submodules().keys() - wanted.keys():
            remove_folder(self.folder / path)
        self.git("checkout", "--quiet", "--force", "--detach", commit)
        return [empty for path, pinned in wanted.items() for empty in self._fill(path, pinned)]

    def _fill(self, path: Path, commit: str) -> list[EmptySubmodule]:
        folder = self.folder / path
        for source in (sources := [*self._source.submodules(path, self._name_of(path))]):
            if source.commit_named(commit):
                inner = WorkTree(folder, source)
                inner.set_up()
                return [each._replace(path=path / each.path) for each in inner.switch_to(commit)]
        if git_if_any(folder, "--git-dir=.git", "rev-parse", "HEAD") == commit:
            return []
        # The files of another commit would give a compiler that never was.
        remove_folder(folder)
        folder.mkdir(parents=True, exist_ok=True)
        return [EmptySubmodule(path, bool(sources))]

    def _name_of(self, path: Path) -> str:
        listed = self.git_if_any(
            "config", "-z", "--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$"
        )
        keys = {value: key for key, _, value in (each.partition("\n") for each in listed.split("\0"))}
        return keys.get(str(path), str(path)).removeprefix("submodule.").removesuffix(".path")

    def _submodules(self) -> dict[Path, str]:
        return dict(_submodules_in(self.git("ls-files", "--stage", "-z"), hash_at=1))

    def _with_inner_trees(self) -> Iterator["WorkTree"]:
        yield self
        for path in self._submodules():
            if (self.folder / path / ".git").exists():
                yield from WorkTree(self.folder / path, self._source)._with_inner_trees()

    def untracked_files(self) -> set[Path]:
        """Return the files that are no part of the commit, and so come from a build."""
        return {
            tree.folder / name
            for tree in self._with_inner_trees()
            for name in tree.git("ls-files", "--others", "-z").split("\0")
            if name
        }

    def clean(self) -> None:
        """Remove all that builds have made."""
        for tree in self._with_inner_trees():
            tree.git("clean", "-ffdxq")


def _submodules_in(listing: str, hash_at: int) -> Iterator[tuple[Path, str]]:
    for facts, _, path in (entry.partition("\t") for entry in listing.split("\0")):
        if facts.startswith(_SUBMODULE_MODE):
            yield Path(path), facts.split()[hash_at]


def remove_folder(folder: Path) -> None:
    """Remove a folder with all that is in it, even where a build has taken away the right to write."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.is_symlink():
        return
    for parent, names, _ in os.walk(folder):
        for inner in (Path(parent, name) for name in names):
            if not inner.is_symlink():
                with suppress(OSError):
                    inner.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
