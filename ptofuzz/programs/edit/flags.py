"""The sets and waits that a program places itself."""

from collections import defaultdict
from collections.abc import Iterable

from ptoir.ir import Op

FlagName = tuple[str, ...]


def by_flag(ops: Iterable[Op]) -> dict[FlagName, list[Op]]:
    found = defaultdict(list)
    for op in ops:
        if op.name in ("pto.set_flag", "pto.wait_flag"):
            found[tuple(str(op.attrs[key]) for key in ("src_pipe", "dst_pipe", "event_id"))].append(op)
    return found


def unpaired(ops: Iterable[Op]) -> set[FlagName]:
    """The flags whose sets and waits differ in number, in the text."""
    return {
        flag
        for flag, uses in by_flag(ops).items()
        if 2 * sum(op.name == "pto.set_flag" for op in uses) != len(uses)
    }
