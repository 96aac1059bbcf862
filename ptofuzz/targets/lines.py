"""The line of a program's text on which an op stands."""

import re

from ptofuzz.targets.compiler import Capabilities, Job
from ptoir.errors import SourceError
from ptoir.ir import Module, Op
from ptoir.parser import parse

_OP = re.compile(r'\s*(?:%[^=]*= )?"?(\w+\.[\w.]+)')


def quoted(text: str, line: int | None) -> str:
    """Return a line, counted from 1; empty if the text has none such."""
    return "".join(text.split("\n")[line - 1 : line]).strip() if line else ""


def op_on(line: str) -> str:
    found = _OP.match(line)
    return found[1] if found else ""


def line_of(op: Op | None, module: Module, text: str) -> int | None:
    """Return the line of one of a module's ops in any spelling of the module."""
    if op is None or (spelled := _parsed(text, module)) is None:
        return None
    ours, theirs = ([each for each in one.walk() if each.name == op.name] for one in (module, spelled))
    if len(ours) != len(theirs) or op not in ours:
        return None
    position = theirs[ours.index(op)].position
    return position.line if position else None


def same_line(line: int | None, sent: Job, job: Job, capabilities: Capabilities) -> int | None:
    """Return the line of a job's text that matches a line of the text that was sent in its place."""
    if line is None or sent.text == job.text:
        return line
    module = _parsed(capabilities.text_of(sent), job.module)
    if module is None:
        return None
    op = next((each for each in module.walk() if each.position and each.position.line == line), None)
    return line_of(op, module, capabilities.text_of(job))


def _parsed(text: str, like: Module) -> Module | None:
    try:
        return parse(text, like.arch)
    except SourceError:
        return None
