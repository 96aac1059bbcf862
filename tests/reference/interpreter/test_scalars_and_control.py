from math import inf, nan

import pytest

from ptoir.ir import Block, Function, Value, make_op
from ptoir.types import BF16, F16, F32, I1, I8, I32, I64, INDEX, Pointer
from tests.reference.interpreter.kernels import Kernel


def computed(name, operands, kind, result=None, attrs=None):
    k = Kernel()
    roles = ("src",) if len(operands) == 1 else ("lhs", "rhs")
    values = {role: k.constant(number, kind) for role, number in zip(roles, operands, strict=True)}
    return k, k.store_scalar(k.op(f"arith.{name}", result or kind, attrs, **values))


def value_of(*args):
    k, out = computed(*args)
    return k.output(out).known()[0]


SIGNED = {"addi": -5, "subi": -9, "muli": -14, "divsi": -3, "remsi": -1, "ceildivsi": -3, "floordivsi": -4}
UNSIGNED = {"divui": 124, "remui": 1, "ceildivui": 125, "minui": 2, "maxui": -7, "shrui": 62}
OTHERS = {"minsi": -7, "maxsi": 2, "andi": 0, "ori": -5, "xori": -5, "shli": -28, "shrsi": -2}


@pytest.mark.parametrize(("name", "expected"), (SIGNED | UNSIGNED | OTHERS).items())
def test_integer_ops_on_minus_seven_and_two(name, expected):
    assert value_of(name, (-7, 2), I8) == expected


@pytest.mark.parametrize(
    ("name", "operands", "kind", "result", "expected"),
    [
        ("muli", (100, 3), I8, None, 44),
        ("muli", (1 << 20, 1 << 20), INDEX, None, 1 << 40),
        ("addf", (2048.0, 1.0), F16, None, 2048),
        ("subf", (1.0, 0.25), F32, None, 0.75),
        ("mulf", (1.5, 3.0), F32, None, 4.5),
        ("divf", (-1.0, 0.0), F32, None, -inf),
        ("negf", (2.0,), F32, None, -2),
        ("minimumf", (nan, 1.0), F32, None, "~"),
        ("maximumf", (2.0, 1.0), F32, None, 2),
        ("minnumf", (nan, 1.0), F32, None, 1),
        ("maxnumf", (0.0, -0.0), F32, None, None),
        ("extsi", (1,), I1, I32, -1),
        ("extui", (-1,), I8, I32, 255),
        ("trunci", (384,), I32, I8, -128),
        ("index_cast", (-2,), I32, INDEX, -2),
        ("index_castui", (-2,), I8, INDEX, 254),
        ("extf", (0.5,), F16, F32, 0.5),
        ("truncf", (259.0,), F32, BF16, 260),
        ("sitofp", ((1 << 60) + (1 << 36) + 1,), I64, F32, (1 << 60) + (1 << 37)),
        ("uitofp", (-1,), I8, F32, 255),
        ("fptosi", (-2.75,), F32, I32, -2),
        ("fptoui", (200.5,), F32, I8, -56),
        ("bitcast", (1.0,), F32, I32, 0x3F800000),
    ],
)
def test_other_scalar_ops(name, operands, kind, result, expected):
    assert value_of(name, operands, kind, result) == expected


@pytest.mark.parametrize(
    ("name", "operands", "true", "false"),
    [
        ("cmpi", (-1, 1), "ne slt sle ugt uge", "eq sgt sge ult ule"),
        ("cmpf", (1.0, 2.0), "olt ole one ord ult ule une true", "oeq ogt oge ueq ugt uge uno false"),
        ("cmpf", (nan, 2.0), "ueq ugt uge ult ule une uno true", "oeq ogt oge olt ole one ord false"),
    ],
)
def test_comparisons(name, operands, true, false):
    for predicate in f"{true} {false}".split():
        found = value_of(name, operands, I32 if name == "cmpi" else F32, I1, {"predicate": predicate})
        assert found == (predicate in true.split()), predicate


@pytest.mark.parametrize(
    ("name", "operands", "kind", "result", "reason"),
    [
        ("remui", (1, 0), I32, None, "divides by zero"),
        ("divsi", (-128, -1), I8, None, "overflows"),
        ("shli", (1, 32), I32, None, "by 32 bits"),
        ("fptosi", (128.0,), F32, I8, "cannot hold"),
        ("fptoui", (-1.0,), F32, I8, "cannot hold"),
    ],
)
def test_undefined_scalar_ops(name, operands, kind, result, reason):
    assert reason in computed(name, operands, kind, result)[0].why_undefined()


def test_an_undefined_scalar_may_be_stored_but_not_steer():
    k = Kernel()
    number = k.op("load_scalar", I32, src=k.store(k.tile((1, 1), I32)), offset=k.constant(0))
    assert k.output(k.store_scalar(k.op("arith.addi", I32, lhs=number, rhs=number))).known()[0] is None
    with k.when(k.compare("eq", number, 0)):
        pass
    assert "is undefined" in k.why_undefined()


def test_a_loop_carries_values():
    k = Kernel()
    (lower, upper, step, zero), counter, total = k.constants((2, 9, 3, 0)), Value(INDEX), Value(INDEX)
    with k.nested() as ops:
        k.op("scf.yield", values=k.op("arith.addi", INDEX, lhs=total, rhs=counter))
    body = Block(tuple(ops), (counter, total))
    result = k.op("scf.for", INDEX, regions=[body], lower=lower, upper=upper, step=step, init=zero)
    assert k.output(k.store_scalar(result)).known()[0] == 2 + 5 + 8


def doubling(k, start):
    number, passed = Value(I32), Value(I32)
    with k.nested() as before:
        k.op("scf.condition", condition=k.compare("slt", number, 100), values=number)
    with k.nested() as after:
        k.op("scf.yield", values=k.op("arith.addi", I32, lhs=passed, rhs=passed))
    regions = [Block(tuple(before), (number,)), Block(tuple(after), (passed,))]
    return k.store_scalar(k.op("scf.while", I32, regions=regions, init=k.constant(start, I32)))


def test_a_while_loop_runs_until_its_condition_fails():
    k = Kernel()
    assert k.output(doubling(k, 3)).known()[0] == 192


def test_an_endless_loop_is_given_up():
    k = Kernel()
    doubling(k, 0)
    assert "may never end" in k.why_undefined()


def test_calls():
    k = Kernel()
    number, square = Value(I32), Value(I32)
    ops = (make_op("arith.muli", [square], lhs=number, rhs=number), make_op("func.return", values=square))
    k.others = [
        Function("square", Block(ops, (number,)), (I32,), is_private=True),
        Function("log", Block((), (Value(I32),)), is_private=True),
        Function("fill", Block((), (Value(Pointer(I32)),)), is_private=True),
    ]
    result = k.op("func.call", I32, {"callee": "square"}, values=k.constant(7, I32))
    k.op("func.call", None, {"callee": "log"}, values=result)
    out = k.store_scalar(result)
    assert k.output(out).known()[0] == 49
    k.op("func.call", None, {"callee": "fill"}, values=out)
    assert (k.judge().verdict, "@fill" in k.judge().reason) == ("unsupported", True)


def test_a_wait_that_nothing_ends_is_left_to_the_race_checker():
    k = Kernel()
    flag = {"src_pipe": "PIPE_MTE2", "dst_pipe": "PIPE_V", "event_id": "EVENT_ID0"}
    k.op("wait_flag", None, flag)
    assert k.judge().verdict == "valid"
