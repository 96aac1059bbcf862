"""What two `--version` lines say of how their builds are related."""

import re

_VERSION = re.compile(r"(\D*?)\s*v?(\d+(?:\.\d+)*)")


def may_descend(build: str, ancestor: str) -> bool:
    """Whether a build can have an ancestor's changes: it has the same name, and no lower a number."""
    later, earlier = _VERSION.match(build), _VERSION.match(ancestor)
    if not (later and earlier):
        return build == ancestor
    return later[1].lower() == earlier[1].lower() and _number(later[2]) >= _number(earlier[2])


def is_older(build: str, other: str) -> bool:
    return may_descend(other, build) and not may_descend(build, other)


def _number(dotted: str) -> list[int]:
    return [int(part) for part in re.sub(r"(\.0+)+$", "", dotted).split(".")]


def maker_of(version: str) -> str:
    """Return `builtin`, also for `ptofuzz compile`, or `ptoas`. Releases of one share their findings."""
    return "builtin" if version.partition(" ")[0] in ("builtin", "ptofuzz") else "ptoas"
