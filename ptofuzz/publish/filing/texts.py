"""The words of an issue, under the headings of one of upstream's templates, and those of a comment."""

import base64
import re
import shlex
import textwrap
from collections.abc import Mapping, Sequence

from oracles.kinds import KINDS
from ptofuzz.publish.filing.markers import Marker
from ptofuzz.publish.filing.paths import without_paths
from ptofuzz.store import Standing, report
from ptofuzz.store.folders import INPUTS
from ptofuzz.store.markdown import CUT, Markdown, one_line
from ptofuzz.store.reading import Loaded
from ptofuzz.targets.configuration import OPTIONS, REPRINTED, value_of
from ptofuzz.triage.passes import component_of
from ptofuzz.triage.passes.components import Component
from ptofuzz.triage.record import Record

MAX_TITLE, MAX_BODY = 256, 65_536
_MAX_INPUTS_BYTES = 24_000
_ECONOMIES = (
    (True, 8_000, MAX_BODY),
    (False, 8_000, MAX_BODY),
    (False, 2_000, 48_000),
    (False, 1_000, 12_000),
    (False, 200, 4_000),
)
"""Tried in turn: whether the inputs go in, the limit on a text, and on the kernel. The last always fits."""

_HARMLESS = str.maketrans({"@": "(at)", "#": "(no.)", "<": "\u2039", ">": "\u203a", "`": "'"})
"""A title has no code in which to keep these from mentioning, linking or formatting."""

PLANTED = "(planted fault) "
CREDIT = "Found and filed by ptofuzz, a differential fuzzer. No NPU was run."
_TEMPLATES = {"bug_report": ("[Bug]", ["bug"]), "pass_bug": ("[Pass Bug]", ["bug", "ir-pass"])}
"""The start of the title, and the labels."""
_BLAMES = {
    "compiler": "The blame lies with the compiler.",
    "simulator": "The blame lies with the runtime, not with the compiler: it passes on another runtime.",
    "unknown": "The blame is open: no exchange of the compiler or of the runtime made it pass.",
}


def issue_title(record: Record) -> str:
    marks = PLANTED * bool(report.planted_faults(record)) + "(suspicion) " * record.suspicion
    title = f"{_TEMPLATES[_component(record).template][0]} {marks}{one_line(record.title)}"
    data = title.translate(_HARMLESS).encode()
    return data.decode() if len(data) <= MAX_TITLE else data[: MAX_TITLE - 3].decode(errors="ignore") + "..."


def issue_labels(record: Record) -> list[str]:
    return _TEMPLATES[_component(record).template][1]


def issue_body(stored: Loaded, marker: Marker) -> str:
    """Measured in bytes, which is safe however a server counts characters."""
    bodies = (_body(stored, marker, *economy) for economy in _ECONOMIES)
    return next(body for body in bodies if len(body.encode()) <= MAX_BODY)


def comment_body(marker: Marker, standing: Standing) -> str:
    if marker.event == "returned":
        return f"{marker}\n\nThis has returned: ptofuzz saw it fail again after it had been fixed.\n"
    if marker.event == "persists":
        return (
            f"{marker}\n\nThis still fails: ptofuzz saw it again after the issue was closed as completed. "
            "The build that it tested may be older than the fix.\n"
        )
    version = f" with {Markdown(200).span(without_paths(standing.fixed_with))}" * bool(standing.fixed_with)
    return f"{marker}\n\nThis looks fixed: ptofuzz ran the reproducer again{version}, and it passes.\n"


def post(markers: Sequence[Marker], lead: Sequence[str], sections: Mapping[str, Sequence[str]]) -> str:
    parts = (part for heading, its_parts in sections.items() for part in (f"### {heading}", *its_parts))
    return "\n\n".join([*map(str, markers), *lead, *parts]) + "\n"


def kernel(stored: Loaded, markdown: Markdown, limit: int) -> list[str]:
    text = Markdown(limit).block(stored.repro, "mlir")
    whole = f"The kernel is too long for an issue. Ask for the whole, from {_finding(stored, markdown)}."
    return ["Save this as `repro.pto`:", text, *[whole] * (CUT in text)]


def commands(stored: Loaded, markdown: Markdown) -> list[str]:
    record, parts = stored.record, []
    if record.compiler != "builtin":
        command = shlex.join(["ptoas", *record.flags, "repro.pto", "-o", "repro.cpp"])
        parts += ["Compile `repro.pto`:", markdown.block(command, "sh")]
        if OPTIONS[REPRINTED].word in record.flags:
            parts.append("Then compile the first module that this prints, without the option that prints it.")
    arguments = [word for name, value in _scalars(stored).items() for word in ("--arg", f"{name}={value}")]
    check = markdown.block(report.check_command(record, arguments), "sh")
    return [*parts, "To see the failure as ptofuzz does:", check]


def _component(record: Record) -> Component:
    if record.blame == "simulator":
        return Component("Other", "bug_report", is_guess=False)
    return component_of(record.pass_name, record.kind)


def _body(stored: Loaded, marker: Marker, with_inputs: bool, limit: int, kernel_limit: int) -> str:
    record, markdown, component = stored.record, Markdown(limit), _component(stored.record)
    level = value_of([*record.flags, *record.options], OPTIONS["level3"].word) or "level2"
    program = kernel(stored, markdown, kernel_limit)
    running = [*commands(stored, markdown), *_data(stored, markdown, with_inputs)]
    running.append(
        f"Where the finding is kept, `ptofuzz export {record.id} -o test.pto` makes a lit test of it."
    )
    expected, actual = [markdown.block(record.expected)], report.what_happened(record, markdown)
    about = [
        f"{KINDS[record.kind].meaning}. {_BLAMES[record.blame]}",
        f"Signature: {markdown.span(record.signature)}",
        *([report.neighbour_table(record, markdown)] if record.neighbours else []),
        CREDIT + " The component is a guess." * component.is_guess,
    ]
    commit = f"The first bad commit is {markdown.span(record.commit)}." if record.commit else "Not known."
    build: dict[str, list[str]] = {
        "Git commit": [f"{commit} The compiler's version is {markdown.span(record.compiler)}."],
        "Target Ascend arch (if relevant)": [record.arch],
        "PTOAS build level (if relevant)": [level if re.fullmatch(r"level\d", level) else "N/A"],
    }
    sections: dict[str, list[str]]
    if component.template == "pass_bug":
        sections = {
            "Pass / pipeline name": [markdown.span(record.pass_name)],
            "Command line": running,
            "Before IR (input)": program,
            "Expected behavior / expected IR (after)": expected,
            "Actual IR or error": actual,
            **build,
            "Additional context": [f"Component: {component.label}", *about],
        }
    else:
        sections = {
            "Component": [component.label],
            "Description": about,
            "Reproduction (minimal)": [*program, *running],
            "Expected behavior": expected,
            "Actual behavior / error logs": actual,
            **build,
        }
    return post([marker], report.lead(record, markdown), sections)


def _scalars(stored: Loaded) -> dict[str, object]:
    return {name: array.item() for name, array in stored.inputs.items() if not array.ndim and "@" not in name}


def _finding(stored: Loaded, markdown: Markdown) -> str:
    return f"the finding {markdown.span(stored.folder.resolve().name)}"


def _data(stored: Loaded, markdown: Markdown, with_inputs: bool) -> list[str]:
    """GitHub's API takes no attachment, so small inputs travel as text."""
    if len(_scalars(stored)) == len(stored.inputs):
        return []
    lead = (
        "That fills the buffers with data of its own. For the very numbers below, add `--inputs inputs.npz`."
    )
    path = stored.folder / INPUTS
    if not with_inputs or path.stat().st_size > _MAX_INPUTS_BYTES:
        return [f"{lead} That file is too large for an issue: ask for it, from {_finding(stored, markdown)}."]
    lines = textwrap.fill(base64.b64encode(path.read_bytes()).decode(), 100)
    script = Markdown().block(f"base64 --decode > inputs.npz <<'END-OF-DATA'\n{lines}\nEND-OF-DATA", "sh")
    return [lead, "<details><summary>This writes that file</summary>", script, "</details>"]
