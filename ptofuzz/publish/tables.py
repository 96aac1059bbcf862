"""Results as CI systems read them: JUnit XML, and a TSV with the columns of ptoas's own board runs."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ptofuzz.support.rows import Row
from ptofuzz.support.text import printable

# With these a spreadsheet starts a formula, in some locales also with their full-width forms.
_FORMULA = re.compile("^(?=[=+@\uff1d\uff0b\uff0d\uff20]|-.)")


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
