"""SIGKILLs at random moments, each followed by a resume: no finding may be lost, half-written or doubled."""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil  # type: ignore[import-untyped]

from ptofuzz.store import State
from ptofuzz.store.reading import Stored, read_findings
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.target import PLANTED_FAULTS, Target
from ptoir.parser import parse

_FIRST_FAULTS = ("operands-unchecked", "subset-may-grow", "tstore-window-unchecked")
"""Quick to find."""
_FILES = {"repro.pto", "inputs.npz", "finding.json", "report.md"}
_MARK = "PTOFUZZ_TRIAL"
_PATIENCE_SECONDS = 60.0


@contextmanager
def started(folder: Path, *arguments: object) -> Iterator[subprocess.Popen[str]]:
    """A ptofuzz in a process group of its own. Its scratch files and all that it starts can be told apart."""
    (folder / "tmp").mkdir(exist_ok=True)
    with subprocess.Popen(
        [sys.executable, "-m", "ptofuzz", *map(str, arguments)],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder / "tmp"), _MARK: str(folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def strays(folder: Path) -> list[str]:
    """The commands of what was started there and does not end soon."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        everything = psutil.process_iter(["environ", "cmdline"])
        ours = [each.info for each in everything if (each.info["environ"] or {}).get(_MARK) == str(folder)]
        if not ours or time.monotonic() > deadline:
            return [" ".join(each["cmdline"] or ()) for each in ours]
        time.sleep(0.1)


class Audit:
    def __init__(self, folder: Path) -> None:
        self.faults: list[str] = []
        self.signatures: set[str] = set()
        """All that have ever been stored."""
        self._folder, self._crashes = folder, folder / "crashes"

    def after_a_kill(self) -> list[Stored]:
        """A replacement may be half done, with both findings whole. The next start finishes it."""
        self.faults += [f"still running: {each}" for each in strays(self._folder)]
        self._crashes.mkdir(exist_ok=True)
        read, damaged = read_findings(self._crashes, lambda each: (each, parse(each.repro)))
        self.faults += damaged
        for path in self._crashes.glob("[!.]*"):
            if missing := _FILES - {each.name for each in path.iterdir() if each.stat().st_size}:
                self.faults.append(f"{path.name} lacks {sorted(missing)}")
        stored = [Stored(each.folder, each.record) for each, _ in read]
        names = {name for each in stored for name in each.record.names}
        self.faults += [f"lost: {each}" for each in self.signatures - names]
        self.signatures = names
        staying = [each for each in stored if not any(other.record.replaces(each.record) for other in stored)]
        counts = Counter(each.record.signature for each in staying)
        self.faults += [f"twice: {name}" for name, count in counts.items() if count > 1]
        with State.read(self._folder / ".ptofuzz"):  # It checks the database.
            return stored

    def after_a_resume(self) -> list[Stored]:
        stored = self.after_a_kill()
        self.faults += [
            f"twice: {old.folder}" for new in stored for old in stored if new.record.replaces(old.record)
        ]
        left = [*self._folder.rglob(".writing-*"), *(self._folder / "tmp").iterdir()]
        self.faults += [f"left behind: {each}" for each in left]
        return stored


def kill_and_resume(folder: Path, kills: int, faults: Sequence[str], *, seed: int, jobs: int) -> Audit:
    """Each run has two more of the faults than the last, so that there is always something to store."""
    chance, audit = random.Random(seed), Audit(folder)
    longest, planted = 0.0, []
    for number in range(kills):
        planted = [f"--inject={name}" for name in (*_FIRST_FAULTS, *faults[: 2 * number])]
        began = time.monotonic()
        with started(folder, "run", "--time=1h", f"--seed={seed}", f"--jobs={jobs}", *planted) as run:
            assert run.stderr is not None
            if not longest:  # The first finding shows how fast this machine is.
                next(line for line in run.stderr if line.startswith("found "))
                longest = 3 * (time.monotonic() - began)
            with suppress(subprocess.TimeoutExpired):
                said = run.communicate(timeout=chance.uniform(0, longest))[1]
                audit.faults.append(f"a run ended by itself, with {run.returncode}: {said}")
                return audit
            (os.killpg if number % 2 else os.kill)(run.pid, signal.SIGKILL)
        moment, stored = time.monotonic() - began, audit.after_a_kill()
        print(f"kill {number + 1} after {moment:.1f} s: {len(stored)} findings", flush=True)
    with started(folder, "run", "--programs=1", "--json", f"--jobs={jobs}", *planted) as run:
        summary = json.loads(run.communicate()[0])
    stored = audit.after_a_resume()
    print(f"{len(stored)} findings, of which {len(summary['findings'])} fail alike in the last resume")
    return audit


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--kills", type=int, default=20)
    flags.add_argument("--seed", type=int, default=1)
    flags.add_argument("--jobs", type=int, default=2)
    options = flags.parse_args()
    faults: list[str] = []
    for name in [each for each in PLANTED_FAULTS if each not in _FIRST_FAULTS]:
        with suppress(UsageError):  # Some exclude each other.
            Target(faults=(*_FIRST_FAULTS, *faults, name))
            faults.append(name)
    with tempfile.TemporaryDirectory(prefix="ptofuzz-kills-") as folder:
        audit = kill_and_resume(Path(folder), options.kills, faults, seed=options.seed, jobs=options.jobs)
    print("\n".join(audit.faults) or "all are whole, none is lost or doubled, and nothing is left over")
    sys.exit(bool(audit.faults))


if __name__ == "__main__":
    main()
