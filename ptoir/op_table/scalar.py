"""The rows of the ops on scalars and local arrays, and of those that steer and order a program."""

from ptoir.op_table.columns import ALONE, ALWAYS, OWN_RECIPE, Effect, Row, Siblings, Spelling, Usage, rows
from ptoir.op_table.words import (
    CASTS,
    DENSE_CONSTANT,
    EVENTS,
    FLOAT_BINARY,
    FLOAT_PREDICATES,
    INT_PREDICATES,
    PIPES,
)
from ptoir.types import LOCS

_ARRAY = Spelling("array", "-> array", {})
_ARRAY_GET = Spelling("array", "src:array indices*:index -> scalar", {})
_ARRAY_SET = Spelling("array", "dst:array indices*:index value:scalar", {})
_DENSE = Spelling("array", "-> vector", {"values": ()})

# `value` is an int (signed, unless the type is unsigned or i1) or a float that its type holds exactly.
_CONSTANT = Spelling("scalar", "-> scalar", {"value": ()})
_INTEGERS = Spelling("scalar", "lhs:int rhs:int -> int", {})
# `overflow` promises that the op does not wrap, as a signed or an unsigned number.
_WRAPPING = _INTEGERS._replace(attrs={"overflow": ("nsw", "nuw", "nsw, nuw")})
_FLOATS = Spelling("scalar", "lhs:float rhs:float -> float", {})
_COMPARE_INTEGERS = Spelling("scalar", "lhs:int rhs:int -> i1", {"predicate": INT_PREDICATES})
_COMPARE_FLOATS = Spelling("scalar", "lhs:float rhs:float -> i1", {"predicate": FLOAT_PREDICATES})
_SELECT = Spelling("scalar", "condition:i1 lhs:scalar rhs:scalar -> scalar", {})

# Regions: the body, whose arguments are the counter and then one for each `init`.
_FOR = Spelling("control", "lower:int upper:int step:int init*:any -> *", {})
# Regions: always both arms; a missing `else` holds a bare yield.
_IF = Spelling("control", "condition:i1 -> *", {})
# Regions: before, which ends in scf.condition, and after.
_WHILE = Spelling("control", "init*:any -> *", {})
_CONDITION = Spelling("control", "condition:i1 values*:any", {})
_YIELD = Spelling("control", "values*:any", {})
_CALL = Spelling("control", "values*:any -> *", {"callee": ()})
# One region, with no terminator.
_SECTION = Spelling("control", "", {})
_FLAG = Spelling("control", "", {"src_pipe": PIPES, "dst_pipe": PIPES, "event_id": EVENTS})
_BARRIER = Spelling("control", "", {"pipe": PIPES})
# With `src`, the one cache line at its address; without, the whole data cache.
_INVALIDATE = Spelling("control", "src?:ptr|view|window", {"space": ("gm", *LOCS)})
_FENCE = Spelling("control", "", {"scope": ("local_memory", "gm", "all")})


def _off_pipes(effect: Effect) -> Usage:
    """Return the usage of an op that runs on the scalar unit and asks nothing of a tile's shape."""
    return Usage(effect, "none", "none", "one", "none")


def _computing(names: str, spelling: Spelling, ladder: str | None) -> list[Row]:
    usage = Usage("computes", "none", "none", "none", "none")
    return rows(names, spelling, usage, ALWAYS, Siblings(ladder, None), OWN_RECIPE)


def _arith(names: tuple[str, ...]) -> str:
    return " ".join(f"arith.{name}" for name in names)


ROWS = (
    rows("pto.declare_local_array", _ARRAY, _off_pipes("declares"), "local-arrays", ALONE, OWN_RECIPE),
    rows("pto.local_array_get", _ARRAY_GET, _off_pipes("reads"), "local-arrays", ALONE, OWN_RECIPE),
    rows("pto.local_array_set", _ARRAY_SET, _off_pipes("updates"), "local-arrays", ALONE, OWN_RECIPE),
    rows(DENSE_CONSTANT, _DENSE, _off_pipes("declares"), ALWAYS, ALONE, OWN_RECIPE),
    _computing("arith.constant", _CONSTANT, None),
    _computing("arith.addi arith.subi arith.muli", _WRAPPING, "integer"),
    _computing("arith.divsi", _INTEGERS, "integer 5"),
    _computing("arith.divui", _INTEGERS, None),
    _computing("arith.remsi", _INTEGERS, "integer 6"),
    _computing("arith.remui arith.ceildivsi arith.ceildivui arith.floordivsi", _INTEGERS, None),
    _computing("arith.minsi arith.maxsi", _INTEGERS, "integer"),
    _computing("arith.minui arith.maxui arith.andi arith.ori arith.xori", _INTEGERS, None),
    _computing("arith.shli", _WRAPPING, None),
    _computing("arith.shrsi arith.shrui", _INTEGERS, None),
    _computing(_arith(FLOAT_BINARY), _FLOATS, "float"),
    _computing("arith.negf", Spelling("scalar", "src:float -> float", {}), None),
    _computing(_arith(CASTS), Spelling("scalar", "src:scalar -> scalar", {}), None),
    _computing("arith.cmpi", _COMPARE_INTEGERS, None),
    _computing("arith.cmpf", _COMPARE_FLOATS, None),
    _computing("arith.select", _SELECT, None),
    # Only between integers of one width: it changes the signedness, which no `arith` op can.
    _computing("builtin.unrealized_conversion_cast", Spelling("scalar", "src:int -> int", {}), None),
    _computing("pto.get_block_idx pto.get_block_num", Spelling("scalar", "-> i64", {}), "launch"),
    _computing("pto.get_subblock_idx pto.get_subblock_num", Spelling("scalar", "-> i64", {}), "launch"),
    rows("scf.for", _FOR, _off_pipes("loops"), ALWAYS, ALONE, OWN_RECIPE),
    rows("scf.if", _IF, _off_pipes("branches"), ALWAYS, ALONE, OWN_RECIPE),
    rows("scf.while", _WHILE, _off_pipes("loops"), ALWAYS, ALONE, OWN_RECIPE),
    rows("scf.condition", _CONDITION, _off_pipes("ends"), ALWAYS, ALONE, OWN_RECIPE),
    rows("scf.yield func.return", _YIELD, _off_pipes("ends"), ALWAYS, ALONE, OWN_RECIPE),
    rows("func.call", _CALL, _off_pipes("calls"), ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.section.cube pto.section.vector", _SECTION, _off_pipes("encloses"), ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.set_flag pto.wait_flag", _FLAG, _off_pipes("synchronizes"), ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.barrier", _BARRIER, _off_pipes("synchronizes"), ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.cmo.cacheinvalid", _INVALIDATE, _off_pipes("fences"), "cache-ops", ALONE, OWN_RECIPE),
    rows("pto.fence.barrier_all", _FENCE, _off_pipes("fences"), "cache-ops", ALONE, OWN_RECIPE),
)  # fmt: skip
