"""Small kernels built op by op, and their results as arrays."""

from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ptoir.ir import Block, Function, Module, Value, make_op
from ptoir.types import F32, I1, I32, I64, INDEX, Pointer, Tile, View
from reference.geometry.tiles import LAYOUTS
from reference.judge import judge
from reference.numerics import decode, dtype_of, encode
from reference.results import Knowledge

UNTOUCHED, EXACT, BOUNDED, UNDEFINED = Knowledge


class Output(NamedTuple):
    numbers: np.ndarray
    knowledge: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def known(self):
        """Each exact number, `~` for a bounded element and None for an undefined one."""
        shown = self.numbers.astype(object)
        shown[self.knowledge == BOUNDED] = "~"
        shown[self.knowledge == UNDEFINED] = None
        return shown.tolist()


def round_up(size, step=32):
    return -(-size // step) * step


class Kernel:
    def __init__(self, arch="a3"):
        self.arch, self.ops, self.args, self.fixed, self.others = arch, [], [], {}, []

    def argument(self, kind, given=None):
        value = Value(kind, f"arg{len(self.args)}")
        self.args.append(value)
        if given is not None:
            self.fixed[value.name] = given
        return value

    def op(self, name, result=None, attrs=None, regions=(), **operands):
        results = [Value(result, f"v{len(self.ops)}")] if result else []
        self.ops.append(make_op(name if "." in name else f"pto.{name}", results, attrs, regions, **operands))
        return results[0] if results else None

    def constant(self, number, kind=INDEX):
        return number if isinstance(number, Value) else self.op("arith.constant", kind, {"value": number})

    def constants(self, numbers):
        return [self.constant(number) for number in numbers]

    def compare(self, predicate, lhs, rhs):
        return self.op("arith.cmpi", I1, {"predicate": predicate}, lhs=lhs, rhs=self.constant(rhs, lhs.type))

    def tile(
        self, valid, element=F32, *, shape=None, loc="vec", layout="ND", addr=None, pad="null", compact=0
    ):
        """A valid size that is a Value makes that axis dynamic."""
        shape = shape or (valid[0], round_up(valid[1]))
        dynamic = [size if isinstance(size, Value) else None for size in valid]
        typed = tuple(None if isinstance(size, Value) else size for size in valid)
        kind = Tile(loc, element, shape, typed, *LAYOUTS[layout], 1024 if loc == "acc" else 512, pad, compact)
        address = None if addr is None else self.constant(addr, I64)
        return self.op("alloc_tile", kind, addr=address, valid_row=dynamic[0], valid_col=dynamic[1])

    def column(self, rows, element=F32, **options):
        return self.tile((rows, 1), element, shape=(round_up(rows), 1), layout="DN", **options)

    def window(self, pointer, sizes, *, shape=None, strides=None, offsets=None):
        shape, element = shape or sizes, pointer.pointer.element
        unknown = (None,) * len(sizes)
        view = self.op(
            "make_tensor_view",
            View(unknown, element),
            src=pointer,
            shape=self.constants(shape),
            strides=self.constants(strides or (shape[1], 1)),
        )
        offsets = self.constants(offsets or (0,) * len(sizes))
        kind = View(unknown, element, True)
        return self.op("partition_view", kind, src=view, offsets=offsets, sizes=self.constants(sizes))

    def load(self, numbers, element=F32, *, into=None, **options):
        numbers = np.atleast_2d(numbers)
        data = numbers if numbers.dtype == dtype_of(element) else encode(numbers, element)
        tile = into or self.tile(data.shape, element, **options)
        self.op("tload", src=self.window(self.argument(Pointer(element), data), data.shape), dst=tile)
        return tile

    def store(self, tile, element=None, *, sizes=None, before=None, attrs=None, **payload):
        pointer = self.argument(Pointer(element or tile.tile.element), before)
        self.op(
            "tstore", None, attrs, src=tile, dst=self.window(pointer, sizes or tile.tile.valid), **payload
        )
        return pointer

    def apply(self, name, like, attrs=None, element=None, **operands):
        """Run an op into a new tile with the valid shape of `like`."""
        dst = self.tile(like.tile.valid, element or like.tile.element)
        self.op(name, None, attrs, **operands, dst=dst)
        return dst

    def subset(self, tile, corner, sizes, valid=None):
        parent = tile.tile
        kind = Tile(parent.loc, parent.element, sizes, valid or sizes, parent.blayout, parent.slayout)
        row, col = self.constants(corner)
        return self.op("subset", kind, {"sizes": sizes}, src=tile, row=row, col=col)

    def into_cube(self, numbers, element, loc, addr=None):
        valid = np.shape(numbers)
        shape = (round_up(valid[0]), round_up(valid[1]))
        staged = self.load(numbers, element, shape=shape, loc="mat", layout="NZ", addr=addr)
        layout = "ZN" if loc == "right" else "ZZ" if self.arch == "a3" else "NZ"
        tile = self.tile(valid, element, shape=shape, loc=loc, layout=layout, addr=addr, compact=1)
        self.op("tmov", src=staged, dst=tile)
        return tile

    def into_table(self, row, element, loc, addr=None):
        staged = self.load(row, element, loc="mat", addr=addr)
        tile = self.tile(staged.tile.valid, element, loc=loc, addr=addr)
        self.op("tmov", src=staged, dst=tile)
        return tile

    def matmul(self, lhs, rhs, element=F32, *, bias=None, addr=None):
        left, right = self.into_cube(lhs, element, "left", addr), self.into_cube(rhs, element, "right", addr)
        valid, shape = (len(lhs), len(rhs[0])), (left.tile.shape[0], right.tile.shape[1])
        acc = self.tile(
            valid, F32 if element.is_float else I32, shape=shape, loc="acc", layout="NZ", addr=addr, compact=1
        )
        self.op("pto.tmatmul.bias" if bias else "pto.tmatmul", lhs=left, rhs=right, bias=bias, dst=acc)
        return acc

    @contextmanager
    def nested(self):
        """Collects the ops that are added meanwhile."""
        outer, self.ops = self.ops, []
        yield self.ops
        self.ops = outer

    @contextmanager
    def loop(self, lower, upper, step=1):
        bounds, counter = self.constants((lower, upper, step)), Value(INDEX, "i")
        with self.nested() as ops:
            yield counter
        body = Block((*ops, make_op("scf.yield")), (counter,))
        self.op("scf.for", regions=[body], **dict(zip(("lower", "upper", "step"), bounds, strict=True)))

    @contextmanager
    def when(self, condition):
        with self.nested() as ops:
            yield
        arms = [Block((*ops, make_op("scf.yield"))), Block((make_op("scf.yield"),))]
        self.op("scf.if", regions=arms, condition=condition)

    def store_scalar(self, value):
        pointer = self.argument(Pointer(value.scalar))
        self.op("store_scalar", dst=pointer, offset=self.constant(0), value=value)
        return pointer

    @property
    def module(self):
        body = Block((*self.ops, make_op("func.return")), tuple(self.args))
        return Module((Function("kernel", body), *self.others), self.arch)

    def judge(self, **options):
        return judge(self.module, **{"fixed": self.fixed} | options)

    def output(self, pointer, **options):
        """A buffer after the first run. A marker store keeps the kernel valid if all else is undefined."""
        self.store_scalar(self.constant(1, I32))
        judgement = self.judge(**options)
        assert judgement.verdict == "valid", judgement.reason
        buffer = judgement.expectations[0].buffers[self.args.index(pointer)]
        (known,) = buffer.ranges
        numbers = decode(known.data.view(dtype_of(buffer.element)), buffer.element)
        bounds = (numbers, numbers) if known.low is None else (known.low, known.high)
        return Output(numbers, known.knowledge, *bounds)

    def result(self, tile, **options):
        return self.output(self.store(tile), **options)

    def why_undefined(self, **options):
        judgement = self.judge(**options)
        assert judgement.verdict == "unspecified" and "every run" in judgement.reason, judgement.reason
        return judgement.reason
