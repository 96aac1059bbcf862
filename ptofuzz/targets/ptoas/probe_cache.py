"""What has been learned of a compiler, kept under the hash of its binary."""

import json
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from compiler.cache import cache_folder
from ptofuzz.targets.ptoas import Ptoas
from ptoir.ir import Syntax

_FOLDER = "probes-2"
"""A change to the probes or to this file's fields takes a new number."""


@dataclass
class Learned:
    syntax: Syntax | None
    """The one generation that it reads; None if it reads both."""
    unknown_flags: list[str]
    compiles: bool = True
    """Whether it accepts the simplest kernel."""
    has_sub_tiles: bool = True
    """Whether it accepts those of either generation."""
    passed: list[str] = field(default_factory=list)
    """The op probes that it has passed. Failed ones are tried again, since each is a finding to report."""


def recall(ptoas: Ptoas) -> Learned | None:
    with suppress(OSError, ValueError, TypeError):
        return Learned(**json.loads(_path(ptoas).read_bytes()))
    return None


def remember(ptoas: Ptoas, learned: Learned) -> None:
    """A cache that cannot be written only costs time."""
    path = _path(ptoas)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch, path.name)
            draft.write_text(json.dumps(asdict(learned)), encoding="utf-8")
            draft.replace(path)


def _path(ptoas: Ptoas) -> Path:
    return cache_folder(_FOLDER) / f"{ptoas.identity}.json"
