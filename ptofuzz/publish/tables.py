"""Results as CI systems read them: JUnit XML, and a TSV with the columns of ptoas's own board runs."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

Status = Literal["OK", "FAIL", "SKIP"]
STATUSES: tuple[Status, ...] = ("OK", "FAIL", "SKIP")

# XML has no spelling for these, or they overwrite or reverse a line. Colours in a diagnostic bring some,
# as does a name that is not UTF-8.
_UNWRITABLE = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]|\r(?!\n)"
)
# With these a spreadsheet starts a formula, in some locales also with their full-width forms.
_FORMULA = re.compile("^(?=[=+@\uff1d\uff0b\uff0d\uff20]|-.)")


@dataclass(frozen=True)
class Row:
    stage: str
    """Rows of one stage make a test suite."""
    name: str
    status: Status
    info: str = ""
    """Its first line is the message."""
    more: Mapping[str, str] = field(default_factory=dict)
    """Further columns of the TSV."""


def printable(text: str) -> str:
    """Return the text with escapes for what would steer a terminal, or cannot stand in XML."""
    return _UNWRITABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def write_junit(path: Path, title: str, rows: Sequence[Row]) -> None:
    root = Element("testsuites", _totals(rows), name=title)
    for stage in dict.fromkeys(row.stage for row in rows):
        its_rows = [row for row in rows if row.stage == stage]
        suite = SubElement(root, "testsuite", _totals(its_rows), name=printable(stage))
        for row in its_rows:
            case = SubElement(suite, "testcase", classname=printable(stage), name=printable(row.name))
            if row.status != "OK":
                tag, info = "failure" if row.status == "FAIL" else "skipped", printable(row.info)
                SubElement(case, tag, message=info.partition("\n")[0]).text = info
    indent(root)
    _write(path, tostring(root, "utf-8", xml_declaration=True) + b"\n")


def write_tsv(path: Path, rows: Sequence[Row]) -> None:
    """One line for each row and no quoting, so that `cut` and `awk` can read it."""
    more = list(dict.fromkeys(column for row in rows for column in row.more))
    lines = [["testcase", "status", "stage", "info", *more]]
    lines += [
        [row.name, row.status, row.stage, row.info, *(row.more.get(column, "") for column in more)]
        for row in rows
    ]
    _write(path, "".join("\t".join(map(_cell, line)) + "\n" for line in lines).encode())


def _cell(text: str) -> str:
    # To a CSV reader, a leading quote opens a field that runs on over the next lines.
    return _FORMULA.sub("'", re.sub('^"', "'", " ".join(printable(text).split()))) or "-"


def _totals(rows: Sequence[Row]) -> dict[str, str]:
    counts = Counter(row.status for row in rows)
    totals = {"tests": len(rows), "failures": counts["FAIL"], "errors": 0, "skipped": counts["SKIP"]}
    return {name: str(count) for name, count in totals.items()}


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
