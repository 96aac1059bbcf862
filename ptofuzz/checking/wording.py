"""One file's result, for a terminal and as a row of a table."""

import math

from ptofuzz.checking.files import RESPELLED
from ptofuzz.checking.results import MEANS_LITTLE, CheckResult, ReportedFinding
from ptofuzz.execute import restrictions
from ptofuzz.support.rows import Row
from ptofuzz.support.text import printable


def is_error(result: CheckResult) -> bool:
    return result.is_error or result.program == "unparsable"


def in_words(result: CheckResult) -> str:
    is_cpp = result.program == "cpp"
    parts: list[str] = [
        "C++ alone" if is_cpp else result.program,
        *["refused as written"] * bool(result.restrictions),
    ]
    if result.executed_share is not None and result.runs:
        parts.append(f"{result.runs} run{'s' * (result.runs != 1)}")
        if result.compared_share is not None:
            parts.append(f"{percent(result.compared_share)} of outputs compared")
        parts.append(f"{percent(result.executed_share)} of {'calls' if is_cpp else 'ops'} executed")
        parts += ["values not compared"] * is_cpp
    line = one_line(f"{result.status:4} {result.file}: {', '.join(parts)}")
    if result.program == "unchecked":
        return printable(f"{line}, since OLD gives the same C++")
    return printable("\n     ".join([line, *([] if is_error(result) else _details(result))]))


def row_of(result: CheckResult) -> Row:
    shares = {"compared_share": result.compared_share, "executed_share": result.executed_share}
    more = {name: "" if share is None else f"{share:.4f}" for name, share in shares.items()}
    more |= {"change": result.change} if result.change else {}
    info = "\n".join(_details(result))
    return Row("check", result.file, result.status, info, {"program": result.program, **more})


def _details(result: CheckResult) -> list[str]:
    findings = [line for found in (*result.findings, *result.excused) for line in _finding(found)]
    warning = f"warning: {result.warning}" * result.warning.startswith((MEANS_LITTLE, RESPELLED))
    says_more = result.status != "SKIP" or bool(result.excused or result.runs)
    unchecked = [f"unchecked: {sentence}" for sentence in result.unchecked if says_more]
    restricted = [f"restriction: {words}" for words in restrictions.in_words(result.restrictions)]
    lines = (*findings, result.reason, *result.notes, *restricted, warning, *unchecked)
    return [each for each in lines if each]


def _finding(found: ReportedFinding) -> list[str]:
    """The first line is the message of a JUnit case, so an excuse comes before all else."""
    lines = [f"{found.kind} (blame: {found.blame}): {found.summary}", f"{found.severity}: {found.title}"]
    lines += [*found.where, f"Cause: {found.cause}", found.ruling]
    return [one_line(found.excuse), *(f"  {line}" for line in lines if line)] if found.excuse else lines


def one_line(text: str) -> str:
    return text.replace("\n", "\\n")


def percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{math.floor(round(100 * share, 9))}%"
