"""Why a file cannot be built: all the names that the shim lacks, or else the first error."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from compiler.runner.diagnostics import first_error, raise_if_machine_trouble
from compiler.runner.standalone.tokens import FILE_MARK, Site, Tokens

LACKS_HEADER = "ptofuzz lacks the header"

_MISSING = re.compile(
    r"'(?P<name>\w+)' is not a member of '(?:struct )?(?:[\w:]*::)?(?P<scope>\w+)"
    r"|has no member named '(?P<member>\w+)'"
    r"|no (?:type|class template) named '(?P<inner>\w+)' in"
    r"|no arguments to '(?P<call>\w+)' that depend"
    r"|'(?:[\w:]*::)?(?P<plain>\w+)' (?:was not declared|has not been declared|does not name|in namespace)"
)
_PLACE = re.compile(rf"^{FILE_MARK}(\d+):(\d+):.*(?:error|required from|requested here|in .constexpr)", re.M)
_NO_FORM = re.compile(r"no matching function for call to '(?:[\w:]*::)?([A-Z_0-9]+)[<('].*")
_ISA_CALL = re.compile(r"(?:T|SET_?)[A-Z][A-Z_0-9]+")
_NOT_TYPES = ("typename", "const", "constexpr", "static", "inline", "volatile", "template", "case", "new")


class Unbuildable(Exception):
    def __init__(self, error: str, site: Site | None = None, lacking: Collection[str] = ()) -> None:
        super().__init__(error)
        self.error = error
        """The first error, on one line."""
        self.site = site
        self.lacking = tuple(lacking)
        """The names that neither the shim nor the user's files have."""


def unbuildable(diagnostics: str, tokens: Tokens, files: list[Path], known: Collection[str]) -> Unbuildable:
    """Read a failed build. `known` has every word of the shim."""
    raise_if_machine_trouble(diagnostics)
    if headers := re.findall(rf"error: .*{LACKS_HEADER} (\S+)", diagnostics):
        return without_headers(headers)
    errors = [line for line in diagnostics.splitlines() if "error: " in line]
    # What has a type that is lacking is itself reported as unknown, wherever it is used.
    declared = set(_declared(tokens))
    names = [name for line in errors if (name := _missing(first_error(line))) and name not in declared]
    names = [name for name in names if name not in known or f"no member named '{name}'" in diagnostics]
    # A call in a template is looked up only where that is instantiated, which an earlier error may prevent.
    names += [name for name in _called(tokens) if name not in known and name not in declared]
    place = _PLACE.search(errors[0] if errors else "") or _PLACE.search(diagnostics)
    error = _NO_FORM.sub(r"no form of \1 on the shim takes these arguments", first_error(diagnostics))
    site = Site(files[int(place[1])], int(place[2])) if place else None
    return Unbuildable(error.replace("pto::Plain", "pto::"), site, dict.fromkeys(names))


def without_headers(names: Collection[str]) -> Unbuildable:
    """Any other error may only follow from these."""
    return Unbuildable(f"it includes what was not found: {', '.join(names)}. Name the folders with -I")


def _missing(error: str) -> str:
    found = _MISSING.search(error)
    if found and found["scope"] in (None, "pto", "ops", "Tile", "GlobalTensor"):
        return next(filter(None, found.groups()))
    return f"{found['scope']}::{found['name']}" if found else ""


def _declared(tokens: Tokens) -> Iterator[str]:
    for at, word in enumerate(tokens.words):
        before = at - 1
        while tokens[before] in ("*", "&") or tokens[before] == "const":
            before -= 1
        follows_type = tokens.before_angles(before) != before or (
            tokens.is_name(before)
            and not tokens[before].startswith("__")
            and tokens[before] not in _NOT_TYPES
        )
        if before < at - 1 and tokens[at - 1] != "const":  # It may be a product.
            follows_type = (
                follows_type and tokens[at + 1] in ("=", ",", ")") and _starts_declaration(tokens, before)
            )
        if follows_type and tokens.is_name(at) and tokens[at + 1] in ("=", ";", ",", "(", ")", "[", "{"):
            yield word


def _starts_declaration(tokens: Tokens, type: int) -> bool:
    before = tokens.start_of_callee(tokens.before_angles(type)) - 1
    return tokens[before] in (";", "{", "}") or tokens.is_name(before)


def _called(tokens: Tokens) -> Iterator[str]:
    for at, word in enumerate(tokens.words):
        if _ISA_CALL.fullmatch(word) and tokens[tokens.after_angles(at + 1)] == "(":
            before = tokens.start_of_callee(at) - 1
            yield from [word] * (tokens[before] in (";", "{", "}", "=", ")") and tokens[at - 1] != ".")
