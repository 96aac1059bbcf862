"""Damage that shows without knowing any op or type: in brackets, strings, characters and the file's end."""

import re
from collections import deque
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*+)
    |(?P<string>"(?:[^"\\\n\v\f]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+")
    |(?P<gap>\.\.\.)
    |(?P<conflict>^(?:<{7}|={7}|>{7}))
    |->|[<>]=(?=\s*+[-\w(])|\#-}
    |(?P<word>[%@!\#^]?\w[\w$.]*+)
    |\S""",
    re.ASCII | re.MULTILINE | re.VERBOSE,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_PUNCTUATION = {*"()[]{}<>:,=+-*?|/%@!#^$.", "->", "<=", ">="}
_BEFORE_A_LAST_WORD = ("=", ":", "->", "-")
_VALUE_OR_TYPE = re.compile(r"[^a-z].*|[su]?i\d+|[bt]?f\d\w+|index|none|true|false|unit|uninitialized")
_NEVER_LAST = ("loc", "attributes", "module", "func.func", "public", "private", "nested")


class Damage(NamedTuple):
    offset: int
    message: str


def first_damage(text: str) -> Damage | None:
    """Return the first place where the text cannot be MLIR, whatever dialects it uses."""
    opened: list[tuple[str, int]] = []
    last: deque[re.Match[str]] = deque(maxlen=2)
    for token in _TOKEN.finditer(text):
        if token["comment"]:
            continue
        last.append(token)
        word, at = token[0].removeprefix("#-"), token.start()
        if token["string"] or token["word"]:
            continue
        inside = opened[-1][0] if opened else ""
        if token["conflict"]:
            return Damage(at, "this is the mark of a merge conflict")
        if word in ("<=", ">=") and inside != "(":  # Within parentheses, it is a bound of an affine set.
            word = word[0]
        if word in _CLOSERS:
            opened.append((word, at))
        elif word in _CLOSERS.values():
            if word != _CLOSERS.get(inside):
                return Damage(at, f"expected '{_CLOSERS[inside]}', not '{word}'" if inside else _stray(word))
            opened.pop()
        elif word == '"':
            return Damage(at, "this string is not closed, or has a bad escape")
        elif word not in _PUNCTUATION and not _is_a_dialects_own(token, inside):
            return Damage(at, _stray(word))
    if opened:
        return Damage(opened[-1][1], f"the file ends before this '{opened[-1][0]}' is closed")
    if last and _is_cut_short(last[0], last[-1]):
        return Damage(last[-1].start(), f"the file ends in the middle of something, at '{last[-1][0][:40]}'")
    return None


def _stray(word: str) -> str:
    return f"'{word}' cannot stand here"


def _is_a_dialects_own(token: re.Match[str], inside: str) -> bool:
    """A dialect may put any ASCII between angle brackets, and LLVM's ends a variadic list with dots."""
    if token["gap"]:
        line_start = token.string.rfind("\n", max(token.start() - 1000, 0), token.start()) + 1
        return "llvm." in token.string[max(line_start, token.start() - 1000) : token.start()]
    return inside == "<" and token[0].isascii() and token[0].isprintable()


def _is_cut_short(before: re.Match[str], token: re.Match[str]) -> bool:
    """A whole file ends with a bracket, with a value or a type, or with the operand of an op on its line."""
    if token[0][-1] in ")]}>" and token[0] != "->":
        return False
    if not (token["word"] or token["string"]) or token[0] in _NEVER_LAST or before[0] in _NEVER_LAST:
        return True
    if before[0] in _BEFORE_A_LAST_WORD:
        return not _VALUE_OR_TYPE.fullmatch(token[0])
    is_operand = (
        before is not token and before["word"] and "\n" not in token.string[before.end() : token.start()]
    )
    return not is_operand
