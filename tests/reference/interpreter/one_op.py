"""The result of one op on some rows of numbers."""

from ptoir.types import F32
from tests.reference.interpreter.kernels import Kernel


def unary(name, numbers, element=F32, arch="a5", attrs=None, to=None, **options):
    k = Kernel(arch)
    src = k.load(numbers, element)
    return k.result(k.apply(name, src, attrs, to, src=src), **options)


def binary(name, lhs, rhs, element=F32, arch="a5", **options):
    k = Kernel(arch)
    src0, src1 = k.load(lhs, element), k.load(rhs, element)
    return k.result(k.apply(name, src0, src0=src0, src1=src1), **options)


def reduced(name, rows, element=F32, **options):
    k = Kernel("a5")
    src, dst = k.load(rows, element), k.tile((len(rows), 1), element)
    k.op(name, src=src, dst=dst)
    return k.result(dst, **options)


def with_scalar(name, numbers, scalar, element=F32, arch="a5", **options):
    k = Kernel(arch)
    src = k.load(numbers, element)
    return k.result(k.apply(name, src, src=src, scalar=k.constant(scalar, element)), **options)


def blurred(k, numbers):
    """A tile of intervals around some positive numbers, about 0.01% wide on a3."""
    squares = k.load([[number * number for number in row] for row in numbers])
    return k.apply("tsqrt", squares, src=squares)
