"""Making a function read as if written by hand."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from string import ascii_lowercase

from ptofuzz.programs.edit.dead_code import is_output
from ptofuzz.programs.edit.flow import Flow
from ptoir.ir import Block, Function, Op, Value
from ptoir.rewrite import substitute
from ptoir.types import INDEX, EventArray, MultiTile, Pointer, Scalar, Tile, Type, View

_ROLE_NAMES = {
    "row": "row",
    "col": "col",
    "valid_row": "rows",
    "valid_col": "cols",
    "offset": "offset",
    "offsets": "offset",
    "sizes": "size",
    "shape": "size",
    "strides": "stride",
    "addr": "addr",
    "slot": "slot",
    "event": "event",
    "upper": "n",
    "condition": "cond",
}


def with_constants_first(function: Function) -> Function:
    """The constants outside regions come first, in order, each once."""
    first: dict[tuple[Type, str], Op] = {}
    merged: dict[Value, Value] = {}
    for op in function.body.ops:
        if op.name == "arith.constant":
            # By `repr`, which keeps the two zeros apart and one NaN together.
            merged[op.result] = first.setdefault((op.result.type, repr(op.attrs["value"])), op).result
    constants = sorted(first.values(), key=_constant_order)
    others = (op for op in function.body.ops if op.name != "arith.constant")
    return substitute(replace(function, body=Block((*constants, *others), function.args)), merged)


def _constant_order(op: Op) -> tuple[bool, str, int | float]:
    return op.result.type != INDEX, str(op.result.type), op.attrs["value"]


def with_plain_names(function: Function) -> Function:
    """Every value is named for what it does, and no two arguments alike. Arguments keep their order."""
    flow = Flow(function)
    stems = {arg: _argument_stem(flow, arg) for arg in function.args}
    uses, numbers = Counter(stems.values()), {stem: count() for stem in stems.values()}
    names = {arg: f"{stem}{next(numbers[stem])}" if uses[stem] > 1 else stem for arg, stem in stems.items()}
    letters = _letters()
    for op in flow.ops:
        for value in (*op.results, *(arg for region in op.regions for arg in region.args)):
            names[value] = _name(flow, op, value, names, letters)
    return substitute(function, {old: Value(old.type, name) for old, name in names.items()}, definitions=True)


def _letters() -> Iterator[str]:
    yield from ascii_lowercase[:8]
    yield from (f"t{number}" for number in count())


def _argument_stem(flow: Flow, arg: Value) -> str:
    if isinstance(arg.type, Scalar):
        return _scalar_name(flow, arg)
    if isinstance(arg.type, Tile):
        return "tile"
    return "dst" if any(is_output(op) and flow.root(op["dst"]) is arg for op in flow.ops) else "src"


def _name(flow: Flow, op: Op, value: Value, names: dict[Value, str], letters: Iterator[str]) -> str:
    source = names.get(flow.root(value), "some")
    match value.type:
        case Tile():
            return next(letters)
        case MultiTile():
            return "slots"
        case EventArray():
            return "ids"
        case View(is_partition=is_partition):
            return f"{source}_{'window' if is_partition else 'view'}"
        case Pointer():
            return f"{source}_ptr"
    if op.name == "arith.constant":
        return _constant_name(op.attrs["value"], value.scalar)
    return "i" if op.name == "scf.for" and value is op.regions[0].args[0] else _scalar_name(flow, value)


def _scalar_name(flow: Flow, value: Value) -> str:
    roles = (user.roles[user.operands.index(value)] for user in flow.users[value])
    return next((_ROLE_NAMES[role] for role in roles if role in _ROLE_NAMES), "x")


def _constant_name(number: int | float, scalar: Scalar) -> str:
    if scalar.bits == 1:
        return "true" if number else "false"
    if scalar.is_float:
        return "cst"
    return f"c{number}".replace("-", "m") + ("" if scalar == INDEX else f"_{scalar.name}")
