"""Short ways to write and compare program text."""

from ptoir.parser import parse
from ptoir.printer import print_module

T = "!pto.tile_buf<vec, 8x16xf32>"


def kernel(body, args=""):
    return f"func.func @k({args}) {{\n{body}\nreturn\n}}"


def last_op(body, args=""):
    return parse(kernel(body, args)).kernels[0].body.ops[-2]


def same_program(first, second):
    return print_module(parse(first)) == print_module(parse(second))
