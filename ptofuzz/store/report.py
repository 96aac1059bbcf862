"""A finding in words: its `report.md`, and the parts that an issue and the HTML page share with it."""

import shlex
from collections.abc import Sequence
from itertools import pairwise

from oracles.kinds import KINDS
from ptofuzz.store.markdown import Markdown
from ptofuzz.triage.record import Record, Triaged

WITH_INPUTS = ("--inputs", "inputs.npz")


def planted_faults(record: Record) -> list[str]:
    """Also those within the command of a compiler, such as `ptofuzz compile --inject NAME`."""
    words = " ".join(record.options).replace("=", " ").split()
    return [name for option, name in pairwise(words) if option == "--inject"]


def caveats(record: Record) -> list[str]:
    sentences = {
        "A planted fault caused this, to try ptofuzz out. It is no real bug.": planted_faults(record),
        record.ruling: record.ruling,
        "Flaky: it did not repeat in every rerun.": record.flaky,
        "Unconfirmed: the run ended before it was tried again.": not record.reruns,
        "A suspicion: the expected value rests on documents, and no device test shows it.": record.suspicion,
        "Reduction was cut short, so the kernel may be larger than it needs to be.": not record.reduced,
    }
    return [sentence for sentence, applies in sentences.items() if applies]


def check_command(record: Record, arguments: Sequence[str]) -> str:
    return shlex.join(["ptofuzz", "check", "repro.pto", *arguments, *record.options])


def mismatch_row(record: Record) -> dict[str, object]:
    """By heading; empty unless it is a wrong result."""
    if not (mismatch := record.mismatch):
        return {}
    max_diff = "not finite" if mismatch.max_diff is None else f"{mismatch.max_diff:g}"
    first = {key.capitalize(): getattr(mismatch, key) for key in ("index", "expected", "got", "dtype")}
    return {"Argument": mismatch.argument, "Max diff": max_diff, **first}


def what_happened(record: Record, markdown: Markdown) -> list[str]:
    parts = [markdown.block(record.actual)]
    if row := mismatch_row(record):
        parts.append(markdown.table(list(row), [list(row.values())]))
    if race := record.race:
        lines = (
            f"{'>>' * (index in race.marked):2} {step.pipe:9} {step.text}"
            for index, step in enumerate(race.steps)
        )
        facts = {"Both touch": race.where, "Missing": race.missing}
        parts += ["The steps in the order of issue, each with its pipe. `>>` marks those at fault."]
        parts += [markdown.block("\n".join(lines))]
        parts += [f"{label}: {markdown.span(text)}" for label, text in facts.items() if text]
    return parts


def neighbour_table(record: Record, markdown: Markdown) -> str:
    return markdown.table(["One change", "Result"], [[change, "passes"] for change in record.neighbours])


def render_report(triaged: Triaged) -> str:
    record, markdown = triaged.record, Markdown()
    parts = [
        f"# {record.kind}: {KINDS[record.kind].meaning.lower()}",
        markdown.table(
            ["Signature", "Blame", "Compiler", "Arch"],
            [[record.signature, record.blame, record.compiler, record.arch]],
        ),
        *caveats(record),
        "## Reproduce",
        "The command, in this folder:",
        markdown.block(check_command(record, WITH_INPUTS if triaged.inputs else ()), "sh"),
        markdown.block(triaged.repro, "mlir"),
        "## Expected",
        markdown.block(record.expected),
        "## Actual",
        *what_happened(record, markdown),
    ]
    if record.neighbours:
        parts += ["## Neighbours", neighbour_table(record, markdown)]
    return "\n\n".join(parts) + "\n"
