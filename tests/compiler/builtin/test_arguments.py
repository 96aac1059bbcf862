"""Kernels that take tiles and views, cast pointers, ask for sizes, keep structs and branch between blocks."""

import shlex
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from compiler.trace import decode
from oracles.races.clocks import hazards
from ptoir.parser import parse
from ptoir.printer import print_module
from tests.compiler.builtin.execution import execute, outputs, unit
from tests.compiler.builtin.shorthand import compiled

T, OPEN = "!pto.tile_buf<vec, 4x8xf32>", "!pto.tile_buf<vec, 4x8xf32, valid=?x?>"
W, VIEW = "!pto.partition_tensor_view<4x8xf32>", "!pto.tensor_view<?x?xf32>"
WORDS, UB = "!pto.ptr<i64>", "!pto.ptr<f32, ub>"
PAIR = "!pto.struct<i8, !pto.struct<f32, i64>>"
X = np.arange(32, dtype=np.float32)
ZEROS = np.zeros(32, np.float32)


def _kernel(signature, body):
    constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in (0, 1, 2, 3, 4, 8))
    return parse(f"func.func @k({signature}) {{\n{constants}{body}\n}}")


def _stored(*indices):
    """Lines that store some values of type index as the first words of %out."""
    return "".join(
        f"%w{at} = arith.index_cast {index} : index to i64\n"
        f"pto.store_scalar %w{at}, %out[%c{at}] : {WORDS}, i64\n"
        for at, index in enumerate(indices)
    )


TILES = _kernel(
    f"%in: {W}, %out: {T}, %given: {T}, %unused: vector<4xi16>",
    f"""%own = pto.alloc_tile : {T}
    pto.tload ins(%in : {W}) outs(%own : {T})
    pto.tadd ins(%own, %given : {T}, {T}) outs(%out : {T})
    return""",
)
PART = _kernel(
    f"%in: {VIEW}, %out: {OPEN}",
    f"""%rows, %cols = pto.get_validshape %out : {OPEN}
    %w = pto.partition_view %in, offsets = [%c1, %c2], sizes = [%rows, %cols]
      : {VIEW} -> !pto.partition_tensor_view<?x?xf32>
    pto.tload ins(%w : !pto.partition_tensor_view<?x?xf32>) outs(%out : {OPEN})
    return""",
)
SIZES = _kernel(
    f"%in: {VIEW}, %out: {WORDS}, %axis: index",
    f"""%dim = pto.get_tensor_view_dim %in, %axis : {VIEW} -> index
    %down = pto.get_tensor_view_stride %in, %c0 : {VIEW} -> index
    %across = pto.get_tensor_view_stride %in, %c1 : {VIEW} -> index
    {_stored("%dim", "%down", "%across")} return""",
)
ADDRESSES = _kernel(
    f"%address: i64, %out: {WORDS}",
    f"""%at = arith.constant 4096 : i64
    %t = pto.alloc_tile addr = %at : {T}
    %p = pto.tile_buf_addr %t : {T} -> {UB}
    %next = pto.addptr %p, %c3 : {UB} -> {UB}
    %offset = pto.castptr %next : {UB} -> i64
    pto.store_scalar %offset, %out[%c0] : {WORDS}, i64
    %given = pto.inttoptr %address : i64 -> {WORDS}
    %word = pto.load_scalar %given[%c1] : {WORDS} -> i64
    %eight = arith.constant 8 : i64
    %start = pto.ptrtoint %out : {WORDS} -> i64
    %moved = arith.addi %start, %eight : i64
    %second = pto.inttoptr %moved : i64 -> {WORDS}
    pto.store_scalar %word, %second[%c0] : {WORDS}, i64
    return""",
)
STRUCTS = _kernel(
    f"%n: i64, %out: {WORDS}",
    f"""%s = pto.declare_struct -> {PAIR}
    %byte = arith.constant -1 : i8
    pto.struct_set %s[1, 1], %n : {PAIR}, i64
    pto.struct_set %s[0], %byte : {PAIR}, i8
    scf.for %i = %c0 to %c3 step %c1 {{
      %old = pto.struct_get %s[1, 1] : {PAIR} -> i64
      %new = arith.addi %old, %old : i64
      pto.struct_set %s[1, 1], %new : {PAIR}, i64
    }}
    %v = pto.struct_get %s[1, 1] : {PAIR} -> i64
    pto.store_scalar %v, %out[%c0] : {WORDS}, i64
    return""",
)
# Two blocks that jump to each other, either of which may be entered first, and swap what they carry.
TANGLE = _kernel(
    f"%n: index, %out: {WORDS}, %odd: i1",
    f"""cf.cond_br %odd, ^b(%c0, %c1, %n : index, index, index), ^a(%c1, %c0, %n : index, index, index)
    ^a(%x: index, %y: index, %left: index):
    %sum = arith.addi %x, %y : index
    cf.br ^b(%y, %sum, %left : index, index, index)
    ^b(%u: index, %v: index, %count: index):
    %less = arith.subi %count, %c1 : index
    %more = arith.cmpi sgt, %count, %c0 : index
    cf.cond_br %more, ^a(%u, %v, %less : index, index, index), ^end
    ^end:
    {_stored("%u", "%v")} return""",
)
# Each trip allocates a tile, while the two before it are still needed.
GENERATIONS = _kernel(
    f"%in: {W}, %out: {W}, %n: index",
    f"""%first = pto.alloc_tile : {T}
    pto.tload ins(%in : {W}) outs(%first : {T})
    %last = scf.execute_region -> {T} {{
      cf.br ^head(%first, %first, %c0 : {T}, {T}, index)
    ^head(%a: {T}, %b: {T}, %i: index):
      %more = arith.cmpi slt, %i, %n : index
      cf.cond_br %more, ^body, ^done
    ^done:
      scf.yield %b : {T}
    ^body:
      %new = pto.alloc_tile : {T}
      pto.tmov ins(%b : {T}) outs(%new : {T})
      pto.tadd ins(%new, %a : {T}, {T}) outs(%new : {T})
      %j = arith.addi %i, %c1 : index
      cf.br ^head(%b, %new, %j : {T}, {T}, index)
    }}
    pto.tstore ins(%last : {T}) outs(%out : {W})
    return""",
)


def _words(count):
    return np.zeros(count, np.int64)


# The module, its launch, and what its second argument holds afterwards.
CASES = {
    "tiles": (TILES, [X, ZEROS, X * X, 0], X + X * X),
    "part": (PART, [X[:30], ZEROS, 3, 10, 2, 8], np.r_[X[12:20], X[22:30], ZEROS[:16]]),
    "sizes": (SIZES, [X[:30], _words(3), 1, 3, 10], np.int64([10, 10, 1])),
    "addresses": (ADDRESSES, [np.int64([5, 6]), _words(2)], np.int64([4096 + 12, 6])),
    "structs": (STRUCTS, [5, _words(1)], np.int64([40])),
    "tangle": (TANGLE, [6, _words(2), 1], np.int64([8, 13])),
    "tangle, from the other side": (TANGLE, [3, _words(2), 0], np.int64([2, 3])),
    "generations": (GENERATIONS, [X, ZEROS, 5], 13 * X),
}


@pytest.fixture(scope="module")
def units():
    return {name: unit(module, launch) for name, (module, launch, _) in CASES.items()}


@pytest.fixture(scope="module")
def executions(units):
    return execute(units)


@pytest.mark.parametrize("name", CASES)
def test_the_kernel_gives_its_values_without_a_race(executions, name):
    expected = CASES[name][2]
    np.testing.assert_array_equal(outputs(executions[name], expected.dtype)[0], expected)
    assert list(hazards(decode(executions[name].runs[0].trace))) == []


@pytest.mark.parametrize("name", ["tiles", "part", "sizes", "addresses", "structs", "tangle"])
def test_the_same_launch_suits_what_ptoas_emits(units, ptoas_060, tmp_path, name):
    (source := tmp_path / "k.pto").write_text(print_module(units[name].module))
    level = ["--pto-level=level3"] * (name == "addresses")
    subprocess.run([*shlex.split(ptoas_060), source, "-o", tmp_path / "k.cpp", *level], check=True)
    execution = execute({name: replace(units[name], cpp=(tmp_path / "k.cpp").read_text())})[name]
    expected = CASES[name][2]
    np.testing.assert_array_equal(outputs(execution, expected.dtype)[0], expected)


def test_a_private_function_that_nothing_calls_is_verified():
    module = parse("func.func private @f(%t: !pto.tile_buf<vec, 3x5xf32>) {\nreturn\n}")
    assert "multiple of 32 bytes" in compiled(module).diagnostic


def test_a_tile_and_a_window_go_to_a_declaration_and_come_back_as_results():
    module = parse(
        f"""func.func private @elsewhere({T}, {W})
        func.func @k(%t: {T}, %w: {W}) -> {W} {{
          func.call @elsewhere(%t, %w) : ({T}, {W}) -> ()
          pto.tstore ins(%t : {T}) outs(%w : {W})
          return %w : {W}
        }}"""
    )
    np.testing.assert_array_equal(outputs(execute({"k": unit(module, [X, ZEROS])})["k"])[0], X)


def test_no_function_takes_a_struct():
    callee = f"func.func private @f(%s: {PAIR}) {{\nreturn\n}}"
    assert "takes a struct" in compiled(parse(callee)).diagnostic
