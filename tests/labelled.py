"""The kernels of tests/cases with the answers that their first comments give."""

import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Case:
    path: Path
    expect: str
    arch: str
    ptoas_kinds: tuple[str, ...]

    def __str__(self):
        return self.path.stem


def _case(path):
    labels = dict(re.findall(r"^// ([\w.-]+): (.*)$", path.read_text(), re.MULTILINE))
    return Case(path, labels["expect"], labels["arch"], tuple(labels["finding"].split()))


def _cases(folder):
    return {path.stem: _case(path) for path in sorted((Path(__file__).parent / folder).glob("*.pto"))}


CASES, CASES_060 = _cases("cases"), _cases("cases-0.60")
