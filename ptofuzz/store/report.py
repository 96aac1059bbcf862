"""A finding in words: its `report.md`, and the parts that an issue and the HTML page share with it."""

import shlex
from collections.abc import Sequence
from itertools import pairwise

from ptofuzz.store.markdown import Markdown
from ptofuzz.triage.record import Record
from ptofuzz.triage.whereabouts import quotations

WITH_INPUTS = ("--inputs", "inputs.npz")
EXPORT = "ptofuzz export . -o test.pto"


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


def caveats_in(record: Record, markdown: Markdown) -> list[str]:
    """The ruling is read from a folder that may come from anyone."""
    return [markdown.phrase(each) if each == record.ruling else each for each in caveats(record)]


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
        width = max((len(step.core) + 2 for step in race.steps if step.core), default=0)
        lines = (
            f"{'>>' * (index in race.marked):2} {step.core:{width}}{step.pipe:9} {step.text}"
            for index, step in enumerate(race.steps)
        )
        facts = {"Both touch": race.where, "Missing": race.missing}
        place = "core and pipe" if width else "pipe"
        parts += [f"The steps in the order of issue, each with its {place}. `>>` marks those at fault."]
        parts += [markdown.block("\n".join(lines))]
        parts += [f"{label}: {markdown.span(text)}" for label, text in facts.items() if text]
    return parts


def neighbour_table(record: Record, markdown: Markdown) -> str:
    return markdown.table(["One change", "Result"], [[change, "passes"] for change in record.neighbours])


def lead(record: Record, markdown: Markdown) -> list[str]:
    """Return what a maintainer reads first: how grave it is, where it lies, and how sure that is."""
    facts = {"Severity": record.severity, "Pass": record.pass_name, "First bad commit": record.commit}
    facts |= {"Compiler": record.compiler, "Arch": record.arch, "Blame": record.blame}
    known = {heading: value for heading, value in facts.items() if value}
    parts = [markdown.table(list(known), [list(known.values())])]
    for heading, lines in quotations(record):
        parts += [f"{heading}:", markdown.block("\n".join(lines))]
    return [*parts, *caveats_in(record, markdown)]


def render_report(record: Record, repro: str, has_inputs: bool) -> str:
    markdown = Markdown()
    parts = [
        f"# {markdown.phrase(record.title)}",
        *lead(record, markdown),
        "## Reproduce",
        "In this folder, the first command shows the failure, and the second makes a lit test of it:",
        markdown.block(f"{check_command(record, WITH_INPUTS if has_inputs else ())}\n{EXPORT}", "sh"),
        markdown.block(repro, "mlir"),
        "## Expected",
        markdown.block(record.expected),
        "## Actual",
        *what_happened(record, markdown),
    ]
    if record.neighbours:
        parts += ["## Neighbours", neighbour_table(record, markdown)]
    return "\n\n".join([*parts, f"Signature: {markdown.span(record.signature)}"]) + "\n"
