"""A reproducer reads no unset tile, unless its bug needs that."""

import pytest

from compiler.results import Compilation
from ptofuzz.execute.trial import Case
from ptofuzz.reduce.filling import fill_unset_tiles, unset_reads
from ptofuzz.reduce.problem import Budget, Problem
from ptoir.parser import parse

VEC = "!pto.tile_buf<vec, 1x8xf32>"
LEFT = "!pto.tile_buf<left, 16x16xf16, slayout=row_major>"
RIGHT = "!pto.tile_buf<right, 16x16xf16, slayout=col_major>"
ACC = "!pto.tile_buf<acc, 16x16xf32, blayout=col_major, slayout=row_major, fractal=1024>"


def kernel(name, *types):
    tiles = "\n".join(f"%t{number} = pto.alloc_tile : {each}" for number, each in enumerate(types))
    sources = ", ".join(f"%t{number}" for number in range(len(types) - 1))
    op = f"{name} ins({sources} : {', '.join(types[:-1])}) outs(%t{len(types) - 1} : {types[-1]})"
    return parse(f"func.func @bug() {{\n{tiles}\n{op}\nreturn\n}}")


def filled(scripted, module, crashes=lambda text: True):
    def meddle(text, compilation):
        return Compilation("crashed", diagnostic="boom") if "@bug" in text and crashes(text) else compilation

    harness = scripted(meddle)
    problem = Problem(harness, harness.run([Case(module)], build=False)[0], Budget())
    fill_unset_tiles(problem)
    assert problem.best.judgement.verdict == "valid"
    return problem.best.case.module


@pytest.mark.parametrize("op", [("pto.tadd", VEC, VEC, VEC), ("pto.tmatmul", LEFT, RIGHT, ACC)])
def test_every_operand_gets_its_data(scripted, op):
    assert len(unset_reads(kernel(*op))) == 2
    assert unset_reads(filled(scripted, kernel(*op))) == []


def test_a_tile_that_the_bug_needs_unset_stays_so(scripted):
    module = filled(scripted, kernel("pto.tadd", VEC, VEC, VEC), lambda text: "outs(%a " not in text)
    assert [op["src0"] is tile for _, tile, op in unset_reads(module)] == [True]
