"""The `arith` ops. An undefined operand gives an undefined result, unless the op could then trap."""

import math
import operator
from collections.abc import Callable

import numpy as np

from ptoir.ir import Op, Value
from ptoir.types import Scalar
from reference.arithmetic.values import Values
from reference.interpreter.conversions import scalar_of, scalar_values
from reference.interpreter.errors import Undefined
from reference.interpreter.machine import Handler, Machine, Number
from reference.numerics import decode, encode, integer_range


def unsigned(number: int, scalar: Scalar) -> int:
    return number & (1 << scalar.bits) - 1


def signed(number: int, scalar: Scalar) -> int:
    half = 1 << scalar.bits - 1
    return (number + half & 2 * half - 1) - half


def wrapped(number: int, scalar: Scalar) -> int:
    """The number with the same low bits that the type holds."""
    return unsigned(number, scalar) if scalar.is_unsigned or scalar.bits == 1 else signed(number, scalar)


def nearest(number: Number, scalar: Scalar) -> float:
    """Round once into a float type."""
    real = float(number)
    if isinstance(number, int) and scalar.bits < 64:
        # Rounded to odd, so that a 64-bit integer is not rounded twice.
        spare = max(number.bit_length() - 53, 0)
        real = float((number >> spare | (number % (1 << spare) != 0)) << spare)
    return float(decode(encode(real, scalar), scalar))


def _toward_zero(lhs: int, rhs: int) -> int:
    return lhs // rhs if (lhs < 0) == (rhs < 0) else -(-lhs // rhs)


def _upward(lhs: int, rhs: int) -> int:
    return -(-lhs // rhs)


Reading = Callable[[int, Scalar], int]
IntegerFunction = Callable[[int, int], int]

_TOTAL: dict[str, tuple[Reading, IntegerFunction]] = {
    "addi": (signed, operator.add),
    "subi": (signed, operator.sub),
    "muli": (signed, operator.mul),
    "andi": (signed, operator.and_),
    "ori": (signed, operator.or_),
    "xori": (signed, operator.xor),
    "minsi": (signed, min),
    "maxsi": (signed, max),
    "minui": (unsigned, min),
    "maxui": (unsigned, max),
}
_DIVISIONS: dict[str, tuple[Reading, IntegerFunction]] = {
    "divsi": (signed, _toward_zero),
    "ceildivsi": (signed, _upward),
    "floordivsi": (signed, operator.floordiv),
    "remsi": (signed, lambda lhs, rhs: lhs - rhs * _toward_zero(lhs, rhs)),
    "divui": (unsigned, operator.floordiv),
    "ceildivui": (unsigned, _upward),
    "remui": (unsigned, operator.mod),
}
_SHIFTS: dict[str, tuple[Reading, IntegerFunction]] = {
    "shli": (signed, operator.lshift),
    "shrsi": (signed, operator.rshift),
    "shrui": (unsigned, operator.rshift),
}
_COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def _pure(compute: Callable[..., Number | None]) -> Handler:
    """`compute` takes the op and its operands' numbers."""

    def handle(machine: Machine, op: Op) -> None:
        numbers = [machine.env[value] for value in op.operands]
        machine.env[op.result] = None if None in numbers else compute(op, *numbers)

    return handle


def _total(read: Reading, function: IntegerFunction) -> Handler:
    def compute(op: Op, lhs: int, rhs: int) -> int:
        scalar = op.result.scalar
        return wrapped(function(read(lhs, scalar), read(rhs, scalar)), scalar)

    in_general = _pure(compute)

    def handle(machine: Machine, op: Op) -> None:
        """Most of what a kernel executes is this, on numbers that read the same with or without a sign."""
        env, (first, second), (result,) = machine.env, op.operands, op.results
        lhs, rhs = env[first], env[second]
        if lhs is not None and rhs is not None:
            number = function(lhs, rhs)
            if not (lhs | rhs | number) >> result.scalar.bits - 1:
                env[result] = number
                return
        in_general(machine, op)

    return handle


def _division(read: Reading, function: IntegerFunction) -> Handler:
    def handle(machine: Machine, op: Op) -> None:
        scalar = op.result.scalar
        lhs, rhs = (read(machine.integer(op[role]), scalar) for role in ("lhs", "rhs"))
        machine.require(rhs != 0, "it divides by zero")
        machine.require(
            (lhs, rhs) != (-(1 << scalar.bits - 1), -1), "the quotient of {} and -1 overflows", lhs
        )
        machine.env[op.result] = wrapped(function(lhs, rhs), scalar)

    return handle


def _shift(read: Reading, function: IntegerFunction) -> Handler:
    def handle(machine: Machine, op: Op) -> None:
        scalar = op.result.scalar
        number, count = machine.env[op["lhs"]], unsigned(machine.integer(op["rhs"]), scalar)
        machine.require(count < scalar.bits, "it shifts {} by {} bits", scalar, count)
        result = None if number is None else wrapped(function(read(number, scalar), count), scalar)
        machine.env[op.result] = result

    return handle


def _rounded(function: Callable[..., Number]) -> Handler:
    """Done in float64, which is wide enough that rounding it again to a narrower type is harmless."""
    return _pure(lambda op, *numbers: nearest(float(function(*numbers)), op.result.scalar))


def _extreme(pick: Callable[..., float]) -> Handler:
    """NaN wins, and -0 is below +0."""

    def compute(_: Op, lhs: float, rhs: float) -> float:
        if math.isnan(lhs) or math.isnan(rhs):
            return math.nan
        return pick(lhs, rhs, key=lambda number: (number, math.copysign(1, number)))

    return _pure(compute)


def _extreme_number(pick: Callable[..., float]) -> Handler:
    """NaN loses, and of two different zeros either may win."""

    def compute(_: Op, lhs: float, rhs: float) -> float | None:
        if lhs == rhs and math.copysign(1, lhs) != math.copysign(1, rhs):
            return None
        return rhs if math.isnan(lhs) else lhs if math.isnan(rhs) else pick(lhs, rhs)

    return _pure(compute)


def _resize(read: Reading) -> Handler:
    return _pure(lambda op, number: wrapped(read(number, op["src"].scalar), op.result.scalar))


def _to_float(read: Reading) -> Handler:
    return _pure(lambda op, number: nearest(read(number, op["src"].scalar), op.result.scalar))


def _to_integer(read: Reading) -> Handler:
    def compute(op: Op, number: float) -> int:
        scalar = op.result.scalar
        if not math.isfinite(number) or read(int(number), scalar) != int(number):
            raise Undefined(f"{scalar} cannot hold {number}")
        return wrapped(int(number), scalar)

    return _pure(compute)


def coerced(number: Number | None, element: Scalar) -> Number | None:
    """The scalar operand of a tile op, converted to the tile's type as a C++ argument is."""
    if number is None:
        return None
    if element.is_float:
        return nearest(number, element)
    least, greatest = integer_range(element)
    if isinstance(number, float) and not least - 1 < number < greatest + 1:
        raise Undefined(f"{element} cannot hold the scalar {number}")
    return wrapped(int(number), element)


def as_element(machine: Machine, value: Value, element: Scalar) -> Values:
    """A scalar operand as one element. It keeps the bounds that it was read with, in its own type."""
    number = machine.env[value]
    if number is None and value in machine.intervals and value.type is element:
        return machine.intervals[value]
    return scalar_values(coerced(number, element), element)


def bind_element(machine: Machine, result: Value, values: Values) -> None:
    machine.env[result] = scalar_of(values)
    machine.intervals[result] = values


def _bitcast(op: Op, number: Number) -> Number | None:
    return scalar_of(scalar_values(number, op["src"].scalar).reinterpreted(op.result.scalar))


def _compare_integers(op: Op, lhs: int, rhs: int) -> int:
    predicate, scalar = op.attrs["predicate"], op["lhs"].scalar
    read = unsigned if predicate[0] == "u" else signed
    return int(_COMPARISONS[predicate[-2:]](read(lhs, scalar), read(rhs, scalar)))


def _compare_floats(op: Op, lhs: float, rhs: float) -> int:
    predicate = op.attrs["predicate"]
    if predicate in ("true", "false"):
        return int(predicate == "true")
    if math.isnan(lhs) or math.isnan(rhs):
        return int(predicate[0] == "u")
    if predicate in ("ord", "uno"):
        return int(predicate == "ord")
    return int(_COMPARISONS[predicate[1:]](lhs, rhs))


def _constant(machine: Machine, op: Op) -> None:
    """A block binds all its constants at once, when it begins."""


def _select(machine: Machine, op: Op) -> None:
    condition = machine.env[op["condition"]]
    machine.env[op.result] = None if condition is None else machine.env[op["lhs" if condition else "rhs"]]


_MOST_BLOCKS = {"block": 65535, "subblock": 2}


def _block_query(unit: str, what: str) -> Handler:
    def handle(machine: Machine, op: Op) -> None:
        most = _MOST_BLOCKS[unit]
        index, count = machine.block.get(f"get_{unit}_idx", 0), machine.block.get(f"get_{unit}_num", most)
        machine.require_range(count, 1, most, "a launch cannot have {} {}s", count, unit)
        machine.require_range(index, 0, count - 1, "there is no {} {} of {}", unit, index, count)
        machine.env[op.result] = index if what == "idx" else count

    return handle


_BY_NAME: dict[str, Handler] = {
    "constant": _constant,
    **{name: _total(*row) for name, row in _TOTAL.items()},
    **{name: _division(*row) for name, row in _DIVISIONS.items()},
    **{name: _shift(*row) for name, row in _SHIFTS.items()},
    "addf": _rounded(operator.add),
    "subf": _rounded(operator.sub),
    "mulf": _rounded(operator.mul),
    "divf": _rounded(np.divide),
    "negf": _rounded(operator.neg),
    "minimumf": _extreme(min),
    "maximumf": _extreme(max),
    "minnumf": _extreme_number(min),
    "maxnumf": _extreme_number(max),
    **dict.fromkeys(("index_cast", "extsi", "trunci"), _resize(signed)),
    **dict.fromkeys(("index_castui", "extui"), _resize(unsigned)),
    **dict.fromkeys(("extf", "truncf"), _rounded(float)),
    "sitofp": _to_float(signed),
    "uitofp": _to_float(unsigned),
    "fptosi": _to_integer(signed),
    "fptoui": _to_integer(unsigned),
    "bitcast": _pure(_bitcast),
    "cmpi": _pure(_compare_integers),
    "cmpf": _pure(_compare_floats),
    "select": _select,
}
OPS = {
    **{f"arith.{name}": handler for name, handler in _BY_NAME.items()},
    "builtin.unrealized_conversion_cast": _resize(signed),
    **{
        f"pto.get_{unit}_{what}": _block_query(unit, what) for unit in _MOST_BLOCKS for what in ("idx", "num")
    },
}
