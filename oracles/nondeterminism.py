"""Two compilations of one text, names and comments aside."""

import re
from itertools import zip_longest

from compiler.results import Compilation
from oracles.finding import Finding

_COMMENT = re.compile(
    r'//[^\n]*|/\*.*?\*/|("(?:[^"\\\n]|\\.)*")|^#[ \t]*line\b[^\n]*', re.DOTALL | re.MULTILINE
)
_TOKEN = re.compile(r"\w+|\S")
# A word that follows a type, or `goto`. A call of the ISA stands after neither.
_DECLARED = re.compile(r"(?:\b(?!return\b|else\b)\w+ |[>*&] )([A-Za-z_]\w*) (?=[=;,(){\[])")
_EXPECTED = "the same C++ each time, names and comments aside"
_SHOWN_LENGTH = 160


def code_lines(cpp: str) -> list[str]:
    lines = _COMMENT.sub(lambda found: found[1] or " ", cpp).splitlines()
    return [line.strip() for line in lines if line.strip()]


def canonical(cpp: str) -> list[str]:
    """Its lines of code, with each name that it declares replaced by a number."""
    lines = [_TOKEN.findall(line) for line in code_lines(cpp)]
    declared = set(_DECLARED.findall(" ".join(token for line in lines for token in line)))
    numbers: dict[str, str] = {}
    return [
        " ".join(numbers.setdefault(each, f"${len(numbers)}") if each in declared else each for each in line)
        for line in lines
    ]


def check_repeat(first: Compilation, again: Compilation) -> Finding | None:
    if first.status != again.status:
        actual = f"{first.status} once and {again.status} once: {first.diagnostic or again.diagnostic}"
        return Finding(
            "nondeterminism", "the outcome differs", "the same outcome each time", actual, "compiler"
        )
    if first.cpp == again.cpp:
        return None
    pairs = zip_longest(canonical(first.cpp), canonical(again.cpp))
    index = next((index for index, (one, other) in enumerate(pairs) if one != other), None)
    if index is None:
        return None
    one, other = ([*code_lines(each.cpp), "its end"][index][:_SHOWN_LENGTH] for each in (first, again))
    actual = f"one compilation has `{one}` where another has `{other}`"
    return Finding("nondeterminism", "the C++ differs", _EXPECTED, actual, "compiler")
