"""Compiling a program from the text in which ptoas itself prints it.

Front ends build IR through ptoas's bindings and print it, so a printer that drops an attribute, or writes
what the parser does not read, breaks their kernels and none that is written by hand.
"""

from collections.abc import Sequence
from dataclasses import replace

from compiler.results import Compilation
from ptofuzz.targets.configuration import OPTIONS, REPRINTED
from ptofuzz.targets.lines import quoted
from ptofuzz.targets.ptoas.command import Command, Watch
from ptofuzz.targets.ptoas.dumps import printed_input
from ptofuzz.targets.ptoas.joining import diagnosed_line


def compile_reprinted(command: Command, text: str, words: Sequence[str], *, is_patient: bool) -> Compilation:
    """Make one call that prints the program, and one more on that print. Only the first has our word."""
    first = command.compile(text, words, is_patient=is_patient, watch=Watch())
    others = [word for word in words if word != OPTIONS[REPRINTED].word]
    if first.status in ("rejected", "crashed"):
        # The dumps would hide where it stopped, and the failure would then seem to need this option.
        plain = command.compile(text, others, is_patient=is_patient)
        if plain.status == first.status:
            return plain
    printed = printed_input(first.log) if first.status == "accepted" else None
    if printed is None:
        return replace(first, log="")
    second = command.compile(printed, others, is_patient=is_patient)
    second = replace(second, edges=first.edges | second.edges)
    if second.status != "rejected":
        return second
    # Its place would be taken for one in our text.
    said = second.diagnostic.partition("\n")[0].split("error: ", 1)[-1]
    line = quoted(printed, diagnosed_line(second.diagnostic))
    return replace(second, diagnostic=f"error: it refuses the IR that it has printed: {said}\n{line}".strip())
