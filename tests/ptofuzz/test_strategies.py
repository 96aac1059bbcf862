"""Properties of the parser, the reference and the builtin compiler, through the public strategies."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, example, find, given, settings
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument
from hypothesis.vendor.pretty import pretty

import ptofuzz
from compiler.builtin import BuiltinCompiler
from compiler.emit import views
from compiler.emit.tiles import bind
from compiler.pipeline import PASSES
from ptofuzz.strategies import mutants, near_misses, programs
from ptoir.generations import APRIL, syntax_named, unreadable_part
from ptoir.parser import parse, parse_file
from ptoir.printer import print_module
from ptoir.query import places_own_flags, uses_addresses
from ptoir.types import Tile, View
from reference import rules
from reference.judge import expect, judge
from reference.results import Knowledge
from tests.labelled import CASES

# Tests never time anything, so the one health check that does is off.
quick = settings(
    max_examples=30,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.explicit, Phase.generate, Phase.shrink],
    suppress_health_check=[HealthCheck.too_slow],
)


@quick
@given(programs() | mutants() | near_misses())
def test_printing_and_parsing_round_trip(program):
    module = parse(program)
    assert module.arch == program.arch
    assert [op.name for op in module.walk()] == [op.name for op in program.module.walk()]
    assert print_module(module, syntax_named(program.syntax)) == program.text


@quick
@given(programs() | mutants())
def test_the_compiler_accepts_what_breaks_no_rule(program):
    assert not rules.check(program.module, external=True)
    compilation = BuiltinCompiler().compile(program.module)
    assert compilation.status == "accepted", compilation.diagnostic


@quick
@given(near_misses())
def test_the_compiler_refuses_what_breaks_a_rule(program):
    assert judge(program.module).verdict == "invalid"
    assert BuiltinCompiler().compile(program.module).status == "rejected"


def test_inferred_and_lowered_valid_shapes_agree(monkeypatch):
    """The emitter works out a subset's valid shape from its parent's, and the reference infers its type."""
    lowered, clipped = {}, []

    def record(writer, value, tile):
        lowered[value.name] = tile.valid
        bind(writer, value, tile)

    @settings(quick, max_examples=60)
    @given(programs(syntax="april").map(lambda program: program.module))
    @example(parse_file(CASES["subset-clips-at-constant-offset"].path))
    def agree(module):
        assert BuiltinCompiler().compile(module).status == "accepted"
        for value in (op.result for op in module.walk() if op.name == "pto.subset"):
            for size, inferred, found in zip(
                value.tile.shape, value.tile.valid, lowered[value.name], strict=True
            ):
                if inferred is not None and isinstance(found, int):
                    assert found == inferred
                    clipped.append(inferred < size)

    monkeypatch.setattr(views, "bind", record)
    agree()
    assert any(clipped)


def assert_keeps_outputs(before, after):
    for index, buffer in before.buffers.items():
        for old, new in zip(buffer.ranges, after.buffers[index].ranges, strict=True):
            is_defined = old.knowledge != Knowledge.UNDEFINED
            is_exact = np.repeat(old.knowledge == Knowledge.EXACT, buffer.element.size)
            assert np.array_equal(old.knowledge[is_defined], new.knowledge[is_defined])
            assert np.array_equal(old.data[is_exact], new.data[is_exact])


@quick
@given(programs())
def test_each_pass_keeps_the_meaning(program):
    module = program.module
    expectations = judge(module, suggestions=program.suggestions).expectations
    assert expectations
    # Sync comes after a tile or a view argument has become an address, which the reference cannot follow.
    needs_opening = any(isinstance(arg.type, Tile | View) for arg in module.kernels[0].args)
    skipped = {
        "plan-memory": uses_addresses(module),
        "insert-sync": places_own_flags(module) or needs_opening,
    }
    for name, run_pass in PASSES.items():
        if not skipped.get(name):
            module = run_pass(module)
            for expectation in expectations:
                assert_keeps_outputs(expectation, expect(module, expectation.launch))


@pytest.mark.parametrize("strategy", [programs, mutants, near_misses])
@settings(quick, max_examples=5)
@given(data=st.data())
def test_options_hold(strategy, data):
    program = data.draw(strategy(arch="a5", syntax="april"))
    assert program.arch == "a5"
    assert unreadable_part(program.module, APRIL) is None


@quick
@given(programs(syntax="0.60"))
def test_flags_say_the_arch_the_level_and_who_places_sync(program):
    assert program.flags == [
        f"--pto-arch={program.arch}",
        *["--pto-level=level3"] * ("addr = " in program),
        *["--enable-insert-sync"] * (not places_own_flags(program.module)),
    ]


def test_the_properties_in_the_manual_hold_of_a_real_ptoas(ptoas_060, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/reference/cli.md").read_text()
    (example,) = (block for block in manual.split("```") if "@given(" in block)
    (tmp_path / "test_manual.py").write_text(example.removeprefix("python"))
    (tmp_path / "ptoas").write_text(f'#!/bin/sh\nexec {shlex.join(shlex.split(ptoas_060))} "$@"\n')
    (tmp_path / "ptoas").chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    command = [sys.executable, "-m", "pytest", "-q", tmp_path / "test_manual.py"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert "2 passed" in done.stdout, done.stdout


def test_a_wrong_option_is_named():
    with pytest.raises(InvalidArgument, match="a7"):
        find(programs(arch="a7"), bool)


@pytest.mark.filterwarnings("ignore::ptofuzz.MadeUpInputsWarning")
@settings(quick, max_examples=3, phases=[Phase.explicit, Phase.generate])
@given(programs())
def test_the_public_functions_take_a_program(program):
    result = ptofuzz.check(program)
    assert (result.program, result.findings) == ("valid", [])
    assert set(ptofuzz.evaluate(program)) >= {arg.name for arg in program.module.kernels[0].args}


def test_a_counterexample_shrinks_and_reads_as_its_text():
    def stores_thrice(program):
        return program.count("pto.tstore") >= 3

    shrunk = find(programs(), stores_thrice, settings=quick)
    assert shrunk.count("pto.tstore") == 3
    assert shrunk.text in pretty(shrunk)
