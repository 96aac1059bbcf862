"""The two ends of a kernel: a cube function and a vector function that are given the same arguments."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ptofuzz.programs.edit.editor import with_function
from ptoir.ir import Block, Function, Module, Value, make_op
from ptoir.pairs import pairs
from ptoir.rewrite import rename_functions, substitute
from ptoir.types import Type

_SUFFIXES = {"cube": "_aic", "vector": "_aiv"}


class Ends(NamedTuple):
    cube: Function
    vector: Function
    entry: Function | None
    """The function that does nothing but call both, unless they are launched as a pair."""

    @property
    def functions(self) -> tuple[Function, Function]:
        return self.cube, self.vector

    @property
    def lane(self) -> Value | None:
        """The last argument of a vector function that is given its lane."""
        return self.vector.args[-1] if len(self.vector.args) > len(self.cube.args) else None


def _signature(args: tuple[Value, ...]) -> list[tuple[str, Type]]:
    return [(arg.name, arg.type) for arg in args]


def all_ends(module: Module) -> list[Ends]:
    """Return the ends of each kernel whose functions have their arguments in common, place by place."""
    if len(module.functions) < 2:
        return []
    found = []
    for pair in pairs(module):
        places = tuple(range(len(pair.cube.args)))
        if pair.vector_args in (places, (*places, "lane")):
            found.append(Ends(*pair, None))
    for entry in module.kernels:
        calls = entry.body.ops[:-1]
        if len(calls) == 2 and all(op.name == "func.call" and op.operands == entry.args for op in calls):
            called = {
                each.kernel_kind: each for each in (module.function(op.attrs["callee"]) for op in calls)
            }
            if called.keys() == _SUFFIXES.keys():
                found.append(Ends(called["cube"], called["vector"], entry))
    return found


def ends_of(module: Module, function: Function) -> Ends | None:
    """Return the ends of which a function is one."""
    return next((ends for ends in all_ends(module) if function in ends.functions), None)


def with_ends(
    module: Module, old: Ends, cube: Function, vector: Function, *, trims: bool = False
) -> Module | None:
    """Put changed ends in place. Each gets the arguments that the other has gained, and so does the entry.

    Arguments stay in their places, and new ones come last. With `trims`, those that neither uses go.
    Returns None if the two now use one argument with different types.
    """
    count, has_lane = len(old.cube.args), old.lane is not None
    lane = vector.args[count : count + has_lane]
    used = {value for end in (cube, vector) for op in end.body.walk() for value in op.operands}
    rows: list[tuple[Value | None, Value | None]] = list(zip(cube.args[:count], vector.args, strict=False))
    rows += [(arg, None) for arg in cube.args[count:]] + [
        (None, arg) for arg in vector.args[count + has_lane :]
    ]
    common: list[Value] = []
    own: tuple[list[Value], list[Value]] = [], []
    for row in rows:
        present = [arg for arg in row if arg]
        in_use = [arg for arg in present if arg in used]
        if len({arg.type for arg in in_use}) > 1:
            return None
        if in_use or not trims:
            name = present[0].name or "arg"
            while any(arg.name == name for arg in common):
                name += "_"
            common.append(Value((in_use or present)[0].type, name))
            for args, arg in zip(own, row, strict=True):
                args.append(arg if arg and arg.type == common[-1].type else Value(common[-1].type, name))
    own[1].extend(arg for arg in lane if arg in used or not trims)
    for before, after, args in zip(old.functions, (cube, vector), own, strict=True):
        named = {arg: Value(arg.type, its.name) for arg, its in zip(args, common, strict=False)}
        after = replace(after, body=Block(after.body.ops, tuple(args)))
        module = with_function(module, before, substitute(after, named, definitions=True))
    if old.entry:
        calls = [
            replace(make_op(op.name, (), op.attrs, values=common), position=op.position)
            for op in old.entry.body.ops[:-1]
        ]
        body = Block((*calls, old.entry.body.ops[-1]), tuple(common))
        module = with_function(module, old.entry, replace(old.entry, body=body))
    return module


def with_changed(module: Module, old: Function, new: Function, *, trims: bool = False) -> Module | None:
    """Put a changed function in place. If it is an end, the other end and the entry follow its arguments."""
    ends = ends_of(module, old)
    if ends is None:
        return with_function(module, old, new)
    cube, vector = (new if each is old else each for each in ends.functions)
    return with_ends(module, ends, cube, vector, trims=trims)


def _named(ends: Module, stem: str, *, is_private: bool) -> Module:
    names = {each.name: stem + _SUFFIXES[each.kernel_kind or "vector"] for each in ends.functions}
    functions = tuple(replace(each, is_private=is_private) for each in ends.functions)
    return rename_functions(replace(ends, functions=functions), lambda name: names.get(name, name))


def as_pair(ends: Module, stem: str) -> Module:
    """Return a module of two ends as public functions, whose names tie them together."""
    return _named(ends, stem, is_private=False)


def as_entry(ends: Module, name: str) -> Module:
    """Return a module of two ends with an entry that calls both."""
    called = _named(ends, name, is_private=True).functions
    args = tuple(Value(arg.type, arg.name) for arg in called[0].args)
    calls = (make_op("func.call", (), {"callee": each.name}, values=args) for each in called)
    entry = Function(name, Block((*calls, make_op("func.return")), args), is_entry=True)
    return replace(ends, functions=(entry, *called))


def as_sections(ends: Sequence[Function], name: str) -> Function:
    """Return one function with a section for each end."""
    args = ends[0].args
    bodies = (substitute(end, dict(zip(end.args, args, strict=True))).body for end in ends)
    sections = (
        make_op(f"pto.section.{end.kernel_kind}", (), {}, [Block(body.ops[:-1])])
        for end, body in zip(ends, bodies, strict=True)
    )
    return Function(name, Block((*sections, make_op("func.return")), args), is_entry=True)
