"""Scalar arithmetic at the edges where C++ and the IR part ways."""

import math

import ml_dtypes
import numpy as np
import pytest

from tests.compiler.builtin.execution import execute, outputs, unit
from tests.compiler.builtin.shorthand import kernel

MIN = -(2**63)
DTYPES = {"i8": np.int8, "i32": np.int32, "i64": np.int64, "f16": np.float16, "f32": np.float32}
DTYPES["bf16"] = ml_dtypes.bfloat16


def binary(op, type, x, y, expected):
    return f"%r = arith.{op} %x, %y : {type}", type, (x, y), type, expected


def cast(op, source, x, target, expected):
    return f"%r = arith.{op} %x : {source} to {target}", source, (x, x), target, expected


def compare(op, type, x, y, expected):
    body = f"%p = arith.{op}, %x, %y : {type}; %r = arith.extsi %p : i1 to i8"
    return body, type, (x, y), "i8", -expected


def constant(text, type, expected):
    return f"%r = arith.constant {text} : {type}", "i8", (0, 0), type, expected


EXAMPLES = [
    binary("addi", "i32", 2**31 - 1, 1, -(2**31)),
    binary("muli", "i8", 100, 3, 44),
    binary("divsi", "i32", -7, 2, -3),
    binary("floordivsi", "i32", -7, 2, -4),
    binary("ceildivsi", "i32", 7, 2, 4),
    binary("ceildivui", "i8", -1, 2, -128),
    binary("remsi", "i64", MIN, -1, 0),
    binary("remui", "i8", -1, 10, 5),
    binary("shrui", "i8", -128, 7, 1),
    binary("shrsi", "i8", -128, 7, -1),
    binary("maxui", "i32", -1, 5, -1),
    binary("addf", "f16", 2048.0, 1.0, 2048.0),
    binary("mulf", "bf16", 1 + 2**-7, 1 + 2**-7, 1 + 2**-6),
    binary("minimumf", "f32", 0.0, -0.0, -0.0),
    binary("maximumf", "f16", 1.0, math.nan, math.nan),
    binary("maxnumf", "f32", math.nan, 1.0, 1.0),
    compare("cmpi ult", "i8", -1, 1, False),
    compare("cmpi slt", "i8", -1, 1, True),
    compare("cmpf une", "f32", math.nan, math.nan, True),
    compare("cmpf one", "f16", math.nan, 1.0, False),
    cast("extui", "i8", -1, "i32", 255),
    cast("uitofp", "i8", -1, "f16", 255.0),
    cast("sitofp", "i32", 2**24 + 2**16 + 1, "bf16", 2**24 + 2**17),
    cast("fptosi", "f16", -2.75, "i8", -2),
    cast("bitcast", "f32", 1.0, "i32", 0x3F800000),
    constant(str(MIN), "i64", MIN),
    constant("0x00000001", "f32", 2.0**-149),
    constant("0xFC00", "f16", -math.inf),
    constant("0x7FC0", "bf16", math.nan),
    constant("-0.0", "f32", -0.0),
    (
        "%one = arith.constant 1 : i64; %z = arith.constant 0 : i64;"
        "%r = scf.for %i = %z to %x step %y iter_args(%s = %z) -> (i64) : i64 {;"
        "%t = arith.addi %s, %one : i64; scf.yield %t : i64; }",
        *("i64", (2**63 - 1, 2**62), "i64", 2),
    ),
]


@pytest.fixture(scope="module")
def executions():
    units = {}
    for index, (body, source, operands, target, _) in enumerate(EXAMPLES):
        stored = f"{body}; pto.store_scalar %r, %dst[%c0] : $dst, {target}"
        module = kernel(stored, f"dst:*{target} x:{source} y:{source}")
        units[index] = unit(module, (np.ones(1, DTYPES[target]), *operands))
    return execute(units)


@pytest.mark.parametrize("index", range(len(EXAMPLES)), ids=[example[0][:40] for example in EXAMPLES])
def test_scalar(executions, index):
    *_, target, expected = EXAMPLES[index]
    ((got,),) = outputs(executions[index], DTYPES[target], 0)
    number = int if target.startswith("i") else float
    assert repr(number(got)) == repr(number(expected))
