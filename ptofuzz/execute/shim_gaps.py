"""C++ that fails to build only because the shim lacks something that pto-isa has."""

import re
from functools import cache
from importlib.resources import files

_MISSING = [
    re.compile(pattern)
    for pattern in (
        r"'(?P<name>\w+)' is not a member of '(?:[\w:]*::)?(?P<scope>\w+)",
        r"no (?:member|type|template) named '(?P<name>\w+)' in (?:namespace )?'(?:[\w:]*::)?(?P<scope>\w+)",
        r"'(?:\w+ )?(?:[\w:]*::)?(?P<scope>\w+).*' has no member named '(?P<name>\w+)'",
        r"'(?:[\w:]*::)?(?P<name>\w+)' (?:was not declared|has not been declared|does not name|in namespace)",
        r"(?:undeclared identifier|unknown type name|no template named) '(?P<name>\w+)'",
    )
]
"""How g++ and clang say that they do not know a name."""


@cache
def isa_names() -> frozenset[str]:
    """Return the public names of pto-isa, with each enumerator as `Enum::Name`."""
    text = files("ptofuzz.execute").joinpath("isa_names.txt").read_text(encoding="utf-8")
    return frozenset(re.sub("#.*", "", text).split())


@cache
def _shim_words() -> frozenset[str]:
    headers = (each.read_text(encoding="utf-8") for each in files("compiler").joinpath("shim/pto").iterdir())
    return frozenset(re.findall(r"\w+", re.sub(r'//.*|"[^"\n]*"', "", "\n".join(headers))))


def shim_gap(build_error: str) -> str:
    """Say what the shim lacks, if that explains the error. A name that pto-isa lacks too is a finding."""
    found = next(filter(None, (each.search(build_error) for each in _MISSING)), None)
    if found is None:
        return ""
    name = found["name"]
    member = f"{found.groupdict().get('scope')}::{name}"
    # A name that the shim has is unknown only where the compiler has misplaced it.
    lacked = member if member in isa_names() else name if name in isa_names() - _shim_words() else ""
    return lacked and f"the shim lacks {lacked}, which pto-isa has: a gap of ptofuzz's"
