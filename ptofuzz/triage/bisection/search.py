"""Choosing commits with `git bisect`, and holding its answer to what was measured."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ptofuzz.triage.bisection.journal import Answer
from ptofuzz.triage.bisection.work_tree import WorkTree


class Change(NamedTuple):
    commits: list[str]
    """Those of which any may have made the change, the newest first."""
    parent: str | None = None
    """Of a sole commit, a parent that was seen to behave as before."""


@dataclass(frozen=True)
class Search:
    """Looks for the commit at which the answer turns from `before` to its opposite."""

    tree: WorkTree
    before: Answer
    answer_at: Callable[[str, int], Answer]
    """Judges a commit, given the number of commits that are still in question."""
    is_judged: Callable[[str], bool]

    def between(self, old: str, new: str) -> Change:
        """Return the change between a commit that behaves as before and a descendant that does not."""
        commits = self._bisected(old, new)
        if len(commits) > 1:
            return Change(commits)
        # git takes every ancestor of a good commit to be good, without trying it.
        skipped = []
        for parent in sorted(self._parents(commits[0]), key=self.is_judged, reverse=True):
            if (answer := self.answer_at(parent, 1)) == self.before:
                return Change(commits, parent)
            skipped += [parent] * (answer == "skipped")
        # It is wrong on a branch that forked before an earlier change, such as the one that brought the bug.
        return Change(commits + skipped) if skipped else self._along_one_line(old, new)

    def _bisected(self, old: str, new: str) -> list[str]:
        self.tree.git("bisect", "start", "--no-checkout", new, old, "--")
        excluded, skipped = [f"^{old}"], set[str]()
        while True:
            commits = self.tree.git("rev-list", "--topo-order", new, *excluded).split()
            if not (untried := [each for each in commits if each != new and each not in skipped]):
                return commits
            commit = self.tree.git_if_any("rev-parse", "--verify", "BISECT_HEAD")
            commit = commit if commit in untried else untried[len(untried) // 2]
            answer = self.answer_at(commit, len(commits))
            if answer == "skipped":
                mark, skipped = "skip", skipped | {commit}
            elif answer == self.before:
                mark, excluded = "good", [*excluded, f"^{commit}"]
            else:
                mark, new = "bad", commit
            # It ends with an error once only skipped commits are left.
            self.tree.git_if_any("bisect", mark, commit)

    def _along_one_line(self, old: str, new: str) -> Change:
        """Bisect one line of parents, and then the branch that is merged where the change shows."""
        descendants = {*self.tree.git("rev-list", "--ancestry-path", f"{old}..{new}").split(), old}
        line, skipped = [new], set[str]()
        while line[-1] != old:
            line.append(next(each for each in self._parents(line[-1]) if each in descendants))
        while untried := [each for each in line[1:-1] if each not in skipped]:
            commit = untried[len(untried) // 2]
            answer, place = self.answer_at(commit, len(line) - 1), line.index(commit)
            if answer == "skipped":
                skipped.add(commit)
            else:
                line = line[: place + 1] if answer == self.before else line[place:]
        if len(line) > 2:
            return Change(self.tree.git("rev-list", "--topo-order", f"{line[-1]}..{line[0]}").split())
        commit, parent = line
        for merged in (each for each in self._parents(commit) if each != parent):
            fork = self.tree.git_if_any("merge-base", parent, merged)
            if self.answer_at(merged, 1) == self.before or not fork:
                continue
            if "skipped" in (self.answer_at(merged, 1), self.answer_at(fork, 1)):
                return Change(self.tree.git("rev-list", "--topo-order", f"{parent}..{commit}").split())
            if self.answer_at(fork, 1) == self.before:
                return self.between(fork, merged)
        return Change([commit], parent)

    def _parents(self, commit: str) -> list[str]:
        return self.tree.git("rev-parse", f"{commit}^@").split()
