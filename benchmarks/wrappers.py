"""Faults that edit a compiler's C++, for the masking benchmark."""

import re
from collections.abc import Callable
from functools import partial

Edit = Callable[[str], str]

_BODY = r" \{\n(?:(?P=indent) .*\n|#.*\n|\n)*"
_LOOP = rf"(?m)^(?P<indent> +)(?:for|while) \(.*\){_BODY}"
_ARM = rf"(?m)^(?P<indent> +)(?:if \(.*\)|(?:\}} )?else){_BODY}"
_ELSE = rf"(?m)^(?P<indent> +)(?:\}} )?else{_BODY}"
_FOR = r"for \((?P<type>\w+) (?P<i>\w+) = (?P<lower>[^;]+); (?P=i) < (?P<upper>[^;]+); (?P<next>.*)\) \{"
_LATER = r"(?:.|\n(?!\}))*?"
"""Any text short of the function's end."""


def _sub(pattern: str, replacement: str | Callable[[re.Match[str]], str]) -> Edit:
    return partial(re.compile(pattern).sub, replacement)


def _within(region: str, edit: Edit) -> Edit:
    return _sub(region, lambda match: edit(match[0]))


def _load_hoisted(loop: str) -> str:
    """A loop's first load is taken for invariant, and runs in the first iteration only."""
    head = re.match(rf" *{_FOR}", loop)
    return loop.replace("TLOAD(", f"if ({head['i']} == {head['lower']}) TLOAD(", 1) if head else loop


def _trips_rounded_down(head: re.Match[str]) -> str:
    step = re.search(r"(?:\+=|\? \w+ \+) ([^:]+)", head["next"])
    return head[0].replace(" < ", f" + ({step[1]} - 1) < ", 1) if step else head[0]


def _lower_bound_lost(head: re.Match[str]) -> str:
    renamed = re.sub(rf"\b{head['i']}\b", f"{head['i']}_", head[0])
    return f"{renamed} {head['type']} {head['i']} = {head['i']}_ - {head['lower']};"


def _strictness_flipped(match: re.Match[str]) -> str:
    return f"{match['left']} {match['order']}{'' if match['equal'] else '='} "


_tsub_swapped = _within(_LOOP, _sub(r"\bTSUB\((\w+), (\w+), (\w+)", r"TSUB(\1, \3, \2"))
"""In a loop, TSUB's two sources change places."""
_tail_trip_dropped = _sub(_FOR, _trips_rounded_down)
"""The trip count is rounded down, so a last, partial step does not run."""
_counter_from_zero = _sub(_FOR, _lower_bound_lost)
"""A loop is normalized to start at zero, and its body does not add the lower bound back."""
_barrier_lost = _within(_LOOP, _sub(r"pipe_barrier\(PIPE_V\);", ";"))
"""In a loop, no barrier separates dependent vector ops."""
_store_flag_lost = _within(_LOOP, _sub(rf"set_flag(\(PIPE_V, PIPE_MTE3, \w+\);)({_LATER})wait_flag\1", r"\2"))
"""In a loop, a store does not wait for the vector op of its own iteration."""

_else_op_lost = _within(_ELSE, _sub(r"(?s)\A(.*\n +)T(?!ASSIGN)[A-Z_]+[(<][^\n]*", r"\1;"))
"""The last tile op of an `else` arm is erased along with its terminator."""
_guard_dropped = _sub(rf"(?m)^(?P<indent> +)if \(.*\)(?={_BODY}(?P=indent)\}}(?!\s*else))", r"\1if (true)")
"""A branch without `else` is flattened, so its arm always runs."""
_bound_off_by_one = _sub(
    rf"(?P<left>\bif \([^;\n]*?|\bbool (\w+) =(?={_LATER}\bif \(\2\) \{{).*?) (?P<order>[<>])(?P<equal>=?) ",
    _strictness_flipped,
)
"""The comparison that a branch tests is strict where it should not be, and the reverse."""
_arm_unplanned = _within(_ARM, _sub(r"\bTASSIGN\((\w+), .*\);", r"TASSIGN(\1, 0);"))
"""A tile that is bound in an arm keeps the default address, zero."""

_sum_restarted = _sub(r"\bTMATMUL_ACC(<.*>)?\((\w+), \w+, ", r"TMATMUL\1(\2, ")
"""An accumulating matmul overwrites the sum so far."""
_sum_not_cleared = _sub(r"\bTMATMUL(<.*>)?\((\w+), ", r"TMATMUL_ACC\1(\2, \2, ")
"""A plain matmul adds to what its accumulator held."""
_bias_dropped = _sub(r"\bTMATMUL_BIAS(<.*>)?\((.*), \w+\);", r"TMATMUL\1(\2);")
"""A matmul with a bias is lowered as one without."""
_corner_column_lost = _sub(
    rf"\b(TEXTRACT\((\w+), \w+, [^,]+), [^,;]+\);(?={_LATER}\bTMATMUL.*\b\2\b)", r"\1, 0);"
)
"""A matmul's operand is extracted from column zero, whatever its offset."""

_FIRSTS: dict[str, Edit] = {
    "loop-load-hoisted": _within(_LOOP, _load_hoisted),
    "else-last-op-lost": _else_op_lost,
}
_SECONDS_BY_FIRST: dict[str, dict[str, Edit]] = {
    "loop-load-hoisted": {
        "loop-tsub-swapped": _tsub_swapped,
        "loop-tail-trip-dropped": _tail_trip_dropped,
        "loop-counter-from-zero": _counter_from_zero,
    },
    "back-edge-unsynced": {"loop-barrier-lost": _barrier_lost, "loop-store-flag-lost": _store_flag_lost},
    "else-last-op-lost": {
        "branch-guard-dropped": _guard_dropped,
        "branch-bound-off-by-one": _bound_off_by_one,
        "branch-tile-unplanned": _arm_unplanned,
    },
    "k-tail-dropped": {
        "matmul-sum-restarted": _sum_restarted,
        "matmul-sum-not-cleared": _sum_not_cleared,
        "matmul-bias-dropped": _bias_dropped,
        "matmul-corner-column-lost": _corner_column_lost,
    },
}

WRAPPERS: dict[str, Edit] = _FIRSTS | {
    name: edit for seconds in _SECONDS_BY_FIRST.values() for name, edit in seconds.items()
}
PAIRS: list[tuple[str, str]] = [(first, name) for first, names in _SECONDS_BY_FIRST.items() for name in names]
