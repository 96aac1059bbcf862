"""A few small programs that together show most of what has been seen, kept as files between runs."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ptofuzz.coverage.features import Features, program_features
from ptofuzz.harness import Case
from ptoir.errors import SourceError
from ptoir.parser import parse, read_text
from ptoir.printer import print_module

CAPACITY = 200
_RUNS = "// Scalar arguments that keep it defined: "


@dataclass(frozen=True)
class Member:
    case: Case
    features: Features


def novelty(features: Features, seen: Mapping[str, int]) -> float:
    """A feature is worth less each time it is seen. The sum is exact, so a set's order cannot tip a tie."""
    return math.fsum(1 / (1 + seen.get(feature, 0)) for feature in features)


class Corpus:
    def __init__(self) -> None:
        self.members: list[Member] = []
        self._holders: Counter[str] = Counter()

    def offer(self, member: Member) -> None:
        """Keep it if it shows something that no member does. When full, the one that adds least goes."""
        if all(self._holders[feature] for feature in member.features):
            return
        self.members.append(member)
        self._holders.update(member.features)
        if len(self.members) > CAPACITY * 1.25:  # In bulk, since ranking the members is the costly part.
            self._prune()

    def _prune(self) -> None:
        self.members.sort(key=lambda each: -sum(self._holders[feature] == 1 for feature in each.features))
        for member in self.members[CAPACITY:]:
            self._holders.subtract(member.features)
        del self.members[CAPACITY:]

    def load(self, folder: Path) -> None:
        """A file that cannot be read is passed over: the corpus only speeds up the search."""
        for path in sorted(folder.glob("*.pto")):
            try:
                header, _, text = read_text(path).partition("\n")
                case = Case(parse(text), json.loads(header.removeprefix(_RUNS)))
            except (SourceError, ValueError, FileNotFoundError):
                continue
            self.offer(Member(case, program_features(case.module)))

    def save(self, folder: Path) -> None:
        """Each file is named by its content, which marks it as ours to remove."""
        self._prune()
        folder.mkdir(parents=True, exist_ok=True)
        texts = {_name(text): text for text in (_text(each.case) for each in self.members)}
        for name, text in texts.items():
            (folder / name).write_bytes(text)
        for path in folder.glob(f"{'[0-9a-f]' * 16}.pto"):
            if path.name not in texts:
                path.unlink(missing_ok=True)


def _text(case: Case) -> bytes:
    runs = [{name: it for name, it in run.items() if isinstance(it, int | float)} for run in case.suggestions]
    return f"{_RUNS}{json.dumps(runs)}\n{print_module(case.module)}".encode()


def _name(text: bytes) -> str:
    return f"{hashlib.blake2b(text, digest_size=8).hexdigest()}.pto"
