"""Gives effect to the marks by which a compiler says that an op is the last to need a tile."""

import re

_MARKED_CALL = re.compile(
    r"^([ \t]*)\[\[pto::last_use\(([01, ]+)\)\]\](\s*)([\w:]+(?:<[^;\n]*?>)?\((.*)\));[ \t]*$", re.MULTILINE
)


def with_last_uses(cpp: str) -> str:
    """Return the C++ with each marked call between two calls of the shim, on the line where it stood.

    A C++ compiler for the host would ignore the attribute.
    """
    if "[[pto::last_use" not in cpp:
        return cpp
    return _MARKED_CALL.sub(
        r"\1pto::shim::watch_last_uses({\2}, {\5}),\3\4, pto::shim::poison_last_uses();", cpp
    )
