"""Reducing a diagnostic to the words that stay the same each time one bug is met."""

import re

_MAX_LENGTH = 160
_PARTICULARS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r" -- .*| \{aka '.*?'\}", ""),
        (r"loc\(.*?\): |\S+:\d+:(\d+:)? ", ""),
        (r"\b(fatal )?error: ", ""),
        # Of a failed assertion, the template arguments and the condition tell it apart.
        (r"(SIG\w+): .*?(\[[^\]]*\])?: (Assertion .*)", r"\1 \2 \3"),
        (r"![\w.]+<([^<>]|<[^<>]*>)*>|\b(memref|Tile|GlobalTensor)<([^<>]|<[^<>]*>)*>", "T"),
        (r"\b(b?f|[su]?i)(8|16|32|64)\b|\b(u?int\d+_t|half|float|bfloat16_t)\b", "T"),
        (r"([%@])[\w$.#-]+", r"\1x"),
        (r"\bv\d+\b", "v"),
        (r"(?<![A-Za-z_\d])-?(0x[0-9a-fA-F]+|\d+(\.\d+)?)(x(\d+|\?))*|\?(x(\d+|\?))+", "N"),
        (r"N(, N)+", "N"),
        (r"\s+", " "),
    )
]
_GCC_ARGUMENTS = re.compile(r"\[with ([^\]]*)\](?=: Assertion )")
# g++ also lists typedefs and unnamed parameters, and gives a value's type. LLVM's own start with a capital.
_NAMED_PARAMETER = re.compile(r"(?:[^=]* )?([A-Z]\w* = .*)")


def _as_clang_spells(arguments: re.Match[str]) -> str:
    """So that an assertion has one signature, whichever of the two built the compiler."""
    named = (_NAMED_PARAMETER.fullmatch(each) for each in arguments[1].split("; "))
    text = ", ".join(each[1] for each in named if each).replace("__cxx11::", "")
    return "[" + re.sub(r"(?<=[\w>])(?=[*&])", " ", re.sub(r"(?<=>) (?=>)", "", text)) + "]"


def normalize(diagnostic: str) -> str:
    text = _GCC_ARGUMENTS.sub(_as_clang_spells, diagnostic.partition("\n")[0])
    for pattern, replacement in _PARTICULARS:
        text = pattern.sub(replacement, text)
    return text.strip()[:_MAX_LENGTH]
