"""C++ that a user brings, in the place of a compiler's answer."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from compiler.results import Compilation, Execution
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.builtin import OneByOne
from ptofuzz.targets.compiler import UNTRIED, Capabilities, Compiled, Dumps, Halt, Job
from ptofuzz.targets.edges import Counts, FileLines, NoLines, Numbers, Recording, numbers
from ptofuzz.targets.fitting import fitted
from ptoir.errors import SourceError
from ptoir.parser import read_text

GIVEN = "given C++"
"""Its version."""
_OTHER_PROGRAM = "the given C++ is that of the file as written, and of no other program"
_RULE_OF_THE_ISA = re.compile(r"([A-Z][\w, ]+|move from acc): ")
"""How the static assertions of the shim begin."""


def read_cpp(path: Path) -> str:
    """Like a C++ compiler, it takes comments in GBK or Latin-1."""
    try:
        text = read_text(path, errors="replace")
    except SourceError as error:
        raise UsageError(error.located(str(path))) from None
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    if not text.strip():
        raise UsageError(f"{path} is empty")
    if re.search(r"^\s*func\.func\b", text, re.MULTILINE):
        raise UsageError(f"{path} holds PTO IR, and not C++")
    return text


def require_built(path: Path, execution: Execution) -> None:
    """Raise if the C++ is no C++. A call that breaks a rule of the ISA is left to be a finding."""
    if (error := execution.build_error) and not _RULE_OF_THE_ISA.match(error):
        line = f":{execution.error_line}" * bool(execution.error_line)
        raise UsageError(f"{path}{line}: the C++ does not build: {error}")


class Given:
    """Answers only a job that has a user's text: an edit or a probe has none, and needs a real compiler."""

    is_deterministic, shares_our_choices = True, False
    version = GIVEN
    capabilities = Capabilities()
    profiles: frozenset[int] = frozenset()

    def __init__(self, path: Path) -> None:
        self._path, self._text = path, read_cpp(path)

    @property
    def build(self) -> str:
        return hashlib.sha256(self._text.encode()).hexdigest()

    def compile(self, job: Job, *, is_patient: bool = True) -> Compiled:
        if job.text is None:
            return Compiled(UNTRIED, excuse=_OTHER_PROGRAM)
        cpp = fitted(self._text, self._path, job.module)
        has_own_ids = any(op.name == "pto.get_buf" for op in job.module.walk())
        return Compiled(
            Compilation("accepted", cpp), orders_gm=has_own_ids or "get_buf(" not in cpp, is_verdict=False
        )

    def queue(self, *, is_patient: bool = True) -> OneByOne:
        return OneByOne(self)

    def command_line(self, job: Job) -> list[str]:
        return []

    def kept_warm(self, cxx: str) -> nullcontext[None]:
        return nullcontext()

    def halt(self, job: Job, outcome: Compilation, cxx: str) -> Halt:
        return Halt()

    def dumps(self, job: Job) -> Dumps:
        return Dumps()

    def recording(self, known: Numbers | None = None) -> nullcontext[Recording]:
        return nullcontext(Recording())

    def plumbing_edges(self) -> Numbers:
        return numbers()

    def lines(self, counts: Counts) -> list[FileLines]:
        raise NoLines("Given C++ has no compiler behind it.")

    def note_passed(self, probes: Iterable[str]) -> None:
        """It is not probed."""
