"""Calls to functions that allocate, take or give tiles."""

import numpy as np

from compiler.trace import decode
from oracles.races.clocks import hazards
from tests.compiler.builtin.execution import execute, outputs, unit
from tests.compiler.builtin.shorthand import compiled, kernel

T = "!pto.tile_buf<vec, 8x8xf32>"
SQUARE = f"""
func.func private @square(%t: {T}, %k: index) -> ({T}, index) {{
  %s = pto.alloc_tile : {T}
  pto.tmul ins(%t, %t : {T}, {T}) outs(%s : {T})
  %twice = arith.addi %k, %k : index
  return %s, %twice : {T}, index
}}
func.func private @fourth(%t: {T}, %k: index) -> ({T}, index) {{
  %s, %j = func.call @square(%t, %k) : ({T}, index) -> ({T}, index)
  %f, %m = func.call @square(%s, %j) : ({T}, index) -> ({T}, index)
  return %f, %m : {T}, index
}}"""


def test_a_callee_takes_and_gives_tiles_and_spares_its_callers():
    body = (
        "%a = tile vec, 8x8xf32; %in = window %src 8x8; tload %in -> %a; let %f like %a;"
        f"%f, %m = func.call @fourth(%a, %n) : ({T}, index) -> ({T}, index);"
        "tadd %f, %a -> %a; %out = window %dst 8x8 at %mx0; tstore %a -> %out"
    )
    x = np.arange(64, dtype=np.float32) % 9
    (execution,) = execute(
        {"k": unit(kernel(body, before=SQUARE), [x, np.zeros(96, np.float32), 1])}
    ).values()
    np.testing.assert_array_equal(outputs(execution)[0], np.r_[np.zeros(32), x**4 + x])
    assert list(hazards(decode(execution.runs[0].trace))) == []


def _calling(name, *callees):
    calls = "".join(f"func.call @{callee}() : () -> ()\n" for callee in callees)
    return f"func.func private @{name}() {{\n%t = pto.alloc_tile : {T}\n{calls}return\n}}\n"


def test_recursion_through_a_function_that_allocates_is_refused():
    module = kernel("func.call @f() : () -> ()", before=_calling("f", "g") + _calling("g", "f"))
    assert "calls itself" in compiled(module).diagnostic


def test_calls_that_multiply_are_refused(monkeypatch):
    monkeypatch.setattr("compiler.passes.inline_calls._MOST_OPS", 1000)
    chain = _calling("f0") + "".join(_calling(f"f{i + 1}", f"f{i}", f"f{i}") for i in range(40))
    assert "longer than 1000 ops" in compiled(kernel("func.call @f40() : () -> ()", before=chain)).diagnostic
