"""A few small programs that together show most of what has been seen, kept as files between runs."""

import hashlib
import json
import math
import time
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ptofuzz.execute.trial import Case
from ptofuzz.feedback.features import Features, program_features
from ptofuzz.support.disk import drafting
from ptoir.errors import SourceError
from ptoir.parser import parse, read_text
from ptoir.printer import print_module

CAPACITY = 200
_RUNS = "// Scalar arguments that keep it defined: "


@dataclass(frozen=True)
class Member:
    case: Case
    features: Features

    @cached_property
    def file(self) -> tuple[str, bytes]:
        """Its name and its text."""
        text = text_of(self.case).encode()
        return file_name(text), text


def text_of(case: Case) -> str:
    runs = [{name: it for name, it in run.items() if isinstance(it, int | float)} for run in case.suggestions]
    return f"{_RUNS}{json.dumps(runs)}\n{print_module(case.module)}"


def case_of(text: str) -> Case | None:
    """Read what `text_of` has written; None if it is damaged."""
    header, _, program = text.partition("\n")
    try:
        return Case(parse(program), list(map(dict, json.loads(header.removeprefix(_RUNS)))))
    except (SourceError, ValueError, TypeError):
        return None


def file_name(text: bytes) -> str:
    """Each file is named by its content, which marks it as ours to remove."""
    return f"{hashlib.blake2b(text, digest_size=8).hexdigest()}.pto"


def save_files(folder: Path, texts: Mapping[str, bytes], spared: Collection[str] = ()) -> None:
    """Write the files that a folder lacks, and remove our others unless they are `spared`."""
    folder.mkdir(parents=True, exist_ok=True)
    with drafting(folder) as drafts:
        for name, text in texts.items():
            if not ((folder / name).exists() and (folder / name).stat().st_size == len(text)):
                (drafts / "draft").write_bytes(text)
                (drafts / "draft").replace(folder / name)
    for path in folder.glob(f"{'[0-9a-f]' * 16}.pto"):
        if path.name not in texts and path.name not in spared:
            path.unlink(missing_ok=True)


def novelty(features: Features, seen: Mapping[str, int]) -> float:
    """A feature is worth less each time it is seen. The sum is exact, so a set's order cannot tip a tie."""
    return math.fsum([1 / (1 + seen.get(feature, 0)) for feature in features])


class Corpus:
    def __init__(self) -> None:
        self.members: list[Member] = []
        self._holders: Counter[str] = Counter()
        self._unread: list[str] = []
        """The files that a short run had no time to load. They stay for a longer one."""

    def offer(self, member: Member) -> None:
        """Keep it if it shows something that no member does. When full, the one that adds least goes."""
        if all(self._holders[feature] for feature in member.features):
            return
        self.members.append(member)
        self._holders.update(member.features)
        if len(self.members) > CAPACITY * 1.25:  # In bulk, since ranking the members is the costly part.
            self.prune()

    def prune(self) -> None:
        held_once = {feature for feature, holders in self._holders.items() if holders == 1}
        self.members.sort(key=lambda each: -len(held_once.intersection(each.features)))
        for member in self.members[CAPACITY:]:
            self._holders.subtract(member.features)
        del self.members[CAPACITY:]

    def load(self, folder: Path, deadline: float = math.inf) -> None:
        """A file that cannot be read is passed over: the corpus only speeds up the search."""
        paths = sorted(folder.glob("*.pto"))
        for index, path in enumerate(paths):
            if time.monotonic() >= deadline:
                self._unread = [each.name for each in paths[index:]]
                return
            with suppress(SourceError, FileNotFoundError):
                if case := case_of(read_text(path)):
                    self.offer(Member(case, program_features(case.module)))

    def save(self, folder: Path) -> None:
        save_files(folder, dict(member.file for member in self.members), self._unread[:CAPACITY])
