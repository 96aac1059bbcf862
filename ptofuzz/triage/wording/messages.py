"""The gist of what a tool said, short enough for a title."""

import re
from typing import NamedTuple

from ptoir.dialect import OPS

_ISA_NAMES = {name[4:].replace(".", "_").upper(): name for name in OPS if name.startswith("pto.")}
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_ERROR = re.compile(r"\b(?:error|LLVM ERROR): *(.+)")
_ASSERTION = re.compile(r"Assertion [`'](.*)' failed")
_PLACE = re.compile(r"loc\((?:[^()]|\([^()]*\))*\):? *|\S+:\d+:\d+: *")
_SUBJECT = re.compile(r"(?:custom op )?'([a-z_]+\.[\w.]+)'(?: op)? +|([a-z_]+\.[\w.]+|[A-Z][A-Z0-9_]+):? +")
_QUOTED_OP = re.compile(r"'([a-z_]+\.[\w.]+)'")
_ARGUMENTS = re.compile(r"(?<=\w)<[^<>]*>")
_OPERAND_TYPES = re.compile(r"(: \w+ is |, and is |, in )!pto\..*")
_PADDING = re.compile(
    r"\b(?:pto|mlir|llvm|std)::|!pto\.|#(?=\d)|(?<=\w)\('.*'\)| that was explicitly marked illegal"
)


class Gist(NamedTuple):
    op: str
    """The op that the message is about, by its name in the IR; empty if it names none."""
    text: str


def op_of_call(name: str) -> str:
    """Return the IR's name for an instruction such as `TMATMUL_MX`; any other name stays as it is."""
    return _ISA_NAMES.get(name, name)


def gist(diagnostic: str) -> Gist:
    """Return the first error or failed assertion, without its place, its op and the arguments of types."""
    diagnostic = _COLOUR.sub("", diagnostic).strip()
    if error := _ERROR.search(diagnostic):
        text = error[1]
    elif assertion := _ASSERTION.search(diagnostic):
        message = re.search(r'&& *"(.+)"', assertion[1])
        return Gist("", f'assertion "{message[1] if message else assertion[1]}" fails')
    else:
        text = diagnostic.partition("\n")[0]
    text, op = _PLACE.sub("", text), ""
    if (
        (subject := _SUBJECT.match(text))
        and (name := op_of_call(subject[1] or subject[2]))
        and (subject[1] or name in OPS)
    ):
        text, op = text[subject.end() :], name
    elif quoted := _QUOTED_OP.search(text):
        op = quoted[1]
    text, count = _OPERAND_TYPES.sub("", text.partition(" -- ")[0]), 1
    while count:
        text, count = _ARGUMENTS.subn("", text)
    text = _PADDING.sub("", text)
    if op:  # The title names it already.
        name = re.escape(op.removeprefix("pto."))
        text = re.sub(rf" '{re.escape(op)}'|(?<=A[35]) {name}(?= )", "", text)
    return Gist(op, text.strip(" .!"))
