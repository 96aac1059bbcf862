"""What two `--version` lines say of how their builds are related."""

import re

from packaging.version import InvalidVersion, Version

_NAME_AND_NUMBER = re.compile(r"(\D*?)\s*v?(\d\S*)")


def may_descend(build: str, ancestor: str) -> bool:
    """Whether a build can have an ancestor's changes: it has the same name, and no lower a number."""
    later, earlier = _NAME_AND_NUMBER.match(build), _NAME_AND_NUMBER.match(ancestor)
    if not (later and earlier) or later[1].lower() != earlier[1].lower():
        return False
    try:
        return Version(Version(later[2]).public) >= Version(Version(earlier[2]).public)
    except InvalidVersion:
        return later[2] == earlier[2]


def is_older(build: str, other: str) -> bool:
    return may_descend(other, build) and not may_descend(build, other)


def maker_of(version: str) -> str:
    """Return `builtin`, also for `ptofuzz compile`, or `ptoas`. Releases of one share their findings."""
    return "builtin" if version.partition(" ")[0] in ("builtin", "ptofuzz") else "ptoas"
