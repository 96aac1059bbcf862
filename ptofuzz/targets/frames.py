"""A crash's stack as the few names that stay the same each time one bug is met."""

import re
from collections import Counter
from collections.abc import Sequence

MOST_FRAMES = 5
_MOST_OF_MLIR = 2
_ENDLESS = 20
"""A function that is on the stack this often, on a stack that shows no pass, recurses without end."""

_NATIVE_FRAME = re.compile(r"^ *(?:#\d+|\d+ +\S+) +0x[0-9a-f]+ +(?:in )?([^\n]*)", re.MULTILINE)
_PYTHON_FRAME = re.compile(r"^  in (\w+) \(\S+\.py:\d+\)$", re.MULTILINE)
_OPERATOR = re.compile(r"\boperator ?(?:\(\)|\[\]|[-+*/%<>=!&|^~]+)")
_BRACKETED = re.compile(r"<[^<>]*>|\[abi:\w+\]")
_LAMBDA = re.compile(r"::(?:\$_\d|\{lambda|'lambda).*")
_PLUMBING = re.compile(
    r"(?:std|llvm|mlir::detail|pybind11|nanobind)::|_|(?:decltype|main|abort|raise|gsignal|\w*SignalHandler)$"
)
_OF_MLIR = re.compile(r"mlir::(?!pto::)")
_PASS = re.compile(r"(\w+)::runOnOperation$")


def printed_stack(log: str) -> list[str]:
    """Return the C++ functions of a stack that LLVM or a sanitizer has printed, the innermost first."""
    # Only C++ is printed with its parameters. The rest is libc's, Python's, or has no symbol.
    return [each for each in _NATIVE_FRAME.findall(log) if re.search(r"[\w>\]]\(", each)]


def printed_frames(log: str) -> tuple[str, ...]:
    return top_frames(printed_stack(log)) or tuple(reversed(_PYTHON_FRAME.findall(log)))[:MOST_FRAMES]


def top_frames(stack: Sequence[str]) -> tuple[str, ...]:
    """Return the compiler's innermost functions, up to its pass. Of MLIR's, only the very top is kept."""
    names = [name for name in map(_bare_name, stack) if name and not _PLUMBING.match(name)]
    end = next((place for place, name in enumerate(names, 1) if _PASS.search(name)), None)
    if end is None and (cycle := [name for name, times in Counter(names).items() if times >= _ENDLESS]):
        return tuple(sorted(cycle)[:MOST_FRAMES])  # Where in the cycle the stack ran out is chance.
    names = _without_recursion(names[:end])
    own = [name for name in names if not _OF_MLIR.match(name)]
    above = names[: names.index(own[0])][:_MOST_OF_MLIR] if own else names
    return (*above, *own)[:MOST_FRAMES]


def pass_on(stack: Sequence[str]) -> str | None:
    """Return the class of the innermost pass on a stack."""
    names = (name for name in map(_bare_name, stack) if not _PLUMBING.match(name))
    return next((found[1] for name in names if (found := _PASS.search(name))), None)


def _bare_name(function: str) -> str:
    """Return a function's name without its types. A lambda counts as the function that it stands in."""
    function = function.replace("(anonymous namespace)::", "").removeprefix("decltype(auto) ")
    name, count = _OPERATOR.sub("operator", function), 1
    while count:
        name, count = _BRACKETED.subn("", name)
    return _LAMBDA.sub("", name.partition("(")[0]).rpartition(" ")[2].lstrip("*&")


def _without_recursion(names: Sequence[str]) -> list[str]:
    """Leave out what lies between two calls of one function, which depends on how deep the program nests."""
    kept: list[str] = []
    for name in names:
        kept = kept[: kept.index(name) + 1] if name in kept else [*kept, name]
    return kept
