"""A finding's `report.md`."""

import re
import shlex

from ptofuzz.findings.record import Dossier

_MEANINGS = {
    "verifier-escape": "An invalid program is accepted",
    "false-rejection": "A valid program is refused",
    "crash": "The compiler dies",
    "hang": "The compiler does not finish",
    "bad-cpp": "The emitted C++ does not build",
    "fault": "The kernel traps or never ends",
    "divergence": "The kernel computes a wrong result",
    "race": "The pipes are not kept in order",
    "nondeterminism": "The same input gives different output",
}


def _fence(text: str, least: int) -> str:
    """Longer than any run of backticks in the text, which therefore cannot close it."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _block(text: str, language: str = "text") -> str:
    return f"{_fence(text, 3)}{language}\n{text.rstrip()}\n{_fence(text, 3)}"


def _cell(value: object) -> str:
    text = " ".join(str(value).split()).replace("|", "\\|")
    padding = " " * ("`" in text)
    return f"{_fence(text, 1)}{padding}{text}{padding}{_fence(text, 1)}"


def _table(header: list[str], rows: list[list[object]]) -> str:
    lines = [header, ["---"] * len(header), *([*map(_cell, row)] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def render_report(dossier: Dossier) -> str:
    record = dossier.record
    inputs = ["--inputs", "inputs.npz"] if dossier.inputs else []
    caveats = {
        "Flaky: it did not repeat in every rerun.": record.flaky,
        "A suspicion: the expected value rests on documents, and no device test shows it.": record.suspicion,
        "Reduction was cut short; `ptofuzz reduce` goes on from here.": not record.reduced,
    }
    parts = [
        f"# {record.kind}: {_MEANINGS[record.kind].lower()}",
        _table(
            ["Signature", "Blame", "Compiler", "Arch"],
            [[record.signature, record.blame, record.compiler, record.arch]],
        ),
        *(caveat for caveat, applies in caveats.items() if applies),
        "## Reproduce",
        "The command, in this folder:",
        _block(shlex.join(["ptofuzz", "check", "repro.pto", *inputs, *record.options]), "sh"),
        _block(dossier.repro, "mlir"),
        "## Expected",
        _block(record.expected),
        "## Actual",
        _block(record.actual),
    ]
    if mismatch := record.mismatch:
        max_diff = "not finite" if mismatch["max_diff"] is None else f"{mismatch['max_diff']:g}"
        row = [
            mismatch["argument"],
            max_diff,
            *(mismatch[key] for key in ("index", "expected", "got", "dtype")),
        ]
        parts.append(_table(["Argument", "Max diff", "Index", "Expected", "Got", "Dtype"], [row]))
    if record.neighbours:
        rows: list[list[object]] = [[change, "passes"] for change in record.neighbours]
        parts += ["## Neighbours", _table(["One change", "Result"], rows)]
    return "\n\n".join(parts) + "\n"
