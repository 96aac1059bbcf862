"""Small programs from terse descriptions: operands are made on demand from numbers, types and nested ops."""

from dataclasses import dataclass, field
from math import prod

from ptoir.ir import Block, Function, Module, Value, make_op
from ptoir.types import I64, INDEX, SCALARS, Pointer, Scalar, Tile, View
from reference.geometry.tiles import LAYOUTS


def extents(text):
    return tuple(None if word == "?" else int(word) for word in text.split("x"))


def tile(shape="8x8", element="f32", loc="vec", layout="ND", valid=None, **rest):
    rest.setdefault("fractal", 1024 if loc == "acc" else 512)
    return Tile(loc, SCALARS[element], extents(shape), extents(valid or shape), *LAYOUTS[layout], **rest)


def pointer(element="f32", space="gm"):
    return Pointer(SCALARS[element], space)


@dataclass(eq=False)
class Step:
    """An op. It is emitted once, however often it is named."""

    name: str
    result: object = None
    attrs: dict = field(default_factory=dict)
    operands: dict = field(default_factory=dict)
    body: tuple | None = None


def op(name, result=None, attrs=None, body=None, **operands):
    full_name = name if name.startswith(("arith.", "scf.", "func.")) else f"pto.{name}"
    return Step(full_name, result, attrs or {}, operands, body)


def constant(number, scalar=I64):
    return op("arith.constant", scalar, {"value": number})


def alloc(of, addr=None, **valid):
    return op("alloc_tile", of, addr=None if addr is None else constant(addr), **valid)


def view(shape, element="f32", strides=None, layout=None, typed=None):
    sizes = list(extents(shape))
    dense = [prod(size or 1 for size in sizes[axis + 1 :]) for axis in range(len(sizes))]
    of = View(extents(typed) if typed else (None,) * len(sizes), SCALARS[element])
    sizes = [INDEX if size is None else size for size in sizes]
    attrs = {"layout": layout} if layout else {}
    return op("make_tensor_view", of, attrs, src=pointer(element), shape=sizes, strides=strides or dense)


def window(shape, element="f32", of=None, **rest):
    of = of or view(shape, element, **rest)
    sizes = [INDEX if size is None else size for size in extents(shape)]
    result = View(extents(shape), SCALARS[element], is_partition=True)
    return op("partition_view", result, src=of, offsets=[0] * len(sizes), sizes=sizes)


class _Emitter:
    """An int is an index constant, a tile type a new tile, and any other type an argument."""

    def __init__(self):
        self.arguments, self.results = [], {}

    def value(self, given, ops):
        if isinstance(given, list):
            return [self.value(each, ops) for each in given]
        if isinstance(given, Scalar | Pointer | View):
            self.arguments.append(Value(given))
            return self.arguments[-1]
        if isinstance(given, int):
            given = constant(given, INDEX)
        if isinstance(given, Tile):
            dynamic = zip(("valid_row", "valid_col"), given.valid, strict=True)
            given = alloc(given, **{role: INDEX for role, valid in dynamic if valid is None})
        return given and self.emit(given, ops)

    def emit(self, step, ops):
        if step not in self.results:
            operands = {role: self.value(given, ops) for role, given in step.operands.items()}
            self.results[step] = step.result and Value(step.result)
            regions = [] if step.body is None else [self.block(step.body)]
            results = [self.results[step]] if step.result else []
            ops.append(make_op(step.name, results, step.attrs, regions, **operands))
        return self.results[step]

    def block(self, steps):
        ops = []
        for step in steps:
            self.emit(step, ops)
        return Block(tuple(ops))


def program(*steps, arch="a3", **function):
    emitter = _Emitter()
    ops = emitter.block((*steps, op("func.return"))).ops
    return Module((Function("kernel", Block(ops, tuple(emitter.arguments)), **function),), arch)
