"""What runs on a Dask worker. It learns all from the task, so one may join at any time."""

import atexit
import hashlib
import pickle
import socket
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Self
from uuid import uuid4

from compiler.results import ToolError
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.preflight import check_compiler, check_runtime, old_harness
from ptofuzz.pool.local import answer, tune_collector
from ptofuzz.pool.temporary import temporary_folder
from ptofuzz.targets.target import Target

_PACKAGES = ("ptoir", "reference", "compiler", "oracles", "ptofuzz")


@dataclass(frozen=True)
class Briefing:
    """What a worker needs to build the coordinator's harness with its own tools."""

    target: Target
    versions: str
    run: str
    """Tells runs apart, since a ptoas may be rebuilt between them."""
    old: Target | None = None

    @classmethod
    def of(cls, harness: Harness) -> Self:
        old = harness.old.target.absolute() if harness.old else None
        return cls(harness.target.absolute(), _versions(harness), uuid4().hex, old)

    def harness(self) -> Harness:
        check_runtime(self.target)
        harness = Harness(self.target, old_harness(self.old) if self.old else None)
        check_compiler(harness.without_old())
        if (versions := _versions(harness)) != self.versions:
            raise ToolError(f"it has {versions}, but the run has {self.versions}")
        return harness


def _versions(harness: Harness) -> str:
    """With hashes, since a version stays the same from commit to commit."""
    digest = hashlib.sha256()
    files = (path for package in _PACKAGES for path in (Path(__file__).parents[2] / package).rglob("*"))
    for path in sorted(each for each in files if each.suffix in (".py", ".cpp", ".hpp")):
        digest.update(path.read_bytes())
    ours = f"ptofuzz {version('ptofuzz')} (build {digest.hexdigest()[:8]})"
    compilers = (each.compiler for each in (harness, harness.old) if each)
    return " and ".join([ours, *(f"'{each.version}' (build {each.build[:8]})" for each in compilers)])


class _Thread(threading.local):
    """Dask runs tasks in threads, and a harness serves one at a time."""

    briefing = b""
    harness: Harness


_thread = _Thread()
_preparing = threading.Lock()
_lifetime = ExitStack()
atexit.register(_lifetime.close)


def perform(briefing: bytes, request: bytes) -> bytes:
    if _thread.briefing != briefing:
        with _preparing:
            _lifetime.enter_context(temporary_folder())
            try:
                _thread.harness, _thread.briefing = pickle.loads(briefing).harness(), briefing
            except ToolError as error:
                raise ToolError(f"the Dask worker on {socket.gethostname()} cannot work: {error}") from None
            tune_collector()
    return answer(_thread.harness, request)
