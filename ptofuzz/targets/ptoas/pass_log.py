"""What MLIR's options for printing IR show of the passes of a call."""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING

from ptofuzz.targets.compiler import Job
from ptofuzz.targets.ptoas.command import Watch
from ptoir.printer import print_module

if TYPE_CHECKING:
    from ptofuzz.targets.ptoas.compiler import Ptoas

BEFORE_ALL, AFTER_ALL = "--mlir-print-ir-before-all", "--mlir-print-ir-after-all"
AFTER_FAILURE = "--mlir-print-ir-after-failure"
HEADER = re.compile(
    r"// -----// IR Dump (?P<when>Before|After) (?:.*::)?(?P<type>\w+)(?P<failed> Failed)? "
    r"\((?P<argument>[\w-]*)\).*\n"
)


def shows_passes(ptoas: Ptoas, job: Job) -> bool:
    """Whether the options that print IR do so, and leave a program that it accepts accepted."""
    outcome = ptoas.watched(
        job._replace(text=print_module(job.module)), [BEFORE_ALL, AFTER_ALL], Watch(share=1)
    )
    return outcome.status == "accepted" and HEADER.search(outcome.log) is not None


def name_in(header: re.Match[str]) -> str:
    """Return a pass's name on the command line, or its class if it has none."""
    return header["argument"] or header["type"]


def failed_pass(log: str) -> str | None:
    """Return the pass that failed first. One that runs others fails after them."""
    return next((name_in(each) for each in HEADER.finditer(log) if each["failed"]), None)


def unfinished_pass(log: str) -> str | None:
    """Return the last pass to begin of those that never ended."""
    headers = list(HEADER.finditer(log))
    begun = [name_in(each) for each in headers if each["when"] == "Before"]
    running = Counter(begun) - Counter(name_in(each) for each in headers if each["when"] == "After")
    return next((name for name in reversed(begun) if name in running), None)
