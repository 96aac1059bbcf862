"""Ways to spoil one statement of emitted C++, each with the ops that count as naming it.

| Spoiled | Answers that count |
|---|---|
| A call | Its op |
| A tile or a window | The ops that take it, of which there are at most three, and the op that makes it |
| A tile's address | The same, for that tile and for the one that it now overwrites |
| A loop's bound | The loop, and the ops of the calls in it |
| A wait | The two ops that it ordered |
"""

import re
from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from benchmarks.blame.listing import Call, Declaration, Listing
from ptoir.ir import Op, Value
from ptoir.types import View

_MOST_USERS = 3
_SIBLINGS = (
    "TADD TSUB TMUL TMAX TMIN",
    "TADDS TMULS TMAXS TMINS",
    "TAND TOR",
    "TEXP TSQRT TABS TNEG TRELU",
    "TROWSUM TROWMAX TROWMIN",
    "TCOLMAX TCOLMIN",
    "TROWEXPANDMUL TROWEXPANDSUB TROWEXPANDDIV",
    "TCOLEXPANDMUL TCOLEXPANDSUB TCOLEXPANDDIV",
)
_ORDERED = ("TSUB", "TDIV", "TSHL", "TSHR", "TREM", "TFMOD", "TPRELU", "TCMP")
_WITH_SCALAR = ("TADDS", "TSUBS", "TMULS", "TDIVS", "TMAXS", "TMINS", "TLRELU", "TEXPANDS", "TCI")
_MODES = ("CAST_RINT", "CAST_FLOOR", "CAST_CEIL", "CAST_TRUNC")
OF_RINGS = ("TPUSH", "TPOP", "TFREE", "TALLOC")
_VALID = re.compile(r"(?<=Major, )(-?\d+), (-?\d+)(?=, SLayout)")
_STRIDE = re.compile(r"pto::Stride<(\d+, \d+, \d+), (\d+), 1>")
_BOUND = re.compile(r"for \(\w+ (\w+) = [^;]+; \1 < [^;]+(?=; (?:\+\+\1|\1 \+= (\w+))\) \{)")


class Sabotage(NamedTuple):
    changes: dict[int, str]
    """The new statements by line, in the C++ that `compare` is given."""
    answers: tuple[int, ...]
    """The lines of the calls and loops whose ops count."""
    declared: tuple[Value, ...] = ()
    """The values whose making ops count too."""
    on_board: dict[int, str] | None = None
    """The changes that make the board's outputs, where those are others."""


def _replaced(call: Call, *statements: Call) -> Sabotage:
    return Sabotage({call.line: " ".join(map(str, statements))}, (call.line,))


def _with_arg(call: Call, index: int, text: str) -> Sabotage:
    return _replaced(call, call._replace(args=(*call.args[:index], text, *call.args[index + 1 :])))


def another_op(cpp: Listing) -> Iterator[Sabotage]:
    for call in cpp.calls:
        names = next((group for group in map(str.split, _SIBLINGS) if call.name in group), [])
        for name in names:
            if name != call.name:
                yield _replaced(call, call._replace(name=name, template=""))


def swapped_operands(cpp: Listing) -> Iterator[Sabotage]:
    for call in cpp.calls:
        if call.name in _ORDERED and call.args[1] != call.args[2]:
            dst, first, second, *rest = call.args
            yield _replaced(call, call._replace(args=(dst, second, first, *rest)))


def wrong_source(cpp: Listing) -> Iterator[Sabotage]:
    """Another tile of the same type, which an earlier call has used, is read."""
    for call in cpp.calls:
        for index, name in enumerate(call.args[1:3], 1):
            source = cpp.declaration(call, name)
            if source is None or not source.type.startswith("Tile"):
                continue
            for other in cpp.declarations:
                is_like = other.type == source.type and other != source and cpp.is_visible(other, call.line)
                if is_like and any(user.line < call.line for user in cpp.users(other)):
                    yield _with_arg(call, index, other.name)


def dropped_call(cpp: Listing) -> Iterator[Sabotage]:
    """A lost end of a ring would leave a board hanging, with no outputs."""
    return (_replaced(call) for call in cpp.calls if call.name not in OF_RINGS)


def doubled_call(cpp: Listing) -> Iterator[Sabotage]:
    """Only a call that reads what it writes can do harm the second time."""
    for call in cpp.calls:
        places = [cpp.place(cpp.declaration(call, name)) or name for name in call.args]
        if "AtomicAdd" in call.template or (places and places[0] in places[1:]):
            yield _replaced(call, call, call)


def wrong_scalar(cpp: Listing) -> Iterator[Sabotage]:
    for call in cpp.calls:
        index = min(len(call.args), 3) - 1
        if call.name in _WITH_SCALAR and not cpp.declaration(call, scalar := call.args[index]):
            yield _with_arg(call, index, f"(decltype({scalar})) ({scalar} + 1)")


def wrong_rounding(cpp: Listing) -> Iterator[Sabotage]:
    for call in cpp.calls:
        for index, name in enumerate(call.args if call.name == "TCVT" else ()):
            above = reversed(cpp.lines[call.function : call.line])
            spelled = next((text for text in above if f"RoundMode {name} = " in text), name)
            if "RoundMode::" in spelled:
                yield from (_with_arg(call, index, f"RoundMode::{m}") for m in _MODES if m not in spelled)


def _of_declarations(cpp: Listing, line: int, statement: object, *spoiled: Declaration) -> Iterator[Sabotage]:
    users = [cpp.users(each) for each in spoiled]
    if any(call.name == "TRESHAPE" for calls in users for call in calls):
        return  # The tile has further users under another name.
    if all(0 < len(calls) <= _MOST_USERS and calls[0].line in cpp.ops for calls in users):
        values = (
            _value(each, calls[0], cpp.ops[calls[0].line]) for each, calls in zip(spoiled, users, strict=True)
        )
        lines = tuple(call.line for calls in users for call in calls)
        yield Sabotage({line: str(statement)}, lines, tuple(filter(None, values)))


def _value(declared: Declaration, call: Call, op: Op) -> Value | None:
    if declared.type.startswith("Tile"):
        return op.get("dst") if call.args[0] == declared.name else None
    return next((operand for operand in op.operands if isinstance(operand.type, View)), None)


def wrong_valid_shape(cpp: Listing) -> Iterator[Sabotage]:
    """A tile has one valid row or column too few."""
    for tile in cpp.declarations:
        if not (valid := _VALID.search(tile.type)):
            continue
        rows, columns = map(int, valid.groups())
        for less in ((rows - 1, columns), (rows, columns - 1)):
            if min(less) > 0:
                smaller = tile._replace(type=_VALID.sub("{}, {}".format(*less), tile.type))
                yield from _of_declarations(cpp, tile.line, smaller, tile)
        for index, size in enumerate(tile.args):
            smaller = tile._replace(args=(*tile.args[:index], f"{size} - 1", *tile.args[index + 1 :]))
            yield from _of_declarations(cpp, tile.line, smaller, tile)


def wrong_stride(cpp: Listing) -> Iterator[Sabotage]:
    for window in cpp.declarations:
        if stride := _STRIDE.search(window.type):
            for row in (int(stride[2]) + 8, max(int(stride[2]) // 2, 1)):
                other = f"pto::Stride<{stride[1]}, {row}, 1>"
                args = (*window.args[:2], f"{other}()") if len(window.args) == 3 else window.args
                spoiled = window._replace(type=window.type.replace(stride[0], other), args=args)
                yield from _of_declarations(cpp, window.line, spoiled, window)


def wrong_offset(cpp: Listing) -> Iterator[Sabotage]:
    """A window starts a little later, or its offset is lost."""
    for window in cpp.declarations:
        if window.type.startswith("GlobalTensor") and window.args:
            start, *rest = window.args
            lost = re.sub(r"^((?:\([\w *]+\) )?v\d+) \+ .*", r"\1", start)
            for other in dict.fromkeys(each for each in (f"{start} + 8", lost) if each != start):
                yield from _of_declarations(cpp, window.line, window._replace(args=(other, *rest)), window)


def wrong_address(cpp: Listing) -> Iterator[Sabotage]:
    """A tile is laid over one of its type that is still needed. Neither is read under another name."""
    tiles = [each for each in cpp.declarations if cpp.place(each) and cpp.users(each)]
    aliased = {cpp.place(each) for each in tiles if cpp.users(each)[0].args[0] != each.name}
    for moved, victim in permutations((each for each in tiles if cpp.place(each) not in aliased), 2):
        binding, place, needs = cpp.binding(moved), cpp.place(victim), cpp.users(victim)
        is_live = needs[0].line < cpp.users(moved)[0].line < needs[-1].line
        if binding and place and is_live and moved.type == victim.type and cpp.place(moved) != place:
            spoiled = binding._replace(args=(moved.name, str(place[1])))
            yield from _of_declarations(cpp, binding.line, spoiled, moved, victim)


def wrong_bound(cpp: Listing) -> Iterator[Sabotage]:
    """A loop ends one trip early."""
    for line in cpp.loops:
        head = cpp.lines[line].strip()
        if bound := _BOUND.match(head):
            closing = " " * cpp.depth(line) + "}"
            end = next(at for at in range(line, len(cpp.lines)) if cpp.lines[at].startswith(closing))
            inside = (call.line for call in cpp.calls if line < call.line < end)
            yield Sabotage({line: f"{bound[0]} - {bound[2] or 1}{head[bound.end() :]}"}, (line, *inside))


def fault_of_values(cpp: Listing) -> Iterator[Sabotage]:
    """These touch the same bytes as the sound call, so they bring no race with them."""
    for way in (swapped_operands, wrong_scalar, wrong_rounding):
        yield from way(cpp)
