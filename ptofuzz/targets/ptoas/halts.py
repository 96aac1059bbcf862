"""Where a ptoas refused, died or hung: from the log of that call, and from one more that is watched."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from compiler.results import Compilation
from oracles.diagnostics import normalize
from ptofuzz.targets.compiler import Halt, Job
from ptofuzz.targets.frames import pass_on, printed_frames, printed_stack, top_frames
from ptofuzz.targets.ptoas.command import Watch
from ptofuzz.targets.ptoas.joining import diagnosed_line
from ptofuzz.targets.ptoas.pass_log import AFTER_ALL, AFTER_FAILURE, BEFORE_ALL, failed_pass, unfinished_pass
from ptofuzz.targets.ptoas.stack_trap import stack_trap
from ptofuzz.targets.stages import CPP_OUTPUT, PARSER, SECTIONS, VERIFIER

if TYPE_CHECKING:
    from ptofuzz.targets.ptoas.compiler import Ptoas

_LAST_WORDS = {
    "Error: input module verification failed": VERIFIER,
    "Error: failed to normalize uncovered PTO tile sections": SECTIONS,
    "Error: Failed to order emitted functions": CPP_OUTPUT,
    "Error: Failed to emit C++": CPP_OUTPUT,
}
_UNREAD = "Error: Failed to parse MLIR"
"""MLIR verifies what it has parsed, so ptoas says this of both."""
_OF_A_VERIFIER = re.compile(r"error: ('[\w.]+' op |operand #\d+ does not dominate)")
_OF_THE_PARSER = re.compile(r"error: custom op '")
_PLACE = re.compile(r'\.pto"?:(\d+):(\d+)')
_ON_THE_STACK = {
    "mlir::emitc::translateToCpp": CPP_OUTPUT,
    "mlir::verify": VERIFIER,
    "mlir::parseAsmSourceFile": PARSER,
}
_SHARE_FOR_A_HANG = 0.15


def find_halt(ptoas: Ptoas, job: Job, outcome: Compilation, cxx: str) -> Halt:
    line = diagnosed_line(outcome.diagnostic)
    match outcome.status:
        case "rejected":
            return Halt(_refusing_pass(ptoas, job, outcome), line=line)
        case "crashed":
            return _crash(ptoas, job, outcome, cxx)._replace(line=line)
        case "hung" if ptoas.capabilities.shows_passes:
            again = ptoas.watched(job, [BEFORE_ALL, AFTER_ALL], Watch(share=_SHARE_FOR_A_HANG))
            return Halt(unfinished_pass(again.log) if again.status == "hung" else None)
    return Halt()


def _refusing_pass(ptoas: Ptoas, job: Job, outcome: Compilation) -> str | None:
    if _UNREAD in outcome.log:
        return _reading_stage(ptoas.capabilities.text_of(job), outcome.diagnostic.partition("\n")[0])
    if stage := next((stage for words, stage in _LAST_WORDS.items() if words in outcome.log), None):
        return stage
    if not ptoas.capabilities.shows_passes:
        return None
    again = ptoas.watched(job, [AFTER_FAILURE], Watch())
    return failed_pass(again.log) if _is_alike(again, outcome) else None


def _reading_stage(text: str, said: str) -> str | None:
    """A verifier names an op or points at its name. The parser points at the token that it cannot take."""
    if _OF_A_VERIFIER.search(said):
        return VERIFIER
    if (place := _PLACE.search(said)) is None or _OF_THE_PARSER.search(said):
        return PARSER
    pointed_at = "".join(text.split("\n")[int(place[1]) - 1 :][:1])[int(place[2]) - 1 :]
    return VERIFIER if re.match(r"\w+\.\w", pointed_at) else PARSER


def _crash(ptoas: Ptoas, job: Job, outcome: Compilation, cxx: str) -> Halt:
    words = [BEFORE_ALL, AFTER_ALL] if ptoas.capabilities.shows_passes else []
    with stack_trap(cxx) as trap:
        again = ptoas.watched(job, words, Watch(trap.environment))
        is_alike = _is_alike(again, outcome)
        stack = (trap.stack() if is_alike else []) or printed_stack(outcome.log)
    name = (unfinished_pass(again.log) if is_alike else None) or pass_on(stack) or _stage_on(stack)
    return Halt(name, top_frames(stack) or printed_frames(outcome.log))


def _stage_on(stack: list[str]) -> str | None:
    """The verifier also runs after each pass, and then it is the pass that has failed."""
    names = [each.partition("(")[0] for each in stack]
    if any("OpToOpPassAdaptor" in name for name in names):
        return None
    return next((_ON_THE_STACK[name] for name in names if name in _ON_THE_STACK), None)


def _is_alike(again: Compilation, outcome: Compilation) -> bool:
    """Whether the watched call ended as the first did. Its IR may add lines that look like a diagnostic."""
    said, said_again = (normalize(each.diagnostic) for each in (outcome, again))
    is_wordless = again.status == "crashed" and not re.search(r"(?i)error|assert|unreachable", said)
    has_same_ending = said.partition(":")[0] == said_again.partition(":")[0]
    return again.status == outcome.status and (said == said_again or (is_wordless and has_same_ending))
