"""Making a function read as if written by hand."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from string import ascii_lowercase

from ptofuzz.programs.edit.dead_code import is_output
from ptofuzz.programs.edit.ends import all_ends
from ptofuzz.programs.edit.flow import Flow
from ptoir.ir import Block, Function, Module, Op, Value
from ptoir.rewrite import map_functions, substitute
from ptoir.rings import INITS, gm_area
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
    "lane": "lane",
    "flag": "id",
    "ring": "handle",
    "c2v_consumer_buf": "c2v",
    "v2c_consumer_buf": "v2c",
    "local": "slots",
    "peer_local": "slots",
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


def plainly_named(module: Module) -> Module:
    """Return the module with plain names and its constants first. Two ends name their arguments alike."""
    stems: dict[Function, list[str]] = {}
    for ends in all_ends(module):
        flows = [Flow(each) for each in ends.functions]
        common = [_common_stem(flows, at) for at in range(len(ends.cube.args))]
        stems |= {each: [*common, "lane"] for each in ends if each}
    return map_functions(
        module, lambda each: with_plain_names(with_constants_first(each), stems.get(each, ()))
    )


def _common_stem(flows: Sequence[Flow], position: int) -> str:
    args = [(flow, flow.function.args[position]) for flow in flows]
    stems = [_argument_stem(flow, arg) for flow, arg in args if flow.users[arg]]
    return "dst" if "dst" in stems else next(iter(stems), "x")


def with_plain_names(function: Function, given: Sequence[str] = ()) -> Function:
    """Every value is named for what it does, and no two arguments alike. Arguments keep their order.

    The first arguments are named after those `given`.
    """
    flow = Flow(function)
    stems = {arg: _argument_stem(flow, arg) for arg in function.args}
    stems |= zip(function.args, given, strict=False)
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
    if any(flow.root(area) is arg for area in map(gm_area, flow.named(*INITS)) if area):
        return "ring"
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
