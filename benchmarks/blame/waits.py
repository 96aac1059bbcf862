"""Dropped waits, with the other order of two ops that shows each race."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from benchmarks.blame.listing import Call, Listing
from benchmarks.blame.sabotage import OF_RINGS, Sabotage

_OUTERMOST = 2
"""The indent of a statement that is in no loop or branch."""
_PIPES = {
    "TLOAD": {"MTE2"},
    "TSTORE": {"MTE3", "FIX"},
    "TMATMUL": {"M"},
    "TGEMV": {"M"},
    "TMOV": {"MTE1", "FIX", "V"},
    "TEXTRACT": {"MTE1", "FIX", "V"},
    **{
        name: set[str]() for name in (*OF_RINGS, "TRESHAPE", "TCI", "TINSERT", "TPREFETCH", "TPRINT", "TSYNC")
    },
}
"""Those on which a call may run, or none if it is in doubt. Any other call is taken for a vector op."""
_FLAG = re.compile(r"\s+(set|wait)_flag\((PIPE_(\w+), PIPE_(\w+), \w+)\);")


def _lone_flags(cpp: Listing) -> Iterable[tuple[Call, int, int, Call]]:
    """Return successive calls on two pipes, with the lines of the one set and wait that order them."""
    for first, second in pairwise(cpp.calls):
        between = range(first.line + 1, second.line)
        if any(
            re.search(r"^\s*[}#]|[{:]$|PIPE_ALL|_buf\(|^\s*\w+\(v|Value\(|\[", cpp.lines[at])
            for at in between
        ):
            continue
        flags = [(at, found) for at in between if (found := _FLAG.fullmatch(cpp.lines[at]))]
        sets = {found[2]: at for at, found in flags if found[1] == "set"}
        waits = [(at, found) for at, found in flags if found[1] == "wait" and sets.get(found[2], at) < at]
        if len(waits) == 1:
            ((wait, flag),) = waits
            before, after = (_PIPES.get(call.name.partition("_")[0], {"V"}) for call in (first, second))
            if flag[3] in before - after and flag[4] in after - before:
                yield first, sets[flag[2]], wait, second


def _raced(first: Call, second: Call, *dropped: int) -> Sabotage:
    late = {first.line: "", second.line: f"{second} {first}"}
    return Sabotage(dict.fromkeys(dropped, ""), (first.line, second.line), on_board=late)


def dropped_wait(cpp: Listing) -> Iterator[Sabotage]:
    """The shim runs ops in their order, so the board's outputs come from the two in the other order."""
    return (_raced(first, second, wait) for first, _, wait, second in _lone_flags(cpp))


def dropped_flag(cpp: Listing) -> Iterator[Sabotage]:
    """As `dropped_wait`, but the set goes too, so that no flag is left over."""
    return (_raced(first, second, set_, wait) for first, set_, wait, second in _lone_flags(cpp))


def race_of_last_store(cpp: Listing) -> Iterator[Sabotage]:
    """No op follows the store, so the race cannot reach any argument but the one that it writes."""
    if len({call.function for call in cpp.calls}) == 1:
        last = cpp.calls[-1]
        is_followed = re.search(r"\[|goto|\w\(v", "".join(cpp.lines[last.line + 1 :]))
        if last.name == "TSTORE" and cpp.depth(last.line) == _OUTERMOST and not is_followed:
            yield from (each for each in dropped_wait(cpp) if last.line in each.answers)
