"""The words of an issue, under the headings of upstream's bug template, and those of a comment."""

import base64
import re
import shlex
import textwrap

from oracles.kinds import KINDS
from ptofuzz.publish.filing.markers import Marker
from ptofuzz.publish.filing.paths import without_paths
from ptofuzz.store import Standing, report
from ptofuzz.store.folders import INPUTS
from ptofuzz.store.markdown import CUT, Markdown, one_line
from ptofuzz.store.reading import Loaded
from ptofuzz.targets.configuration import OPTIONS, value_of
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

_COMPONENTS = {
    "verifier": "Verifier / IR semantics (lib/PTO/IR)",
    "passes": "Passes / Transforms (lib/PTO/Transforms)",
    "emitter": "EmitC / Codegen (lib/PTO/Transforms/PTOToEmitC.cpp)",
}
_BLAMES = {
    "compiler": "The blame lies with the compiler.",
    "simulator": "The blame lies with the runtime, not with the compiler: it passes on another runtime.",
    "unknown": "The blame is open: no exchange of the compiler or of the runtime made it pass.",
}


def issue_title(record: Record) -> str:
    planted = "(planted fault) " * bool(report.planted_faults(record))
    title = f"[Bug] {planted}{'(suspicion) ' * record.suspicion}{one_line(record.signature)}"
    data = title.translate(_HARMLESS).encode()
    return data.decode() if len(data) <= MAX_TITLE else data[: MAX_TITLE - 3].decode(errors="ignore") + "..."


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


def _body(stored: Loaded, marker: Marker, with_inputs: bool, limit: int, kernel_limit: int) -> str:
    record, markdown = stored.record, Markdown(limit)
    level = value_of([*record.flags, *record.options], OPTIONS["level3"].word) or "level2"
    neighbours = [report.neighbour_table(record, markdown)] if record.neighbours else []
    sections: dict[str, list[str]] = {
        "Component": ["Other" if record.blame == "simulator" else _COMPONENTS[KINDS[record.kind].component]],
        "Description": [
            f"{KINDS[record.kind].meaning}. {_BLAMES[record.blame]}",
            *report.caveats(record),
            f"Signature: {markdown.span(record.signature)}",
            *neighbours,
            "Found and filed by ptofuzz, a differential fuzzer. No NPU was run. The component is a guess.",
        ],
        "Reproduction (minimal)": _reproduction(stored, markdown, with_inputs, kernel_limit),
        "Expected behavior": [markdown.block(record.expected)],
        "Actual behavior / error logs": report.what_happened(record, markdown),
        "Git commit": [f"Not known. The compiler's version is {markdown.span(record.compiler)}."],
        "Target Ascend arch (if relevant)": [record.arch],
        "PTOAS build level (if relevant)": [level if re.fullmatch(r"level\d", level) else "N/A"],
    }
    parts = (part for heading, its_parts in sections.items() for part in (f"### {heading}", *its_parts))
    return "\n\n".join([str(marker), *parts]) + "\n"


def _reproduction(stored: Loaded, markdown: Markdown, with_inputs: bool, kernel_limit: int) -> list[str]:
    record, folder = stored.record, markdown.span(stored.folder.resolve().name)
    kernel = Markdown(kernel_limit).block(stored.repro, "mlir")
    parts = ["Save this as `repro.pto`:", kernel]
    if CUT in kernel:
        parts.append(f"The kernel is too long for an issue. Ask for the whole, from the finding {folder}.")
    if record.compiler != "builtin":
        command = shlex.join(["ptoas", *record.flags, "repro.pto", "-o", "repro.cpp"])
        parts += ["Compile it:", markdown.block(command, "sh")]
    scalars = {name: array for name, array in stored.inputs.items() if not array.ndim and "@" not in name}
    arguments = [word for name, array in scalars.items() for word in ("--arg", f"{name}={array.item()}")]
    parts += [
        "To see the failure as ptofuzz does:",
        markdown.block(report.check_command(record, arguments), "sh"),
    ]
    if len(scalars) < len(stored.inputs):
        parts += _data(stored, folder, with_inputs)
    return parts


def _data(stored: Loaded, folder: str, with_inputs: bool) -> list[str]:
    """GitHub's API takes no attachment, so small inputs travel as text."""
    lead = (
        "That fills the buffers with data of its own. For the very numbers below, add `--inputs inputs.npz`."
    )
    path = stored.folder / INPUTS
    if not with_inputs or path.stat().st_size > _MAX_INPUTS_BYTES:
        return [f"{lead} That file is too large for an issue: ask for it, from the finding {folder}."]
    lines = textwrap.fill(base64.b64encode(path.read_bytes()).decode(), 100)
    script = Markdown().block(f"base64 --decode > inputs.npz <<'END-OF-DATA'\n{lines}\nEND-OF-DATA", "sh")
    return [lead, "<details><summary>This writes that file</summary>", script, "</details>"]
